/* How every method writes y and reads dy, with the bias and its gradient. */
#include "kernels/cpu/dense.h"

static struct patch output_patch(const struct worker *worker, size_t pixel, int pixels, float *data)
{
    return (struct patch){
        pixel, pixels, worker->out.first, worker->out.count, data, worker->outputs.row};
}

void dense_write_y(const struct worker *worker, size_t pixel, int pixels, float *data)
{
    struct patch y = output_patch(worker, pixel, pixels, data);
    const float *bias = worker->method->planes > 1 ? worker->args->bias : NULL;
    for (int row = 0; bias && row < pixels; row++)
        for (int c = 0; c < y.channels; c++)
            *patch_at(y, row, c) += bias[y.channel + c];
    outlet_write(&worker->args->y, y, worker->share);
}

void dense_read_dy(const struct worker *worker, size_t pixel, int pixels, float *data)
{
    struct patch dy = output_patch(worker, pixel, pixels, data);
    inlet_read(&worker->args->dy, dy);
    for (int c = 0; worker->bias_sums && c < dy.channels; c += LANES) {
        int lanes = least(dy.channels - c, LANES);
        vec sum = {0};
        for (int row = 0; row < pixels; row++)
            sum += vec_get(patch_at(dy, row, c));
        vec_store_f32(worker->bias_sums + c, lanes,
                      vec_load_f32(worker->bias_sums + c, lanes) + sum);
    }
}
