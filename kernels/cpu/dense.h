/* Convolutions in which every output channel reads every input channel; a linear op is one of 1x1
 * images. This header is shared by dense.c and its methods.
 *
 * A method cuts the output into square tiles, a row of which is a band, and makes the convolution
 * into one matrix product for each of its planes:
 *
 *     outputs[tile, out channel] = inputs[tile, term] weights[term, out channel]
 *
 * The backward pass is the transpose of each step, in the opposite order. */
#pragma once

#include "kernels/cpu/lines.h"
#include "kernels/cpu/multiply.h"

/* [planes][rows, columns], in whole vectors. */
struct planes {
    float *data;
    size_t row, plane; /* strides */
};

/* Those bands of the batch that are multiplied at once. */
struct block {
    size_t band;
    int bands;
};

/* One thread's buffers. Forwards it has a slice of the output channels, and backwards of the input
 * ones; of the other kind it has all. */
struct worker {
    const struct window_args *args;
    const struct method *method;
    int share;
    int across, down; /* tiles in an image */
    struct span in, out;
    struct planes inputs, outputs; /* of a block; backwards, their gradients too */
    struct lines x, dx;
    float *band;      /* room for one band of y or dy, where a tile is several pixels */
    float *paired[2]; /* a block's operands, for products in bf16 */
    float *bias_sums; /* NULL unless this worker has some to make */
};

struct method {
    int tile;   /* output pixels along a side */
    int planes; /* if there is one, its terms are the window's places times the channels */
    void (*gather)(struct worker *worker, struct block block);  /* x -> inputs */
    void (*scatter)(struct worker *worker, struct block block); /* inputs -> dx */
    void (*emit)(struct worker *worker, struct block block);    /* outputs -> y */
    void (*take)(struct worker *worker, struct block block);    /* dy -> outputs */
    /* For several planes. Over `floats` of each, and in place, these make the planes from one for
     * each of the window's places, and the other way. */
    void (*spread_weights)(float *data, size_t plane, size_t floats);
    void (*collect_gradient)(float *data, size_t plane, size_t floats);
};

#define method_pointwise FOR_ISA(method_pointwise)
#define method_columns FOR_ISA(method_columns)
#define method_winograd FOR_ISA(method_winograd)
#define dense_write_y FOR_ISA(dense_write_y)
#define dense_place_outputs FOR_ISA(dense_place_outputs)
#define dense_sum_bias FOR_ISA(dense_sum_bias)
#define dense_read_dy FOR_ISA(dense_read_dy)

extern const struct method method_pointwise, method_columns, method_winograd;

/* dense_outputs.c: of the worker's output channels, with a stride of `outputs.row`. The first adds
 * the bias, unless the product has. The second sums its gradient. */
void dense_write_y(const struct worker *worker, size_t pixel, int pixels, float *data);
void dense_read_dy(const struct worker *worker, size_t pixel, int pixels, float *data);
void dense_sum_bias(const struct worker *worker, struct patch dy);

/* A single plane of outputs is a part of y or dy, which may do as it lies in memory. Otherwise
 * these are the worker's own. */
struct planes dense_place_outputs(const struct worker *worker, struct block block);

/* The plan leaves a multiplier in its arguments only if it uses that. */
static inline bool window_is_paired(const struct window_args *args)
{
    return args->multiplier != MULTIPLIER_FLOATS;
}

/* Otherwise the product adds it. */
static inline bool dense_adds_bias(const struct worker *worker)
{
    return worker->method->planes > 1 || window_is_paired(worker->args);
}

static inline bool dense_writes_in_place(const struct worker *worker)
{
    const struct window_args *args = worker->args;
    return !args->is_backward && worker->method->planes == 1 && outlet_is_plain(&args->y) &&
           !window_is_paired(args) && args->out_channels % LANES == 0;
}

/* The lines under a band, from lines_read() or lines_add(). */
static inline float *const *
dense_lines(const struct worker *worker, struct lines *lines, size_t band,
            float *const *slide(struct lines *lines, size_t image, int top))
{
    struct window window = worker->args->window;
    int top = (int)(band % (size_t)worker->down) * worker->method->tile * window.stride;
    return slide(lines, band / (size_t)worker->down, top - window.padding);
}
