/* The ops whose kernels read inlets and write outlets: see kernels/cpu/stream.h. */
#include "backends/common/arguments.h"
#include "backends/cpu/links.h"

static size_t norm_workspace(const struct cpu_backend *cpu, const struct op *op)
{
    return parked_bytes() + cpu->kernels->norm->workspace_bytes(
                                tensor_channels(&op->inputs[NORM_X]), cpu->base.threads);
}

static void batch_norm(const struct cpu_backend *cpu, const struct call *call)
{
    const struct norm_kernels *norm = cpu->kernels->norm;
    struct norm_streams streams = cpu_norm_streams(cpu, call);
    if (streams.saved)
        cpu_deliver(cpu, call,
                    norm->backward(&streams, call->out[NORM_GAMMA], call->out[NORM_BETA]));
    else if (!streams.mean)
        cpu_deliver(cpu, call, norm->train(&streams, call_norm_statistics(call)));
    else if (!call->tapped)
        cpu_deliver(cpu, call, norm->infer(&streams));
}

static struct gate_streams *park_gate(const struct call *call, const struct tensor_desc *images,
                                      bool averages)
{
    const int *dims = images->shape.dims, pixels = dims[1] * dims[2];
    struct gate_streams *streams = &((struct parked *)call->workspace)->gate;
    *streams = (struct gate_streams){dims[0], pixels, .factor = averages ? 1 / (float)pixels : 1};
    return streams;
}

/* A gate, or an average over whole images on the way back. */
static void spread(const struct cpu_backend *cpu, const struct call *call)
{
    const bool is_gate = call->op->kind == OP_GATE;
    struct gate_streams *streams = park_gate(call, &call->op->outputs[0], !is_gate);
    streams->values = cpu_inlet(call, is_gate ? 1 : 0);
    if (is_gate)
        streams->x = cpu_inlet(call, 0);
    cpu_deliver(cpu, call, cpu->kernels->gate->spread(streams));
}

/* A gate on the way back, or an average over whole images. */
static void sum(const struct cpu_backend *cpu, const struct call *call)
{
    struct gate_streams *streams =
        park_gate(call, &call->op->inputs[0], call->op->kind != OP_GATE_BACKWARD);
    struct outlet sums = cpu_outlet(cpu, call);
    streams->x = cpu_inlet(call, 0);
    streams->dy = cpu_inlet(call, 1);
    cpu->kernels->gate->sum(streams, &sums);
}

static bool is_pool_backward(const struct op *op)
{
    return op->kind == OP_MAX_POOL_BACKWARD || op->kind == OP_AVERAGE_POOL_BACKWARD;
}

/* A linear op's vectors are images of one pixel. */
static struct window_args window_between(const struct tensor_desc *x, const struct tensor_desc *y,
                                         struct window window)
{
    const int *in = x->shape.dims, *out = y->shape.dims;
    if (x->shape.rank == 2)
        return (struct window_args){in[0], 1, 1, in[1], 1, 1, out[1], {1, 1, 1, 0}};
    return (struct window_args){in[0], in[1], in[2], in[3], out[1], out[2], out[3], window};
}

/* All but the operands. */
static struct window_args window_shape(const struct cpu_backend *cpu, const struct op *op)
{
    struct op_product product;
    struct window_args args;
    if (op_product(op, &product)) {
        args = window_between(&product.x, &product.y, op->params.window);
        args.wants_dx = product.pass == PASS_BACKWARD_DATA;
        args.wants_dweights = product.pass == PASS_BACKWARD_WEIGHTS || product.is_merged;
    } else if (is_pool_backward(op)) {
        args = window_between(&op->outputs[0], &op->inputs[0], op->params.window);
        args.wants_dx = true;
    } else {
        args = window_between(&op->inputs[0], &op->outputs[0], op->params.window);
    }
    args.is_backward = args.wants_dx || args.wants_dweights;
    args.bf16 = op->inputs[0].dtype == DTYPE_BF16;
    /* With one row to a sample, there are too few to repay pairing the weights. */
    if (args.bf16 && tensor_rows(&op->inputs[0]) > (size_t)op->inputs[0].shape.dims[0])
        args.multiplier = cpu->kernels->multiplier;
    args.threads = cpu->base.threads;
    return args;
}

/* With AMX, the columns of a 3x3 window should take about as long to gather as to multiply, whereas
 * oneDNN reads the pixels where they lie. On small images its gradient of the weights is slow. The
 * thresholds are estimates. */
static bool is_better_on_onednn(const struct cpu_backend *cpu, const struct op *op,
                                const struct op_product *product)
{
    enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 100 };
    const int *dims = product->y.shape.dims;
    return cpu->kernels->multiplier == MULTIPLIER_AMX && product->x.dtype == DTYPE_BF16 &&
           product->is_conv && op->params.window.width == 3 && op->params.window.stride == 1 &&
           MIN(tensor_channels(&product->x), dims[3]) >= FEWEST_CHANNELS &&
           dims[1] * dims[2] >= FEWEST_PIXELS;
}

/* NULL for what is left to oneDNN. */
static const struct window_kernel *window_kernel(const struct cpu_backend *cpu, const struct op *op)
{
    struct op_product product;
    if (!op_product(op, &product))
        return op->kind == OP_MAX_POOL || op->kind == OP_MAX_POOL_BACKWARD
                   ? cpu->kernels->max_pool
                   : cpu->kernels->average_pool;
    if (product.groups == 1)
        return is_better_on_onednn(cpu, op, &product) ? NULL : cpu->kernels->dense;
    if (!product.is_depthwise)
        return NULL;
    return window_is_wide(op->params.window) ? cpu->kernels->wide_depthwise
                                             : cpu->kernels->depthwise;
}

static size_t window_workspace(const struct cpu_backend *cpu, const struct op *op)
{
    struct window_args args = window_shape(cpu, op);
    return window_kernel(cpu, op)->workspace_bytes(&args);
}

static struct window_args window_args_of(const struct cpu_backend *cpu, const struct call *call)
{
    struct window_args args = window_shape(cpu, call->op);
    args.workspace = call->workspace;
    *(args.is_backward ? &args.dy : &args.x) = cpu_inlet(call, 0);
    if (args.wants_dx)
        args.dx = cpu_outlet(cpu, call);
    else if (!args.is_backward)
        args.y = cpu_outlet(cpu, call);
    return args;
}

static void product(const struct cpu_backend *cpu, const struct call *call)
{
    struct window_args args = window_args_of(cpu, call);
    if (window_reads_weights(&args))
        args.weights = call->in[1];
    args.packed = call->packed;
    if (!args.is_backward)
        args.bias = call->in[2];
    if (args.wants_dweights) {
        int earlier = args.wants_dx ? 1 : 0; /* operands, which a merged op has first */
        args.x = cpu_inlet(call, earlier + 1);
        args.dweights = call->out[earlier];
        args.dbias = call->out[earlier + 1];
    }
    window_kernel(cpu, call->op)->run(&args);
}

size_t cpu_packed_bytes(const struct cpu_backend *cpu, const struct op *op)
{
    struct window_args args = window_shape(cpu, op);
    return window_kernel(cpu, op)->packed_bytes(&args);
}

void cpu_pack(const struct cpu_backend *cpu, const struct call *call)
{
    struct window_args args = window_shape(cpu, call->op);
    args.weights = call->in[1];
    args.bias = call->in[2];
    args.packed = call->packed;
    window_kernel(cpu, call->op)->pack(&args);
}

static void pool(const struct cpu_backend *cpu, const struct call *call)
{
    struct window_args args = window_args_of(cpu, call);
    args.places = args.is_backward ? (uint8_t *)(uintptr_t)call->in[1] : call->out[1];
    window_kernel(cpu, call->op)->run(&args);
}

static bool covers_image(const struct op *op)
{
    const int *dims = (is_pool_backward(op) ? op->outputs : op->inputs)->shape.dims;
    return window_covers(op->params.window, dims[1], dims[2]);
}

static struct cpu_op product_op(const struct cpu_backend *cpu, const struct op *op)
{
    static const struct streaming passes[] = {
        [PASS_FORWARD] = {.can_be_tapped = true, .takes_deferred = SLOT(0)},
        [PASS_BACKWARD_DATA] = {.can_be_tapped = true,
                                .takes_deferred = SLOT(0) | SLOT(2),
                                .can_merge = true},
        [PASS_BACKWARD_WEIGHTS] = {.takes_deferred = SLOT(0) | SLOT(1)},
    };
    struct op_product view;
    if (!op_product(op, &view) || !window_kernel(cpu, op))
        return (struct cpu_op){0};
    struct streaming streaming = passes[view.pass];
    streaming.taps_in_registers =
        view.pass == PASS_FORWARD && window_kernel(cpu, op) == cpu->kernels->depthwise;
    return (struct cpu_op){product, window_workspace, streaming};
}

/* A norm that adds a residual is stored, since each of its readers would need two matrices. */
static struct cpu_op norm_op(const struct op *op)
{
    const unsigned gradients = SLOT(NORM_BACK_DY) | SLOT(NORM_BACK_MORE_DY);
    const bool infers = op_has(&op->inputs[NORM_MEAN]);
    struct streaming forward = {.can_defer = !op_has(&op->inputs[NORM_RESIDUAL]),
                                .takes_deferred = SLOT(NORM_RESIDUAL),
                                .can_tap = SLOT(NORM_X),
                                .tap_maps = infers,
                                .prefers_deferring = infers};
    struct streaming backward = {.can_defer = true,
                                 .takes_deferred = SLOT(NORM_RESIDUAL) | gradients,
                                 .can_tap = gradients,
                                 .tap_spoils = true};
    return (struct cpu_op){batch_norm, norm_workspace,
                           op->kind == OP_BATCH_NORM_BACKWARD ? backward : forward};
}

/* An average over whole images is a gate's work, in the other direction. */
static struct cpu_op pool_op(const struct op *op)
{
    if (op->kind == OP_AVERAGE_POOL && covers_image(op))
        return (struct cpu_op){sum, cpu_parked_workspace, {.takes_deferred = SLOT(0)}};
    if (op->kind == OP_AVERAGE_POOL_BACKWARD && covers_image(op))
        return (struct cpu_op){spread, cpu_parked_workspace, {.can_defer = true}};
    return (struct cpu_op){
        pool, window_workspace, {.can_be_tapped = true, .takes_deferred = SLOT(0)}};
}

static struct cpu_op gate_op(const struct op *op)
{
    if (op->kind == OP_GATE_BACKWARD)
        return (struct cpu_op){sum, cpu_parked_workspace, {.takes_deferred = SLOT(0) | SLOT(1)}};
    return (struct cpu_op){
        spread, cpu_parked_workspace, {.can_defer = true, .takes_deferred = SLOT(0)}};
}

/* clang-format off */
static struct cpu_op (*const families[OP_KIND_COUNT])(const struct op *op) = {
    [OP_BATCH_NORM] = norm_op,
    [OP_BATCH_NORM_BACKWARD] = norm_op,
    [OP_FROZEN_NORM] = norm_op,
    [OP_LAYER_NORM] = cpu_sample_norm_op,
    [OP_LAYER_NORM_BACKWARD] = cpu_sample_norm_op,
    [OP_GROUP_NORM] = cpu_sample_norm_op,
    [OP_GROUP_NORM_BACKWARD] = cpu_sample_norm_op,
    [OP_RESPONSE_NORM] = cpu_sample_norm_op,
    [OP_RESPONSE_NORM_BACKWARD] = cpu_sample_norm_op,
    [OP_SCALE_BACKWARD] = cpu_sample_norm_op,
    [OP_ADD] = cpu_element_op,
    [OP_SCALE] = cpu_element_op,
    [OP_DROPOUT] = cpu_element_op,
    [OP_ACTIVATION] = cpu_element_op,
    [OP_ACTIVATION_BACKWARD] = cpu_element_op,
    [OP_GATE] = gate_op,
    [OP_GATE_BACKWARD] = gate_op,
    [OP_MAX_POOL] = pool_op,
    [OP_MAX_POOL_BACKWARD] = pool_op,
    [OP_AVERAGE_POOL] = pool_op,
    [OP_AVERAGE_POOL_BACKWARD] = pool_op,
};
/* clang-format on */

struct cpu_op cpu_streamed_op(const struct cpu_backend *cpu, const struct op *op)
{
    return families[op->kind] ? families[op->kind](op) : product_op(cpu, op);
}
