#include "backends/ref/ref.h"

#include <stdlib.h>

#include "backends/common/host.h"
#include "backends/ref/ops.h"
#include "base/system.h"

enum { FIRST = 1 << 0, GAMMA_AND_BETA = 1 << NORM_GAMMA | 1 << NORM_BETA };

static const struct {
    void (*run)(const struct call *call);
    unsigned scatters;                      /* a bit for each output that it leaves in ref_sums() */
    size_t (*doubles)(const struct op *op); /* that it works in instead; or NULL */
} ops[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {ref_normalize},
    [OP_MIX] = {ref_mix},
    [OP_EMBEDDING] = {ref_embedding},
    [OP_EMBEDDING_BACKWARD] = {ref_embedding_backward, FIRST},
    [OP_CONVERT] = {ref_convert},
    [OP_FLATTEN] = {ref_flatten},
    [OP_UNFLATTEN] = {ref_unflatten},
    [OP_SLICE] = {ref_slice},
    [OP_PAD] = {ref_pad, FIRST},
    [OP_REPEAT] = {ref_repeat},
    [OP_REPEAT_BACKWARD] = {ref_repeat_backward, FIRST},
    [OP_RESIZE] = {ref_resize, FIRST},
    [OP_RESIZE_BACKWARD] = {ref_resize, FIRST},
    [OP_ADD] = {ref_add},
    [OP_SCALE] = {ref_scale},
    [OP_SCALE_BACKWARD] = {ref_scale_backward, FIRST},
    [OP_ACTIVATION] = {ref_activation},
    [OP_ACTIVATION_BACKWARD] = {ref_activation_backward},
    [OP_DROPOUT] = {ref_dropout},
    [OP_CONV] = {ref_product, FIRST},
    [OP_CONV_BACKWARD_DATA] = {ref_product, FIRST},
    [OP_CONV_BACKWARD_WEIGHTS] = {ref_product, FIRST},
    [OP_LINEAR] = {ref_product, FIRST},
    [OP_LINEAR_BACKWARD_DATA] = {ref_product, FIRST},
    [OP_LINEAR_BACKWARD_WEIGHTS] = {ref_product, FIRST},
    [OP_GATE] = {ref_gate},
    [OP_GATE_BACKWARD] = {ref_gate_backward, FIRST},
    [OP_UNIT_ROWS] = {ref_unit_rows},
    [OP_UNIT_ROWS_BACKWARD] = {ref_unit_rows},
    [OP_QUANTIZE] = {ref_quantize},
    [OP_QUANTIZE_BACKWARD] = {ref_quantize_backward},
    [OP_QUANTIZE_ROWS] = {ref_quantize_rows},
    [OP_ROUND_BIAS] = {ref_round_bias},
    [OP_OBSERVE] = {ref_observe},
    [OP_FROZEN_NORM] = {ref_batch_norm},
    [OP_BATCH_NORM] = {ref_batch_norm},
    [OP_BATCH_NORM_BACKWARD] = {ref_batch_norm_backward},
    [OP_LAYER_NORM] = {ref_standardise},
    [OP_LAYER_NORM_BACKWARD] = {ref_standardise_backward, GAMMA_AND_BETA},
    [OP_GROUP_NORM] = {ref_standardise},
    [OP_GROUP_NORM_BACKWARD] = {ref_standardise_backward, GAMMA_AND_BETA},
    [OP_RESPONSE_NORM] = {ref_response_norm},
    [OP_RESPONSE_NORM_BACKWARD] = {ref_response_norm_backward, GAMMA_AND_BETA},
    [OP_ATTENTION] = {ref_attention, FIRST},
    [OP_ATTENTION_BACKWARD] = {ref_attention_backward, FIRST},
    [OP_LSTM] = {ref_recurrence, .doubles = ref_recurrence_doubles},
    [OP_LSTM_BACKWARD] = {ref_recurrence_backward, .doubles = ref_recurrence_doubles},
    [OP_GRU] = {ref_recurrence, .doubles = ref_recurrence_doubles},
    [OP_GRU_BACKWARD] = {ref_recurrence_backward, .doubles = ref_recurrence_doubles},
    [OP_MAX_POOL] = {ref_max_pool},
    [OP_MAX_POOL_BACKWARD] = {ref_max_pool_backward, FIRST},
    [OP_AVERAGE_POOL] = {ref_average_pool},
    [OP_AVERAGE_POOL_BACKWARD] = {ref_average_pool_backward, FIRST},
    [OP_LOSS] = {ref_loss},
    [OP_TRIPLET] = {ref_triplet},
    [OP_TRIPLET_BACKWARD] = {ref_triplet},
    [OP_GUARD] = {ref_guard},
    [OP_LENGTH] = {ref_length},
    [OP_COMBINE] = {ref_combine},
    [OP_MASK] = {ref_mask},
    [OP_UPDATE] = {ref_update},
    [OP_BLEND] = {ref_blend},
    [OP_CARRY] = {ref_carry},
};

static size_t count_sums(const struct op *op)
{
    size_t count = ops[op->kind].doubles ? ops[op->kind].doubles(op) : 0;
    for (unsigned output = 0; ops[op->kind].scatters >> output; output++)
        count += tensor_count(&op->outputs[output]);
    return count;
}

static enum status prepare(struct backend *backend, const struct op *op, void **prepared,
                           size_t *workspace_bytes, struct error *err)
{
    if (!ops[op->kind].run && op->kind != OP_ALL_REDUCE)
        return error_set(err, ERR_BACKEND, "the %s backend has no %s", backend->name,
                         op_type(op->kind)->name);
    *prepared = NULL;
    *workspace_bytes = count_sums(op) * sizeof(double);
    return STATUS_OK;
}

static void release(struct backend *backend, const struct op *op, void *prepared)
{
    (void)backend;
    (void)op;
    (void)prepared;
}

static void deliver_sums(const struct call *call, int output)
{
    const double *sums = ref_sums(call, output);
    for (size_t i = 0, count = tensor_count(&call->op->outputs[output]); i < count; i++)
        ref_put(call, output, i, sums[i]);
}

static enum status run(struct backend *backend, const struct call *calls, size_t count,
                       struct error *err)
{
    (void)err;
    for (const struct call *call = calls; call < calls + count; call++) {
        if (call->op->kind == OP_ALL_REDUCE) {
            host_all_reduce(backend, call);
            continue;
        }
        double *sums = ref_sums(call, 0);
        for (size_t i = 0, sum_count = count_sums(call->op); i < sum_count; i++)
            sums[i] = 0;
        ops[call->op->kind].run(call);
        for (int output = 0; output < OP_MAX_OUTPUTS; output++)
            if (ops[call->op->kind].scatters >> output & 1)
                deliver_sums(call, output);
    }
    return STATUS_OK;
}

static void close_backend(struct backend *backend)
{
    free(backend);
}

static const struct backend_api api = {
    .close = close_backend,
    .memory = &host_memory,
    .routines = &host_routines,
    .prepare = prepare,
    .release = release,
    .run = run,
};

enum status ref_open(struct backend **out, struct error *err)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return error_memory(err);
    **out = (struct backend){.api = &api,
                             .name = "ref",
                             .libraries = "plain loops",
                             .threads = 1,
                             .has_bf16 = true,
                             .has_f16 = true,
                             .fastest = DTYPE_F32,
                             .available_bytes = system_usable_bytes()};
    system_processor_name((*out)->processor, sizeof(*out)->processor);
    return STATUS_OK;
}
