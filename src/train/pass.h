/* A probe's pass: computing the features that its steps and evaluations will read, in the order in
 * which they will. Those compute whatever they lack, so the pass decides only when the work is
 * done, and never the result. */
#pragma once

#include "train/workers.h"

/* Whether pass_advance() has work to do before update `step` of a run of `last_step`. */
bool pass_is_due(const struct trainer *trainer, int64_t step, int64_t last_step);
bool pass_is_listed(const struct trainer *trainer, int64_t step, int64_t last_step);

/* Lists the pass, if that has not been done for these steps, or else computes one batch of it.
 * Every rank takes part, and trainer->pass is then of them all. */
enum status pass_advance(struct trainer *trainer, int64_t step, int64_t last_step,
                         struct error *err);
