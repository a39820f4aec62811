/* What a batch norm does to each element, for norm.c and for the kernels that apply an inference
 * norm to their results while those are still in registers. */
#pragma once

#include "kernels/cpu/activation.h"
#include "kernels/cpu/stream.h"

/* Each channel has one of each, and they lie as [vectors][CONSTANT_COUNT][LANES]. With
 * z = (x - mean) scale + beta and g its gradient, dx = scale (g - offset - (x - mean) slope). */
enum norm_constant {
    CONSTANT_MEAN,
    CONSTANT_SCALE,
    CONSTANT_BETA,
    CONSTANT_OFFSET,
    CONSTANT_SLOPE,
    CONSTANT_COUNT
};

/* Of the vector that begins at this channel. */
VECTOR_INLINE vec norm_constant(const float *constants, enum norm_constant which, int channel)
{
    return vec_get(constants + (size_t)channel * CONSTANT_COUNT + which * LANES);
}

/* The whole work of a tap: y = activation(z). */
struct finish {
    const float *constants;
    enum activation activation;
    bool bf16; /* x is rounded to it first */
    const struct outlet *y;
};

VECTOR_INLINE void vecs_activate_as(enum activation kind, vec *x, int count)
{
    UNROLLED (i, count)
        x[i] = vec_activate(kind, x[i]);
}

/* Other activations would make a kernel's loops too long. */
static inline bool finish_takes(enum activation kind)
{
    return kind == ACTIVATION_NONE || kind == ACTIVATION_RELU || kind == ACTIVATION_RELU6 ||
           kind == ACTIVATION_HARDSWISH || kind == ACTIVATION_SILU;
}

/* On some vectors that all begin at this channel. */
VECTOR_INLINE void finish_vectors(const struct finish *finish, int channel, vec *x, int count)
{
    const vec mean = norm_constant(finish->constants, CONSTANT_MEAN, channel);
    const vec scale = norm_constant(finish->constants, CONSTANT_SCALE, channel);
    const vec beta = norm_constant(finish->constants, CONSTANT_BETA, channel);
    if (finish->bf16)
        UNROLLED (i, count)
            x[i] = vec_as_bf16(x[i]);
    UNROLLED (i, count)
        x[i] = vec_fma(x[i] - mean, scale, beta);
    if (finish->activation == ACTIVATION_RELU)
        vecs_activate_as(ACTIVATION_RELU, x, count);
    else if (finish->activation == ACTIVATION_RELU6)
        vecs_activate_as(ACTIVATION_RELU6, x, count);
    else if (finish->activation == ACTIVATION_HARDSWISH)
        vecs_activate_as(ACTIVATION_HARDSWISH, x, count);
    else if (finish->activation == ACTIVATION_SILU)
        vecs_activate_as(ACTIVATION_SILU, x, count);
}
