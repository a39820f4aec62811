/* Runs a dense convolution: packs the weights, lets each share go through its bands a
 * block at a time, and backwards sums the shares' gradients. */
#include "kernels/cpu/dense_plan.h"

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
    foresee(pass, footprint_without(outlet_footprint(outlet), inlet_footprint(&args->x)),
            args->is_backward, dense_writes_in_place(worker) ? next : block);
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

/* Pixels that lie in memory as floats are multiplied where they lie. */
static struct planes forward_inputs(struct worker *worker, struct block block)
{
    const struct inlet *x = &worker->args->x;
    if (worker->method == &method_pointwise && inlet_is_direct(x)) {
        struct patch pixels =
            inlet_view(x, (struct patch){block.band, block.bands, 0, x->channels});
        return (struct planes){pixels.data, pixels.stride};
    }
    worker->method->gather(worker, block);
    return worker->inputs;
}

static struct float_matrix matrix_of(struct planes planes, int rows, int columns)
{
    return (struct float_matrix){planes.data, planes.row, rows, columns};
}

static void forward_in_pairs(struct pass *pass, int tiles, struct planes inputs,
                             struct planes outputs)
{
    const struct worker *worker = &pass->worker;
    const int terms = pass->packing.terms;
    pairs_make_first(matrix_of(inputs, tiles, terms), worker->paired[0]);
    pairs_multiply(&(struct pair_product){worker->args->multiplier, tiles, terms, worker->out.count,
                                          worker->paired[0], pass->weights, plane_of(outputs, 0),
                                          .prefetch = &pass->prefetch});
}

static void forward_in_floats(struct pass *pass, int tiles, struct planes inputs,
                              struct planes outputs)
{
    const struct worker *worker = &pass->worker;
    const struct window_args *args = worker->args;
    const struct span out = worker->out;
    const int terms = pass->packing.terms;
    const float *bias = args->bias && !dense_adds_bias(worker) ? args->bias + out.first : NULL;
    if (!pass->weights)
        multiply_row(&(struct row_product){terms, out.count, inputs.data,
                                           args->weights + (size_t)out.first * (size_t)terms, bias,
                                           args->bf16, outputs.data});
    for (int plane = 0; pass->weights && plane < worker->method->planes; plane++)
        multiply(&(struct multiplication){
            tiles, terms, out.count, plane_of(inputs, plane).data, inputs.row, 1,
            packing_plane(&pass->packing, pass->weights, plane), plane_of(outputs, plane),
            .prefetch = &pass->prefetch, far_floats(pass, plane), bias});
}

static void forward_block(struct pass *pass, struct block block)
{
    struct worker *worker = &pass->worker;
    const int tiles = block.bands * worker->across;
    const struct planes outputs = dense_place_outputs(worker, block);
    (window_is_paired(worker->args) ? forward_in_pairs : forward_in_floats)(
        pass, tiles, forward_inputs(worker, block), outputs);
    if (dense_writes_in_place(worker))
        outlet_placed(&worker->args->y,
                      (struct patch){block.band * (size_t)worker->across, tiles, worker->out.first,
                                     worker->out.count, outputs.data, outputs.row},
                      worker->share);
    else
        worker->method->emit(worker, block);
}

static void backward_in_pairs(struct pass *pass, int tiles, struct planes dy)
{
    const struct worker *worker = &pass->worker;
    const enum multiplier multiplier = worker->args->multiplier;
    const int terms = pass->packing.terms, outputs = worker->out.count;
    float *const *paired = worker->paired;
    if (pass->gradient) {
        pairs_make_first_turned(matrix_of(dy, tiles, outputs), paired[0]);
        pairs_make_second(matrix_of(worker->inputs, tiles, terms), tiles, paired[1]);
        pairs_multiply(&(struct pair_product){
            multiplier, outputs, tiles, terms, paired[0], paired[1],
            packing_plane(&pass->packing, pass->gradient, 0), pass->has_gradient, &pass->prefetch});
    }
    if (pass->weights) {
        pairs_make_first(matrix_of(dy, tiles, outputs), paired[0]);
        pairs_multiply(&(struct pair_product){multiplier, tiles, outputs, terms, paired[0],
                                              pass->weights, plane_of(worker->inputs, 0),
                                              .prefetch = &pass->prefetch});
    }
}

static void backward_in_floats(struct pass *pass, int tiles, struct planes dy)
{
    const struct worker *worker = &pass->worker;
    const int terms = pass->packing.terms;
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
}

/* The inputs serve the weights' gradient, and then make way for their own. */
static void backward_block(struct pass *pass, struct block block)
{
    struct worker *worker = &pass->worker;
    const int tiles = block.bands * worker->across;
    const struct planes dy = dense_place_outputs(worker, block);
    if (dy.data == worker->outputs.data)
        worker->method->take(worker, block);
    else
        dense_sum_bias(worker, (struct patch){0, tiles, 0, worker->out.count, dy.data, dy.row});
    if (pass->gradient)
        worker->method->gather(worker, block);
    (window_is_paired(worker->args) ? backward_in_pairs : backward_in_floats)(pass, tiles, dy);
    pass->has_gradient = true;
    if (pass->weights)
        worker->method->scatter(worker, block);
}

static float *weights_of(const struct dense_plan *plan, int slice)
{
    return plan->weights ? plan->weights + (size_t)slice * plan->weight_floats : NULL;
}

static float *gradient_of(const struct dense_plan *plan, int share)
{
    return plan->gradients ? plan->gradients + (size_t)share * plan->gradient_floats : NULL;
}

static struct block block_from(const struct dense_plan *plan, size_t band, size_t end)
{
    size_t left = end - band;
    return (struct block){band, left < (size_t)plan->block_bands ? (int)left : plan->block_bands};
}

static void run_share(const void *context, int share)
{
    const struct dense_plan *plan = context;
    const struct window_args *args = &plan->args;
    const int slice = share % plan->division.slices, group = share / plan->division.slices;
    struct workspace workspace = {plan->workers + (size_t)share * plan->worker_bytes};
    struct pass pass = {.packing = dense_plan_packing(plan, slice),
                        weights_of(plan, slice),
                        gradient_of(plan, share)};
    struct worker *worker = &pass.worker;
    *worker = dense_plan_worker(plan, &pass.packing, share, &workspace);
    /* Lanes past the last column reach no result, but stale bits there might be slow denormals. */
    if (pass.packing.terms % LANES || worker->out.count % LANES)
        memset(workspace.base, 0, workspace.used);
    if (args->dbias && slice == 0)
        worker->bias_sums = memset(plan->bias_sums + group * args->out_channels, 0,
                                   (size_t)args->out_channels * sizeof(float));

    struct share units = division_units(plan->division, group);
    if (worker->x.ring)
        lines_begin(&worker->x, 0, share);
    if (worker->dx.ring)
        lines_begin(&worker->dx, units.begin, share);
    struct queue_turn turn = {&plan->queue, share};
    for (struct share bands; queue_take(&turn, &bands);) {
        const struct block block = block_from(plan, bands.begin, bands.end);
        make_prefetch(&pass, block, block_from(plan, bands.end, turn.end));
        (args->is_backward ? backward_block : forward_block)(&pass, block);
    }
    if (worker->dx.ring)
        lines_finish(&worker->dx, units.end);
}

/* A slice is packed, and collected, by the shares that use it. */
static void pack_share(const void *context, int share)
{
    const struct dense_plan *plan = context;
    const int slice = share % plan->division.slices;
    struct packing packing = dense_plan_packing(plan, slice);
    packing_fill(&packing, weights_of(plan, slice),
                 (struct team){share / plan->division.slices, plan->division.groups});
}

static void collect_share(const void *context, int share)
{
    const struct dense_plan *plan = context;
    const struct window_args *args = &plan->args;
    const struct division division = plan->division;
    struct packing packing = dense_plan_packing(plan, share % division.slices);
    packing_collect(&packing, gradient_of(plan, share % division.slices), division.groups,
                    (size_t)division.slices * plan->gradient_floats,
                    (struct team){share / division.slices, division.groups});
    const size_t channels = args->dbias ? (size_t)args->out_channels : 0;
    const struct share own =
        team_share((struct team){share, division_shares(division)}, channels, PATCH_GRAIN);
    for (size_t group = 0; group < (size_t)division.groups; group++)
        for (size_t c = own.begin; c < own.end; c++)
            args->dbias[c] = (group ? args->dbias[c] : 0) + plan->bias_sums[group * channels + c];
}

static size_t workspace_bytes(const struct window_args *args)
{
    struct dense_plan plan;
    dense_plan_make(args, &plan);
    return plan.bytes;
}

static void run(const struct window_args *args)
{
    struct dense_plan plan;
    dense_plan_make(args, &plan);
    if (plan.weights && !args->packed)
        team_each(pack_share, &plan, division_shares(plan.division));
    queue_fill(&plan.queue);
    team_each(run_share, &plan, division_shares(plan.division));
    if (plan.gradients)
        team_each(collect_share, &plan, division_shares(plan.division));
}

static size_t packed_bytes(const struct window_args *args)
{
    struct dense_plan plan;
    dense_plan_make(args, &plan);
    return (size_t)plan.division.slices * plan.weight_floats * sizeof(float);
}

static void pack(const struct window_args *args)
{
    struct dense_plan plan;
    dense_plan_make(args, &plan);
    team_each(pack_share, &plan, division_shares(plan.division));
}

const struct window_kernel FOR_ISA(dense_kernel) = {workspace_bytes, run, packed_bytes, pack};
