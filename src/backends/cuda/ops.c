/* Hands each op's operands to its kernel. The host must not look inside any of them. */
#include "backends/common/arguments.h"
#include "backends/cuda/internal.h"

static struct gpu_matrix matrix_of(const struct tensor_desc *desc)
{
    return (struct gpu_matrix){tensor_rows(desc), tensor_channels(desc), desc->dtype == DTYPE_BF16};
}

static void normalize(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    gpu_normalize(stream, call_map_args(call), tensor_channels(&op->inputs[0]),
                  op->params.normalize.scale, op->params.normalize.shift);
}

static void convert(cudaStream_t stream, const struct call *call)
{
    gpu_recast(stream, matrix_of(&call->op->inputs[0]), call->in[0],
               matrix_of(&call->op->outputs[0]), call->out[0], NULL);
}

static void flatten(cudaStream_t stream, const struct call *call)
{
    const int *dims = call->op->inputs[0].shape.dims;
    gpu_transpose(stream, call_map_args(call), dims[1] * dims[2], dims[3]);
}

static void unflatten(cudaStream_t stream, const struct call *call)
{
    const int *dims = call->op->outputs[0].shape.dims;
    gpu_transpose(stream, call_map_args(call), dims[3], dims[1] * dims[2]);
}

static void shift(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    const int *x = op->inputs[0].shape.dims, first = op->params.slice.first;
    gpu_shift(stream,
              (struct shift_args){x[0], x[1], op->outputs[0].shape.dims[1], x[2],
                                  op->kind == OP_PAD ? -first : first,
                                  op->inputs[0].dtype == DTYPE_BF16, call->in[0], call->out[0]});
}

/* With a row for each sample. */
static struct gpu_matrix samples_of(const struct tensor_desc *desc)
{
    size_t samples = (size_t)desc->shape.dims[0];
    return (struct gpu_matrix){samples, (int)(tensor_count(desc) / samples),
                               desc->dtype == DTYPE_BF16};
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

static void scale(cudaStream_t stream, const struct call *call)
{
    gpu_scale_columns(stream, matrix_of(&call->op->inputs[0]), call->in[0], call->in[1],
                      call->out[0]);
}

static void scale_backward(cudaStream_t stream, const struct call *call)
{
    gpu_sum_columns(stream, matrix_of(&call->op->inputs[0]), call->in[0], call->in[1], call->out[0],
                    call->workspace);
}

static void add(cudaStream_t stream, const struct call *call)
{
    gpu_add(stream, call_map_args(call));
}

static void activation(cudaStream_t stream, const struct call *call)
{
    gpu_activate(stream, call_map_args(call), call->op->params.activation);
}

static void activation_backward(cudaStream_t stream, const struct call *call)
{
    gpu_activate_backward(stream, call_map_args(call), call->op->params.activation);
}

static void dropout(cudaStream_t stream, const struct call *call)
{
    gpu_dropout(stream, call_map_args(call), call->op->params.dropout, call->in[1]);
}

static void mix(cudaStream_t stream, const struct call *call)
{
    gpu_mix(stream, call_mix_args(call));
}

static struct gate_args gate_args_of(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[0];
    const int *dims = x->shape.dims;
    return (struct gate_args){dims[0],     dims[1] * dims[2], dims[3],     x->dtype == DTYPE_BF16,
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

static void unit_rows(cudaStream_t stream, const struct call *call)
{
    gpu_unit_rows(stream, call_unit_args(call));
}

static void quantize(cudaStream_t stream, const struct call *call)
{
    gpu_quantize(stream, call_quantize_args(call), call->in[1]);
}

static void quantize_rows(cudaStream_t stream, const struct call *call)
{
    gpu_quantize_rows(stream, call_quantize_rows_args(call));
}

static void round_biases(cudaStream_t stream, const struct call *call)
{
    gpu_round_biases(stream, call_round_bias_args(call));
}

static void observe(cudaStream_t stream, const struct call *call)
{
    gpu_observe(stream, call_quantize_args(call), call_observe_args(call), call->workspace);
}

static void mask(cudaStream_t stream, const struct call *call)
{
    gpu_mask(stream, call_map_args(call));
}

static void triplet(cudaStream_t stream, const struct call *call)
{
    gpu_triplet(stream, call_triplet_args(call));
}

static struct norm_args norm_args_of(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[NORM_X];
    return (struct norm_args){.rows = tensor_rows(x),
                              .channels = tensor_channels(x),
                              .bf16 = x->dtype == DTYPE_BF16,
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

static size_t columns_workspace(const struct op *op)
{
    return gpu_columns_workspace_bytes(matrix_of(&op->inputs[0]));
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
                                     .bf16 = x->dtype == DTYPE_BF16,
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

static struct attention_args attention_args_of(const struct call *call)
{
    const struct tensor_desc *qkv = &call->op->inputs[ATTENTION_QKV];
    const int *dims = qkv->shape.dims, heads = call->op->params.attention.heads;
    return (struct attention_args){dims[0],
                                   dims[1],
                                   heads,
                                   dims[2] / 3 / heads,
                                   qkv->dtype == DTYPE_BF16,
                                   call->in[ATTENTION_QKV]};
}

static void attention(cudaStream_t stream, const struct call *call)
{
    gpu_attention(stream, attention_args_of(call), call->out[0], call->out[1]);
}

static size_t attention_workspace(const struct op *op)
{
    return tensor_bytes(&op->inputs[ATTENTION_SUMS]);
}

static void attention_backward(cudaStream_t stream, const struct call *call)
{
    gpu_attention_backward(
        stream, attention_args_of(call),
        (struct attention_gradients){call->in[ATTENTION_Y], call->in[ATTENTION_DY],
                                     call->in[ATTENTION_SUMS], call->out[0], call->workspace});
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
                              .bf16 = op->inputs[0].dtype == DTYPE_BF16,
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

static size_t update_workspace(const struct op *op)
{
    (void)op;
    return GPU_UPDATE_WORKSPACE_BYTES;
}

static void loss(cudaStream_t stream, const struct call *call)
{
    gpu_loss(stream, call_loss_args(call), call->out[1], call->workspace);
}

static void guard(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    struct gpu_guard_args args = {.gradient_count = tensor_count(&op->inputs[0]),
                                  .statistic_count = tensor_count(&op->inputs[1]),
                                  .gradients = call->in[0],
                                  .statistics = call->in[1],
                                  .clip_norm = op->params.clip_norm,
                                  .report = call->out[0],
                                  .verdict = call->out[1]};
    gpu_guard(stream, args, call->workspace);
}

static void length(cudaStream_t stream, const struct call *call)
{
    gpu_length(stream, tensor_count(&call->op->inputs[0]), call->in[0], call->in[1], call->out[0],
               call->workspace);
}

static void combine(cudaStream_t stream, const struct call *call)
{
    gpu_combine(stream, call_combine_args(call));
}

static void update(cudaStream_t stream, const struct call *call)
{
    gpu_update(stream, call_update_args(call));
}

static void blend(cudaStream_t stream, const struct call *call)
{
    const struct op *op = call->op;
    struct gpu_blend_args args = {.count = tensor_count(&op->inputs[0]),
                                  .values = call->in[0],
                                  .average = call->out[0],
                                  .rate = op->params.blend.rate,
                                  .scalars = op->params.blend.at_ema_rate ? call->in[1] : NULL,
                                  .reports_distance = op->params.blend.reports_distance};
    gpu_blend(stream, args, call->out[1], call->workspace);
}

static const struct cuda_op ops[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {normalize},
    [OP_MIX] = {mix},
    [OP_CONVERT] = {convert},
    [OP_FLATTEN] = {flatten},
    [OP_UNFLATTEN] = {unflatten},
    [OP_SLICE] = {shift},
    [OP_PAD] = {shift},
    [OP_REPEAT] = {repeat},
    [OP_REPEAT_BACKWARD] = {repeat_backward},
    [OP_RESIZE] = {resize},
    [OP_RESIZE_BACKWARD] = {resize},
    [OP_ADD] = {add},
    [OP_SCALE] = {scale},
    [OP_SCALE_BACKWARD] = {scale_backward, columns_workspace},
    [OP_ACTIVATION] = {activation},
    [OP_ACTIVATION_BACKWARD] = {activation_backward},
    [OP_DROPOUT] = {dropout},
    [OP_GATE] = {gate},
    [OP_GATE_BACKWARD] = {gate_backward},
    [OP_UNIT_ROWS] = {unit_rows},
    [OP_UNIT_ROWS_BACKWARD] = {unit_rows},
    [OP_QUANTIZE] = {quantize},
    [OP_QUANTIZE_BACKWARD] = {quantize},
    [OP_QUANTIZE_ROWS] = {quantize_rows},
    [OP_ROUND_BIAS] = {round_biases},
    [OP_OBSERVE] = {observe, update_workspace},
    [OP_FROZEN_NORM] = {batch_norm, columns_workspace},
    [OP_BATCH_NORM] = {batch_norm, columns_workspace},
    [OP_BATCH_NORM_BACKWARD] = {batch_norm_backward, columns_workspace},
    [OP_LAYER_NORM] = {layer_norm},
    [OP_LAYER_NORM_BACKWARD] = {layer_norm_backward, columns_workspace},
    [OP_GROUP_NORM] = {sample_norm, sample_norm_workspace},
    [OP_GROUP_NORM_BACKWARD] = {sample_norm_backward, sample_norm_workspace},
    [OP_RESPONSE_NORM] = {sample_norm, sample_norm_workspace},
    [OP_RESPONSE_NORM_BACKWARD] = {sample_norm_backward, sample_norm_workspace},
    [OP_ATTENTION] = {attention},
    [OP_ATTENTION_BACKWARD] = {attention_backward, attention_workspace},
    [OP_MAX_POOL] = {max_pool},
    [OP_MAX_POOL_BACKWARD] = {max_pool_backward},
    [OP_AVERAGE_POOL] = {average_pool},
    [OP_AVERAGE_POOL_BACKWARD] = {average_pool_backward},
    [OP_LOSS] = {loss, update_workspace},
    [OP_TRIPLET] = {triplet},
    [OP_TRIPLET_BACKWARD] = {triplet},
    [OP_GUARD] = {guard, update_workspace},
    [OP_LENGTH] = {length, update_workspace},
    [OP_COMBINE] = {combine},
    [OP_MASK] = {mask},
    [OP_UPDATE] = {update},
    [OP_BLEND] = {blend, update_workspace},
};

const struct cuda_op *cuda_op(enum op_kind kind)
{
    return &ops[kind];
}
