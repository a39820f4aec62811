#include "kernels/cpu/filters.h"

/* A core fetches past the end of what it goes through, which must not be another's sums. */
enum { SPARE_FLOATS = 1024 };

static size_t vector_floats(const struct window_args *args)
{
    return (size_t)(window_places(args) + 1) * LANES;
}

static size_t count_vectors(const struct window_args *args)
{
    return (size_t)divide_up(args->channels, LANES);
}

size_t filters_packed_bytes(const struct window_args *args)
{
    return count_vectors(args) * vector_floats(args) * sizeof(float);
}

struct filters filters_place(const struct window_args *args, int groups,
                             struct workspace *workspace)
{
    struct filters filters = {args, .groups = args->wants_dweights ? groups : 0,
                              .vector = vector_floats(args)};
    filters.group = count_vectors(args) * filters.vector + SPARE_FLOATS;
    filters.weights = workspace_floats(workspace, filters.group);
    filters.sums = workspace_floats(workspace, (size_t)filters.groups * filters.group);
    if (args->packed)
        filters.weights = args->packed;
    return filters;
}

static void pack_vector(const void *job, size_t vector)
{
    const struct filters *filters = job;
    const struct window_args *args = filters->args;
    const int first = (int)vector * LANES, lanes = least(args->channels - first, LANES);
    const int places = window_places(args);
    const float *weights = args->weights + first * places;
    float *to = filters->weights + vector * filters->vector;
    memset(to, 0, filters->vector * sizeof *to);
    for (int lane = 0; lane < lanes; lane++)
        for (int place = 0; place < places; place++)
            to[place * LANES + lane] = *weights++;
    for (int place = 0; args->bf16 && place < places; place++)
        vec_put(to + place * LANES, vec_as_bf16(vec_get(to + place * LANES)));
    if (args->bias)
        vec_put(to + places * LANES, vec_load_f32(args->bias + first, lanes));
}

void filters_pack(const struct window_args *args)
{
    const struct filters filters = {args, args->packed, .vector = vector_floats(args)};
    team_rows(pack_vector, &filters, count_vectors(args), filters.vector);
}

void filters_begin(const struct filters *filters)
{
    const struct window_args *args = filters->args;
    if (window_reads_weights(args) && !args->packed)
        team_rows(pack_vector, filters, count_vectors(args), filters->vector);
}

void filters_clear(const struct filters *filters, int group, struct span channels)
{
    if (filters->groups > 0)
        memset(filters_sums(filters, group, channels.first), 0,
               (size_t)divide_up(channels.count, LANES) * filters->vector * sizeof(float));
}

static void collect_vector(const void *job, size_t vector)
{
    const struct filters *filters = job;
    const struct window_args *args = filters->args;
    const int first = (int)vector * LANES, lanes = least(args->channels - first, LANES);
    const int places = window_places(args);
    float *sums = filters_sums(filters, 0, first), *gradient = args->dweights + first * places;
    for (int group = 1; group < filters->groups; group++) {
        const float *other = filters_sums(filters, group, first);
        for (size_t i = 0; i < filters->vector; i += LANES)
            vec_put(sums + i, vec_get(sums + i) + vec_get(other + i));
    }
    for (int lane = 0; lane < lanes; lane++)
        for (int place = 0; place < places; place++)
            *gradient++ = sums[place * LANES + lane];
    if (args->dbias)
        vec_store_f32(args->dbias + first, lanes, vec_get(sums + places * LANES));
}

void filters_finish(const struct filters *filters)
{
    if (filters->groups > 0)
        team_rows(collect_vector, filters, count_vectors(filters->args),
                  (size_t)filters->groups * filters->vector);
}
