/* kernels/math/activation.h, a vector at a time. Each passes a NaN on. */
#pragma once

#include "kernels/cpu/vector.h"

VECTOR_INLINE vec vec_clamp(vec x, float low, float high)
{
    return vec_at_least(vec_at_most(x, high), low);
}

/* The steps of a polynomial all wait for each other, and are more than a processor can look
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

/* Near zero the subtraction would leave few digits, so there it is Taylor's series. */
VECTOR_INLINE vec vec_tanh(vec x)
{
    const vec square = x * x;
    const vec series =
        vec_fma(vec_fma(square, vec_all(2.0f / 15), vec_all(-1.0f / 3)), square * x, x);
    return vec_select(square < 1.0f / 64, series,
                      vec_fma(vec_sigmoid(x + x), vec_all(2), vec_all(-1)));
}

VECTOR_INLINE vec vec_hardsigmoid(vec x)
{
    return vec_clamp(vec_fma(x, vec_all(1.0f / 6), vec_all(0.5f)), 0, 1);
}

/* Its terms begin with the highest. */
VECTOR_INLINE void vecs_polynomial(const vec *x, int count, const float *terms, int degree, vec *y)
{
    UNROLLED (i, count)
        y[i] = vec_all(terms[0]);
    UNROLLED (step, degree)
        UNROLLED (i, count)
            y[i] = vec_fma(y[i], x[i], vec_all(terms[step + 1]));
}

/* The chance that a normal variable exceeds |x|. Its sixteenth root is nearly a polynomial, and
 * this is the minimax one for GELU, which then errs by 5e-7. */
VECTOR_INLINE void vecs_normal_tail(const vec *x, int count, vec *distances, vec *tails)
{
    static const float terms[] = {5.95867093e-7f, -8.00575438e-6f, -4.63123751e-6f, 5.9009425e-4f,
                                  -0.001263619f,  -0.0178542646f,  -0.0477542342f,  0.957603293f};
    UNROLLED (i, count)
        distances[i] = vec_at_most((vec)((vec_bits)x[i] & 0x7fffffff), 6);
    vecs_polynomial(distances, count, terms, 7, tails);
    UNROLLED (squaring, 4)
        UNROLLED (i, count)
            tails[i] *= tails[i];
}

VECTOR_INLINE void vecs_gelu(vec *x, int count)
{
    vec distances[ABREAST], tails[ABREAST];
    vecs_normal_tail(x, count, distances, tails);
    UNROLLED (i, count)
        x[i] = vec_fma(-distances[i], tails[i], vec_at_least(x[i], 0));
}

/* Below zero it is the tail times another minimax polynomial, to 1e-6. */
VECTOR_INLINE void vecs_gelu_slope(vec *x, int count)
{
    static const float terms[] = {1.09705807e-4f, -0.002475583f, 0.0219384573f, -0.110567861f,
                                  -0.636215841f,  -0.797922752f, 1.00000098f};
    vec distances[ABREAST], tails[ABREAST], factors[ABREAST];
    vecs_normal_tail(x, count, distances, tails);
    vecs_polynomial(distances, count, terms, 6, factors);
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
