/* The norms. */
#include "backends/cuda/ops.h"

static struct norm_args norm_args_of(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[NORM_X];
    return (struct norm_args){.rows = tensor_rows(x),
                              .channels = tensor_channels(x),
                              .type = cuda_type(x->dtype),
                              .activation = call->op->params.norm.activation,
                              .eps = call->op->params.norm.eps,
                              .x = call->in[NORM_X],
                              .residual = call->in[NORM_RESIDUAL],
                              .gamma = call->in[NORM_GAMMA],
                              .beta = call->in[NORM_BETA],
                              .workspace = call->workspace};
}

static struct norm_gradients norm_gradients_of(const struct call *call)
{
    return (struct norm_gradients){.dy = call->in[NORM_BACK_DY],
                                   .more_dy = call->in[NORM_BACK_MORE_DY],
                                   .dx = call->out[NORM_X],
                                   .dresidual = call->out[NORM_RESIDUAL],
                                   .dgamma = call->out[NORM_GAMMA],
                                   .dbeta = call->out[NORM_BETA]};
}

static void batch_norm(cudaStream_t stream, const struct call *call)
{
    if (call->in[NORM_MEAN])
        gpu_norm_infer(stream, norm_args_of(call), call->out[NORM_Y], call->in[NORM_MEAN],
                       call->in[NORM_VARIANCE]);
    else
        gpu_norm_train(stream, norm_args_of(call), call->out[NORM_Y], call_norm_statistics(call));
}

static void batch_norm_backward(cudaStream_t stream, const struct call *call)
{
    gpu_norm_backward(stream, norm_args_of(call), call->in[NORM_BACK_SAVED],
                      norm_gradients_of(call));
}

static struct sample_norm_args sample_norm_args_of(const struct call *call)
{
    const struct op *op = call->op;
    const struct tensor_desc *x = &op->inputs[NORM_X];
    bool has_groups = op->kind == OP_GROUP_NORM || op->kind == OP_GROUP_NORM_BACKWARD;
    return (struct sample_norm_args){.samples = x->shape.dims[0],
                                     .rows = (int)tensor_rows(x) / x->shape.dims[0],
                                     .channels = tensor_channels(x),
                                     .groups = has_groups ? op->params.norm.groups : 0,
                                     .type = cuda_type(x->dtype),
                                     .eps = op->params.norm.eps,
                                     .x = call->in[NORM_X],
                                     .gamma = call->in[NORM_GAMMA],
                                     .beta = call->in[NORM_BETA],
                                     .workspace = call->workspace};
}

static struct sample_norm_gradients sample_norm_gradients_of(const struct call *call)
{
    return (struct sample_norm_gradients){call->in[SAMPLE_NORM_SAVED], call->in[SAMPLE_NORM_DY],
                                          call->out[NORM_X], call->out[NORM_GAMMA],
                                          call->out[NORM_BETA]};
}

static void layer_norm(cudaStream_t stream, const struct call *call)
{
    gpu_layer_norm(stream, sample_norm_args_of(call), call->out[NORM_Y], call->out[NORM_SAVED]);
}

static void layer_norm_backward(cudaStream_t stream, const struct call *call)
{
    gpu_layer_norm_backward(stream, sample_norm_args_of(call), sample_norm_gradients_of(call));
}

static size_t sample_norm_workspace(const struct op *op)
{
    return gpu_sample_norm_workspace_bytes(sample_norm_args_of(&(struct call){op}));
}

static void sample_norm(cudaStream_t stream, const struct call *call)
{
    gpu_sample_norm(stream, sample_norm_args_of(call), call->out[NORM_Y], call->out[NORM_SAVED]);
}

static void sample_norm_backward(cudaStream_t stream, const struct call *call)
{
    gpu_sample_norm_backward(stream, sample_norm_args_of(call), sample_norm_gradients_of(call));
}

static void unit_rows(cudaStream_t stream, const struct call *call)
{
    gpu_unit_rows(stream, call_unit_args(call));
}

const struct cuda_op cuda_norm_ops[OP_KIND_COUNT] = {
    [OP_UNIT_ROWS] = {unit_rows},
    [OP_UNIT_ROWS_BACKWARD] = {unit_rows},
    [OP_FROZEN_NORM] = {batch_norm, cuda_columns_workspace},
    [OP_BATCH_NORM] = {batch_norm, cuda_columns_workspace},
    [OP_BATCH_NORM_BACKWARD] = {batch_norm_backward, cuda_columns_workspace},
    [OP_LAYER_NORM] = {layer_norm},
    [OP_LAYER_NORM_BACKWARD] = {layer_norm_backward, cuda_columns_workspace},
    [OP_GROUP_NORM] = {sample_norm, sample_norm_workspace},
    [OP_GROUP_NORM_BACKWARD] = {sample_norm_backward, sample_norm_workspace},
    [OP_RESPONSE_NORM] = {sample_norm, sample_norm_workspace},
    [OP_RESPONSE_NORM_BACKWARD] = {sample_norm_backward, sample_norm_workspace},
};
