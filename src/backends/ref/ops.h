/* The reference backend's ops, and how they reach an operand's elements. */
#pragma once

#include "ops/backend.h"

static inline double ref_get(const struct call *call, int input, size_t index)
{
    return tensor_load(call->op->inputs[input].dtype, call->in[input], index);
}

/* An absent operand reads as zero. */
static inline double ref_get_optional(const struct call *call, int input, size_t index)
{
    return call->in[input] ? ref_get(call, input, index) : 0;
}

static inline void ref_put(const struct call *call, int output, size_t index, double value)
{
    tensor_store(call->op->outputs[output].dtype, call->out[output], index, value);
}

/* Where an op that scatters adds up an output: its workspace has a double, from zero, for each
 * element of each output. */
static inline double *ref_sums(const struct call *call, int output)
{
    double *sums = call->workspace;
    while (output-- > 0)
        sums += tensor_count(&call->op->outputs[output]);
    return sums;
}

/* A place in an [N, H, W, C] tensor, or in an [O, KH, KW, I] filter. */
struct place {
    int n, y, x, c;
};

static inline size_t ref_index(const struct shape *shape, struct place at)
{
    const int *dims = shape->dims;
    size_t row = (size_t)at.n * (size_t)dims[1] + (size_t)at.y;
    return (row * (size_t)dims[2] + (size_t)at.x) * (size_t)dims[3] + (size_t)at.c;
}

static inline struct place ref_place(const struct shape *shape, size_t index)
{
    size_t height = (size_t)shape->dims[1], width = (size_t)shape->dims[2];
    size_t channels = (size_t)shape->dims[3], pixel = index / channels;
    return (struct place){(int)(pixel / width / height), (int)(pixel / width % height),
                          (int)(pixel % width), (int)(index % channels)};
}

/* The place of `image` under row `ky` and column `kx` of the window that gives `output`. False if
 * that is padding. */
static inline bool ref_under_window(const struct shape *image, struct window window,
                                    struct place output, int ky, int kx, struct place *input)
{
    *input = (struct place){output.n, output.y * window.stride - window.padding + ky,
                            output.x * window.stride - window.padding + kx, output.c};
    return input->y >= 0 && input->y < image->dims[1] && input->x >= 0 && input->x < image->dims[2];
}

void ref_normalize(const struct call *call);
void ref_mix(const struct call *call);
void ref_gate(const struct call *call);
void ref_unit_rows(const struct call *call);
void ref_convert(const struct call *call);
void ref_flatten(const struct call *call);
void ref_unflatten(const struct call *call);
void ref_add(const struct call *call);
void ref_scale(const struct call *call);
void ref_slice(const struct call *call);
void ref_repeat(const struct call *call);
void ref_embedding(const struct call *call);
void ref_carry(const struct call *call);
void ref_mask(const struct call *call);
void ref_activation(const struct call *call);
void ref_activation_backward(const struct call *call);
void ref_dropout(const struct call *call);

/* These scatter. */
void ref_embedding_backward(const struct call *call);
void ref_pad(const struct call *call);
void ref_repeat_backward(const struct call *call);
void ref_resize(const struct call *call);
void ref_scale_backward(const struct call *call);
void ref_attention(const struct call *call);
void ref_attention_backward(const struct call *call);
void ref_standardise_backward(const struct call *call);
void ref_response_norm_backward(const struct call *call);
void ref_gate_backward(const struct call *call);
void ref_product(const struct call *call);
void ref_max_pool_backward(const struct call *call);
void ref_average_pool_backward(const struct call *call);

void ref_max_pool(const struct call *call);
void ref_average_pool(const struct call *call);

void ref_standardise(const struct call *call);
void ref_response_norm(const struct call *call);
void ref_batch_norm(const struct call *call);
void ref_batch_norm_backward(const struct call *call);

size_t ref_recurrence_doubles(const struct op *op); /* of workspace */
void ref_recurrence(const struct call *call);
void ref_recurrence_backward(const struct call *call);

void ref_quantize(const struct call *call);
void ref_quantize_backward(const struct call *call);
void ref_quantize_rows(const struct call *call);
void ref_round_bias(const struct call *call);
void ref_observe(const struct call *call);

void ref_loss(const struct call *call);
void ref_triplet(const struct call *call);
void ref_guard(const struct call *call);
void ref_length(const struct call *call);
void ref_combine(const struct call *call);
void ref_update(const struct call *call);
void ref_blend(const struct call *call);
