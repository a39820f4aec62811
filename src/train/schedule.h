/* The optimizer's settings at each step: a pure function of the experiment, and of how often a
 * plateau has cut them. */
#pragma once

#include "experiment/spec.h"

struct rates {
    double lr, momentum, weight_decay;
    double lr_factor, decay_factor; /* what the schedule makes of their bases */
};

/* One learner's schedule, laid over a run. */
struct scheduler {
    const struct experiment *experiment;
    int64_t steps_per_epoch;
    int learner;
    int cuts;
};

/* For update number `step`, counted from 1. */
struct rates schedule_rates(struct scheduler scheduler, int64_t step);

/* With no schedule at work. A momentum that would cycle is in the middle of its range. */
struct rates schedule_bases(struct scheduler scheduler);
bool schedule_cycles_momentum(struct scheduler scheduler);

/* Whether any update after the first `done` has a rate above zero. */
bool schedule_still_learns(struct scheduler scheduler, int64_t done);

/* Whether a warm-up, or one_cycle's rise, is still under way after `done` updates. */
bool schedule_is_rising(struct scheduler scheduler, int64_t done);

/* The learner's plateau entry, or NULL; and whether its window holds the point after `done`. */
const struct schedule_spec *schedule_plateau(struct scheduler scheduler);
bool schedule_is_open(struct scheduler scheduler, const struct schedule_spec *entry, int64_t done);
