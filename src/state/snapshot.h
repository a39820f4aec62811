/* All training state as one value. Checkpoints, resuming, rewinding and sweeps go through this and
 * nothing else: what is not here, or derived from the experiment, does not survive them. */
#pragma once

#include "state/state.h"
#include "tensor/tensor_set.h"

/* A zeroed snapshot is an empty one. */
struct snapshot {
    struct train_state state;
    struct tensor_set tensors; /* under the prefixes of struct learner, and of train/carried.h */
    /* Some tensors have not learned, and so have no slots here, and are their own averages. */
    bool omits_unlearned;
    /* A run that tunes part of a model keeps the weights that never learn apart, and knows them by
     * this hash, which is otherwise empty. They are here only in a snapshot that has been read. */
    struct hash_text frozen_hash;
    struct tensor_set frozen;
};

void snapshot_free(struct snapshot *snapshot);

/* Of the model's weights and buffers and their average. */
struct hash_text snapshot_weights_hash(const struct snapshot *snapshot);

/* The first tensor that holds a value that is not finite, or NULL. */
const char *snapshot_find_unsound(const struct snapshot *snapshot);
