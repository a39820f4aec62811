/* What `set` does to an experiment, and when it is refused. These change only the value that they
 * are given, with memory from its pool, so `check` and `schedule` use them as the engine does. */
#pragma once

#include "experiment/experiment.h"
#include "train/trainer.h"

/* Changes `experiment` as `set` would after `step` updates, or fails and leaves it alone. */
enum status steering_apply(struct experiment *experiment, struct setting setting,
                           const struct trainer *trainer, int64_t step, struct error *err);

/* Checks, without running anything, that every steering entry would be carried out. */
enum status steering_check(const struct experiment *experiment, const struct trainer *trainer,
                           struct error *err);

/* Applies the `set` entries from number *next on that are due after `step` updates. */
enum status steering_follow(struct experiment *experiment, const struct trainer *trainer,
                            int64_t step, int *next, struct error *err);
