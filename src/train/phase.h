/* A phase is what learns, and from what, during a stretch of epochs. Each has its own plan. */
#pragma once

#include "model/model.h"

/* Checkpoints store these numbers. */
enum {
    PHASE_BASE_FROZEN = 1,
    PHASE_PEERS_FROZEN = 2,
    PHASE_MUTUAL_OFF = 4,
    PHASE_COUNT = 8, /* of the combinations */
};

/* Epochs count from 1. */
unsigned phase_of(const struct experiment *experiment, int epoch);

/* A bit for each phase that the run meets in so many epochs. It may be lengthened, to INT_MAX. */
unsigned phases_met(const struct experiment *experiment, int epochs);

/* The last of a learner's tiers that learns in any of those. */
enum tier phases_depth(unsigned phases, int learner);

/* How many of the first `steps` updates fall in phases that have none of the `excluded` flags. */
int64_t phase_count_steps(const struct experiment *experiment, int64_t steps_per_epoch,
                          int64_t steps, unsigned excluded);

static inline bool phase_learns(int learner, unsigned phase)
{
    return learner == 0 || !(phase & PHASE_PEERS_FROZEN);
}

/* A peer that neither learns nor teaches does not so much as run. */
static inline bool phase_runs(int learner, unsigned phase)
{
    return phase_learns(learner, phase) || !(phase & PHASE_MUTUAL_OFF);
}
