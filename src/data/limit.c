/* Which images data.limit and data.train_limit keep. */
#include <stdlib.h>

#include "data/opening.h"

/* A sample's place in a random order of its own class. */
struct ranked {
    int position; /* in the split */
    int rank, class_size;
    uint32_t sort_key;
};

static int by_position(const void *a, const void *b)
{
    return ((const struct ranked *)a)->position - ((const struct ranked *)b)->position;
}

static int by_sort_key(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    return first->sort_key == second->sort_key  ? by_position(a, b)
           : first->sort_key < second->sort_key ? -1
                                                : 1;
}

static struct ranked *sort_randomly(const struct split *split, uint64_t key, struct pool *pool)
{
    struct ranked *ranking = pool_alloc(pool, (size_t)split->count, sizeof *ranking);
    for (int i = 0; ranking && i < split->count; i++) {
        const struct sample *sample = &split->samples[i];
        uint64_t name =
            sample->name ? hash_of_string(sample->name) : (uint64_t)sample_number(sample);
        ranking[i] = (struct ranked){i, .sort_key = philox(key, name, 0).word[0]};
    }
    if (ranking)
        qsort(ranking, (size_t)split->count, sizeof *ranking, by_sort_key);
    return ranking;
}

const int *split_shuffle(const struct split *split, uint64_t key, struct pool *pool)
{
    const struct ranked *ranking = sort_randomly(split, key, pool);
    int *order = ranking ? pool_alloc(pool, (size_t)split->count, sizeof *order) : NULL;
    for (int i = 0; order && i < split->count; i++)
        order[i] = ranking[i].position;
    return order;
}

/* By how far each sample is through its class, so that any first N have classes in proportion. */
static int by_share(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    int64_t order =
        (int64_t)first->rank * second->class_size - (int64_t)second->rank * first->class_size;
    return order ? (order > 0) - (order < 0) : by_position(a, b);
}

struct limit {
    int count;
    bool is_even; /* it takes as many of each class as it can, and not their proportions */
};

/* `sizes` is zeroed, and starts at the label UNSET. */
static void keep_first(struct split *split, struct limit limit, struct ranked *ranking, int *sizes)
{
    for (int i = 0; i < split->count; i++)
        ranking[i].rank = sizes[1 + split->samples[ranking[i].position].label]++;
    for (int i = 0; i < split->count; i++)
        ranking[i].class_size =
            limit.is_even ? 1 : sizes[1 + split->samples[ranking[i].position].label];
    qsort(ranking, (size_t)split->count, sizeof *ranking, by_share);
    qsort(ranking, (size_t)limit.count, sizeof *ranking, by_position);
    split->count = limit.count;
    for (int i = 0; i < split->count; i++)
        split->samples[i] = split->samples[ranking[i].position];
}

static enum status apply(const struct dataset *dataset, const struct data_spec *spec,
                         struct limit limit, struct split *split, struct error *err)
{
    if (limit.count == UNSET || split->count <= limit.count)
        return STATUS_OK;
    struct pool pool = {0};
    struct ranked *ranking =
        sort_randomly(split, random_key((uint64_t)spec->split_seed, RANDOM_LIMIT, 0), &pool);
    int *sizes = pool_alloc(
        &pool, 1 + MAX((size_t)dataset->class_count, split->source->class_count), sizeof *sizes);
    bool has_room = ranking && sizes;
    if (has_room)
        keep_first(split, limit, ranking, sizes);
    pool_free(&pool);
    return has_room ? STATUS_OK : error_memory(err);
}

enum status dataset_limit(const struct dataset *dataset, const struct data_spec *spec,
                          struct split *split, struct error *err)
{
    if (split == &dataset->splits[SPLIT_TRAIN] && !dataset->is_whole)
        TRY(apply(dataset, spec,
                  (struct limit){spec->train_limit, spec->sampler == SAMPLER_BALANCED}, split,
                  err));
    return apply(dataset, spec, (struct limit){spec->limit}, split, err);
}
