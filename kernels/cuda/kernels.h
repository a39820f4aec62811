/* Stoker's own GPU kernels, on plain arrays in device memory.
 *
 * Each function only launches, on the stream that it is given, so it can be captured; the caller
 * asks CUDA for errors. Whatever changes from step to step is read from device memory. How work is
 * divided, and the order in which sums are joined, depend only on the sizes. Every array is aligned
 * to 16 bytes, and has at most GPU_MOST_ELEMENTS. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#include "kernels/math/arguments.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GPU_MOST_ELEMENTS = INT32_MAX };

/* Of activations, which are `void *`. Arithmetic is always f32. */
enum gpu_type { GPU_F32, GPU_BF16, GPU_F16 };

static inline size_t gpu_type_bytes(enum gpu_type type)
{
    return type == GPU_F32 ? 4 : 2;
}

/* y = f(x, other), over `count` elements. */
struct gpu_map_args {
    size_t count;
    enum gpu_type type;
    const void *x, *other;
    void *y;
};

/* map.cu. For gpu_normalize(), x is u8; `scale` and `shift` are the host's, with a value a channel,
 * of which there are one or three. For gpu_activate_backward(), `other` is dy. */
void gpu_normalize(cudaStream_t stream, struct gpu_map_args args, int channels, const float *scale,
                   const float *shift);
void gpu_add(cudaStream_t stream, struct gpu_map_args args);
void gpu_mask(cudaStream_t stream, struct gpu_map_args args); /* x where `other` is not zero */
void gpu_activate(cudaStream_t stream, struct gpu_map_args args, enum activation kind);
void gpu_activate_backward(cudaStream_t stream, struct gpu_map_args args, enum activation kind);
void gpu_dropout(cudaStream_t stream, struct gpu_map_args args, struct dropout_params params,
                 const struct step_scalars *scalars);
/* x is a stack of [rows, columns] matrices; each is transposed. */
void gpu_transpose(cudaStream_t stream, struct gpu_map_args args, int rows, int columns);

/* image.cu */

/* x is [images, pixels, channels]. Forwards, y is x times `other`, which has a value for each image
 * and channel. Backwards `other` is dy, and y is the gradient of those values. */
struct gate_args {
    int images, pixels, channels;
    enum gpu_type type;
    const void *x, *other;
    void *y;
};

void gpu_mix(cudaStream_t stream, struct mix_args args, enum gpu_type type);
void gpu_gate(cudaStream_t stream, struct gate_args args);
void gpu_gate_backward(cudaStream_t stream, struct gate_args args);

/* matrix.cu */
struct gpu_matrix {
    size_t rows;
    int columns;
    enum gpu_type type;
};

/* Copies to another type and size, cutting off or adding zeros at the ends of rows and columns.
 * `bias` is added to each row, and may be NULL. With one shape for both, it can work in place. */
void gpu_recast(cudaStream_t stream, struct gpu_matrix from_shape, const void *from,
                struct gpu_matrix to_shape, void *to, const float *bias);
/* Of its products with `factors`, another such matrix, unless that is NULL. */
void gpu_sum_columns(cudaStream_t stream, struct gpu_matrix shape, const void *matrix,
                     const void *factors, float *sums, void *workspace);
void gpu_scale_columns(cudaStream_t stream, struct gpu_matrix shape, const void *x,
                       const float *factors, void *y);

/* The workspace of gpu_sum_columns(), and of batch norm and layer norm over such a matrix. */
size_t gpu_columns_workspace_bytes(struct gpu_matrix shape);

/* arrange.cu */

/* y [samples, out_tokens, channels] is x's tokens from `first` on, and zero where x has none. */
struct shift_args {
    int samples, tokens, out_tokens, channels, first;
    enum gpu_type type;
    const void *x;
    void *y;
};

/* From [images, height, width, channels]: x to y, or backwards dy to dx. */
struct gpu_resize_args {
    int images, height, width, channels, out_height, out_width;
    bool antialias, backward;
    const float *from;
    float *to;
};

void gpu_shift(cudaStream_t stream, struct shift_args args);
void gpu_repeat(cudaStream_t stream, struct gpu_matrix shape, const float *row, void *y);
void gpu_repeat_backward(cudaStream_t stream, struct gpu_matrix shape, const void *dy, float *drow);
void gpu_resize(cudaStream_t stream, struct gpu_resize_args args);

/* embedding.cu. y has a row for each token, and each is below `vocabulary`, the table's rows. */
struct embedding_args {
    struct gpu_matrix y;
    size_t vocabulary;
    const int32_t *tokens;
};

void gpu_embedding(cudaStream_t stream, struct embedding_args args, const float *table, void *y);
void gpu_embedding_backward(cudaStream_t stream, struct embedding_args args, const void *dy,
                            float *dtable, void *workspace);
size_t gpu_embedding_workspace_bytes(struct gpu_matrix y);

/* cell.cu. Each kernel reads the result of a product with the weights, and writes the factor of the
 * next. Those two have a row for each stream, which may be longer than what is used of it. Forwards
 * the factor is h, and the product its share of the gates; backwards they are the gradients of that
 * share and of h. The other arrays are as ops/op.h says, and states need no alignment. */
struct cell_args {
    bool is_lstm;
    enum gpu_type type;
    int streams, tokens, width;
    int token; /* whose turn it is */
    int product_columns, factor_columns;
    const float *product;
    void *factor;
};

struct cell_values {
    const void *gates;
    const float *bias;
    float *state;
    void *y, *before;
    float *saved; /* this and `before` may both be NULL */
};

struct cell_gradients {
    const void *dy;
    const float *saved;
    float *carried; /* [streams, width], for the kernel's own use; zeros at the last token */
    void *dgates, *dshares; /* the second may be NULL */
};

/* Copies the state, and makes the first factor. */
void gpu_cell_begin(cudaStream_t stream, struct cell_args args, const float *from, float *state);
void gpu_cell(cudaStream_t stream, struct cell_args args, struct cell_values values);
void gpu_cell_backward(cudaStream_t stream, struct cell_args args, struct cell_gradients gradients);

/* norm.cu */

/* y = activation(gamma (x - mean) / deviation + beta + residual), x being [rows, channels]. */
struct norm_args {
    size_t rows;
    int channels;
    enum gpu_type type;
    enum activation activation;
    float eps;
    const void *x, *residual; /* the residual may be NULL */
    const float *gamma, *beta;
    void *workspace; /* of the size that the kernels ask for */
};

struct norm_gradients {
    const void *dy, *more_dy; /* added together; the second may be NULL */
    void *dx, *dresidual;
    float *dgamma, *dbeta;
};

void gpu_norm_train(cudaStream_t stream, struct norm_args args, void *y,
                    struct norm_statistics statistics);
void gpu_norm_infer(cudaStream_t stream, struct norm_args args, void *y, const float *mean,
                    const float *variance);
void gpu_norm_backward(cudaStream_t stream, struct norm_args args, const float *saved,
                       struct norm_gradients gradients);

/* layer_norm.cu and sample_norm.cu. The second has group norm and, given no groups, response norm.
 * x is [samples, rows, channels], and ops/op.h says what each saves. */
struct sample_norm_args {
    int samples, rows, channels, groups;
    enum gpu_type type;
    float eps;
    const void *x;
    const float *gamma, *beta; /* the second only forwards */
    void *workspace;
};

struct sample_norm_gradients {
    const float *saved;
    const void *dy;
    void *dx;
    float *dgamma, *dbeta;
};

void gpu_layer_norm(cudaStream_t stream, struct sample_norm_args args, void *y, float *saved);
void gpu_layer_norm_backward(cudaStream_t stream, struct sample_norm_args args,
                             struct sample_norm_gradients gradients);
void gpu_sample_norm(cudaStream_t stream, struct sample_norm_args args, void *y, float *saved);
void gpu_sample_norm_backward(cudaStream_t stream, struct sample_norm_args args,
                              struct sample_norm_gradients gradients);
size_t gpu_sample_norm_workspace_bytes(struct sample_norm_args args);

/* attention.cu. qkv is [samples, tokens, 3, heads, channels], and y has one such part of the three.
 * The sums are the logarithms of the softmaxes' denominators, [samples, heads, tokens]. */
struct attention_args {
    int samples, tokens, heads, channels;
    enum gpu_type type;
    bool is_causal;
    const void *qkv;
};

struct attention_gradients {
    const void *y, *dy;
    const float *sums;
    void *dqkv;
    float *workspace; /* as large as the sums */
};

void gpu_attention(cudaStream_t stream, struct attention_args args, void *y, float *sums);
void gpu_attention_backward(cudaStream_t stream, struct attention_args args,
                            struct attention_gradients gradients);

/* pool.cu */

/* Between x [batch, height, width, channels] and y [batch, out_height, out_width, channels]. */
struct pool_args {
    int batch, height, width, channels, out_height, out_width;
    struct window window;
    enum gpu_type type;
    const void *from; /* x, or backwards dy */
    void *to;         /* y, or backwards dx */
};

void gpu_max_pool(cudaStream_t stream, struct pool_args args, uint8_t *places);
void gpu_max_pool_backward(cudaStream_t stream, struct pool_args args, const uint8_t *places);
void gpu_average_pool(cudaStream_t stream, struct pool_args args);
void gpu_average_pool_backward(cudaStream_t stream, struct pool_args args);

/* loss.cu, triplet.cu and update.cu. Those that are given a workspace need
 * GPU_UPDATE_WORKSPACE_BYTES. */
enum { GPU_UPDATE_WORKSPACE_BYTES = 16384 };

struct gpu_guard_args {
    size_t gradient_count, statistic_count;
    const float *gradients, *statistics;
    float clip_norm;
    struct step_report *report, *verdict;
};

struct gpu_blend_args {
    size_t count;
    const float *values;
    float *average;
    float rate;
    const struct step_scalars *scalars; /* if given, its ema_rate is the rate */
    bool reports_distance;
};

/* `report` may be NULL. */
void gpu_loss(cudaStream_t stream, struct loss_args args, struct step_report *report,
              void *workspace);
void gpu_unit_rows(cudaStream_t stream, struct unit_args args);
void gpu_triplet(cudaStream_t stream, struct triplet_args args);
void gpu_guard(cudaStream_t stream, struct gpu_guard_args args, void *workspace);
/* The norm of values times factors, which may be NULL. */
void gpu_length(cudaStream_t stream, size_t count, const float *values, const float *factors,
                float *length, void *workspace);
void gpu_combine(cudaStream_t stream, struct combine_args args);
void gpu_update(cudaStream_t stream, struct update_args args);
void gpu_blend(cudaStream_t stream, struct gpu_blend_args args, struct step_report *report,
               void *workspace);
void gpu_carry(cudaStream_t stream, struct gpu_map_args args, const struct step_scalars *scalars,
               const struct step_report *report);

/* quantize.cu. Backwards, `other` is dy. The workspace is as update.cu's. */
void gpu_quantize(cudaStream_t stream, struct gpu_map_args args, const float *range);
void gpu_quantize_rows(cudaStream_t stream, struct quantize_rows_args args);
void gpu_round_biases(cudaStream_t stream, struct round_bias_args args);
void gpu_observe(cudaStream_t stream, struct gpu_map_args args, struct observe_args observer,
                 void *workspace);

#ifdef __cplusplus
}
#endif
