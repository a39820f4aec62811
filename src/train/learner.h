/* One model that is trained, the main one or a peer, and its arenas. */
#pragma once

#include "model/model.h"

/* Those before LEARNER_KEPT_COUNT last from step to step. */
enum learner_buffer {
    LEARNER_WEIGHTS, /* these two are in the order of enum variant */
    LEARNER_AVERAGE, /* it lies over the weights, since what has not learned is its own average */
    LEARNER_SLOTS,
    LEARNER_MASK = LEARNER_SLOTS + 3, /* 0 for a parameter that compression has removed, else 1 */
    LEARNER_KEPT_COUNT,
    LEARNER_GRADIENTS = LEARNER_KEPT_COUNT,
    LEARNER_PART, /* the gradients of a later part of a batch, before they are added */
    LEARNER_ARENA_COUNT,
    LEARNER_CLASS_WEIGHTS = LEARNER_ARENA_COUNT,
    LEARNER_STATES,      /* of this rank's streams, as a step finds them; see train/carried.h */
    LEARNER_NEXT_STATES, /* and as it leaves them, if they are carried */
    LEARNER_BUFFER_COUNT
};

struct learner {
    const struct model *model;
    struct learner_spec spec; /* as the run began */
    uint64_t seed;
    bool uses[LEARNER_ARENA_COUNT];
    struct buffer buffers[LEARNER_BUFFER_COUNT]; /* an arena's is a window on the model's layout */
    char prefixes[LEARNER_KEPT_COUNT][48];       /* of their tensors' names in a snapshot */
    size_t scalars_at; /* in STORE_SCALARS: its step_scalars, then update_scalars for each span */
    size_t vectors_at; /* in STORE_INPUTS, where those are a probe's */
};

/* What an arena must hold, for the model to learn to this depth. */
struct model_range learner_window(const struct learner *learner, enum learner_buffer arena,
                                  enum tier depth);

static inline size_t learner_update_scalars_at(const struct learner *learner, int span)
{
    return learner->scalars_at + sizeof(struct step_scalars) +
           (size_t)span * sizeof(struct update_scalars);
}

/* A range of an arena as a vector; absent if the learner uses no such arena. */
int learner_value(struct graph *graph, const struct learner *learner, enum learner_buffer arena,
                  struct model_range range);

/* A record of kernels/math/step.h. */
int record_value(struct graph *graph, struct home home, size_t bytes);
