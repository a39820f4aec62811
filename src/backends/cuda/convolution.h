/* One pass of one convolution, as a graph for cuDNN. Its tensors are numbered by their roles. */
#pragma once

#include "backends/cuda/plan.h"

/* Offers the choice the engines that are worth timing, or else those of last resort. The plan may
 * be left without one, and the caller releases it whatever the result. `variant` is as in plan.h.
 */
enum status convolution_plan(struct plan *plan, const struct product_problem *problem,
                             bool as_last_resort, const char *variant, struct choice *choice,
                             struct error *err);
