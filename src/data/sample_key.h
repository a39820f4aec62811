/* What a scored sample is, apart from where its file lies and what it is called: its pixels, and
 * the names of its labels. Scores can be compared only if they are of samples with the same keys.
 * The data set must have taken its census. */
#pragma once

#include "data/dataset.h"

struct sample_key {
    uint64_t input; /* the picture; or a token's place, which stands for those before it */
    uint64_t labels;
};

/* False for a sample that no score counts: one that has no label, or cannot be read. */
bool sample_key_find(const struct dataset *dataset, const struct split *split, int position,
                     struct sample_key *key);

/* Of all the split's keys, in any order. */
struct hash_text sample_keys_hash(const struct dataset *dataset, const struct split *split);
