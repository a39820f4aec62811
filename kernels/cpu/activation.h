/* kernels/math/activation.h, a vector at a time. Each passes a NaN on. */
#pragma once

#include "kernels/cpu/vector.h"

VECTOR_INLINE vec vec_clamp(vec x, float low, float high)
{
    return vec_at_least(vec_at_most(x, high), low);
}

/* The steps of an exponential all wait for each other, and are more than a processor can look
 * past. So some functions here work in place on up to this many vectors, taking each step for all.
 */
enum { ABREAST = 4 };

/* 2^x + addend, for x within +-120. 2^x is 2^n times a minimax polynomial of what is left, which
 * errs by 1e-7, and is summed in pairs so that fewer steps wait for each other. Adding 1.5 * 2^23
 * rounds to a whole number, and leaves that in the low bits: here n + 127, the exponent of 2^n. */
VECTOR_INLINE void vecs_exp2_plus(vec *x, int count, float addend)
{
    const float rounder = 0x1.8p23f + 127;
    vec shifted[ABREAST], rest[ABREAST], square[ABREAST];
    UNROLLED (i, count)
        shifted[i] = x[i] + rounder;
    UNROLLED (i, count)
        rest[i] = x[i] - (shifted[i] - rounder);
    UNROLLED (i, count) {
        square[i] = rest[i] * rest[i];
        x[i] = vec_fma(rest[i], vec_all(0.00132647272f), vec_all(0.00967151281f));
    }
    UNROLLED (i, count)
        x[i] = vec_fma(x[i], square[i],
                       vec_fma(rest[i], vec_all(0.0555073374f), vec_all(0.240222421f)));
    UNROLLED (i, count)
        x[i] = vec_fma(x[i], square[i], vec_fma(rest[i], vec_all(0.693146978f), vec_all(1)));
    UNROLLED (i, count)
        x[i] = vec_fma(x[i], (vec)((vec_bits)shifted[i] << 23), vec_all(addend));
}

/* It stops short of the denormals, which are slow, even once it has been multiplied. */
VECTOR_INLINE vec vec_sigmoid(vec x)
{
    x = vec_clamp(x * -(float)M_LOG2E, -58, 58);
    vecs_exp2_plus(&x, 1, 1);
    return vec_reciprocal(x);
}

VECTOR_INLINE vec vec_hardsigmoid(vec x)
{
    return vec_clamp(x + 3, 0, 6) * (1.0f / 6);
}

/* The chance that a normal variable exceeds a distance is 2 to the power of this polynomial, lowest
 * term first. It is the minimax one for GELU, which then errs by 2e-7, and its slope by 3e-6. */
enum { TAIL_DEGREE = 6, TAIL_FARTHEST = 6 };
static const float tail_terms[TAIL_DEGREE + 1] = {-1,
                                                  -1.15112184f,
                                                  -0.459041521f,
                                                  -0.0530276584f,
                                                  0.00782349973f,
                                                  -6.89340102e-4f,
                                                  2.38614799e-5f};

VECTOR_INLINE void vecs_tail(const vec *x, int count, vec *distances, vec *tails)
{
    UNROLLED (i, count) {
        distances[i] = vec_at_most((vec)((vec_bits)x[i] & 0x7fffffff), TAIL_FARTHEST);
        tails[i] = vec_all(tail_terms[TAIL_DEGREE]);
    }
    UNROLLED (step, TAIL_DEGREE)
        UNROLLED (i, count)
            tails[i] = vec_fma(tails[i], distances[i], vec_all(tail_terms[TAIL_DEGREE - 1 - step]));
    vecs_exp2_plus(tails, count, 0);
}

VECTOR_INLINE void vecs_gelu(vec *x, int count)
{
    vec distances[ABREAST], tails[ABREAST];
    vecs_tail(x, count, distances, tails);
    UNROLLED (i, count)
        x[i] = vec_fma(-distances[i], tails[i], vec_at_least(x[i], 0));
}

/* Below zero, the slope is the tail times this polynomial. */
VECTOR_INLINE vec vec_slope_term(int term)
{
    return vec_all(term ? (float)M_LN2 * (float)term * tail_terms[term] : 1);
}

VECTOR_INLINE void vecs_gelu_slope(vec *x, int count)
{
    vec distances[ABREAST], tails[ABREAST], factors[ABREAST];
    vecs_tail(x, count, distances, tails);
    UNROLLED (i, count)
        factors[i] = vec_slope_term(TAIL_DEGREE);
    UNROLLED (step, TAIL_DEGREE)
        UNROLLED (i, count)
            factors[i] = vec_fma(factors[i], distances[i], vec_slope_term(TAIL_DEGREE - 1 - step));
    UNROLLED (i, count) {
        vec slope = tails[i] * factors[i];
        x[i] = vec_select(x[i] > 0, 1 - slope, slope);
    }
}

/* For those that have no vector form. Out of line, to keep loops tight. */
static __attribute__((noinline, unused)) vec
vec_by_lanes(float (*function)(enum activation kind, float x), enum activation kind, vec x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = function(kind, x[lane]);
    return x;
}

VECTOR_INLINE vec vec_activate(enum activation kind, vec x)
{
    switch (kind) {
    case ACTIVATION_NONE:
        return x;
    case ACTIVATION_RELU:
        return vec_at_least(x, 0);
    case ACTIVATION_RELU6:
        return vec_clamp(x, 0, 6);
    case ACTIVATION_SILU:
        return x * vec_sigmoid(x);
    case ACTIVATION_GELU:
        vecs_gelu(&x, 1);
        return x;
    case ACTIVATION_HARDSWISH:
        return x * vec_hardsigmoid(x);
    case ACTIVATION_SIGMOID:
        return vec_sigmoid(x);
    default:
        return vec_by_lanes(activation_value, kind, x);
    }
}

/* The gradient before the activation, from the one after it. */
VECTOR_INLINE vec vec_activate_backward(enum activation kind, vec x, vec dy)
{
    switch (kind) {
    case ACTIVATION_NONE:
        return dy;
    case ACTIVATION_RELU:
        return vec_where(x > 0, dy);
    case ACTIVATION_RELU6:
        return vec_where((x > 0) & (x < 6), dy);
    case ACTIVATION_SILU: {
        vec sigmoid = vec_sigmoid(x);
        return dy * sigmoid * vec_fma(x, 1 - sigmoid, vec_all(1));
    }
    case ACTIVATION_GELU:
        vecs_gelu_slope(&x, 1);
        return dy * x;
    case ACTIVATION_HARDSWISH:
        return vec_select(x <= -3, vec_all(0), vec_select(x < 3, dy * (x * (1.0f / 3) + 0.5f), dy));
    default:
        return dy * vec_by_lanes(activation_slope, kind, x);
    }
}
