#include "data/sample_key.h"

/* A ranking also depends on which images are queries, and on the cameras that took them. */
static uint64_t hash_sighting(const struct split *split, int position)
{
    struct sighting sighting = dataset_sighting(split, position);
    return hash_of_bytes((int[]){sighting.camera, sighting.is_query}, 2 * sizeof(int));
}

bool sample_key_find(const struct dataset *dataset, const struct split *split, int position,
                     struct sample_key *key)
{
    const char *const *names =
        dataset->labeling->is_open_set ? split->source->classes : dataset->classes;
    *key = (struct sample_key){(uint64_t)position};
    if (dataset->medium->has_pixels) {
        const struct image_digest *digest = dataset_digest(dataset, split, position);
        if (digest->status != STATUS_OK || split->samples[position].label == UNSET)
            return false;
        key->input = digest->picture;
    }
    for (int n = 0, c; (c = dataset_class_of(dataset, split, position, n)) != UNSET; n++)
        key->labels += hash_of_string(names[c]);
    if (split->source->sightings)
        key->labels += hash_sighting(split, position);
    return true;
}

struct hash_text sample_keys_hash(const struct dataset *dataset, const struct split *split)
{
    uint64_t sum = 0;
    struct sample_key key;
    for (int i = 0; i < split->count; i++)
        if (sample_key_find(dataset, split, i, &key))
            sum += hash_of_bytes(&key, sizeof key);
    struct hash hash;
    hash_begin(&hash);
    hash_add(&hash, &sum, sizeof sum);
    return hash_end(&hash);
}
