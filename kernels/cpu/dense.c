/* Plans a dense convolution and runs it: packs the weights, lets each share go through its bands a
 * block at a time, and backwards sums the shares' gradients. */
#include "kernels/cpu/packing.h"

enum {
    FEWEST_WINOGRAD_CHANNELS = 8,
    BLOCK_FLOATS = 1 << 14,
    FEWEST_TILES = 48,       /* in a block, however many floats that makes */
    LARGE_WEIGHTS = 1 << 18, /* floats: more than a second-level cache keeps */
    SMALL_WEIGHTS = 1 << 14, /* more than a first-level one does */
    /* What other work costs, in multiplications: */
    INPUT_COST = 12,    /* getting an element of a product's first operand ready */
    WEIGHT_COST = 8,    /* a share's reading a weight */
    GRADIENT_COST = 32, /* its writing a gradient of its own, to be summed */
};

struct plan {
    struct window_args args;
    const struct method *method;
    int across, down; /* tiles in an image */
    struct division division;
    int unit_bands; /* shares begin at multiples of this */
    int block_bands;
    size_t packed_floats; /* of the widest slice */
    /* In the workspace: */
    float *weights;   /* [slices][packed] */
    float *gradients; /* [groups][slices][packed] */
    float *bias_sums; /* [groups][out channels] */
    char *workers;    /* [shares][worker_bytes] */
    size_t worker_bytes, bytes;
};

/* The batch has no say, so that an image gives the same bits in a batch of any size. */
static const struct method *method_for(const struct window_args *args)
{
    struct window window = args->window;
    if (window.height * window.width * window.stride == 1)
        return &method_pointwise;
    int tile = method_winograd.tile;
    double tiles = (double)divide_up(args->out_height, tile) * divide_up(args->out_width, tile);
    bool halves_work =
        2 * method_winograd.planes * tiles <= 9.0 * args->out_height * args->out_width;
    return window.height == 3 && window.width == 3 && window.stride == 1 && halves_work &&
                   least(args->channels, args->out_channels) >= FEWEST_WINOGRAD_CHANNELS
               ? &method_winograd
               : &method_columns;
}

/* As when a text is continued, a token at a time. */
static bool is_one_row(const struct window_args *args)
{
    return !args->is_backward && method_for(args) == &method_pointwise &&
           args->batch * args->height * args->width == 1;
}

static struct packing packing_for(const struct plan *plan, int slice)
{
    const struct window_args *args = &plan->args;
    struct span own = division_channels(plan->division, slice);
    return args->is_backward
               ? packing_of(args, plan->method, own, (struct span){0, args->out_channels})
               : packing_of(args, plan->method, (struct span){0, args->channels}, own);
}

static struct planes take_planes(const struct plan *plan, int columns, struct workspace *workspace)
{
    struct planes planes = {.row = row_stride((size_t)columns)};
    planes.plane = row_stride((size_t)plan->block_bands * (size_t)plan->across * planes.row);
    planes.data = workspace_floats(workspace, (size_t)plan->method->planes * planes.plane + LANES);
    return planes;
}

static struct worker worker_for(const struct plan *plan, const struct packing *packing, int share,
                                struct workspace *workspace)
{
    const struct window_args *args = &plan->args;
    const struct window window = args->window;
    const int tile = plan->method->tile;
    struct worker worker = {args,       plan->method, share,       plan->across,
                            plan->down, packing->in,  packing->out};
    worker.inputs = take_planes(plan, packing->terms, workspace);
    worker.outputs = take_planes(plan, packing->out.count, workspace);
    if (tile > 1)
        worker.band =
            workspace_floats(workspace, (size_t)(tile * args->out_width) * worker.outputs.row);
    if (plan->method == &method_pointwise)
        return worker;

    /* A vector's worth of extra pixels lets a run of any length be read as whole vectors. */
    struct lines shape = {
        packing->in, tile > 1 ? row_stride((size_t)packing->in.count) : (size_t)packing->in.count,
        (tile - 1) * window.stride + window.height,
        (plan->across * tile - 1) * window.stride + window.width +
            divide_up(LANES, packing->in.count)};
    if (window_reads_x(args))
        worker.x = lines_place(shape, args, workspace);
    if (args->wants_dx)
        worker.dx = lines_place(shape, args, workspace);
    return worker;
}

/* Every block reads all the weights, so where those do not fit the second-level cache it is made
 * taller, to repay that. Where they do fit and a tile is only a pixel's channels, there is room for
 * more height still, which repays reading and writing their gradient. */
static int fewest_tiles(const struct plan *plan, const struct packing *widest)
{
    if (widest->floats > LARGE_WEIGHTS)
        return 2 * FEWEST_TILES;
    if (widest->floats > SMALL_WEIGHTS && plan->method == &method_pointwise &&
        plan->args.wants_dweights)
        return 3 * FEWEST_TILES;
    return FEWEST_TILES;
}

/* A block should fit the second-level cache. */
static int block_bands_for(const struct plan *plan, const struct packing *widest)
{
    int tile_floats = plan->method->planes * (widest->terms + widest->out.count);
    int tiles = most(BLOCK_FLOATS / tile_floats, fewest_tiles(plan, widest));
    size_t units =
        (plan->division.units + (size_t)plan->division.groups - 1) / (size_t)plan->division.groups;
    size_t bands = units * (size_t)plan->unit_bands, usual = (size_t)divide_up(tiles, plan->across);
    return (int)(bands < 2 * usual ? bands : usual);
}

static void divide_work(struct plan *plan)
{
    const struct window_args *args = &plan->args;
    /* Windows overlap, so what adds to dx takes whole images. */
    plan->unit_bands = args->wants_dx ? plan->down : 1;
    double unit_tiles = (double)plan->unit_bands * plan->across;
    plan->division = division_choose((struct division_work){
        .threads = window_threads(args),
        .units = (size_t)args->batch * (size_t)plan->down / (size_t)plan->unit_bands,
        .channels = args->is_backward ? args->channels : args->out_channels,
        .grain = most(PANEL, PATCH_GRAIN),
        .unit_cost = INPUT_COST,
        .channel_cost = (args->wants_dweights ? GRADIENT_COST : WEIGHT_COST) / unit_tiles});
}

static void plan_for(const struct window_args *given, struct plan *plan)
{
    *plan = (struct plan){*given, method_for(given)};
    struct window_args *args = &plan->args;
    if (plan->method == &method_pointwise) { /* every pixel is an image, and so a band */
        args->batch *= args->height * args->width;
        args->height = args->width = args->out_height = args->out_width = 1;
    }
    plan->across = divide_up(args->out_width, plan->method->tile);
    plan->down = divide_up(args->out_height, plan->method->tile);
    divide_work(plan);
    struct packing widest = packing_for(plan, 0);
    plan->block_bands = block_bands_for(plan, &widest);
    plan->packed_floats = widest.floats;
    for (int slice = 0; slice < plan->division.slices; slice++) {
        struct packing packing = packing_for(plan, slice);
        struct workspace workspace = {0};
        worker_for(plan, &packing, 0, &workspace);
        plan->worker_bytes =
            workspace.used > plan->worker_bytes ? workspace.used : plan->worker_bytes;
        plan->packed_floats =
            packing.floats > plan->packed_floats ? packing.floats : plan->packed_floats;
    }

    size_t shares = (size_t)division_shares(plan->division);
    struct workspace workspace = {args->workspace};
    if (window_reads_weights(args) && !is_one_row(args))
        plan->weights =
            workspace_floats(&workspace, (size_t)plan->division.slices * plan->packed_floats);
    if (args->wants_dweights) {
        plan->gradients = workspace_floats(&workspace, shares * plan->packed_floats);
        plan->bias_sums = workspace_floats(&workspace, (size_t)plan->division.groups *
                                                           (size_t)args->out_channels);
    }
    plan->workers = workspace_take(&workspace, shares, plan->worker_bytes);
    plan->bytes = workspace.used;
}

static struct panels plane_of(struct planes planes, int plane)
{
    return (struct panels){planes.data + (size_t)plane * planes.plane, planes.row, PANEL};
}

/* A worker, and its slice of the weights. */
struct pass {
    struct worker worker;
    struct packing packing;
    float *weights, *gradient;
    bool has_gradient; /* from an earlier block */
    struct prefetch prefetch;
};

/* How many rows of an image matrix lie before a band's, roughly. */
static size_t rows_before(const struct worker *worker, size_t band, int height, int width)
{
    size_t down = (size_t)worker->down;
    return band * (size_t)height / down * (size_t)width;
}

/* A worker that has only some of the channels would fetch the others' too. */
static void foresee(struct pass *pass, struct footprint footprint, bool is_input,
                    struct block block)
{
    const struct worker *worker = &pass->worker;
    const struct window_args *args = worker->args;
    int channels = is_input ? args->channels : args->out_channels;
    int height = is_input ? args->height : args->out_height;
    int width = is_input ? args->width : args->out_width;
    size_t first = rows_before(worker, block.band, height, width);
    size_t end = rows_before(worker, block.band + (size_t)block.bands, height, width);
    if ((is_input ? worker->in : worker->out).count == channels)
        prefetch_add(&pass->prefetch, footprint, (size_t)channels * (args->bf16 ? 2 : 4), first,
                     end - first);
}

/* While a block is multiplied, what is fetched is where it will go, and then the next one. One that
 * is made in place is going there already. */
static void make_prefetch(struct pass *pass, struct block block, struct block next)
{
    const struct worker *worker = &pass->worker;
    const struct window_args *args = worker->args;
    const struct outlet *outlet = args->is_backward ? &args->dx : &args->y;
    pass->prefetch.count = 0;
    foresee(pass, inlet_footprint(&args->x), true, next);
    foresee(pass, inlet_footprint(&args->dy), false, next);
    foresee(pass, footprint_with(outlet->footprint, outlet->data), args->is_backward,
            dense_writes_in_place(worker) ? next : block);
    size_t products =
        (size_t)worker->method->planes * (args->wants_dx && args->wants_dweights ? 2 : 1);
    prefetch_spread(&pass->prefetch,
                    products * multiply_steps(block.bands * worker->across, pass->packing.terms,
                                              worker->out.count));
}

/* For a multiplication's `b_floats`. A block takes its part of the cache too, so even weights that
 * are not large have to be fetched. */
static size_t far_floats(const struct pass *pass, int plane)
{
    const struct packing *packing = &pass->packing;
    return packing->floats > LARGE_WEIGHTS / 4 ? packing->floats - (size_t)plane * packing->plane
                                               : 0;
}

static void forward_block(struct pass *pass, struct block block)
{
    struct worker *worker = &pass->worker;
    const struct planes outputs = dense_place_outputs(worker, block);
    const struct window_args *args = worker->args;
    const struct span out = worker->out;
    const int terms = pass->packing.terms;
    const float *bias = worker->method->planes == 1 && args->bias ? args->bias + out.first : NULL;
    worker->method->gather(worker, block);
    if (!pass->weights)
        multiply_row(&(struct row_product){terms, out.count, worker->inputs.data,
                                           args->weights + (size_t)out.first * (size_t)terms, bias,
                                           args->bf16, outputs.data});
    for (int plane = 0; pass->weights && plane < worker->method->planes; plane++)
        multiply(&(struct multiplication){
            block.bands * worker->across, terms, out.count, plane_of(worker->inputs, plane).data,
            worker->inputs.row, 1, packing_plane(&pass->packing, pass->weights, plane),
            plane_of(outputs, plane), .prefetch = &pass->prefetch, far_floats(pass, plane), bias});
    if (!dense_writes_in_place(worker))
        worker->method->emit(worker, block);
}

/* The inputs serve the weights' gradient, and then make way for their own. */
static void backward_block(struct pass *pass, struct block block)
{
    struct worker *worker = &pass->worker;
    const int tiles = block.bands * worker->across, terms = pass->packing.terms;
    const struct planes dy = dense_place_outputs(worker, block);
    if (dy.data == worker->outputs.data)
        worker->method->take(worker, block);
    else
        dense_sum_bias(worker, (struct patch){0, tiles, 0, worker->out.count, dy.data, dy.row});
    if (pass->gradient)
        worker->method->gather(worker, block);
    for (int plane = 0; plane < worker->method->planes; plane++) {
        struct panels inputs = plane_of(worker->inputs, plane);
        struct panels outputs = plane_of(dy, plane);
        if (pass->gradient)
            multiply(&(struct multiplication){worker->out.count, tiles, terms, outputs.data, 1,
                                              outputs.row, inputs,
                                              packing_plane(&pass->packing, pass->gradient, plane),
                                              pass->has_gradient, &pass->prefetch});
        if (pass->weights)
            multiply(&(struct multiplication){
                tiles, worker->out.count, terms, outputs.data, outputs.row, 1,
                packing_plane(&pass->packing, pass->weights, plane), inputs,
                .prefetch = &pass->prefetch, far_floats(pass, plane)});
    }
    pass->has_gradient = true;
    if (pass->weights)
        worker->method->scatter(worker, block);
}

static float *packed_at(const struct plan *plan, float *first, int index)
{
    return first ? first + (size_t)index * plan->packed_floats : NULL;
}

static struct block block_from(const struct plan *plan, size_t band, size_t end)
{
    size_t left = end - band;
    return (struct block){band, left < (size_t)plan->block_bands ? (int)left : plan->block_bands};
}

static void run_share(const void *context, int share)
{
    const struct plan *plan = context;
    const struct window_args *args = &plan->args;
    const int slice = share % plan->division.slices, group = share / plan->division.slices;
    struct workspace workspace = {plan->workers + (size_t)share * plan->worker_bytes};
    struct pass pass = {.packing = packing_for(plan, slice),
                        packed_at(plan, plan->weights, slice),
                        packed_at(plan, plan->gradients, share)};
    struct worker *worker = &pass.worker;
    *worker = worker_for(plan, &pass.packing, share, &workspace);
    /* Lanes past the last column reach no result, but stale bits there might be slow denormals. */
    if (pass.packing.terms % LANES || worker->out.count % LANES)
        memset(workspace.base, 0, workspace.used);
    if (args->dbias && slice == 0)
        worker->bias_sums = memset(plan->bias_sums + group * args->out_channels, 0,
                                   (size_t)args->out_channels * sizeof(float));

    struct share units = division_units(plan->division, group);
    size_t band = units.begin * (size_t)plan->unit_bands;
    size_t end = units.end * (size_t)plan->unit_bands;
    if (worker->x.ring)
        lines_begin(&worker->x, band / (size_t)plan->down, share);
    if (worker->dx.ring)
        lines_begin(&worker->dx, units.begin, share);
    for (struct block block = block_from(plan, band, end), next; block.bands > 0; block = next) {
        next = block_from(plan, block.band + (size_t)block.bands, end);
        make_prefetch(&pass, block, next);
        (args->is_backward ? backward_block : forward_block)(&pass, block);
    }
    if (worker->dx.ring)
        lines_finish(&worker->dx, units.end);
}

/* A slice is packed, and collected, by the shares that use it. */
static void pack_share(const void *context, int share)
{
    const struct plan *plan = context;
    const int slice = share % plan->division.slices;
    struct packing packing = packing_for(plan, slice);
    packing_fill(&packing, packed_at(plan, plan->weights, slice),
                 (struct team){share / plan->division.slices, plan->division.groups});
}

static void collect_share(const void *context, int share)
{
    const struct plan *plan = context;
    const struct window_args *args = &plan->args;
    const struct division division = plan->division;
    struct packing packing = packing_for(plan, share % division.slices);
    packing_collect(&packing, packed_at(plan, plan->gradients, share % division.slices),
                    division.groups, (size_t)division.slices * plan->packed_floats,
                    (struct team){share / division.slices, division.groups});
    for (int c = 0; share == 0 && args->dbias && c < args->out_channels; c++) {
        args->dbias[c] = 0;
        for (int group = 0; group < division.groups; group++)
            args->dbias[c] += plan->bias_sums[group * args->out_channels + c];
    }
}

static size_t workspace_bytes(const struct window_args *args)
{
    struct plan plan;
    plan_for(args, &plan);
    return plan.bytes;
}

static void run(const struct window_args *args)
{
    struct plan plan;
    plan_for(args, &plan);
    if (plan.weights)
        team_each(pack_share, &plan, division_shares(plan.division));
    team_each(run_share, &plan, division_shares(plan.division));
    if (plan.gradients)
        team_each(collect_share, &plan, division_shares(plan.division));
}

const struct window_kernel FOR_ISA(dense_kernel) = {workspace_bytes, run};
