/* The classes that a fork on changed data has gained. */
#pragma once

#include "train/trainer.h"

/* At step 0: imprints them in each model that learns, and that starts from such a fork's own file.
 * `starts` is as for trainer_initialise(). */
enum status newcomers_imprint(struct trainer *trainer, const struct pretrained *starts,
                              const struct progress *progress, struct error *err);
