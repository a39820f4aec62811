/* The ops that move values about. */
#include "backends/ref/ops.h"

/* Where an element of the slice lies among all the tokens. */
static size_t in_whole(const struct op *op, size_t index)
{
    size_t channels = (size_t)tensor_channels(&op->inputs[0]);
    size_t sample = (size_t)op->params.slice.count * channels;
    return (index / sample * (size_t)op->params.slice.whole + (size_t)op->params.slice.first) *
               channels +
           index % sample;
}

void ref_slice(const struct call *call)
{
    for (size_t i = 0, count = tensor_count(&call->op->outputs[0]); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, in_whole(call->op, i)));
}

void ref_pad(const struct call *call)
{
    for (size_t i = 0, count = tensor_count(&call->op->inputs[0]); i < count; i++)
        ref_sums(call, 0)[in_whole(call->op, i)] = ref_get(call, 0, i);
}

void ref_repeat(const struct call *call)
{
    size_t sample = tensor_count(&call->op->inputs[0]);
    for (size_t i = 0, count = tensor_count(&call->op->outputs[0]); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, i % sample));
}

void ref_repeat_backward(const struct call *call)
{
    size_t sample = tensor_count(&call->op->outputs[0]);
    for (size_t i = 0, count = tensor_count(&call->op->inputs[0]); i < count; i++)
        ref_sums(call, 0)[i % sample] += ref_get(call, 0, i);
}

void ref_resize(const struct call *call)
{
    const struct op *op = call->op;
    bool is_forward = op->kind == OP_RESIZE, antialias = op->params.resize.antialias;
    const struct shape *x = &(is_forward ? op->inputs : op->outputs)->shape;
    const struct shape *y = &(is_forward ? op->outputs : op->inputs)->shape;
    double *sums = ref_sums(call, 0);
    for (size_t i = 0, count = shape_count(y); i < count; i++) {
        struct place to = ref_place(y, i), from = to;
        struct resize_taps down = resize_taps_of(to.y, x->dims[1], y->dims[1], antialias);
        struct resize_taps across = resize_taps_of(to.x, x->dims[2], y->dims[2], antialias);
        for (from.y = down.first; from.y < down.end; from.y++) {
            for (from.x = across.first; from.x < across.end; from.x++) {
                size_t j = ref_index(x, from);
                sums[is_forward ? i : j] += (double)resize_weight(&down, from.y) *
                                            (double)resize_weight(&across, from.x) *
                                            ref_get(call, 0, is_forward ? j : i);
            }
        }
    }
}

/* Where an element of the embedded tokens lies in the table. */
static size_t in_table(const int32_t *tokens, const struct tensor_desc *y, size_t index)
{
    size_t channels = (size_t)tensor_channels(y);
    return (size_t)tokens[index / channels] * channels + index % channels;
}

void ref_embedding(const struct call *call)
{
    const struct tensor_desc *y = &call->op->outputs[0];
    for (size_t i = 0, count = tensor_count(y); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 1, in_table(call->in[0], y, i)));
}

void ref_embedding_backward(const struct call *call)
{
    const struct tensor_desc *dy = &call->op->inputs[0];
    for (size_t i = 0, count = tensor_count(dy); i < count; i++)
        ref_sums(call, 0)[in_table(call->in[1], dy, i)] += ref_get(call, 0, i);
}

void ref_carry(const struct call *call)
{
    const struct step_scalars *scalars = call->in[1];
    const struct step_report *report = call->in[2];
    for (size_t i = 0, count = tensor_count(&call->op->inputs[0]); i < count && !report->halted;
         i++)
        ref_put(call, 0, i, scalars->ends_streams ? 0 : ref_get(call, 0, i));
}
