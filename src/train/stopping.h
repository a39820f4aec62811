/* What follows from an epoch's result: a plateau's cuts, and stopping early. */
#pragma once

#include "state/state.h"
#include "train/schedule.h"

/* After an epoch's last step, and its validation if it has one. `was_evaluated` is whether one was
 * due, even if there is no data for it. */
void stopping_close_epoch(struct train_state *state, const struct experiment *live,
                          bool was_evaluated);

/* Whether patience has run out at this very step, and nobody has since set the run's length. */
bool stopping_is_due(const struct train_state *state, const struct experiment *live);

/* A learner's schedule, with the cuts that its plateau has made so far. */
static inline struct scheduler scheduler_of(const struct train_state *state,
                                            const struct experiment *live, int learner)
{
    const struct plateau *plateau = &state->plateaus[learner];
    return (struct scheduler){live, state->steps_per_epoch, learner,
                              plateau->since == live->steered_at.plateaus[learner] ? plateau->cuts
                                                                                   : 0};
}
