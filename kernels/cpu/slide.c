#include "kernels/cpu/slide.h"

#include <assert.h>

struct slide {
    const struct window_args *args;
    void (*visit)(const void *job, const struct position *position);
    const void *job;
    struct division division;
    size_t share_bytes;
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
    return slide;
}

size_t slide_bytes(const struct window_args *args)
{
    struct slide slide = slide_for(args);
    return (size_t)division_shares(slide.division) * slide.share_bytes;
}

static void run_share(const void *context, int share)
{
    const struct slide *slide = context;
    const struct window_args *args = slide->args;
    const size_t height = (size_t)args->out_height;
    assert(args->workspace);
    struct workspace workspace = {(char *)args->workspace + (size_t)share * slide->share_bytes};
    struct buffers buffers = buffers_for(slide, share % slide->division.slices, &workspace);
    struct share units = division_units(slide->division, share / slide->division.slices);
    size_t first = units.begin * unit_lines(args), end = units.end * unit_lines(args);
    memset(buffers.out.data, 0, (size_t)buffers.out.rows * buffers.out.stride * sizeof(float));
    if (buffers.x.ring)
        lines_begin(&buffers.x, first / height, share);
    if (buffers.dx.ring)
        lines_begin(&buffers.dx, units.begin, share);

    for (size_t line = first; line < end; line++) {
        struct position position = {args, share, (int)(line % height), buffers.out};
        int top = position.y * args->window.stride - args->window.padding;
        position.out.row = line * (size_t)args->out_width;
        position.dx = buffers.dx.ring ? lines_add(&buffers.dx, line / height, top) : NULL;
        position.x = buffers.x.ring ? lines_read(&buffers.x, line / height, top) : NULL;
        if (args->is_backward)
            inlet_read(&args->dy, position.out);
        slide->visit(slide->job, &position);
        if (!args->is_backward)
            outlet_write(&args->y, position.out, share);
    }
    if (buffers.dx.ring)
        lines_finish(&buffers.dx, units.end);
}

void slide_run(const struct window_args *args,
               void (*visit)(const void *job, const struct position *position), const void *job)
{
    struct slide slide = slide_for(args);
    slide.visit = visit;
    slide.job = job;
    team_each(run_share, &slide, division_shares(slide.division));
}
