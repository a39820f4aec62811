/* The ops that make a model's input, move values about, or pool them. */
#include "backends/cuda/ops.h"

static void normalize(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    gpu_normalize(stream, cuda_map_args(call), tensor_channels(&op->inputs[0]),
                  op->params.normalize.scale, op->params.normalize.shift);
}

static void mix(cudaStream_t stream, const struct call *call)
{
    gpu_mix(stream, call_mix_args(call), cuda_type(call->op->outputs[0].dtype));
}

static void embedding(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    struct embedding_args args = {cuda_matrix(op->outputs), tensor_rows(&op->inputs[1]),
                                  call->in[0]};
    gpu_embedding(stream, args, call->in[1], call->out[0]);
}

static size_t embedding_workspace(const struct op *op)
{
    return gpu_embedding_workspace_bytes(cuda_matrix(op->inputs));
}

static void embedding_backward(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    struct embedding_args args = {cuda_matrix(op->inputs), tensor_rows(op->outputs), call->in[1]};
    gpu_embedding_backward(stream, args, call->in[0], call->out[0], call->workspace);
}

static void convert(cudaStream_t stream, const struct call *call)
{
    gpu_recast(stream, cuda_matrix(&call->op->inputs[0]), call->in[0],
               cuda_matrix(&call->op->outputs[0]), call->out[0], NULL);
}

static void flatten(cudaStream_t stream, const struct call *call)
{
    const int *dims = call->op->inputs[0].shape.dims;
    gpu_transpose(stream, cuda_map_args(call), dims[1] * dims[2], dims[3]);
}

static void unflatten(cudaStream_t stream, const struct call *call)
{
    const int *dims = call->op->outputs[0].shape.dims;
    gpu_transpose(stream, cuda_map_args(call), dims[3], dims[1] * dims[2]);
}

static void shift(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    const int *x = op->inputs[0].shape.dims, first = op->params.slice.first;
    gpu_shift(stream,
              (struct shift_args){x[0], x[1], op->outputs[0].shape.dims[1], x[2],
                                  op->kind == OP_PAD ? -first : first,
                                  cuda_type(op->inputs[0].dtype), call->in[0], call->out[0]});
}

/* With a row for each sample. */
static struct gpu_matrix samples_of(const struct tensor_desc *desc)
{
    size_t samples = (size_t)desc->shape.dims[0];
    return (struct gpu_matrix){samples, (int)(tensor_count(desc) / samples),
                               cuda_type(desc->dtype)};
}

static void repeat(cudaStream_t stream, const struct call *call)
{
    gpu_repeat(stream, samples_of(&call->op->outputs[0]), call->in[0], call->out[0]);
}

static void repeat_backward(cudaStream_t stream, const struct call *call)
{
    gpu_repeat_backward(stream, samples_of(&call->op->inputs[0]), call->in[0], call->out[0]);
}

static void resize(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    const int *from = op->inputs[0].shape.dims, *to = op->outputs[0].shape.dims;
    gpu_resize(stream,
               (struct gpu_resize_args){from[0], from[1], from[2], from[3], to[1], to[2],
                                        op->params.resize.antialias, op->kind == OP_RESIZE_BACKWARD,
                                        call->in[0], call->out[0]});
}

static struct pool_args pool_between(const struct call *call, const struct tensor_desc *input,
                                     const struct tensor_desc *output)
{
    const struct op *op = call->op;
    const int *x = input->shape.dims, *y = output->shape.dims;
    return (struct pool_args){.batch = x[0],
                              .height = x[1],
                              .width = x[2],
                              .channels = x[3],
                              .out_height = y[1],
                              .out_width = y[2],
                              .window = op->params.window,
                              .type = cuda_type(op->inputs[0].dtype),
                              .from = call->in[0],
                              .to = call->out[0]};
}

static struct pool_args pool_args_of(const struct call *call)
{
    const struct op *op = call->op;
    return op->kind == OP_MAX_POOL_BACKWARD || op->kind == OP_AVERAGE_POOL_BACKWARD
               ? pool_between(call, op->outputs, op->inputs)
               : pool_between(call, op->inputs, op->outputs);
}

static void max_pool(cudaStream_t stream, const struct call *call)
{
    gpu_max_pool(stream, pool_args_of(call), call->out[1]);
}

static void max_pool_backward(cudaStream_t stream, const struct call *call)
{
    gpu_max_pool_backward(stream, pool_args_of(call), call->in[1]);
}

static void average_pool(cudaStream_t stream, const struct call *call)
{
    gpu_average_pool(stream, pool_args_of(call));
}

static void average_pool_backward(cudaStream_t stream, const struct call *call)
{
    gpu_average_pool_backward(stream, pool_args_of(call));
}

const struct cuda_op cuda_arrange_ops[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {normalize},
    [OP_MIX] = {mix},
    [OP_EMBEDDING] = {embedding},
    [OP_EMBEDDING_BACKWARD] = {embedding_backward, embedding_workspace},
    [OP_CONVERT] = {convert},
    [OP_FLATTEN] = {flatten},
    [OP_UNFLATTEN] = {unflatten},
    [OP_SLICE] = {shift},
    [OP_PAD] = {shift},
    [OP_REPEAT] = {repeat},
    [OP_REPEAT_BACKWARD] = {repeat_backward},
    [OP_RESIZE] = {resize},
    [OP_RESIZE_BACKWARD] = {resize},
    [OP_MAX_POOL] = {max_pool},
    [OP_MAX_POOL_BACKWARD] = {max_pool_backward},
    [OP_AVERAGE_POOL] = {average_pool},
    [OP_AVERAGE_POOL_BACKWARD] = {average_pool_backward},
};
