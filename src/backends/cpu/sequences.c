/* The ops that take tokens in, or let one token see another. */
#include <string.h>

#include "backends/cpu/links.h"

static void embedding(const struct cpu_backend *cpu, const struct call *call)
{
    const struct op *op = call->op;
    const bool is_backward = op->kind == OP_EMBEDDING_BACKWARD;
    const struct tensor_desc *y = is_backward ? op->inputs : op->outputs;
    const struct tensor_desc *table = is_backward ? op->outputs : &op->inputs[1];
    (is_backward ? cpu->kernels->arrange->embed_backward : cpu->kernels->arrange->embed)(
        (struct embedding_args){tensor_rows(y), tensor_rows(table), (size_t)tensor_channels(y),
                                y->dtype == DTYPE_BF16, call->in[is_backward],
                                call->in[!is_backward], call->out[0]});
}

/* All but the operands. */
static struct attention_args attention_shape(const struct cpu_backend *cpu, const struct op *op)
{
    const int *dims = op->inputs[ATTENTION_QKV].shape.dims, heads = op->params.attention.heads;
    return (struct attention_args){dims[0],
                                   dims[1],
                                   heads,
                                   dims[2] / 3 / heads,
                                   .is_causal = op->params.attention.is_causal,
                                   .is_backward = op->kind == OP_ATTENTION_BACKWARD,
                                   .threads = cpu->base.threads};
}

static size_t attention_workspace(const struct cpu_backend *cpu, const struct op *op)
{
    struct attention_args args = attention_shape(cpu, op);
    return cpu->kernels->attention->workspace_bytes(&args);
}

static void attention(const struct cpu_backend *cpu, const struct call *call)
{
    struct attention_args args = attention_shape(cpu, call->op);
    args.qkv = cpu_inlet(call, ATTENTION_QKV);
    args.y = cpu_inlet(call, ATTENTION_Y);
    args.dy = cpu_inlet(call, ATTENTION_DY);
    args.out = cpu_outlet(cpu, call);
    args.sums = args.is_backward ? (float *)(uintptr_t)call->in[ATTENTION_SUMS] : call->out[1];
    args.workspace = call->workspace;
    cpu->kernels->attention->run(&args);
}

/* All but the operands. */
static struct recurrence_args recurrence_shape(const struct cpu_backend *cpu, const struct op *op)
{
    const int *dims = op->inputs[0].shape.dims;
    return (struct recurrence_args){dims[0],
                                    dims[1],
                                    tensor_channels(&op->inputs[RECURRENCE_WEIGHTS]),
                                    .is_lstm = op->kind == OP_LSTM || op->kind == OP_LSTM_BACKWARD,
                                    .is_backward =
                                        op->kind == OP_LSTM_BACKWARD || op->kind == OP_GRU_BACKWARD,
                                    .bf16 = op->inputs[0].dtype == DTYPE_BF16,
                                    .threads = cpu->base.threads};
}

static size_t recurrence_workspace(const struct cpu_backend *cpu, const struct op *op)
{
    struct recurrence_args args = recurrence_shape(cpu, op);
    return cpu->kernels->recurrence->workspace_bytes(&args);
}

static void recurrence(const struct cpu_backend *cpu, const struct call *call)
{
    struct recurrence_args args = recurrence_shape(cpu, call->op);
    args.weights = call->in[RECURRENCE_WEIGHTS];
    args.workspace = call->workspace;
    if (args.is_backward) {
        args.dy = call->in[RECURRENCE_DY];
        args.saved = (float *)(uintptr_t)call->in[RECURRENCE_BACK_SAVED];
        args.dgates = call->out[0];
        args.dshares = call->out[1];
    } else {
        args.gates = call->in[RECURRENCE_GATES];
        args.bias = call->in[RECURRENCE_BIAS];
        args.state = call->in[RECURRENCE_STATE];
        args.y = call->out[RECURRENCE_Y];
        args.next = call->out[RECURRENCE_NEXT];
        args.before = call->out[RECURRENCE_BEFORE];
        args.saved = call->out[RECURRENCE_SAVED];
    }
    cpu->kernels->recurrence->run(&args);
}

static void carry(const struct cpu_backend *cpu, const struct call *call)
{
    const struct step_scalars *scalars = call->in[1];
    const struct step_report *report = call->in[2];
    (void)cpu;
    if (report->halted)
        return;
    if (scalars->ends_streams)
        memset(call->out[0], 0, tensor_bytes(call->op->inputs));
    else
        memmove(call->out[0], call->in[0], tensor_bytes(call->op->inputs));
}

struct cpu_op cpu_sequence_op(const struct op *op)
{
    static const struct cpu_op ops[OP_KIND_COUNT] = {
        [OP_EMBEDDING] = {embedding},
        [OP_EMBEDDING_BACKWARD] = {embedding},
        [OP_ATTENTION] = {attention, attention_workspace},
        [OP_ATTENTION_BACKWARD] = {attention, attention_workspace},
        [OP_LSTM] = {recurrence, recurrence_workspace},
        [OP_LSTM_BACKWARD] = {recurrence, recurrence_workspace},
        [OP_GRU] = {recurrence, recurrence_workspace},
        [OP_GRU_BACKWARD] = {recurrence, recurrence_workspace},
        [OP_CARRY] = {carry},
    };
    return ops[op->kind];
}
