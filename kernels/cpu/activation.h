/* kernels/math/activation.h, a vector at a time. Each passes a NaN on. */
#pragma once

#include "kernels/cpu/vector.h"

VECTOR_INLINE vec vec_clamp(vec x, float low, float high)
{
    return vec_at_least(vec_at_most(x, high), low);
}

/* 2^x + addend, for x within +-120. 2^x is 2^n times a minimax polynomial of what is left, which
 * errs by 1e-7, and is summed in pairs so that fewer steps wait for each other. Adding 1.5 * 2^23
 * rounds to a whole number, and leaves that in the low bits: here n + 127, which is the exponent of
 * 2^n. */
VECTOR_INLINE vec vec_exp2_plus(vec x, float addend)
{
    const float rounder = 0x1.8p23f + 127;
    vec shifted = x + rounder, rest = x - (shifted - rounder), square = rest * rest;
    vec low = vec_fma(rest, vec_all(0.693146978f), vec_all(1));
    vec middle = vec_fma(rest, vec_all(0.0555073374f), vec_all(0.240222421f));
    vec high = vec_fma(rest, vec_all(0.00132647272f), vec_all(0.00967151281f));
    return vec_fma(vec_fma(vec_fma(high, square, middle), square, low),
                   (vec)((vec_bits)shifted << 23), vec_all(addend));
}

/* It stops short of the denormals, which are slow, even once it has been multiplied. */
VECTOR_INLINE vec vec_sigmoid(vec x)
{
    return vec_reciprocal(vec_exp2_plus(vec_clamp(x * -(float)M_LOG2E, -58, 58), 1));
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

VECTOR_INLINE vec vec_tail_distance(vec x)
{
    return vec_at_most((vec)((vec_bits)x & 0x7fffffff), TAIL_FARTHEST);
}

VECTOR_INLINE vec vec_tail(vec distance)
{
    vec power = vec_all(tail_terms[TAIL_DEGREE]);
    UNROLLED (i, TAIL_DEGREE)
        power = vec_fma(power, distance, vec_all(tail_terms[TAIL_DEGREE - 1 - i]));
    return vec_exp2_plus(power, 0);
}

VECTOR_INLINE vec vec_gelu(vec x)
{
    vec distance = vec_tail_distance(x);
    return vec_fma(-distance, vec_tail(distance), vec_at_least(x, 0));
}

VECTOR_INLINE vec vec_gelu_slope(vec x)
{
    vec distance = vec_tail_distance(x);
    vec rate = vec_all((float)M_LN2 * TAIL_DEGREE * tail_terms[TAIL_DEGREE]);
    UNROLLED (i, TAIL_DEGREE) {
        int term = TAIL_DEGREE - 1 - i;
        rate = vec_fma(rate, distance,
                       vec_all(term ? (float)M_LN2 * (float)term * tail_terms[term] : 1));
    }
    vec slope = vec_tail(distance) * rate;
    return vec_select(x > 0, 1 - slope, slope);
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
        return vec_gelu(x);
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
        return dy * vec_gelu_slope(x);
    case ACTIVATION_HARDSWISH:
        return vec_select(x <= -3, vec_all(0), vec_select(x < 3, dy * (x * (1.0f / 3) + 0.5f), dy));
    default:
        return dy * vec_by_lanes(activation_slope, kind, x);
    }
}
