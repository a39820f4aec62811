/* Convolutions with one filter a channel, a line at a time. */
#include <assert.h>

#include "kernels/cpu/filters.h"
#include "kernels/cpu/slide.h"

enum {
    RUN = 7,    /* outputs that are worked on side by side; the usual widths are its multiples */
    WIDEST = 5, /* of the windows that are taken a row at a time */
};

/* Some neighbouring columns of the window, on one vector of channels: column k of output j meets
 * pixel j stride + k. The first two members are constants, so that each pixel is loaded once. */
struct reach {
    int columns, stride;
    size_t pixel, output; /* strides, in floats */
};

VECTOR_INLINE int pixels_in(struct reach reach, int count)
{
    return (count - 1) * reach.stride + reach.columns;
}

VECTOR_INLINE bool in_window(struct reach reach, int column)
{
    return column >= 0 && column < reach.columns;
}

VECTOR_INLINE void load_all(vec *to, int count, const float *from, size_t stride)
{
    UNROLLED (i, count)
        to[i] = vec_get(from + (size_t)i * stride);
}

/* `at` is where the window of the first output begins in a line, and `out` is that output. */
struct site {
    const struct position *position;
    struct span lines; /* those of the window that are not padding */
    const float *filters;
    float *sums;
    size_t at;
    float *out;
};

VECTOR_INLINE size_t bias_place(struct site site)
{
    return (size_t)window_places(site.position->args) * LANES;
}

VECTOR_INLINE void convolve(struct site site, struct reach reach, int count)
{
    const struct window window = site.position->args->window;
    vec sums[RUN] = {{0}}, weights[WIDEST];
    for (int y = site.lines.first; y < site.lines.first + site.lines.count; y++) {
        for (int x = 0; x < window.width; x += reach.columns) {
            const float *line = site.position->x[y] + site.at + (size_t)x * reach.output;
            load_all(weights, reach.columns, site.filters + (size_t)(y * window.width + x) * LANES,
                     LANES);
            UNROLLED (i, pixels_in(reach, count)) {
                vec pixel = vec_get(line + (size_t)i * reach.pixel);
                UNROLLED (j, count)
                    if (in_window(reach, i - j * reach.stride))
                        sums[j] = vec_accumulate(sums[j], pixel, weights[i - j * reach.stride]);
            }
        }
    }
    if (site.position->args->bias) {
        vec bias = vec_get(site.filters + bias_place(site));
        UNROLLED (j, count)
            sums[j] += bias;
    }
    UNROLLED (j, count)
        vec_put(site.out + (size_t)j * reach.output, sums[j]);
}

VECTOR_INLINE void add_to_line(float *line, const vec *dy, const float *filters, struct reach reach,
                               int count)
{
    vec weights[WIDEST];
    load_all(weights, reach.columns, filters, LANES);
    UNROLLED (i, pixels_in(reach, count)) {
        vec sum = vec_get(line + (size_t)i * reach.pixel);
        UNROLLED (j, count)
            if (in_window(reach, i - j * reach.stride))
                sum = vec_accumulate(sum, dy[j], weights[i - j * reach.stride]);
        vec_put(line + (size_t)i * reach.pixel, sum);
    }
}

VECTOR_INLINE void add_to_filters(float *filters, const vec *dy, const float *line,
                                  struct reach reach, int count)
{
    vec sums[WIDEST] = {{0}};
    UNROLLED (i, pixels_in(reach, count)) {
        vec pixel = vec_get(line + (size_t)i * reach.pixel);
        UNROLLED (j, count)
            if (in_window(reach, i - j * reach.stride))
                sums[i - j * reach.stride] =
                    vec_accumulate(sums[i - j * reach.stride], pixel, dy[j]);
    }
    UNROLLED (column, reach.columns)
        vec_put(filters + (size_t)column * LANES,
                vec_get(filters + (size_t)column * LANES) + sums[column]);
}

VECTOR_INLINE void convolve_backward(struct site site, struct reach reach, int count)
{
    const struct position *position = site.position;
    const struct window window = position->args->window;
    vec dy[RUN];
    load_all(dy, count, site.out, reach.output);
    if (position->args->dbias) {
        float *dbias = site.sums + bias_place(site);
        vec sum = {0};
        UNROLLED (j, count)
            sum += dy[j];
        vec_put(dbias, vec_get(dbias) + sum);
    }
    for (int y = site.lines.first; y < site.lines.first + site.lines.count; y++) {
        for (int x = 0; x < window.width; x += reach.columns) {
            size_t at = site.at + (size_t)x * reach.output;
            size_t place = (size_t)(y * window.width + x) * LANES;
            if (position->x)
                add_to_filters(site.sums + place, dy, position->x[y] + at, reach, count);
            if (position->dx)
                add_to_line(position->dx[y] + at, dy, site.filters + place, reach, count);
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
VECTOR_INLINE void visit_run(const struct filters *filters, const struct position *position,
                             struct reach reach, int x, int count)
{
    const struct patch out = position->out;
    const size_t first = filters_at(filters, out.channel);
    struct site site = {position,
                        lines_inside(position),
                        filters->weights + first,
                        filters->sums + (size_t)position->share * filters->share + first,
                        (size_t)(x * position->args->window.stride) * out.stride,
                        patch_at(out, x, 0)};
    for (int c = 0; c < out.channels; c += LANES) {
        if (position->args->is_backward)
            convolve_backward(site, reach, count);
        else
            convolve(site, reach, count);
        site = (struct site){position,
                             site.lines,
                             site.filters + filters->vector,
                             site.sums + filters->vector,
                             site.at + LANES,
                             site.out + LANES};
    }
}

VECTOR_INLINE void visit_as(const struct filters *filters, const struct position *position,
                            int columns, int stride)
{
    const size_t step = position->out.stride;
    const struct reach reach = {columns, stride,
                                step * (size_t)(position->args->window.stride / stride), step};
    int x = 0; /* eight outputs are better done as two fours than as seven and one */
    for (; x + RUN <= position->out.rows && position->out.rows - x != 8; x += RUN)
        visit_run(filters, position, reach, x, RUN);
    for (; x + 4 <= position->out.rows; x += 4)
        visit_run(filters, position, reach, x, 4);
    for (; x < position->out.rows; x++)
        visit_run(filters, position, reach, x, 1);
}

/* Any other window is taken a column at a time. */
static void visit(const void *filters, const struct position *position)
{
    const struct window window = position->args->window;
    if (window.width == 3 && window.stride == 1)
        visit_as(filters, position, 3, 1);
    else if (window.width == 3 && window.stride == 2)
        visit_as(filters, position, 3, 2);
    else if (window.width == 5 && window.stride == 1)
        visit_as(filters, position, 5, 1);
    else if (window.width == 5 && window.stride == 2)
        visit_as(filters, position, 5, 2);
    else
        visit_as(filters, position, 1, 1);
}

static size_t workspace_bytes(const struct window_args *args)
{
    struct workspace workspace = {NULL, slide_bytes(args)};
    filters_place(args, &workspace);
    return workspace.used;
}

static void run(const struct window_args *args)
{
    assert(args->workspace);
    const struct filters filters =
        filters_place(args, &(struct workspace){args->workspace, slide_bytes(args)});
    filters_begin(&filters, args);
    slide_run(args, visit, &filters);
    filters_finish(&filters, args);
}

const struct window_kernel FOR_ISA(depthwise_kernel) = {workspace_bytes, run};
