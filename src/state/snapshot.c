#include "state/snapshot.h"

#include <math.h>
#include <string.h>

#include "base/path.h"
#include "base/strings.h"

void snapshot_free(struct snapshot *snapshot)
{
    tensor_set_free(&snapshot->tensors);
    tensor_set_free(&snapshot->frozen);
    *snapshot = (struct snapshot){0};
}

static bool has_average(const struct tensor_set *set)
{
    for (size_t t = 0; t < set->count; t++)
        if (string_after(set->tensors[t].name, variant_prefixes[VARIANT_EMA]))
            return true;
    return false;
}

/* As if none had been omitted. */
static void hash_average(const struct tensor_set *set, struct hash *hash)
{
    const char *prefix = variant_prefixes[VARIANT_EMA];
    for (const struct named_tensor *raw = set->tensors; raw < set->tensors + set->count; raw++) {
        const char *name = string_after(raw->name, variant_prefixes[VARIANT_RAW]);
        if (!name)
            continue;
        const struct named_tensor *own = tensor_set_find(set, prefix, name),
                                  *average = own ? own : raw;
        tensor_hash_heading(path_format("%s%s", prefix, name).text, &average->desc, hash);
        hash_add(hash, average->data, tensor_bytes(&average->desc));
    }
}

struct hash_text snapshot_weights_hash(const struct snapshot *snapshot)
{
    struct hash hash;
    hash_begin(&hash);
    hash_add(&hash, snapshot->frozen_hash.text, strlen(snapshot->frozen_hash.text));
    tensor_set_hash(&snapshot->tensors, variant_prefixes[VARIANT_RAW], &hash);
    if (has_average(&snapshot->tensors))
        hash_average(&snapshot->tensors, &hash);
    return hash_end(&hash);
}

const char *snapshot_find_unsound(const struct snapshot *snapshot)
{
    for (size_t t = 0; t < snapshot->tensors.count; t++) {
        const struct named_tensor *tensor = &snapshot->tensors.tensors[t];
        const float *values = tensor->data;
        int unsound = 0;
        for (size_t i = 0, count = tensor_count(&tensor->desc); i < count; i++)
            unsound |= !isfinite(values[i]);
        if (unsound)
            return tensor->name;
    }
    return NULL;
}
