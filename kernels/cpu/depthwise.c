/* Convolutions with one filter a channel, a line at a time. */
#include <assert.h>

#include "kernels/cpu/filters.h"
#include "kernels/cpu/norm.h"
#include "kernels/cpu/slide.h"

enum {
    RUN = 7,    /* outputs that are worked on side by side; the usual widths are its multiples */
    WIDEST = 5, /* of the windows that are taken a row at a time */
};

/* Some neighbouring columns of the window, on one vector of channels: column k of output j meets
 * pixel j stride + k. The first two members are constants, so that each pixel is loaded once. */
struct reach {
    int columns, stride;
    int width;                    /* of the whole window */
    size_t pixel, column, output; /* strides, in floats */
};

VECTOR_INLINE int pixels_in(struct reach reach, int count)
{
    return (count - 1) * reach.stride + reach.columns;
}

VECTOR_INLINE bool in_window(struct reach reach, int column)
{
    return column >= 0 && column < reach.columns;
}

/* The compiler would work out every pixel's offset beforehand, and have no registers for them. */
#define STEP(pointer, floats) \
    do { \
        (pointer) += (floats); \
        __asm__("" : "+r"(pointer)); \
    } while (0)

VECTOR_INLINE void load_weights(vec *to, int count, const float *from)
{
    UNROLLED (i, count)
        to[i] = vec_get(from + i * LANES);
}

struct job {
    struct filters filters;
    const struct finish *finish; /* or NULL */
};

/* `at` is where the window of the first output begins in a line, and `out` is that output. */
struct site {
    float *const *x, *const *dx;
    struct span lines; /* those of the window that are not padding */
    int bias;          /* its place among the filters, or 0 if it is not wanted */
    const struct finish *finish;
    int channel;
    const float *filters;
    float *sums;
    size_t at;
    float *out;
};

VECTOR_INLINE void convolve(struct site site, struct reach reach, int count)
{
    vec sums[RUN] = {{0}}, weights[WIDEST];
    for (int y = site.lines.first; y < site.lines.first + site.lines.count; y++) {
        for (int x = 0; x < reach.width; x += reach.columns) {
            const float *line = site.x[y] + site.at + (size_t)x * reach.column;
            load_weights(weights, reach.columns, site.filters + (y * reach.width + x) * LANES);
            UNROLLED (i, pixels_in(reach, count)) {
                vec pixel = vec_get(line);
                STEP(line, reach.pixel);
                UNROLLED (j, count)
                    if (in_window(reach, i - j * reach.stride))
                        sums[j] = vec_accumulate(sums[j], pixel, weights[i - j * reach.stride]);
            }
        }
    }
    if (site.bias) {
        vec bias = vec_get(site.filters + site.bias * LANES);
        UNROLLED (j, count)
            sums[j] += bias;
    }
    if (site.finish)
        finish_vectors(site.finish, site.channel, sums, count);
    UNROLLED (j, count) {
        vec_put(site.out, sums[j]);
        STEP(site.out, reach.output);
    }
}

VECTOR_INLINE void add_to_line(float *line, const vec *dy, const float *filters, struct reach reach,
                               int count)
{
    vec weights[WIDEST];
    load_weights(weights, reach.columns, filters);
    UNROLLED (i, pixels_in(reach, count)) {
        vec sum = vec_get(line);
        UNROLLED (j, count)
            if (in_window(reach, i - j * reach.stride))
                sum = vec_accumulate(sum, dy[j], weights[i - j * reach.stride]);
        vec_put(line, sum);
        STEP(line, reach.pixel);
    }
}

VECTOR_INLINE void add_to_filters(float *filters, const vec *dy, const float *line,
                                  struct reach reach, int count)
{
    vec sums[WIDEST] = {{0}};
    UNROLLED (i, pixels_in(reach, count)) {
        vec pixel = vec_get(line);
        STEP(line, reach.pixel);
        UNROLLED (j, count)
            if (in_window(reach, i - j * reach.stride))
                sums[i - j * reach.stride] =
                    vec_accumulate(sums[i - j * reach.stride], pixel, dy[j]);
    }
    UNROLLED (column, reach.columns)
        vec_put(filters + column * LANES, vec_get(filters + column * LANES) + sums[column]);
}

VECTOR_INLINE void convolve_backward(struct site site, struct reach reach, int count)
{
    vec dy[RUN];
    UNROLLED (j, count) {
        dy[j] = vec_get(site.out);
        STEP(site.out, reach.output);
    }
    if (site.bias) {
        float *dbias = site.sums + site.bias * LANES;
        vec sum = {0};
        UNROLLED (j, count)
            sum += dy[j];
        vec_put(dbias, vec_get(dbias) + sum);
    }
    for (int y = site.lines.first; y < site.lines.first + site.lines.count; y++) {
        for (int x = 0; x < reach.width; x += reach.columns) {
            const size_t at = site.at + (size_t)x * reach.column;
            const int place = (y * reach.width + x) * LANES;
            if (site.x)
                add_to_filters(site.sums + place, dy, site.x[y] + at, reach, count);
            if (site.dx)
                add_to_line(site.dx[y] + at, dy, site.filters + place, reach, count);
        }
    }
}

static inline struct span lines_inside(const struct position *position)
{
    const struct window window = position->args->window;
    const int top = position->y * window.stride - window.padding, first = most(-top, 0);
    return (struct span){first, least(window.height, position->args->height - top) - first};
}

/* Does `count` outputs from column x, on every channel. */
VECTOR_INLINE void visit_run(const struct job *job, const struct position *position,
                             struct reach reach, int x, int count, bool is_backward)
{
    const struct window_args *args = position->args;
    const struct patch out = position->out;
    struct site site = {position->x,
                        position->dx,
                        lines_inside(position),
                        args->bias || args->dbias ? window_places(args) : 0,
                        job->finish,
                        out.channel,
                        filters_weights(&job->filters, out.channel),
                        filters_sums(&job->filters, position->group, out.channel),
                        (size_t)(x * args->window.stride) * position->stride,
                        patch_at(out, x, 0)};
    for (; site.channel < out.channel + out.channels; site.channel += LANES) {
        prefetch_step(position->prefetch, (size_t)count);
        if (is_backward)
            convolve_backward(site, reach, count);
        else
            convolve(site, reach, count);
        site.filters += job->filters.vector;
        site.sums += job->filters.vector;
        site.at += LANES;
        site.out += LANES;
    }
}

VECTOR_INLINE void visit_as(const struct job *job, const struct position *position, int columns,
                            int stride, bool is_backward)
{
    const struct window window = position->args->window;
    const struct reach reach = {columns,
                                stride,
                                columns > 1 ? columns : window.width,
                                position->stride * (size_t)(window.stride / stride),
                                position->stride,
                                position->out.stride};
    int x = 0; /* eight outputs are better done as two fours than as seven and one */
    for (; x + RUN <= position->out.rows && position->out.rows - x != 8; x += RUN)
        visit_run(job, position, reach, x, RUN, is_backward);
    for (; x + 4 <= position->out.rows; x += 4)
        visit_run(job, position, reach, x, 4, is_backward);
    for (; x < position->out.rows; x++)
        visit_run(job, position, reach, x, 1, is_backward);
}

/* Any other window is taken a column at a time. */
VECTOR_INLINE void visit(const struct job *job, const struct position *position, bool is_backward)
{
    const struct window window = position->args->window;
    if (window.width == 3 && window.stride == 1)
        visit_as(job, position, 3, 1, is_backward);
    else if (window.width == 3 && window.stride == 2)
        visit_as(job, position, 3, 2, is_backward);
    else if (window.width == 5 && window.stride == 1)
        visit_as(job, position, 5, 1, is_backward);
    else if (window.width == 5 && window.stride == 2)
        visit_as(job, position, 5, 2, is_backward);
    else
        visit_as(job, position, 1, 1, is_backward);
}

static void visit_forward(const void *job, const struct position *position)
{
    visit(job, position, false);
}

static void visit_backward(const void *context, const struct position *position)
{
    const struct job *job = context;
    if (position->is_first)
        filters_clear(&job->filters, position->group,
                      (struct span){position->out.channel, position->out.channels});
    visit(job, position, true);
}

static size_t workspace_bytes(const struct window_args *args)
{
    struct workspace workspace = {NULL, slide_bytes(args)};
    filters_place(args, slide_groups(args), &workspace);
    return workspace.used;
}

static void run(const struct window_args *given)
{
    struct window_args args = *given;
    struct workspace workspace = {args.workspace, slide_bytes(&args)};
    const struct job job = {filters_place(&args, slide_groups(&args), &workspace), args.y.finish};
    assert(args.workspace);
    if (job.finish)
        args.y = *job.finish->y;
    filters_begin(&job.filters);
    slide_run(&args, args.is_backward ? visit_backward : visit_forward, &job);
    filters_finish(&job.filters);
}

const struct window_kernel FOR_ISA(depthwise_kernel) = {workspace_bytes, run, filters_packed_bytes,
                                                        filters_pack};
