/* How long the rest of a run will take. It counts only work, so pauses do not disturb it. */
#pragma once

#include "train/trainer.h"

/* A zeroed one knows nothing yet. */
struct eta {
    double step_seconds;
    int64_t steps_timed;
    double scoring_seconds; /* for one sample and one set of weights; 0 until it has been timed */
    double saving_seconds;
};

void eta_add_step(struct eta *eta, double seconds);

/* Of steps, validations, checkpoints and the test. */
double eta_seconds_left(const struct eta *eta, const struct trainer *trainer,
                        const struct experiment *live);
