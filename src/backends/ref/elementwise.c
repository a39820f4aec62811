#include "backends/common/arguments.h"
#include "backends/ref/ops.h"

static size_t output_count(const struct call *call)
{
    return tensor_count(&call->op->outputs[0]);
}

void ref_normalize(const struct call *call)
{
    const uint8_t *pixels = call->in[0];
    const float *scale = call->op->params.normalize.scale;
    const float *shift = call->op->params.normalize.shift;
    size_t channels = (size_t)tensor_channels(&call->op->inputs[0]);
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, pixels[i] * (double)scale[i % channels] + (double)shift[i % channels]);
}

void ref_convert(const struct call *call)
{
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, i));
}

/* Where element `index` of a batch of images lies once they are flattened. */
static size_t flat_index(const struct shape *images, size_t index)
{
    struct place at = ref_place(images, index);
    struct shape planes = SHAPE(images->dims[0], images->dims[3], images->dims[1], images->dims[2]);
    return ref_index(&planes, (struct place){at.n, at.c, at.y, at.x});
}

void ref_flatten(const struct call *call)
{
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, flat_index(&call->op->inputs[0].shape, i), ref_get(call, 0, i));
}

void ref_unflatten(const struct call *call)
{
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, flat_index(&call->op->outputs[0].shape, i)));
}

void ref_add(const struct call *call)
{
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, i) + ref_get(call, 1, i));
}

void ref_scale(const struct call *call)
{
    size_t channels = tensor_count(&call->op->inputs[1]);
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, i) * ref_get(call, 1, i % channels));
}

void ref_scale_backward(const struct call *call)
{
    size_t channels = output_count(call);
    for (size_t i = 0, count = tensor_count(&call->op->inputs[0]); i < count; i++)
        ref_sums(call, 0)[i % channels] += ref_get(call, 0, i) * ref_get(call, 1, i);
}

void ref_mask(const struct call *call)
{
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 1, i) != 0 ? ref_get(call, 0, i) : 0);
}

void ref_activation(const struct call *call)
{
    enum activation kind = call->op->params.activation;
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, (double)activation_value(kind, (float)ref_get(call, 0, i)));
}

void ref_activation_backward(const struct call *call)
{
    enum activation kind = call->op->params.activation;
    for (size_t i = 0, count = output_count(call); i < count; i++) {
        double slope = (double)activation_slope(kind, (float)ref_get(call, 1, i));
        ref_put(call, 0, i, ref_get(call, 0, i) * slope);
    }
}

void ref_dropout(const struct call *call)
{
    const struct step_scalars *scalars = call->in[1];
    struct dropout_params params = call->op->params.dropout;
    for (size_t i = 0, count = output_count(call); i < count; i++) {
        size_t run = i / params.span;
        float factor =
            dropout_factor(dropout_draw(params.key, scalars->step, run), run, params.probability);
        ref_put(call, 0, i, ref_get(call, 0, i) * (double)factor);
    }
}

void ref_mix(const struct call *call)
{
    struct mix_args args = call_mix_args(call);
    const struct shape *y = &call->op->outputs[0].shape;
    for (size_t i = 0, count = output_count(call); i < count; i++) {
        struct place at = ref_place(y, i);
        ref_put(call, 0, i, (double)mix_element(&args, at.n, at.y * y->dims[2] + at.x, at.c));
    }
}

/* Of the gate that element `index` of input 0 passes through. */
static size_t gate_index(const struct call *call, size_t index)
{
    const struct shape *x = &call->op->inputs[0].shape;
    struct place at = ref_place(x, index);
    return (size_t)at.n * (size_t)x->dims[3] + (size_t)at.c;
}

void ref_gate(const struct call *call)
{
    for (size_t i = 0, count = output_count(call); i < count; i++)
        ref_put(call, 0, i, ref_get(call, 0, i) * ref_get(call, 1, gate_index(call, i)));
}

void ref_gate_backward(const struct call *call)
{
    double *sums = ref_sums(call, 0);
    for (size_t i = 0, count = tensor_count(&call->op->inputs[0]); i < count; i++)
        sums[gate_index(call, i)] += ref_get(call, 0, i) * ref_get(call, 1, i);
}

void ref_unit_rows(const struct call *call)
{
    struct unit_args args = call_unit_args(call);
    for (int row = 0; row < args.rows; row++)
        unit_row(&args, row);
}
