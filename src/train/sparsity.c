#include "train/sparsity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS };

/* Keys order as importances do, as the bits of floats that are not negative. */
static const uint32_t key_of_cleared = 0, key_of_exempt = UINT32_MAX;

static uint32_t key_of(float importance)
{
    uint32_t bits;
    memcpy(&bits, &importance, sizeof bits);
    return bits + 1;
}

/* Gives how many weights are not exempt. */
static size_t write_keys(struct sparsity_options options, const float *weights, const float *mask,
                         uint32_t *keys)
{
    size_t candidates = 0;
    for (size_t i = 0; i < options.model->arena_floats; i++)
        keys[i] = key_of_exempt;
    for (size_t t = 0; t < options.model->tensor_count; t++) {
        const struct model_tensor *tensor = &options.model->tensors[t];
        if (!model_traits(tensor)->is_thinned ||
            model_names_match(options.spec->exclude, tensor->name))
            continue;
        size_t count = shape_count(&tensor->shape);
        double norm = model_norm(weights + tensor->offset, count);
        for (size_t i = 0, at = tensor->offset; i < count; i++, at++) {
            if (options.pruner &&
                !channels_keep_element(&options.pruner->channels, options.pruner->kept, t, i))
                continue;
            keys[at] = mask[at] == 0
                           ? key_of_cleared
                           : key_of(norm > 0 ? (float)(fabs((double)weights[at]) / norm) : 0);
            candidates++;
        }
    }
    return candidates;
}

/* The key that would be at `*place` if they were sorted, found half at a time by counting. `*place`
 * becomes its place among its equals. */
static uint32_t select_key(const uint32_t *keys, size_t count, size_t *place, size_t *histogram)
{
    uint32_t found = 0;
    for (int shift = DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        memset(histogram, 0, DIGITS * sizeof *histogram);
        for (size_t i = 0; i < count; i++)
            histogram[keys[i] >> shift & (DIGITS - 1)] +=
                shift > 0 || keys[i] >> DIGIT_BITS == found;
        uint32_t digit = 0;
        for (; *place >= histogram[digit]; digit++)
            *place -= histogram[digit];
        found = found << DIGIT_BITS | digit;
    }
    return found;
}

static void clear_least(const uint32_t *keys, size_t count, size_t wanted, size_t *histogram,
                        float *mask)
{
    size_t place = wanted - 1;
    uint32_t last = select_key(keys, count, &place, histogram);
    for (size_t i = 0, equals = 0; i < count; i++)
        if (keys[i] < last || (keys[i] == last && equals++ <= place))
            mask[i] = 0;
}

enum status sparsity_thin(struct sparsity_options options, const float *weights, float *mask,
                          struct error *err)
{
    size_t count = options.model->arena_floats;
    size_t *histogram = malloc(DIGITS * sizeof *histogram);
    uint32_t *keys = calloc(count, sizeof *keys);
    enum status status = keys && histogram ? STATUS_OK : error_memory(err);
    if (status == STATUS_OK) {
        size_t candidates = write_keys(options, weights, mask, keys);
        size_t wanted = (size_t)ceil(options.level * (double)candidates);
        if (wanted > 0)
            clear_least(keys, count, wanted, histogram, mask);
    }
    free(keys);
    free(histogram);
    return status;
}
