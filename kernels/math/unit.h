/* Scaling each row of a matrix to one length, for a cosine head. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "kernels/math/inline.h"

/* y = length x / max(|x|, 1e-12); or given dy, the gradient of x. */
struct unit_args {
    int rows, columns;
    float length;
    const float *x, *dy;
    float *y;
};

struct unit_factors {
    float whole, along;
};

/* From a row's sums of x x and of x dy. */
MATH_INLINE struct unit_factors unit_factors_of(const struct unit_args *args, float squares,
                                                float along)
{
    const float least = 1e-12f, norm = sqrtf(squares);
    struct unit_factors factors = {args->length / (norm < least ? least : norm),
                                   norm < least ? 0.0f : along / squares};
    return factors;
}

MATH_INLINE void unit_element(const struct unit_args *args, struct unit_factors factors, size_t i)
{
    args->y[i] = factors.whole * (args->dy ? args->dy[i] - factors.along * args->x[i] : args->x[i]);
}

MATH_INLINE void unit_row(const struct unit_args *args, int row)
{
    size_t first = (size_t)row * (size_t)args->columns, end = first + (size_t)args->columns;
    float squares = 0.0f, along = 0.0f;
    for (size_t i = first; i < end; i++) {
        squares += args->x[i] * args->x[i];
        along += args->dy ? args->x[i] * args->dy[i] : 0.0f;
    }
    struct unit_factors factors = unit_factors_of(args, squares, along);
    for (size_t i = first; i < end; i++)
        unit_element(args, factors, i);
}
