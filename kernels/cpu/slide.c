#include "kernels/cpu/slide.h"

#include <assert.h>

#include "kernels/cpu/queue.h"

enum { LINES_AT_ONCE = 14 }; /* a share that takes over reads some of its first lines again */

struct slide {
    const struct window_args *args;
    void (*visit)(const void *job, const struct position *position);
    const void *job;
    struct division division;
    struct queue queue; /* of the output's lines */
    char *buffers;
    size_t share_bytes, bytes;
};

struct buffers {
    struct patch out;
    struct lines x, dx;
};

/* Windows overlap, so what adds to dx takes whole images. */
static size_t unit_lines(const struct window_args *args)
{
    return args->wants_dx ? (size_t)args->out_height : 1;
}

static struct buffers buffers_for(const struct slide *slide, int slice, struct workspace *workspace)
{
    const struct window_args *args = slide->args;
    struct span own = division_channels(slide->division, slice);
    struct lines shape = {own, row_stride((size_t)slide->division.slice_channels),
                          args->window.height,
                          (args->out_width - 1) * args->window.stride + args->window.width};
    struct buffers buffers = {{0, args->out_width, own.first, own.count,
                               workspace_floats(workspace, (size_t)args->out_width * shape.stride),
                               shape.stride}};
    if (window_reads_x(args))
        buffers.x = lines_place(shape, args, workspace);
    if (args->wants_dx)
        buffers.dx = lines_place(shape, args, workspace);
    return buffers;
}

static struct slide slide_for(const struct window_args *args)
{
    struct slide slide = {args};
    slide.division = division_choose((struct division_work){
        window_threads(args), (size_t)args->batch * (size_t)args->out_height / unit_lines(args),
        args->channels, PATCH_GRAIN, .unit_cost = PATCH_GRAIN});
    struct workspace workspace = {0};
    buffers_for(&slide, 0, &workspace);
    slide.share_bytes = workspace.used;
    workspace = (struct workspace){args->workspace};
    slide.queue =
        (struct queue){slide.division, unit_lines(args), LINES_AT_ONCE, window_allows_help(args)};
    queue_place(&slide.queue, &workspace);
    slide.buffers =
        workspace_take(&workspace, (size_t)division_shares(slide.division), slide.share_bytes);
    slide.bytes = workspace.used;
    return slide;
}

size_t slide_bytes(const struct window_args *args)
{
    return slide_for(args).bytes;
}

int slide_groups(const struct window_args *args)
{
    return slide_for(args).division.groups;
}

/* What the next line of the output will be the first to touch, if the window has a stride of 1. A
 * longer stride leaves too little arithmetic to hide that behind. */
static struct prefetch prefetch_after(const struct window_args *args, size_t line, bool is_in_place)
{
    const size_t width = (size_t)args->width, behind = (size_t)args->window.padding;
    const size_t ahead = (size_t)args->window.height - behind;
    const size_t row_bytes = (size_t)args->channels * (args->bf16 ? 2 : 4);
    const struct footprint x = inlet_footprint(&args->x);
    struct prefetch prefetch = {0};
    if (args->out_width != args->width || args->out_height != args->height || line < behind ||
        line + ahead >= (size_t)args->batch * (size_t)args->height)
        return prefetch;
    prefetch_add(&prefetch, x, row_bytes, (line + ahead) * width, width);
    prefetch_add(&prefetch, inlet_footprint(&args->dy), row_bytes, (line + 1) * width, width);
    prefetch_add(&prefetch, outlet_footprint(&args->y), row_bytes, (line + is_in_place) * width,
                 width);
    prefetch_add(&prefetch, footprint_without(outlet_footprint(&args->dx), x), row_bytes,
                 (line - behind) * width, width);
    prefetch_spread(&prefetch, width * (size_t)divide_up(args->channels, LANES));
    return prefetch;
}

static void do_line(const struct slide *slide, struct buffers *buffers, int share, size_t line)
{
    const struct window_args *args = slide->args;
    const size_t height = (size_t)args->out_height;
    const int group = share / slide->division.slices;
    const size_t first = division_units(slide->division, group).begin * unit_lines(args);
    const bool is_in_place =
        !args->is_backward && outlet_is_plain(&args->y) && args->channels % LANES == 0;
    struct prefetch prefetch = {0};
    struct position position = {args,
                                group,
                                line == first,
                                (int)(line % height),
                                buffers->out,
                                buffers->out.stride,
                                .prefetch = &prefetch};
    const int top = position.y * args->window.stride - args->window.padding;
    position.out.row = line * (size_t)args->out_width;
    if (slide->division.slices == 1)
        prefetch = prefetch_after(args, line, is_in_place);
    if (is_in_place)
        position.out = outlet_place(&args->y, position.out);
    position.dx = buffers->dx.ring ? lines_add(&buffers->dx, line / height, top) : NULL;
    position.x = buffers->x.ring ? lines_read(&buffers->x, line / height, top) : NULL;
    if (args->is_backward)
        inlet_read(&args->dy, position.out);
    slide->visit(slide->job, &position);
    if (!args->is_backward)
        (is_in_place ? outlet_placed : outlet_write)(&args->y, position.out, share);
}

static void run_share(const void *context, int share)
{
    const struct slide *slide = context;
    assert(slide->buffers);
    struct workspace workspace = {slide->buffers + (size_t)share * slide->share_bytes};
    struct buffers buffers = buffers_for(slide, share % slide->division.slices, &workspace);
    struct share units = division_units(slide->division, share / slide->division.slices);
    memset(buffers.out.data, 0, (size_t)buffers.out.rows * buffers.out.stride * sizeof(float));
    if (buffers.x.ring)
        lines_begin(&buffers.x, 0, share);
    if (buffers.dx.ring)
        lines_begin(&buffers.dx, units.begin, share);
    struct queue_turn turn = {&slide->queue, share};
    for (struct share lines; queue_take(&turn, &lines);)
        for (size_t line = lines.begin; line < lines.end; line++)
            do_line(slide, &buffers, share, line);
    if (buffers.dx.ring)
        lines_finish(&buffers.dx, units.end);
}

void slide_run(const struct window_args *args,
               void (*visit)(const void *job, const struct position *position), const void *job)
{
    struct slide slide = slide_for(args);
    slide.visit = visit;
    slide.job = job;
    queue_fill(&slide.queue);
    team_each(run_share, &slide, division_shares(slide.division));
}
