#include "backends/cpu/links.h"

size_t cpu_parked_workspace(const struct cpu_backend *cpu, const struct op *op)
{
    (void)cpu;
    (void)op;
    return parked_bytes();
}

struct inlet cpu_inlet(const struct call *call, int input)
{
    const struct tensor_desc *desc = &call->op->inputs[input];
    if (call->makers[input])
        return ((const struct parked *)call->makers[input]->workspace)->output;
    if (!op_has(desc))
        return (struct inlet){0};
    return (struct inlet){call->in[input], tensor_channels(desc), desc->dtype == DTYPE_BF16};
}

struct norm_streams cpu_norm_streams(const struct cpu_backend *cpu, const struct call *call)
{
    const struct op *op = call->op;
    struct norm_streams streams = {.rows = tensor_rows(&op->inputs[NORM_X]),
                                   .activation = op->params.norm.activation,
                                   .eps = op->params.norm.eps,
                                   .x = cpu_inlet(call, NORM_X),
                                   .residual = cpu_inlet(call, NORM_RESIDUAL),
                                   .gamma = call->in[NORM_GAMMA],
                                   .beta = call->in[NORM_BETA],
                                   .threads = cpu->base.threads,
                                   .workspace = (char *)call->workspace + parked_bytes(),
                                   .was_tapped = call->tapped != NULL};
    if (op->kind != OP_BATCH_NORM_BACKWARD) {
        streams.mean = call->in[NORM_MEAN];
        streams.variance = call->in[NORM_VARIANCE];
        return streams;
    }

    /* It is dy that is tapped, so the two may have to change places. */
    bool swaps = call->tapped && call->tapped->out[0] == call->in[NORM_BACK_MORE_DY];
    streams.saved = call->in[NORM_BACK_SAVED];
    streams.dy = cpu_inlet(call, swaps ? NORM_BACK_MORE_DY : NORM_BACK_DY);
    streams.more_dy = cpu_inlet(call, swaps ? NORM_BACK_DY : NORM_BACK_MORE_DY);
    streams.kept = call->out[NORM_RESIDUAL];
    if (call->tapped && !streams.kept)
        streams.kept = call->tapped->out[0];
    return streams;
}

struct element_streams *cpu_park_element(const struct call *call)
{
    const struct op *op = call->op;
    /* It is x that is tapped, so the terms of a sum may have to change places. */
    const bool swaps = op->kind == OP_ADD && call->tapped && call->tapped->out[0] == call->in[1];
    struct element_streams *streams = &((struct parked *)call->workspace)->element;
    *streams = (struct element_streams){.x = cpu_inlet(call, swaps)};
    switch (op->kind) {
    case OP_ADD:
        streams->rule = ELEMENT_ADD;
        streams->other = cpu_inlet(call, !swaps);
        break;
    case OP_SCALE:
        streams->rule = ELEMENT_SCALE;
        streams->gamma = call->in[1];
        break;
    case OP_DROPOUT:
        streams->rule = ELEMENT_DROP;
        streams->dropout = op->params.dropout;
        streams->step = ((const struct step_scalars *)call->in[1])->step;
        break;
    default:
        streams->rule = op->kind == OP_ACTIVATION ? ELEMENT_ACTIVATE : ELEMENT_ACTIVATE_BACKWARD;
        streams->activation = op->params.activation;
        streams->other = cpu_inlet(call, 1);
    }
    return streams;
}

struct outlet cpu_outlet(const struct cpu_backend *cpu, const struct call *call)
{
    const struct tensor_desc *desc = &call->op->outputs[0];
    if (!call->tap)
        return (struct outlet){call->out[0], tensor_channels(desc), desc->dtype == DTYPE_BF16};
    const enum op_kind kind = call->tap->op->kind;
    if (kind != OP_BATCH_NORM && kind != OP_BATCH_NORM_BACKWARD && kind != OP_FROZEN_NORM) {
        struct element_streams *element = cpu_park_element(call->tap);
        element->y = cpu_outlet(cpu, call->tap);
        return cpu->kernels->element->tap(element, call->out[0]);
    }
    struct norm_streams streams = cpu_norm_streams(cpu, call->tap);
    if (streams.mean)
        streams.y = cpu_outlet(cpu, call->tap);
    return cpu->kernels->norm->tap(&streams, call->out[0]);
}

void cpu_deliver(const struct cpu_backend *cpu, const struct call *call, struct inlet output)
{
    if (call->defers) {
        ((struct parked *)call->workspace)->output = output;
    } else {
        struct outlet outlet = cpu_outlet(cpu, call);
        cpu->kernels->store(&output, &outlet, tensor_rows(&call->op->outputs[0]));
    }
}
