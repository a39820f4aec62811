/* The conformance suite: every op against `ref`, on small operands whose sizes straddle the vector
 * widths and the points at which a kernel starts to share its work. */
#pragma once

#include "ops/backend.h"

struct suite_group {
    const char *name;
    bool has_halves; /* or else it is only in f32 */
    bool multiplies; /* by a library, so that tf32 matters */
};

/* NULL past the last. */
const struct suite_group *suite_group(int number);

/* Stops at the first failure, and then leaks. `seen`, unless NULL, is set for each kind of op run.
 */
enum status suite_run(struct backend *candidate, int group, enum dtype dtype,
                      bool seen[OP_KIND_COUNT], struct error *err);
