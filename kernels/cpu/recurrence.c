/* LSTM and GRU. The weights are packed once, as a linear op's are, and then each token takes a
 * product and a pass of cells.h.
 *
 * A share has a group of the streams, and a slice of the hidden units. Streams are independent, so
 * with one slice a share goes through all its tokens alone. Where the streams are few or the
 * weights large there are several slices, and the shares meet after every token. No bit of the
 * results depends on that choice. */
#include "kernels/cpu/cells.h"
#include "kernels/cpu/packing.h"

enum {
    FEWEST_SLICE_WEIGHTS = 1 << 16, /* fewer do not repay meeting */
    MOST_UNPACKED_TOKENS = 3,       /* of one stream */
    /* What other work costs, as so many more units or streams would: */
    MEETING_COST = 128, /* a stream's factors going from core to core */
    WEIGHT_COST = 3,    /* a share's reading its weights */
};

struct plan {
    const struct recurrence_args *args;
    struct window_args linear; /* the product, as packing.h knows it */
    struct division division;
    int runs;         /* of a stream's products, a unit each: a gate's, or backwards only one */
    int depth;        /* of the product, which is a stream's factors */
    size_t state_row; /* a stream's floats */
    size_t run, product_row, factor_row, packed_floats; /* strides */
    struct span turns;                                  /* the tokens that are taken next */
    /* In the workspace: */
    float *weights;    /* [runs][packed]; or NULL, where packing would not be repaid */
    float *products;   /* [streams][runs][units] */
    float *factors[2]; /* [streams][depth], one being read while the other is written */
    float *state;      /* forwards it is the output, and not there */
    size_t bytes;
};

static struct packing packing_for(const struct plan *plan, int run)
{
    const struct span all = {0, plan->args->width};
    return packing_of(&plan->linear, &method_pointwise, all,
                      (struct span){run * all.count, plan->linear.out_channels / plan->runs});
}

static void plan_for(const struct recurrence_args *args, struct plan *plan)
{
    const int gates = args->is_lstm ? LSTM_GATES : GRU_GATES, width = args->width;
    const size_t streams = (size_t)args->streams;
    *plan = (struct plan){
        args,
        {.channels = width,
         .out_channels = gates * width,
         .window = {1, 1, 1, 0},
         .bf16 = args->bf16,
         .is_backward = args->is_backward,
         .weights = args->weights},
        division_choose((struct division_work){
            args->threads, streams, width,
            round_up(divide_up(FEWEST_SLICE_WEIGHTS, gates * width), most(PANEL, PATCH_GRAIN)),
            MEETING_COST, WEIGHT_COST}),
        .runs = args->is_backward ? 1 : gates,
        .depth = args->is_backward ? gates * width : width,
        .state_row = (size_t)width * (args->is_lstm ? LSTM_STATES : GRU_STATES),
        .run = (size_t)round_up(width, PATCH_GRAIN)};
    plan->product_row = row_stride((size_t)plan->runs * plan->run);
    plan->factor_row = row_stride((size_t)plan->depth);
    plan->packed_floats = packing_for(plan, 0).floats;

    struct workspace workspace = {args->workspace};
    if (args->is_backward || args->streams > 1 || args->tokens > MOST_UNPACKED_TOKENS)
        plan->weights = workspace_floats(&workspace, (size_t)plan->runs * plan->packed_floats);
    plan->products = workspace_floats(&workspace, streams * plan->product_row);
    for (int i = 0; i < 2; i++)
        plan->factors[i] = workspace_floats(&workspace, streams * plan->factor_row);
    plan->state =
        args->is_backward ? workspace_floats(&workspace, streams * plan->state_row) : args->next;
    plan->bytes = workspace.used;
}

/* No gradient comes from beyond the last token. */
static void begin_stream(const struct plan *plan, size_t stream)
{
    const struct recurrence_args *args = plan->args;
    float *state = plan->state + stream * plan->state_row;
    if (args->is_backward) {
        memset(state, 0, plan->state_row * sizeof *state);
        memset(plan->products + stream * plan->product_row, 0, plan->run * sizeof(float));
        return;
    }
    memmove(state, args->state + stream * plan->state_row, plan->state_row * sizeof *state);
    for (int unit = 0; unit < args->width; unit += LANES) {
        const vec hidden = vec_load_f32(state + unit, least(args->width - unit, LANES));
        vec_put(plan->factors[0] + stream * plan->factor_row + unit,
                args->bf16 ? vec_as_bf16(hidden) : hidden);
    }
}

static void begin_share(const void *context, int share)
{
    const struct plan *plan = context;
    const struct team team = {share, division_shares(plan->division)};
    const struct share streams = team_share(team, (size_t)plan->args->streams, 1);
    for (size_t stream = streams.begin; stream < streams.end; stream++)
        begin_stream(plan, stream);
    for (int run = 0; plan->weights && run < plan->runs; run++) {
        const struct packing packing = packing_for(plan, run);
        packing_fill(&packing, plan->weights + (size_t)run * plan->packed_floats, team);
    }
}

static void multiply_share(const struct plan *plan, struct share streams, struct span units,
                           const float *factors)
{
    const struct recurrence_args *args = plan->args;
    const struct packing packing = packing_for(plan, 0);
    float *products = plan->products + streams.begin * plan->product_row + units.first;
    for (int run = 0; run < plan->runs; run++) {
        const size_t share = (size_t)run * (size_t)args->width + (size_t)units.first;
        const float *bias = args->bias ? args->bias + share : NULL;
        if (!plan->weights) {
            multiply_row(&(struct row_product){plan->depth, units.count, factors,
                                               args->weights + share * (size_t)args->width, bias,
                                               args->bf16, products + (size_t)run * plan->run});
            continue;
        }
        const size_t first =
            (size_t)run * plan->packed_floats + (size_t)(units.first / PANEL) * packing.panel;
        multiply(&(struct multiplication){
            (int)(streams.end - streams.begin), plan->depth, units.count,
            factors + streams.begin * plan->factor_row, plan->factor_row, 1,
            packing_plane(&packing, plan->weights + first, 0),
            (struct panels){products + (size_t)run * plan->run, plan->product_row, PANEL},
            .prefetch = &(struct prefetch){.count = 0},
            (size_t)plan->runs * plan->packed_floats - first, bias});
    }
}

static void run_share(const void *context, int share)
{
    const struct plan *plan = context;
    const struct recurrence_args *args = plan->args;
    const struct share streams = division_units(plan->division, share / plan->division.slices);
    const struct span units = division_channels(plan->division, share % plan->division.slices);
    for (int turn = plan->turns.first; turn < plan->turns.first + plan->turns.count; turn++) {
        const size_t token = (size_t)(args->is_backward ? args->tokens - 1 - turn : turn);
        if (turn > 0 || !args->is_backward)
            multiply_share(plan, streams, units, plan->factors[turn % 2]);
        for (size_t stream = streams.begin; stream < streams.end; stream++)
            (args->is_backward ? cells_retreat : cells_advance)(&(struct cells){
                args, stream * (size_t)args->tokens + token, units,
                plan->state + stream * plan->state_row, plan->products + stream * plan->product_row,
                plan->run, plan->factors[(turn + 1) % 2] + stream * plan->factor_row});
    }
}

static size_t workspace_bytes(const struct recurrence_args *args)
{
    struct plan plan;
    plan_for(args, &plan);
    return plan.bytes;
}

static void run(const struct recurrence_args *args)
{
    struct plan plan;
    plan_for(args, &plan);
    team_each(begin_share, &plan, division_shares(plan.division));
    plan.turns.count = plan.division.slices > 1 ? 1 : args->tokens;
    for (; plan.turns.first < args->tokens; plan.turns.first += plan.turns.count)
        team_each(run_share, &plan, division_shares(plan.division));
}

const struct recurrence_kernel FOR_ISA(recurrence_kernel) = {workspace_bytes, run};
