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

void dense_sum_bias(const struct worker *worker, struct patch dy)
{
    for (int c = 0; worker->bias_sums && c < dy.channels; c += LANES) {
        int lanes = least(dy.channels - c, LANES);
        vec sum = {0};
        for (int row = 0; row < dy.rows; row++)
            sum += vec_get(patch_at(dy, row, c));
        vec_store_f32(worker->bias_sums + c, lanes,
                      vec_load_f32(worker->bias_sums + c, lanes) + sum);
    }
}

void dense_read_dy(const struct worker *worker, size_t pixel, int pixels, float *data)
{
    struct patch dy = output_patch(worker, pixel, pixels, data);
    inlet_read(&worker->args->dy, dy);
    dense_sum_bias(worker, dy);
}

/* Products go down dy's columns, so its stride has to suit the cache. */
static bool reads_in_place(const struct worker *worker)
{
    const struct inlet *dy = &worker->args->dy;
    return worker->method->planes == 1 && dy->data && !dy->bf16 &&
           row_stride((size_t)dy->channels) == (size_t)dy->channels;
}

struct planes dense_place_outputs(const struct worker *worker, struct block block)
{
    struct patch patch = output_patch(worker, block.band * (size_t)worker->across,
                                      block.bands * worker->across, worker->outputs.data);
    if (dense_writes_in_place(worker))
        patch = outlet_place(&worker->args->y, patch);
    else if (reads_in_place(worker))
        patch = inlet_view(&worker->args->dy, patch);
    return (struct planes){patch.data, patch.stride, worker->outputs.plane};
}
