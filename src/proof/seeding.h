/* Fills an op's operands with seeded numbers that it can be given, and on which two sound backends
 * agree: labels are in range, variances positive, and no value lies within a rounding of a kink. */
#pragma once

#include "proof/exercise.h"

/* Some inputs are a forward op's results, which `cpu` works out. */
enum status seeding_fill(struct exercise *exercise, struct backend *cpu, struct error *err);

/* Runs an exercise on the CPU, with every half widened to f32. Free `wide` whatever the result. */
enum status seeding_run_wide(const struct exercise *exercise, struct backend *cpu,
                             struct exercise *wide, struct error *err);
