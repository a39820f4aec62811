/* Whether what a backend gave for one of an op's outputs is close enough to what it should be. */
#pragma once

#include "ops/backend.h"

struct closeness {
    const struct backend *candidate;
    const struct op *op; /* as that ran it, but for the number of samples */
    int output;
    enum dtype wanted_dtype; /* the output's own, or f32 */
    /* Of a result that has not been rounded to fewer bits, as a share of its size. */
    double least_tolerance;
};

/* ERR_BACKEND gives the first value that differs. Where a NaN is wanted, so must one be got. */
enum status closeness_check(const struct closeness *closeness, const void *got, const void *wanted,
                            struct error *err);

/* Such as a step's report: see kernels/math/step.h. */
static inline bool closeness_is_record(const struct tensor_desc *desc)
{
    return desc->dtype == DTYPE_U8 && desc->shape.rank == 1;
}
