/* The ops that follow a model in a step: losses, the guard, and those that change training state.
 */
#include "backends/cuda/ops.h"

static size_t update_workspace(const struct op *op)
{
    (void)op;
    return GPU_UPDATE_WORKSPACE_BYTES;
}

static void loss(cudaStream_t stream, const struct call *call)
{
    gpu_loss(stream, call_loss_args(call), call->out[1], call->workspace);
}

static void triplet(cudaStream_t stream, const struct call *call)
{
    gpu_triplet(stream, call_triplet_args(call));
}

static void observe(cudaStream_t stream, const struct call *call)
{
    gpu_observe(stream, cuda_quantize_args(call), call_observe_args(call), call->workspace);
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

static void carry(cudaStream_t stream, const struct call *call)
{
    gpu_carry(stream, cuda_map_args(call), call->in[1], call->in[2]);
}

const struct cuda_op cuda_step_ops[OP_KIND_COUNT] = {
    [OP_OBSERVE] = {observe, update_workspace},
    [OP_LOSS] = {loss, update_workspace},
    [OP_TRIPLET] = {triplet},
    [OP_TRIPLET_BACKWARD] = {triplet},
    [OP_GUARD] = {guard, update_workspace},
    [OP_LENGTH] = {length, update_workspace},
    [OP_COMBINE] = {combine},
    [OP_UPDATE] = {update},
    [OP_BLEND] = {blend, update_workspace},
    [OP_CARRY] = {carry},
    [OP_ALL_REDUCE] = {.run = nccl_sum},
};
