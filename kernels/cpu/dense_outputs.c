/* How every method writes y and reads dy, with the bias and its gradient. */
#include "kernels/cpu/dense.h"

enum { SUMS_AT_ONCE = 4 }; /* vectors, since each addition waits for the one before */

static struct patch output_patch(const struct worker *worker, size_t pixel, int pixels, float *data)
{
    return (struct patch){
        pixel, pixels, worker->out.first, worker->out.count, data, worker->outputs.row};
}

void dense_write_y(const struct worker *worker, size_t pixel, int pixels, float *data)
{
    struct patch y = output_patch(worker, pixel, pixels, data);
    const float *bias = dense_adds_bias(worker) ? worker->args->bias : NULL;
    for (int row = 0; bias && row < pixels; row++)
        for (int c = 0; c < y.channels; c += LANES)
            vec_put(patch_at(y, row, c),
                    vec_get(patch_at(y, row, c)) +
                        vec_load_f32(bias + y.channel + c, least(y.channels - c, LANES)));
    outlet_write(&worker->args->y, y, worker->share);
}

VECTOR_INLINE void sum_down(float *totals, struct patch dy, int c, int vectors, int lanes)
{
    vec sums[SUMS_AT_ONCE] = {{0}};
    for (int row = 0; row < dy.rows; row++)
        UNROLLED (v, vectors)
            sums[v] += vec_get(patch_at(dy, row, c + v * LANES));
    UNROLLED (v, vectors) {
        float *total = totals + c + v * LANES;
        vec_store_f32(total, lanes, vec_load_f32(total, lanes) + sums[v]);
    }
}

void dense_sum_bias(const struct worker *worker, struct patch dy)
{
    if (!worker->bias_sums)
        return;
    int c = 0;
    for (; c + SUMS_AT_ONCE * LANES <= dy.channels; c += SUMS_AT_ONCE * LANES)
        sum_down(worker->bias_sums, dy, c, SUMS_AT_ONCE, LANES);
    for (; c < dy.channels; c += LANES)
        sum_down(worker->bias_sums, dy, c, 1, least(dy.channels - c, LANES));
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
