/* Hands each op's operands to its kernel. The rest are found by sequences.c and streams.c. */
#include "backends/common/arguments.h"
#include "backends/common/host.h"
#include "backends/cpu/links.h"
#include "kernels/math/guard.h"

static void normalize(const struct cpu_backend *cpu, const struct call *call)
{
    const struct op *op = call->op;
    cpu->kernels->map->normalize(call_map_args(call), tensor_channels(&op->inputs[0]),
                                 op->params.normalize.scale, op->params.normalize.shift);
}

static void convert(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->map->convert(call_map_args(call), call->op->inputs[0].dtype == DTYPE_BF16);
}

static void flatten(const struct cpu_backend *cpu, const struct call *call)
{
    const int *dims = call->op->inputs[0].shape.dims;
    cpu->kernels->map->transpose(call_map_args(call), (size_t)dims[1] * (size_t)dims[2],
                                 (size_t)dims[3]);
}

static void unflatten(const struct cpu_backend *cpu, const struct call *call)
{
    const int *dims = call->op->outputs[0].shape.dims;
    cpu->kernels->map->transpose(call_map_args(call), (size_t)dims[3],
                                 (size_t)dims[1] * (size_t)dims[2]);
}

static struct slice_args slice_args_of(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[0];
    const size_t token = (size_t)tensor_channels(x);
    return (struct slice_args){(size_t)x->shape.dims[0],
                               (size_t)call->op->params.slice.whole * token,
                               (size_t)call->op->params.slice.first * token,
                               (size_t)call->op->params.slice.count * token,
                               x->dtype == DTYPE_BF16,
                               call->in[0],
                               call->out[0]};
}

static void slice(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->arrange->slice(slice_args_of(call));
}

static void pad(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->arrange->pad(slice_args_of(call));
}

static void repeat(const struct cpu_backend *cpu, const struct call *call)
{
    const bool is_forward = call->op->kind == OP_REPEAT;
    const struct tensor_desc *many = is_forward ? call->op->outputs : call->op->inputs;
    const size_t samples = (size_t)many->shape.dims[0];
    (is_forward ? cpu->kernels->arrange->repeat : cpu->kernels->arrange->repeat_backward)(
        (struct map_args){tensor_count(many) / samples, many->dtype == DTYPE_BF16, call->in[0],
                          .y = call->out[0]},
        samples);
}

static void resize(const struct cpu_backend *cpu, const struct call *call)
{
    const bool is_backward = call->op->kind == OP_RESIZE_BACKWARD;
    const int *dims = (is_backward ? call->op->outputs : call->op->inputs)->shape.dims;
    cpu->kernels->arrange->resize((struct resize_args){dims[0], dims[1], dims[2], dims[3],
                                                       call->op->params.resize, is_backward,
                                                       call->in[0], call->out[0]});
}

static void mix(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->map->mix(call_mix_args(call));
}

static void unit_rows(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->loss->unit_rows(call_unit_args(call));
}

static void quantize(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->quantize->quantize(call_quantize_args(call), call->in[1]);
}

static void quantize_rows(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->quantize->rows(call_quantize_rows_args(call));
}

static void round_biases(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->quantize->round_biases(call_round_bias_args(call));
}

static void observe(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->quantize->observe(call_quantize_args(call), call_observe_args(call),
                                    cpu->partials);
}

static void mask(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->map->mask(call_map_args(call));
}

static void triplet(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->loss->triplet(call_triplet_args(call));
}

static void all_reduce(const struct cpu_backend *cpu, const struct call *call)
{
    host_all_reduce(&cpu->base, call);
}

static void loss(const struct cpu_backend *cpu, const struct call *call)
{
    struct loss_args args = call_loss_args(call);
    const bool of_tokens = call->op->inputs[LOSS_LOGITS].shape.rank == 3;
    struct sums sums = cpu->kernels->loss->loss(args, of_tokens, cpu->partials);
    if (call->out[1])
        loss_report(&args, sums.first, sums.second, call->out[1]);
}

static void guard(const struct cpu_backend *cpu, const struct call *call)
{
    const float *statistics = call->in[1];
    double squares = cpu->kernels->update->sum_squares(tensor_count(&call->op->inputs[0]),
                                                       call->in[0], NULL, cpu->partials);
    bool finite = true;
    for (size_t i = 0, count = tensor_count(&call->op->inputs[1]); i < count; i++)
        finite = finite && isfinite(statistics[i]);
    guard_conclude(squares, finite, call->op->params.clip_norm, call->out[0], call->out[1]);
}

static void length(const struct cpu_backend *cpu, const struct call *call)
{
    *(float *)call->out[0] = (float)sqrt(cpu->kernels->update->sum_squares(
        tensor_count(&call->op->inputs[0]), call->in[0], call->in[1], cpu->partials));
}

static void combine(const struct cpu_backend *cpu, const struct call *call)
{
    cpu->kernels->update->combine(call_combine_args(call));
}

static void update(const struct cpu_backend *cpu, const struct call *call)
{
    struct update_args args = call_update_args(call);
    if (!args.verdict->halted)
        cpu->kernels->update->update(args);
}

static void blend(const struct cpu_backend *cpu, const struct call *call)
{
    const struct op *op = call->op;
    const struct step_scalars *scalars = call->in[1];
    struct step_report *report = call->out[1];
    if (report->halted)
        return;
    float rate = op->params.blend.at_ema_rate ? scalars->ema_rate : op->params.blend.rate;
    struct sums squares = cpu->kernels->update->blend(tensor_count(&op->inputs[0]), call->in[0],
                                                      call->out[0], rate, cpu->partials);
    if (op->params.blend.reports_distance)
        report->ema_distance = squares.second > 0 ? (float)sqrt(squares.first / squares.second) : 0;
}

static const struct cpu_op ops[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {normalize},
    [OP_MIX] = {mix},
    [OP_CONVERT] = {convert},
    [OP_FLATTEN] = {flatten},
    [OP_UNFLATTEN] = {unflatten},
    [OP_SLICE] = {slice},
    [OP_PAD] = {pad},
    [OP_REPEAT] = {repeat},
    [OP_REPEAT_BACKWARD] = {repeat},
    [OP_RESIZE] = {resize},
    [OP_RESIZE_BACKWARD] = {resize},
    [OP_UNIT_ROWS] = {unit_rows},
    [OP_UNIT_ROWS_BACKWARD] = {unit_rows},
    [OP_QUANTIZE] = {quantize},
    [OP_QUANTIZE_BACKWARD] = {quantize},
    [OP_QUANTIZE_ROWS] = {quantize_rows},
    [OP_ROUND_BIAS] = {round_biases},
    [OP_OBSERVE] = {observe},
    [OP_LOSS] = {loss},
    [OP_TRIPLET] = {triplet},
    [OP_TRIPLET_BACKWARD] = {triplet},
    [OP_ALL_REDUCE] = {all_reduce},
    [OP_GUARD] = {guard},
    [OP_LENGTH] = {length},
    [OP_COMBINE] = {combine},
    [OP_MASK] = {mask},
    [OP_UPDATE] = {update},
    [OP_BLEND] = {blend},
};

struct cpu_op cpu_op(const struct cpu_backend *cpu, const struct op *op)
{
    const struct cpu_op own = ops[op->kind].run ? ops[op->kind] : cpu_sequence_op(op);
    return own.run ? own : cpu_streamed_op(cpu, op);
}
