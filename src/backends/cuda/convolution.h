/* One pass of one convolution, as a graph for cuDNN. Its tensors are numbered by their roles. */
#pragma once

#include "backends/cuda/plan.h"
#include "backends/cuda/problem.h"

/* Fails if cuDNN has no engine that will do. The caller releases the plan whatever the result. */
enum status convolution_plan(struct plan *plan, const struct product_problem *problem,
                             struct error *err);
