/* How long the rest of a run will take. It counts only work, so pauses do not disturb it. */
#pragma once

#include "train/trainer.h"

/* A zeroed one knows nothing yet. */
struct eta {
    double step_seconds;
    int64_t steps_timed;
    double scoring_seconds; /* for one sample and one set of weights; 0 until it has been timed */
    double saving_seconds;
    double pass_images, pass_seconds; /* of a probe's latest batches, the older weighing less */
};

void eta_add_step(struct eta *eta, double seconds);
void eta_add_pass(struct eta *eta, int images, double seconds);

/* In images a second; NaN until it has been timed. */
double eta_pass_rate(const struct eta *eta);

/* Of a probe's pass, steps, validations, checkpoints and the test. */
double eta_seconds_left(const struct eta *eta, const struct trainer *trainer,
                        const struct experiment *live);
