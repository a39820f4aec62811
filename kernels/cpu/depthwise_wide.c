/* Depthwise convolutions with a 7x7 window that keep an image's size. So wide a window's lines
 * would overflow the first-level cache, and it has arithmetic enough to repay arranging them. So
 * some lines of an image are cut into sheets, one for each vector of channels.
 *
 * y comes from x's sheets. Both gradients come from dy's, with the window turned about. */
#include <assert.h>

#include "kernels/cpu/filters.h"
#include "kernels/cpu/prefetch.h"

enum {
    SIDE = 7,
    MARGIN = SIDE / 2,
    PLACES = SIDE * SIDE,
    MOST_RUN = 8, /* pixels that are worked on side by side */
    MOST_LINES = 14,
};

struct plan {
    const struct window_args *args;
    struct filters filters;
    int run, width; /* the second is whole runs */
    int lines;      /* that are written at once */
    int pieces;     /* of so many lines, in an image */
    int shares;
    char *buffers;
    size_t share_bytes;
};

/* [vectors][lines][pixels][LANES], with zeros to each side of the image. */
struct sheets {
    float *data;
    int margin;
    size_t line, sheet; /* strides */
    struct span lines;  /* those of the image that it holds */
};

struct buffers {
    struct sheets under; /* the window: x, or backwards dy */
    struct sheets x;     /* for the weights' gradient */
    struct patch out;    /* y or dx, in lines of whole runs */
    struct prefetch prefetch;
};

static struct sheets sheets_place(const struct plan *plan, int margin, struct workspace *workspace)
{
    struct sheets sheets = {NULL, margin, (size_t)(plan->width + 2 * margin) * LANES};
    sheets.sheet =
        row_stride((size_t)least(plan->lines + 2 * margin, plan->args->height) * sheets.line);
    sheets.data =
        workspace_floats(workspace, (size_t)divide_up(plan->args->channels, LANES) * sheets.sheet);
    return sheets;
}

static struct buffers buffers_for(const struct plan *plan, struct workspace *workspace)
{
    struct buffers buffers = {sheets_place(plan, MARGIN, workspace)};
    if (plan->args->wants_dweights)
        buffers.x = sheets_place(plan, 0, workspace);
    buffers.out = (struct patch){0, plan->args->width, 0, plan->args->channels,
                                 .stride = row_stride((size_t)plan->args->channels)};
    buffers.out.data =
        workspace_floats(workspace, (size_t)(plan->lines * plan->width) * buffers.out.stride);
    return buffers;
}

VECTOR_INLINE float *sheets_at(const struct sheets *sheets, int channel, int y)
{
    return sheets->data + (size_t)channel / LANES * sheets->sheet +
           (size_t)(y - sheets->lines.first) * sheets->line;
}

/* Those of the image's lines that are within `margin` of these. */
static inline struct span lines_near(struct span lines, int margin, int height)
{
    const int first = most(lines.first - margin, 0);
    return (struct span){first, least(lines.first + lines.count + margin, height) - first};
}

/* `line` is the image's first, with room to read one into. */
static void sheets_fill(struct sheets *sheets, const struct inlet *inlet, struct patch line,
                        struct span lines)
{
    sheets->lines = lines;
    line.row += (size_t)lines.first * (size_t)line.rows;
    for (int y = lines.first; y < lines.first + lines.count; y++, line.row += (size_t)line.rows) {
        const struct patch from = inlet_view(inlet, line);
        for (int c = 0; c < from.channels; c += LANES) {
            float *to = sheets_at(sheets, c, y) + sheets->margin * LANES;
            for (int x = 0; x < from.rows; x++, to += LANES)
                vec_put(to, patch_load(from, x, c, least(from.channels - c, LANES)));
        }
    }
}

/* sums[j] += factors[k step] pixels[j + k], for each k below `terms`. Each pixel is loaded once,
 * and in an order that gives every sum one term before any gets its next. */
VECTOR_INLINE void correlate(vec *sums, int count, const float *factors, int terms, int step,
                             const float *pixels)
{
    vec held[MOST_RUN];
    UNROLLED (k, terms)
        held[k] = vec_get(factors + k * step * LANES);
    UNROLLED (first, terms) {
        UNROLLED (round, divide_up(count + terms - 1 - first, terms)) {
            const int i = first + round * terms;
            const vec pixel = vec_get(pixels + i * LANES);
            UNROLLED (j, count)
                if (j <= i && i - j < terms)
                    sums[j] = vec_accumulate(sums[j], pixel, held[i - j]);
        }
    }
}

/* One line of one sheet, and the lines of its window that are not padding. */
struct site {
    const float *under;
    size_t line; /* its stride */
    int lines;
    int place; /* which meets the first pixel */
    struct prefetch *prefetch;
};

/* `step` goes from place to place: backwards it is -1. */
VECTOR_INLINE void convolve(struct site site, const float *filter, int step, struct patch out,
                            int run)
{
    struct stretch fetch =
        prefetch_take(site.prefetch, 1, (size_t)site.lines * (size_t)divide_up(out.rows, run));
    for (int x = 0; x < out.rows; x += run) {
        const float *pixels = site.under + x * LANES, *weights = filter + site.place * LANES;
        vec sums[MOST_RUN];
        UNROLLED (j, run)
            sums[j] = vec_get(filter + PLACES * LANES);
        for (int y = 0; y < site.lines; y++, fetch.next += fetch.bytes) {
            fetch_soon((uintptr_t)fetch.next);
            correlate(sums, run, weights + y * step * SIDE * LANES, SIDE, step,
                      pixels + (size_t)y * site.line);
        }
        UNROLLED (j, run)
            vec_put(patch_at(out, x + j, 0), sums[j]);
    }
}

VECTOR_INLINE void add_to_filter(struct site site, float *filter, const float *x, int width,
                                 int run)
{
    struct stretch fetch =
        prefetch_take(site.prefetch, 1, (size_t)site.lines * (size_t)divide_up(width, run));
    for (int y = 0; y < site.lines; y++) {
        const float *dy = site.under + (size_t)y * site.line;
        float *place = filter + (site.place - y * SIDE) * LANES;
        vec sums[SIDE] = {{0}};
        for (int at = 0; at < width * LANES; at += run * LANES, fetch.next += fetch.bytes) {
            fetch_soon((uintptr_t)fetch.next);
            correlate(sums, SIDE, x + at, run, 1, dy + at);
        }
        UNROLLED (j, SIDE)
            vec_put(place - j * LANES, vec_get(place - j * LANES) + sums[j]);
    }
}

VECTOR_INLINE void add_to_bias(float *bias, const float *dy, int width)
{
    vec sum = {0};
    for (int x = 0; x < width; x++)
        sum += vec_get(dy + x * LANES);
    vec_put(bias, vec_get(bias) + sum);
}

VECTOR_INLINE void do_sheet(const struct plan *plan, struct buffers *buffers, int share,
                            struct span lines, int c, int run)
{
    const struct window_args *args = plan->args;
    const float *weights = filters_weights(&plan->filters, c);
    float *sums = filters_sums(&plan->filters, share, c);
    for (int y = lines.first; y < lines.first + lines.count; y++) {
        const struct span inside = lines_near((struct span){y, 1}, MARGIN, args->height);
        const int place = (inside.first - y + MARGIN) * SIDE;
        const struct site site = {sheets_at(&buffers->under, c, inside.first), buffers->under.line,
                                  inside.count, args->is_backward ? PLACES - 1 - place : place,
                                  &buffers->prefetch};
        struct patch out = buffers->out;
        out.data = patch_at(out, (y - lines.first) * plan->width, c);
        if (!args->is_backward)
            convolve(site, weights, 1, out, run);
        if (args->wants_dx)
            convolve(site, weights, -1, out, run);
        if (args->wants_dweights)
            add_to_filter(site, sums, sheets_at(&buffers->x, c, y), args->width, run);
        if (args->dbias)
            add_to_bias(sums + PLACES * LANES, sheets_at(&buffers->under, c, y) + MARGIN * LANES,
                        args->width);
    }
}

/* While the lines from `row` are worked on, what is fetched is where they will go, and then about
 * as much of what follows them. */
static struct prefetch prefetch_for(const struct plan *plan, size_t row, int lines)
{
    const struct window_args *args = plan->args;
    const struct outlet *outlet = args->is_backward ? &args->dx : &args->y;
    const size_t rows = (size_t)lines * (size_t)args->width;
    const size_t row_bytes = (size_t)args->channels * (args->bf16 ? 2 : 4);
    const size_t left =
        (size_t)args->batch * (size_t)args->height * (size_t)args->width - row - rows;
    struct prefetch prefetch = {.pace = CACHE_LINE};
    prefetch_add(&prefetch, footprint_with_inlet(inlet_footprint(&args->x), &args->dy), row_bytes,
                 row + rows, left < rows ? left : rows);
    prefetch_add(&prefetch, outlet_footprint(outlet), row_bytes, row, rows);
    return prefetch;
}

static void do_piece(const struct plan *plan, struct buffers *buffers, int share, size_t piece)
{
    const struct window_args *args = plan->args;
    const int first = (int)(piece % (size_t)plan->pieces) * plan->lines;
    const struct span lines = {first, least(plan->lines, args->height - first)};
    struct patch line = buffers->out;
    line.row = piece / (size_t)plan->pieces * (size_t)args->height * (size_t)args->width;
    sheets_fill(&buffers->under, args->is_backward ? &args->dy : &args->x, line,
                lines_near(lines, MARGIN, args->height));
    if (args->wants_dweights)
        sheets_fill(&buffers->x, &args->x, line, lines);
    line.row += (size_t)first * (size_t)args->width;
    buffers->prefetch = prefetch_for(plan, line.row, lines.count);
    for (int c = 0; c < args->channels; c += LANES) {
        if (plan->run == MOST_RUN)
            do_sheet(plan, buffers, share, lines, c, MOST_RUN);
        else
            do_sheet(plan, buffers, share, lines, c, MOST_RUN - 1);
    }
    for (int y = 0; window_reads_weights(args) && y < lines.count; y++) {
        line.data = patch_at(buffers->out, y * plan->width, 0);
        outlet_write(args->is_backward ? &args->dx : &args->y, line, share);
        line.row += (size_t)args->width;
    }
}

static void run_share(const void *context, int share)
{
    const struct plan *plan = context;
    struct workspace workspace = {plan->buffers + (size_t)share * plan->share_bytes};
    struct buffers buffers = buffers_for(plan, &workspace);
    memset(workspace.base, 0, workspace.used);
    filters_clear(&plan->filters, share, (struct span){0, plan->args->channels});
    const struct share pieces = team_share((struct team){share, plan->shares},
                                           (size_t)plan->args->batch * (size_t)plan->pieces, 1);
    for (size_t piece = pieces.begin; piece < pieces.end; piece++)
        do_piece(plan, &buffers, share, piece);
}

static struct plan plan_for(const struct window_args *args, struct workspace *workspace)
{
    struct plan plan = {args};
    plan.run = MOST_RUN - (round_up(args->width, MOST_RUN - 1) <= round_up(args->width, MOST_RUN));
    plan.width = round_up(args->width, plan.run);
    plan.pieces = divide_up(args->height, MOST_LINES);
    plan.lines = divide_up(args->height, plan.pieces);
    plan.shares = least(window_threads(args), args->batch * plan.pieces);
    plan.filters = filters_place(args, plan.shares, workspace);
    struct workspace counted = {0};
    buffers_for(&plan, &counted);
    plan.share_bytes = counted.used;
    plan.buffers = workspace_take(workspace, (size_t)plan.shares, plan.share_bytes);
    return plan;
}

static size_t workspace_bytes(const struct window_args *args)
{
    struct workspace workspace = {0};
    plan_for(args, &workspace);
    return workspace.used;
}

static void run(const struct window_args *args)
{
    assert(args->workspace && window_is_wide(args->window));
    const struct plan plan = plan_for(args, &(struct workspace){args->workspace});
    filters_begin(&plan.filters);
    team_each(run_share, &plan, plan.shares);
    filters_finish(&plan.filters);
}

const struct window_kernel FOR_ISA(wide_depthwise_kernel) = {workspace_bytes, run,
                                                             filters_packed_bytes, filters_pack};
