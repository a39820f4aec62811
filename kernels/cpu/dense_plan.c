#include "kernels/cpu/dense_plan.h"

enum {
    FEWEST_WINOGRAD_CHANNELS = 8,
    FEWEST_TILE_CHANNELS = 32, /* from which AMX does better without Winograd's method */
    BLOCK_FLOATS = 1 << 14,
    FEWEST_TILES = 48,       /* in a block, however many floats that makes */
    PAIRED_BLOCK = 64,       /* in a block of products in bf16, or a multiple */
    SMALL_WEIGHTS = 1 << 14, /* floats: more than a first-level cache keeps */
    /* What other work costs, in multiplications of floats: */
    PAIRING_COST = 12,  /* making an element of an operand one of a pair */
    INPUT_COST = 12,    /* getting an element of a product's first operand ready */
    WEIGHT_COST = 8,    /* a share's reading a weight */
    GRADIENT_COST = 32, /* its writing a gradient of its own, to be summed */
};

/* How many times as fast as floats, by estimate. */
static const int speeds[] = {[MULTIPLIER_FLOATS] = 1, [MULTIPLIER_PAIRS] = 2, [MULTIPLIER_AMX] = 6};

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
    const int channels = least(args->channels, args->out_channels);
    if (args->multiplier == MULTIPLIER_AMX && channels >= FEWEST_TILE_CHANNELS)
        return &method_columns;
    return window.height == 3 && window.width == 3 && window.stride == 1 && halves_work &&
                   channels >= FEWEST_WINOGRAD_CHANNELS
               ? &method_winograd
               : &method_columns;
}

/* Winograd's method would lose too many of bf16's few digits. */
static bool repays_pairing(const struct dense_plan *plan)
{
    const double terms = (double)window_places(&plan->args) * plan->args.channels;
    const double outputs = plan->args.out_channels;
    return plan->method->planes == 1 && terms * outputs >= PAIRING_COST * (terms + outputs);
}

/* As when a text is continued, a token at a time. */
static bool is_one_row(const struct window_args *args)
{
    return !args->is_backward && !window_is_paired(args) && method_for(args) == &method_pointwise &&
           args->batch * args->height * args->width == 1;
}

struct packing dense_plan_packing(const struct dense_plan *plan, int slice)
{
    const struct window_args *args = &plan->args;
    struct span own = division_channels(plan->division, slice);
    return args->is_backward
               ? packing_of(args, plan->method, own, (struct span){0, args->out_channels})
               : packing_of(args, plan->method, (struct span){0, args->channels}, own);
}

static struct planes take_planes(const struct dense_plan *plan, int columns,
                                 struct workspace *workspace)
{
    struct planes planes = {.row = row_stride((size_t)columns)};
    const int tiles = plan->block_bands * plan->across;
    planes.plane = row_stride((size_t)(window_is_paired(&plan->args) ? pairs_rows(tiles) : tiles) *
                              planes.row);
    planes.data = workspace_floats(workspace, (size_t)plan->method->planes * planes.plane + LANES);
    return planes;
}

/* The first operand is x, or backwards dy in either way. The second is x, for the gradient. */
static void take_pairs(const struct dense_plan *plan, const struct packing *packing,
                       float *paired[2], struct workspace *workspace)
{
    const struct window_args *args = &plan->args;
    const int tiles = plan->block_bands * plan->across, outputs = packing->out.count;
    const size_t plain = pairs_first_floats(tiles, args->is_backward ? outputs : packing->terms);
    const size_t turned = args->wants_dweights ? pairs_first_floats(outputs, tiles) : 0;
    paired[0] = workspace_floats(workspace, plain > turned ? plain : turned);
    if (args->wants_dweights)
        paired[1] = workspace_floats(workspace, pairs_second_floats(tiles, packing->terms));
}

struct worker dense_plan_worker(const struct dense_plan *plan, const struct packing *packing,
                                int share, struct workspace *workspace)
{
    const struct window_args *args = &plan->args;
    const struct window window = args->window;
    const int tile = plan->method->tile;
    struct worker worker = {args,       plan->method, share,       plan->across,
                            plan->down, packing->in,  packing->out};
    worker.inputs = take_planes(plan, packing->terms, workspace);
    worker.outputs = take_planes(plan, packing->out.count, workspace);
    if (window_is_paired(args))
        take_pairs(plan, packing, worker.paired, workspace);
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
 * taller, to repay that. Where a tile is only a pixel's channels there is room for more height
 * still, which repays reading and writing their gradient. */
static int fewest_tiles(const struct dense_plan *plan, const struct packing *widest)
{
    const bool is_pointwise = plan->method == &method_pointwise;
    if (is_pointwise && widest->floats >= SMALL_WEIGHTS)
        return (plan->args.wants_dweights || widest->floats > LARGE_WEIGHTS ? 3 : 2) * FEWEST_TILES;
    return (widest->floats > LARGE_WEIGHTS ? 2 : 1) * FEWEST_TILES;
}

/* A product in bf16 pads its block to whole squares, so it is given at most so many. */
static int paired_tiles(const struct packing *widest)
{
    if (widest->floats > 4 * LARGE_WEIGHTS)
        return 4 * PAIRED_BLOCK;
    return widest->floats > SMALL_WEIGHTS ? 2 * PAIRED_BLOCK : PAIRED_BLOCK;
}

/* A block should fit the second-level cache. */
static int block_bands_for(const struct dense_plan *plan, const struct packing *widest)
{
    int tile_floats = plan->method->planes * (widest->terms + widest->out.count);
    int tiles = most(BLOCK_FLOATS / tile_floats, fewest_tiles(plan, widest));
    size_t units =
        (plan->division.units + (size_t)plan->division.groups - 1) / (size_t)plan->division.groups;
    size_t bands = units * (size_t)plan->unit_bands, usual = (size_t)divide_up(tiles, plan->across);
    if (window_is_paired(&plan->args))
        usual = (size_t)most(paired_tiles(widest) / plan->across, 1);
    return (int)(bands < 2 * usual ? bands : usual);
}

static void divide_work(struct dense_plan *plan)
{
    const struct window_args *args = &plan->args;
    /* Windows overlap, so what adds to dx takes whole images. */
    plan->unit_bands = args->wants_dx ? plan->down : 1;
    double unit_tiles = (double)plan->unit_bands * plan->across;
    const int speed = speeds[args->multiplier];
    plan->division = division_choose((struct division_work){
        .threads = window_threads(args),
        .units = (size_t)args->batch * (size_t)plan->down / (size_t)plan->unit_bands,
        .channels = args->is_backward ? args->channels : args->out_channels,
        .grain = most(PANEL, PATCH_GRAIN),
        .unit_cost = speed * INPUT_COST,
        .channel_cost = speed * (args->wants_dweights ? GRADIENT_COST : WEIGHT_COST) / unit_tiles});
}

static void raise_to(size_t *size, size_t least_size)
{
    *size = *size > least_size ? *size : least_size;
}

void dense_plan_make(const struct window_args *given, struct dense_plan *plan)
{
    *plan = (struct dense_plan){*given, method_for(given)};
    struct window_args *args = &plan->args;
    if (!repays_pairing(plan))
        args->multiplier = MULTIPLIER_FLOATS;
    if (plan->method == &method_pointwise) { /* every pixel is an image, and so a band */
        args->batch *= args->height * args->width;
        args->height = args->width = args->out_height = args->out_width = 1;
    }
    plan->across = divide_up(args->out_width, plan->method->tile);
    plan->down = divide_up(args->out_height, plan->method->tile);
    divide_work(plan);
    struct packing widest = dense_plan_packing(plan, 0);
    plan->block_bands = block_bands_for(plan, &widest);
    for (int slice = 0; slice < plan->division.slices; slice++) {
        struct packing packing = dense_plan_packing(plan, slice);
        struct workspace workspace = {0};
        dense_plan_worker(plan, &packing, 0, &workspace);
        raise_to(&plan->worker_bytes, workspace.used);
        raise_to(&plan->weight_floats, packing.weight_floats);
        raise_to(&plan->gradient_floats, packing.floats);
    }

    size_t shares = (size_t)division_shares(plan->division);
    struct workspace workspace = {args->workspace};
    plan->queue = (struct queue){plan->division, (size_t)plan->unit_bands,
                                 (size_t)plan->block_bands, window_allows_help(args)};
    queue_place(&plan->queue, &workspace);
    if (window_reads_weights(args) && !is_one_row(args))
        plan->weights =
            workspace_floats(&workspace, (size_t)plan->division.slices * plan->weight_floats);
    if (args->packed)
        plan->weights = args->packed;
    if (args->wants_dweights) {
        plan->gradients = workspace_floats(&workspace, shares * plan->gradient_floats);
        plan->bias_sums = workspace_floats(&workspace, (size_t)plan->division.groups *
                                                           (size_t)args->out_channels);
    }
    plan->workers = workspace_take(&workspace, shares, plan->worker_bytes);
    plan->bytes = workspace.used;
}
