#include "backends/ref/ops.h"

/* The element of `images` at one spot of the window for `output`, counted row by row. False if that
 * is padding. */
static bool element_at(const struct call *call, const struct shape *images, struct place output,
                       int spot, size_t *index)
{
    struct window window = call->op->params.window;
    struct place input;
    if (!ref_under_window(images, window, output, spot / window.width, spot % window.width, &input))
        return false;
    *index = ref_index(images, input);
    return true;
}

static int window_size(const struct call *call)
{
    return call->op->params.window.height * call->op->params.window.width;
}

void ref_max_pool(const struct call *call)
{
    const struct shape *x = &call->op->inputs[0].shape, *y = &call->op->outputs[0].shape;
    uint8_t *places = call->out[1];
    for (size_t i = 0, count = shape_count(y), index; i < count; i++) {
        double best = 0;
        int best_spot = -1;
        for (int spot = 0; spot < window_size(call); spot++) {
            if (!element_at(call, x, ref_place(y, i), spot, &index))
                continue;
            double value = ref_get(call, 0, index);
            if (best_spot < 0 || value > best || isnan(value)) {
                best = value;
                best_spot = spot;
            }
        }
        ref_put(call, 0, i, best);
        places[i] = (uint8_t)best_spot;
    }
}

void ref_max_pool_backward(const struct call *call)
{
    const struct shape *x = &call->op->outputs[0].shape, *y = &call->op->inputs[0].shape;
    const uint8_t *places = call->in[1];
    double *sums = ref_sums(call, 0);
    for (size_t i = 0, count = shape_count(y), index; i < count; i++)
        if (element_at(call, x, ref_place(y, i), places[i], &index))
            sums[index] += ref_get(call, 0, i);
}

void ref_average_pool(const struct call *call)
{
    const struct shape *x = &call->op->inputs[0].shape, *y = &call->op->outputs[0].shape;
    for (size_t i = 0, count = shape_count(y), index; i < count; i++) {
        double sum = 0;
        for (int spot = 0; spot < window_size(call); spot++)
            if (element_at(call, x, ref_place(y, i), spot, &index))
                sum += ref_get(call, 0, index);
        ref_put(call, 0, i, sum / window_size(call));
    }
}

void ref_average_pool_backward(const struct call *call)
{
    const struct shape *x = &call->op->outputs[0].shape, *y = &call->op->inputs[0].shape;
    double *sums = ref_sums(call, 0);
    for (size_t i = 0, count = shape_count(y), index; i < count; i++)
        for (int spot = 0; spot < window_size(call); spot++)
            if (element_at(call, x, ref_place(y, i), spot, &index))
                sums[index] += ref_get(call, 0, i) / window_size(call);
}
