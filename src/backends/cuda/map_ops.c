/* The ops that work element by element, or with a factor for each channel. */
#include "backends/cuda/ops.h"

static void add(cudaStream_t stream, const struct call *call)
{
    gpu_add(stream, cuda_map_args(call));
}

static void scale(cudaStream_t stream, const struct call *call)
{
    gpu_scale_columns(stream, cuda_matrix(&call->op->inputs[0]), call->in[0], call->in[1],
                      call->out[0]);
}

static void scale_backward(cudaStream_t stream, const struct call *call)
{
    gpu_sum_columns(stream, cuda_matrix(&call->op->inputs[0]), call->in[0], call->in[1],
                    call->out[0], call->workspace);
}

static void activation(cudaStream_t stream, const struct call *call)
{
    gpu_activate(stream, cuda_map_args(call), call->op->params.activation);
}

static void activation_backward(cudaStream_t stream, const struct call *call)
{
    gpu_activate_backward(stream, cuda_map_args(call), call->op->params.activation);
}

static void dropout(cudaStream_t stream, const struct call *call)
{
    gpu_dropout(stream, cuda_map_args(call), call->op->params.dropout, call->in[1]);
}

static struct gate_args gate_args_of(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[0];
    const int *dims = x->shape.dims;
    return (struct gate_args){dims[0],     dims[1] * dims[2], dims[3],     cuda_type(x->dtype),
                              call->in[0], call->in[1],       call->out[0]};
}

static void gate(cudaStream_t stream, const struct call *call)
{
    gpu_gate(stream, gate_args_of(call));
}

static void gate_backward(cudaStream_t stream, const struct call *call)
{
    gpu_gate_backward(stream, gate_args_of(call));
}

static void quantize(cudaStream_t stream, const struct call *call)
{
    gpu_quantize(stream, cuda_quantize_args(call), call->in[1]);
}

static void quantize_rows(cudaStream_t stream, const struct call *call)
{
    gpu_quantize_rows(stream, call_quantize_rows_args(call));
}

static void round_biases(cudaStream_t stream, const struct call *call)
{
    gpu_round_biases(stream, call_round_bias_args(call));
}

static void mask(cudaStream_t stream, const struct call *call)
{
    gpu_mask(stream, cuda_map_args(call));
}

const struct cuda_op cuda_map_ops[OP_KIND_COUNT] = {
    [OP_ADD] = {add},
    [OP_SCALE] = {scale},
    [OP_SCALE_BACKWARD] = {scale_backward, cuda_columns_workspace},
    [OP_ACTIVATION] = {activation},
    [OP_ACTIVATION_BACKWARD] = {activation_backward},
    [OP_DROPOUT] = {dropout},
    [OP_GATE] = {gate},
    [OP_GATE_BACKWARD] = {gate_backward},
    [OP_QUANTIZE] = {quantize},
    [OP_QUANTIZE_BACKWARD] = {quantize},
    [OP_QUANTIZE_ROWS] = {quantize_rows},
    [OP_ROUND_BIAS] = {round_biases},
    [OP_MASK] = {mask},
};
