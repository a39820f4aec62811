#include "data/families.h"

#include <math.h>
#include <stdlib.h>

#include "data/similarity.h"

/* Many look-alikes, as from a video, are still a family unless they are more than this share of
 * their class. */
static const double most_class_share = 1.0 / 3;

int families_first(const struct families *families, int position)
{
    int *parent = families->parent;
    while (parent[position] != position)
        position = parent[position] = parent[parent[position]];
    return position;
}

void families_join(const struct families *families, int position, int other)
{
    int first = families_first(families, position), second = families_first(families, other);
    if (first == second)
        return;
    families->parent[MAX(first, second)] = MIN(first, second);
    int after = families->next[first];
    families->next[first] = families->next[second];
    families->next[second] = after;
}

void families_settle(const struct families *families, int count, enum hold_side *sides,
                     bool *is_held)
{
    for (int first = 0; sides && first < count; first++) {
        if (families_first(families, first) != first)
            continue;
        enum hold_side side = SIDE_OPEN;
        int member = first;
        do {
            if (side != SIDE_TRAINED && sides[member] != SIDE_OPEN)
                side = sides[member];
        } while ((member = families->next[member]) != first);
        do {
            sides[member] = sides[member] == SIDE_OPEN ? side : sides[member];
            is_held[member] = sides[member] == SIDE_HELD;
        } while ((member = families->next[member]) != first);
    }
}

bool families_include(const struct families *families, const struct dataset *dataset, int position,
                      const struct pictures *pictures)
{
    int member = position;
    do {
        if (pictures_have(pictures,
                          dataset_digest(dataset, &dataset->splits[SPLIT_TRAIN], member)->picture))
            return true;
    } while ((member = families->next[member]) != position);
    return false;
}

static bool begin(struct families *families, int count, struct pool *pool)
{
    *families = (struct families){pool_alloc(pool, (size_t)count, sizeof(int)),
                                  pool_alloc(pool, (size_t)count, sizeof(int))};
    for (int i = 0; families->parent && families->next && i < count; i++)
        families->parent[i] = families->next[i] = i;
    return families->parent && families->next;
}

struct entry {
    uint64_t key;
    int position;
};

static void meet(void *alike, int first, int second)
{
    families_join(alike, first, second);
}

static enum status add_look_alikes(const struct dataset *dataset, struct pool *pool,
                                   const struct families *families, struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct families alike;
    const struct thumbnail **thumbnails = pool_alloc(pool, (size_t)train->count, sizeof(void *));
    int *sizes = pool_alloc(pool, (size_t)train->count, sizeof *sizes);
    int *class_sizes = pool_alloc(pool, (size_t)dataset->class_count, sizeof *class_sizes);
    if (!thumbnails || !sizes || !class_sizes || !begin(&alike, train->count, pool))
        return error_memory(err);
    for (int i = 0; i < train->count; i++)
        if (families_first(families, i) == i)
            thumbnails[i] = &dataset->censuses[SPLIT_TRAIN].thumbnails[train->samples[i].index];
    TRY(similarity_find((struct similarity_search){thumbnails, train->count, meet, &alike}, err));
    for (int i = 0; i < train->count; i++) {
        sizes[families_first(&alike, i)]++;
        class_sizes[train->samples[i].label]++;
    }
    for (int i = 0; i < train->count; i++) {
        int first = families_first(&alike, i);
        if (sizes[first] <= fmax(SIMILARITY_MOST_COPIES,
                                 most_class_share * class_sizes[train->samples[first].label]))
            families_join(families, first, i);
    }
    return STATUS_OK;
}

enum status families_of_copies(const struct dataset *dataset, struct pool *pool,
                               struct families *families, struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct entry *entries = pool_alloc(pool, (size_t)train->count, sizeof *entries);
    if (!entries || !begin(families, train->count, pool))
        return error_memory(err);
    for (int i = 0; i < train->count; i++)
        entries[i] = (struct entry){dataset_digest(dataset, train, i)->picture, i};
    qsort(entries, (size_t)train->count, sizeof *entries, hash_compare);
    for (int i = 1; i < train->count; i++)
        if (entries[i].key && entries[i].key == entries[i - 1].key)
            families_join(families, entries[i - 1].position, entries[i].position);
    return train->source->root ? add_look_alikes(dataset, pool, families, err) : STATUS_OK;
}
