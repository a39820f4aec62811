#include "kernels/cpu/filters.h"

/* A core fetches past the end of what it goes through, which must not be another's sums. */
enum { SPARE_FLOATS = 1024 };

static size_t floats_in(const struct filters *filters, const struct window_args *args)
{
    return filters_at(filters, round_up(args->channels, LANES));
}

struct filters filters_place(const struct window_args *args, struct workspace *workspace)
{
    struct filters filters = {.vector = (size_t)(window_places(args) + 1) * LANES};
    filters.share = floats_in(&filters, args) + SPARE_FLOATS;
    filters.weights = workspace_floats(workspace, filters.share);
    filters.sums = workspace_floats(workspace, (size_t)args->threads * filters.share);
    return filters;
}

void filters_begin(const struct filters *filters, const struct window_args *args)
{
    const size_t bytes = floats_in(filters, args) * sizeof(float);
    for (size_t share = 0; args->wants_dweights && share < (size_t)args->threads; share++)
        memset(filters->sums + share * filters->share, 0, bytes);
    if (!window_reads_weights(args))
        return;
    memset(filters->weights, 0, bytes);
    const float *weight = args->weights;
    for (int c = 0; c < args->channels; c++) {
        float *to = filters->weights + filters_at(filters, c);
        for (int place = 0; place < window_places(args); place++, to += LANES, weight++)
            *to = args->bf16 ? bf16_to_float(bf16_from_float(*weight)) : *weight;
        if (args->bias)
            *to = args->bias[c];
    }
}

void filters_finish(const struct filters *filters, const struct window_args *args)
{
    if (!args->wants_dweights)
        return;
    const size_t floats = floats_in(filters, args);
    for (size_t share = 1; share < (size_t)args->threads; share++)
        for (size_t i = 0; i < floats; i++)
            filters->sums[i] += filters->sums[share * filters->share + i];
    float *gradient = args->dweights;
    for (int c = 0; c < args->channels; c++) {
        const float *from = filters->sums + filters_at(filters, c);
        for (int place = 0; place < window_places(args); place++, from += LANES)
            *gradient++ = *from;
        if (args->dbias)
            args->dbias[c] = *from;
    }
}
