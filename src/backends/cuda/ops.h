/* How each op is run. A file has a table with the rows of its own ops, and cuda.c looks in them
 * all. The host must not look inside any operand. */
#pragma once

#include "backends/common/arguments.h"
#include "backends/cuda/choice.h"

/* An op is launched as a kernel of kernels/cuda, or run through a library. One that can be either
 * is run if it has been given a plan. Any member may be NULL. */
struct cuda_op {
    void (*launch)(cudaStream_t stream, const struct call *call);
    size_t (*workspace_bytes)(const struct op *op); /* for that */

    /* *out is released whatever the result. A plan sets its own `workspace_bytes`. */
    enum status (*plan)(struct cuda_backend *cuda, const struct op *op, struct choice *choice,
                        void **out, size_t *workspace_bytes, struct error *err);
    enum status (*run)(const struct cuda_backend *cuda, const struct call *call, struct error *err);
    void (*release)(void *plan);
};

extern const struct cuda_op cuda_arrange_ops[OP_KIND_COUNT], cuda_map_ops[OP_KIND_COUNT],
    cuda_norm_ops[OP_KIND_COUNT], cuda_step_ops[OP_KIND_COUNT], cuda_product_ops[OP_KIND_COUNT],
    cuda_attention_ops[OP_KIND_COUNT], cuda_recurrence_ops[OP_KIND_COUNT];

static inline struct gpu_matrix cuda_matrix(const struct tensor_desc *desc)
{
    return (struct gpu_matrix){tensor_rows(desc), tensor_channels(desc), cuda_type(desc->dtype)};
}

static inline struct gpu_map_args cuda_map_args(const struct call *call)
{
    struct map_args args = call_map_args(call);
    return (struct gpu_map_args){args.count, cuda_type(call->op->outputs[0].dtype), args.x,
                                 args.other, args.y};
}

static inline struct gpu_map_args cuda_quantize_args(const struct call *call)
{
    struct map_args args = call_quantize_args(call);
    return (struct gpu_map_args){args.count, cuda_type(call->op->inputs[0].dtype), args.x,
                                 args.other, args.y};
}

static inline size_t cuda_columns_workspace(const struct op *op)
{
    return gpu_columns_workspace_bytes(cuda_matrix(&op->inputs[0]));
}
