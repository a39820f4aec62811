/* The norms that take each sample by itself, and a scale's gradient, which is one of their sums. */
#include "backends/cpu/links.h"

static bool is_layer_norm(const struct op *op)
{
    return op->kind == OP_LAYER_NORM || op->kind == OP_LAYER_NORM_BACKWARD;
}

static size_t sample_norm_workspace(const struct cpu_backend *cpu, const struct op *op)
{
    const struct tensor_desc *x = &op->inputs[NORM_X];
    return parked_bytes() +
           (is_layer_norm(op)
                ? cpu->kernels->layer_norm->workspace_bytes(tensor_channels(x), cpu->base.threads)
                : cpu->kernels->sample_norm->workspace_bytes((size_t)x->shape.dims[0],
                                                             tensor_channels(x)));
}

/* The shape of the first input, and the workspace. */
static struct sample_norm_streams samples_of(const struct cpu_backend *cpu, const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[0];
    size_t samples = is_layer_norm(call->op) ? tensor_rows(x) : (size_t)x->shape.dims[0];
    return (struct sample_norm_streams){samples, (int)(tensor_rows(x) / samples),
                                        .threads = cpu->base.threads,
                                        (char *)call->workspace + parked_bytes()};
}

static struct sample_norm_streams sample_norm_streams_of(const struct cpu_backend *cpu,
                                                         const struct call *call)
{
    const struct op *op = call->op;
    struct sample_norm_streams streams = samples_of(cpu, call);
    if (op->kind == OP_GROUP_NORM || op->kind == OP_GROUP_NORM_BACKWARD)
        streams.groups = op->params.norm.groups;
    streams.eps = op->params.norm.eps;
    streams.x = cpu_inlet(call, NORM_X);
    streams.gamma = call->in[NORM_GAMMA];
    if (op_has(&op->inputs[SAMPLE_NORM_DY])) {
        streams.dy = cpu_inlet(call, SAMPLE_NORM_DY);
        streams.saved = (float *)(uintptr_t)call->in[SAMPLE_NORM_SAVED];
        streams.dgamma = call->out[NORM_GAMMA];
        streams.dbeta = call->out[NORM_BETA];
    } else {
        streams.beta = call->in[NORM_BETA];
        streams.saved = call->out[NORM_SAVED];
    }
    return streams;
}

static void layer_norm(const struct cpu_backend *cpu, const struct call *call)
{
    struct sample_norm_streams *streams = &((struct parked *)call->workspace)->layer_norm;
    *streams = sample_norm_streams_of(cpu, call);
    if (streams->dgamma) {
        struct outlet dx = cpu_outlet(cpu, call);
        cpu->kernels->layer_norm->backward(streams, &dx);
    } else {
        cpu_deliver(cpu, call, cpu->kernels->layer_norm->forward(streams));
    }
}

static void sample_norm(const struct cpu_backend *cpu, const struct call *call)
{
    const struct sample_norm_kernels *norm = cpu->kernels->sample_norm;
    struct sample_norm_streams streams = sample_norm_streams_of(cpu, call);
    cpu_deliver(cpu, call, (streams.dgamma ? norm->backward : norm->forward)(&streams));
}

static void scale_backward(const struct cpu_backend *cpu, const struct call *call)
{
    struct sample_norm_streams streams = samples_of(cpu, call);
    streams.dy = cpu_inlet(call, 0);
    streams.x = cpu_inlet(call, 1);
    streams.dgamma = call->out[0];
    cpu->kernels->sample_norm->scale_backward(&streams);
}

struct cpu_op cpu_sample_norm_op(const struct op *op)
{
    if (op->kind == OP_SCALE_BACKWARD)
        return (struct cpu_op){
            scale_backward, sample_norm_workspace, {.takes_deferred = SLOT(0) | SLOT(1)}};
    if (is_layer_norm(op))
        return (struct cpu_op){layer_norm,
                               sample_norm_workspace,
                               {.can_defer = op->kind == OP_LAYER_NORM, .can_be_tapped = true}};
    return (struct cpu_op){
        sample_norm,
        sample_norm_workspace,
        {.can_defer = true, .can_be_tapped = true, .takes_deferred = SLOT(NORM_X)}};
}
