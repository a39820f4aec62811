#include "data/identities.h"

#include <math.h>
#include <stdlib.h>

enum { QUERY_EVERY = 4, FEWEST_TRAINED = 2 };

struct identity {
    uint32_t sort_key;
    int label;
};

static int by_sort_key(const void *a, const void *b)
{
    const struct identity *first = a, *second = b;
    return first->sort_key != second->sort_key ? (first->sort_key > second->sort_key ? 1 : -1)
                                               : first->label - second->label;
}

/* An identity stays on the side that an earlier run had it on. Gives how many are open. */
static int settle_identities(const struct hold_out *hold_out, bool *is_seen, bool *is_held)
{
    const struct source *source = &hold_out->dataset->sources[SPLIT_TRAIN];
    int open = 0;
    for (size_t i = 0; i < source->sample_count; i++) {
        is_seen[source->samples[i].label] |= hold_out->sides[i] == SIDE_TRAINED;
        is_held[source->samples[i].label] |= hold_out->sides[i] == SIDE_HELD;
    }
    for (size_t label = 0; label < source->class_count; label++) {
        is_held[label] &= !is_seen[label];
        open += !is_held[label] && !is_seen[label];
    }
    return open;
}

enum status identities_hold_out(struct hold_out *hold_out, struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    const struct data_spec *spec = hold_out->spec;
    struct source *source = &dataset->sources[SPLIT_TRAIN];
    int count = (int)source->class_count;
    struct identity *shuffled = pool_alloc(&hold_out->pool, source->class_count, sizeof *shuffled);
    bool *is_held = pool_alloc(&hold_out->pool, source->class_count, sizeof *is_held);
    bool *is_seen = pool_alloc(&hold_out->pool, source->class_count, sizeof *is_seen);
    if (!shuffled || !is_held || !is_seen)
        return error_memory(err);
    for (size_t i = 0; i < source->sample_count; i++)
        is_seen[source->samples[i].label] |=
            pictures_have(hold_out->seen, dataset->censuses[SPLIT_TRAIN].digests[i].picture);
    uint64_t key = random_key((uint64_t)spec->split_seed, RANDOM_HOLD_OUT, 2);
    for (int label = 0; label < count; label++)
        shuffled[label] = (struct identity){
            philox(key, hash_of_string(source->classes[label]), 0).word[0], label};
    qsort(shuffled, source->class_count, sizeof *shuffled, by_sort_key);
    long wanted = MIN(MAX(lround(spec->val_fraction * count), 2), count - FEWEST_TRAINED);
    if (hold_out->sides) {
        int open = settle_identities(hold_out, is_seen, is_held), held = 0;
        for (int label = 0; label < count; label++)
            held += is_held[label];
        wanted = MIN(MAX(wanted - held, lround(spec->val_fraction * open)),
                     count - FEWEST_TRAINED - held);
    }
    for (int i = 0; i < count && wanted > 0; i++)
        if (!is_held[shuffled[i].label])
            wanted -= is_held[shuffled[i].label] = !is_seen[shuffled[i].label];
    for (size_t i = 0; i < source->sample_count; i++)
        dataset->is_held[i] = is_held[source->samples[i].label];
    return STATUS_OK;
}

/* Every fourth image or tracklet of a held-out identity is a query; the rest are gallery. */
static void choose_queries(struct source *source, const struct split *val, int *seen)
{
    for (int i = 0, last_track = UNSET; i < val->count; i++) {
        struct sighting *sighting = &source->sightings[val->samples[i].index];
        seen[val->samples[i].label] += sighting->track != last_track;
        sighting->is_query = seen[val->samples[i].label] % QUERY_EVERY == 1;
        last_track = sighting->track;
    }
}

enum status identities_part(struct dataset *dataset, struct error *err)
{
    struct source *source = &dataset->sources[SPLIT_TRAIN];
    struct split *train = &dataset->splits[SPLIT_TRAIN];
    int *numbers = pool_alloc(&source->pool, source->class_count, sizeof *numbers); /* from 1 */
    int *seen = pool_alloc(&source->pool, source->class_count, sizeof *seen);
    const char **classes = pool_alloc(&source->pool, source->class_count, sizeof *classes);
    if (!numbers || !seen || !classes)
        return error_memory(err);
    choose_queries(source, &dataset->splits[SPLIT_VAL], seen);
    dataset->classes = classes;
    dataset->class_count = 0;
    for (struct sample *sample = train->samples; sample < train->samples + train->count; sample++) {
        if (numbers[sample->label] == 0) {
            classes[dataset->class_count] = source->classes[sample->label];
            numbers[sample->label] = ++dataset->class_count;
        }
        sample->label = numbers[sample->label] - 1;
    }
    return STATUS_OK;
}

/* Where an identity is in the gallery. */
struct presence {
    bool is_seen, by_several;
    int camera;
};

enum status identities_check_matches(const struct dataset *dataset, enum split_kind kind,
                                     struct error *err)
{
    const struct split *split = &dataset->splits[kind];
    struct presence *gallery = calloc(split->source->class_count, sizeof *gallery);
    bool is_known = false, is_matched = false;
    if (!gallery)
        return error_memory(err);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < split->count; i++) {
            struct sighting sighting = dataset_sighting(split, i);
            struct presence *there = &gallery[split->samples[i].label];
            if (pass == 0 && !sighting.is_query)
                *there = (struct presence){
                    true, there->by_several || (there->is_seen && there->camera != sighting.camera),
                    sighting.camera};
            if (pass == 1 && sighting.is_query && there->is_seen) {
                is_known = true;
                is_matched |= there->by_several || there->camera != sighting.camera;
            }
        }
    }
    free(gallery);
    if (is_matched)
        return STATUS_OK;
    return error_set(err, ERR_INPUT, "%s: no %s query can be scored, since %s", split->source->path,
                     split_names[kind],
                     is_known ? "each one's identity is in the gallery only from its own camera, "
                                "and those images do not count"
                              : "none of their identities is in the gallery");
}
