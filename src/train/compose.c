#include "train/compose.h"

#include <math.h>

#include "base/random.h"
#include "comm/comm.h"
#include "train/loss_scale.h"
#include "train/optimizer.h"

/* A learner's place in the graph. */
struct role {
    const struct learner *learner;
    struct model_range parameters, statistics; /* that learn; none of either in a teacher */
    bool runs;
    int scalars, report, class_weights;
    int logits[SPEC_MOST_PARTS]; /* of the first round, which its peers learn from in both */
    int features;                /* of the latest pass */
};

struct composer {
    struct graph *graph;
    const struct store *store;
    enum dtype dtype;
    unsigned phase;
    int targets, partners, mask;
    struct role roles[SPEC_MOST_MODELS], *end;
};

/* One learner's pass over one part of the batch. */
struct turn {
    struct role *role;
    int part;
    bool is_second_round;
};

static bool learns(const struct role *role)
{
    return role->parameters.first < role->parameters.end;
}

static int input(const struct composer *composer, const struct buffer *buffer, size_t offset,
                 struct tensor_desc desc)
{
    return buffer->bytes ? graph_value(composer->graph, (struct value){desc, {buffer, offset}})
                         : NO_VALUE;
}

/* Makes values of the step's inputs, and gives each learner its role. */
static void declare_inputs(struct composer *composer)
{
    const struct store *store = composer->store;
    const struct buffer *buffers = store->buffers;
    const struct model *first = store->learners[0].model;
    int batch = store->batch_size;
    int pixels = buffers[STORE_MIX].bytes ? (int)tensor_rows(&first->design.input) : 0;
    composer->targets = input(composer, &buffers[STORE_TARGETS], 0, store->targets);
    composer->mask =
        input(composer, &buffers[STORE_MIX], 0, (struct tensor_desc){DTYPE_F32, SHAPE(pixels)});
    composer->partners = input(composer, &buffers[STORE_MIX], (size_t)pixels * sizeof(float),
                               (struct tensor_desc){DTYPE_I32, SHAPE(batch)});

    for (int i = 0; i < store->learner_count; i++) {
        const struct learner *learner = &store->learners[i];
        struct role *role = &composer->roles[i];
        *role = (struct role){learner, .runs = phase_runs(i, composer->phase)};
        enum tier depth = phases_depth(1U << composer->phase, i);
        role->parameters = learner->model->parameters[depth];
        role->statistics = learner->model->buffers[depth];
        role->scalars = record_value(composer->graph,
                                     (struct home){&buffers[STORE_SCALARS], learner->scalars_at},
                                     sizeof(struct step_scalars));
        role->report = record_value(
            composer->graph,
            (struct home){&buffers[STORE_REPORTS], (size_t)i * sizeof(struct step_report)},
            sizeof(struct step_report));
        role->class_weights = input(composer, &learner->buffers[LEARNER_CLASS_WEIGHTS], 0,
                                    (struct tensor_desc){DTYPE_F32, SHAPE(first->classes)});
    }
    composer->end = composer->roles + store->learner_count;
}

/* The second round has the first one's seed, and so its dropout; and it finds the same states. */
static int forward(const struct composer *composer, struct turn turn)
{
    const struct store *store = composer->store;
    const struct learner *learner = turn.role->learner;
    const struct buffer *gradients =
        &learner->buffers[turn.part == 0 ? LEARNER_GRADIENTS : LEARNER_PART];
    const struct buffer *next_states = &learner->buffers[LEARNER_NEXT_STATES];
    struct model_pass pass = {
        .inputs = {&store->buffers[STORE_INPUTS], turn.part * composer->store->part_size,
                   composer->store->part_size, store->batch_size, composer->partners,
                   composer->mask, learner->vectors_at},
        .dtype = composer->dtype,
        .weights = &learner->buffers[LEARNER_WEIGHTS],
        .gradients = learns(turn.role) ? gradients : NULL,
        .drops_statistics = turn.is_second_round,
        .freezes_base = composer->phase & PHASE_BASE_FROZEN,
        .zeros = &store->buffers[STORE_ZEROS],
        .scalars = turn.role->scalars,
        .seed = random_key(learner->seed, RANDOM_PART,
                           (uint64_t)comm_ranks().rank * (uint64_t)composer->store->parts +
                               (uint64_t)turn.part),
        .features = &turn.role->features,
        .part = store->part,
        .states = {&learner->buffers[LEARNER_STATES]},
        .next_states = {next_states->bytes && !turn.is_second_round ? next_states : NULL},
    };
    return model_forward(learner->model, &pass, composer->graph);
}

static const enum loss_rule loss_rules[LOSS_COUNT] = {
    [LOSS_SOFTMAX] = RULE_SOFTMAX, [LOSS_AM_SOFTMAX] = RULE_SOFTMAX,  [LOSS_BCE] = RULE_BCE,
    [LOSS_ASL] = RULE_ASL,         [LOSS_AM_BINARY] = RULE_AM_BINARY,
};

static struct loss_params own_loss(const struct learner *learner)
{
    const struct loss_spec *spec = &learner->spec.loss;
    return (struct loss_params){.rule = loss_rules[spec->type],
                                .scale = learner->model->cosine_scale,
                                .margin = (float)spec->margin,
                                .arc = spec->form == FORM_ARC,
                                .confidence_penalty = (float)spec->confidence_penalty,
                                .shift = (float)spec->shift,
                                .gamma_pos = (float)spec->gamma_pos,
                                .gamma_neg = (float)spec->gamma_neg,
                                .balance = (float)spec->k};
}

/* Its own loss, and then its KL from each peer. Returns the gradient of them all. */
static int losses(const struct composer *composer, struct turn turn, int logits)
{
    struct graph *graph = composer->graph;
    const struct role *role = turn.role;
    int report = turn.is_second_round ? NO_VALUE : role->report;
    union op_params params = {.loss = own_loss(role->learner)};
    params.loss.first_row = turn.part * composer->store->part_size * composer->store->row_samples;
    params.loss.row_share =
        1.0f / (float)(composer->store->whole_batch_size * composer->store->row_samples);
    int gradient = graph_value(graph, (struct value){graph_desc(graph, logits)});
    graph_emit(
        graph, "loss", OP_LOSS, params,
        INPUTS(logits, composer->targets, role->scalars, composer->partners, role->class_weights),
        OUTPUTS(gradient, report));
    if (!learns(role) || composer->phase & PHASE_MUTUAL_OFF)
        return gradient;

    params.loss.rule = loss_is_binary(&role->learner->spec.loss) ? RULE_BERNOULLI_KL : RULE_KL;
    params.loss.row_share /= (float)MAX(composer->store->learner_count - 1, 1);
    for (const struct role *peer = composer->roles; peer < composer->end; peer++) {
        if (peer == role)
            continue;
        int earlier = gradient;
        gradient = graph_value(graph, (struct value){graph_desc(graph, logits)});
        graph_emit(graph, "mutual loss", OP_LOSS, params,
                   INPUTS(logits, composer->targets, role->scalars, NO_VALUE, NO_VALUE,
                          peer->logits[turn.part], earlier),
                   OUTPUTS(gradient, report));
    }
    return gradient;
}

/* Returns the features' gradient, if there is such a loss. */
static int triplet_loss(const struct composer *composer, struct turn turn)
{
    const struct triplet_spec *spec = &turn.role->learner->spec.loss.triplet;
    struct graph *graph = composer->graph;
    if (!spec->enabled)
        return NO_VALUE;
    union op_params params = {
        .triplet = {turn.part * composer->store->part_size, (float)spec->margin,
                    (float)(spec->weight / composer->store->whole_batch_size)}};
    int features = turn.role->features;
    int picks =
        graph_apply(graph, "triplet", OP_TRIPLET, params, INPUTS(features, composer->targets));
    int gradient = graph_value(graph, (struct value){graph_desc(graph, features)});
    graph_emit(graph, "triplet", OP_TRIPLET_BACKWARD, params, INPUTS(features, picks),
               OUTPUTS(gradient, turn.is_second_round ? NO_VALUE : turn.role->report));
    return gradient;
}

static int arena(const struct composer *composer, const struct role *role,
                 enum learner_buffer which, struct model_range range)
{
    return learner_value(composer->graph, role->learner, which, range);
}

/* gradients = a part + b gradients */
static void add_part(const struct composer *composer, const struct role *role,
                     struct model_range range, double a, double b)
{
    int part = arena(composer, role, LEARNER_PART, range);
    int total = arena(composer, role, LEARNER_GRADIENTS, range);
    graph_emit(composer->graph, "accumulate", OP_COMBINE,
               (union op_params){.combine = {(float)a, (float)b}}, INPUTS(part, total),
               OUTPUTS(total));
}

/* What blending in the statistics of `parts` parts, one after another, comes to as one blend. */
static double statistics_rate(const struct role *role, int parts)
{
    return 1 - pow(1 - (double)role->learner->model->norm_momentum, parts);
}

/* A warm-up finds the divisors zero, and must leave zeros in the gaps between gradients. The eps is
 * too small to change any other quotient. */
static const union op_params dividing = {.combine = {1, .eps = 1e-30f}};

/* One of struct loss_divisors. */
static int divisor(const struct composer *composer, size_t member)
{
    const struct store *store = composer->store;
    return input(composer, &store->buffers[STORE_SCALARS], store->divisors_at + member,
                 (struct tensor_desc){DTYPE_F32, SHAPE(1)});
}

static int scale(const struct composer *composer, int gradient)
{
    if (composer->dtype != DTYPE_F16 || gradient == NO_VALUE)
        return gradient;
    return graph_apply(
        composer->graph, "loss scale", OP_COMBINE, dividing,
        INPUTS(gradient, NO_VALUE, divisor(composer, offsetof(struct loss_divisors, scaling))));
}

/* Once the ranks have summed them, lest that wait for the whole backward pass. */
static void unscale(const struct composer *composer, const struct role *role)
{
    if (composer->dtype != DTYPE_F16 || !learns(role))
        return;
    int gradients = arena(composer, role, LEARNER_GRADIENTS, role->parameters);
    graph_emit(
        composer->graph, "loss scale", OP_COMBINE, dividing,
        INPUTS(gradients, NO_VALUE, divisor(composer, offsetof(struct loss_divisors, unscaling))),
        OUTPUTS(gradients));
}

static void backward(const struct composer *composer, struct turn turn, int logits)
{
    int of_logits = losses(composer, turn, logits);
    int of_features = triplet_loss(composer, turn);
    if (!learns(turn.role))
        return;
    of_logits = scale(composer, of_logits);
    of_features = scale(composer, of_features);
    const struct seed seeds[] = {{logits, of_logits}, {turn.role->features, of_features}};
    graph_fuse(composer->graph);
    graph_differentiate(composer->graph, seeds, COUNT_OF(seeds));
    if (turn.part == 0)
        return;
    add_part(composer, turn.role, turn.role->parameters, 1, 1);
    double share = statistics_rate(turn.role, 1) / statistics_rate(turn.role, turn.part + 1);
    if (!turn.is_second_round)
        add_part(composer, turn.role, turn.role->statistics, share, 1 - share);
}

static void mask(const struct composer *composer, const struct role *role,
                 enum learner_buffer which)
{
    int kept = arena(composer, role, LEARNER_MASK, role->parameters);
    if (kept == NO_VALUE)
        return;
    int values = arena(composer, role, which, role->parameters);
    graph_emit(composer->graph, "mask", OP_MASK, NO_PARAMS, INPUTS(values, kept), OUTPUTS(values));
}

static void sum_over_ranks(const struct composer *composer, int value)
{
    if (comm_ranks().count > 1)
        graph_emit(composer->graph, "ranks", OP_ALL_REDUCE, NO_PARAMS, INPUTS(NO_VALUE),
                   OUTPUTS(value));
}

/* Each rank's loss and gradient are already its share of the whole batch's. Its statistics are
 * weighed here. */
static void join_ranks(const struct composer *composer, const struct role *role)
{
    const struct store *store = composer->store;
    struct home report = {&store->buffers[STORE_REPORTS],
                          (size_t)(role - composer->roles) * sizeof(struct step_report)};
    sum_over_ranks(
        composer,
        graph_value(composer->graph, (struct value){{DTYPE_F32, SHAPE(STEP_REPORT_SUMS)}, report}));
    if (!learns(role))
        return;
    sum_over_ranks(composer, arena(composer, role, LEARNER_GRADIENTS, role->parameters));
    if (role->statistics.first == role->statistics.end)
        return;
    int statistics = arena(composer, role, LEARNER_GRADIENTS, role->statistics);
    union op_params share = {
        .combine = {(float)store->batch_size / (float)store->whole_batch_size}};
    graph_emit(composer->graph, "ranks", OP_COMBINE, share, INPUTS(statistics),
               OUTPUTS(statistics));
    sum_over_ranks(composer, statistics);
}

static void first_round(struct composer *composer)
{
    for (int part = 0; part < composer->store->parts; part++) {
        for (struct role *role = composer->roles; role < composer->end; role++)
            if (role->runs)
                role->logits[part] = forward(composer, (struct turn){role, part});
        for (struct role *role = composer->roles; role < composer->end; role++)
            if (role->runs)
                backward(composer, (struct turn){role, part}, role->logits[part]);
    }
}

/* SAM (Foret, Kleiner, Mobahi and Neyshabur, 2020), and its adaptive form (Kwon and others, 2021).
 * The weights come back from a copy, so exactly, and whatever the guard will say. */
static void second_round(const struct composer *composer, struct role *role)
{
    const struct sam_spec *sam = &role->learner->spec.optimizer.sam;
    const union op_params copy = {.combine = {1}};
    struct graph *graph = composer->graph;
    int weights = arena(composer, role, LEARNER_WEIGHTS, role->parameters);
    int gradients = arena(composer, role, LEARNER_GRADIENTS, role->parameters);
    mask(composer, role, LEARNER_GRADIENTS);
    int saved = graph_apply(graph, "sam", OP_COMBINE, copy, INPUTS(weights));
    int length = graph_apply(graph, "sam", OP_LENGTH, NO_PARAMS,
                             INPUTS(gradients, sam->adaptive ? weights : NO_VALUE));
    graph_emit(graph, "sam", OP_COMBINE,
               (union op_params){.combine = {(float)sam->rho, 1, 1e-12f, sam->adaptive}},
               INPUTS(gradients, weights, length), OUTPUTS(weights));
    for (struct turn turn = {role, 0, true}; turn.part < composer->store->parts; turn.part++)
        backward(composer, turn, forward(composer, turn));
    sum_over_ranks(composer, gradients);
    unscale(composer, role);
    graph_emit(graph, "sam", OP_COMBINE, copy, INPUTS(saved), OUTPUTS(weights));
}

static void guard(const struct composer *composer, const struct role *role)
{
    double clip_norm = role->learner->spec.optimizer.clip_norm;
    int gradients = arena(composer, role, LEARNER_GRADIENTS, role->parameters);
    int statistics = arena(composer, role, LEARNER_GRADIENTS, role->statistics);
    mask(composer, role, LEARNER_GRADIENTS);
    graph_emit(composer->graph, "guard", OP_GUARD,
               (union op_params){.clip_norm = isnan(clip_norm) ? 0 : (float)clip_norm},
               INPUTS(gradients, statistics), OUTPUTS(role->report, composer->roles->report));
}

static void blend(const struct composer *composer, const struct role *role,
                  enum learner_buffer from, enum learner_buffer to, struct model_range range,
                  union op_params params)
{
    int values = arena(composer, role, from, range), average = arena(composer, role, to, range);
    if (average != NO_VALUE)
        graph_emit(composer->graph, "average", OP_BLEND, params, INPUTS(values, role->scalars),
                   OUTPUTS(average, composer->roles->report));
}

/* What is frozen is still equal to its average, so it can be left out of that too. */
static void update(const struct composer *composer, const struct role *role)
{
    const struct model *model = role->learner->model;
    struct optimizer_site site = {composer->graph, role->learner,
                                  &composer->store->buffers[STORE_SCALARS], role->report,
                                  composer->roles->report};
    for (int span = 0;
         span < model->span_count && model->spans[span].floats.end <= role->parameters.end; span++)
        optimizer_compose(&site, span);
    mask(composer, role, LEARNER_WEIGHTS); /* momentum outlasts a gradient */
    blend(composer, role, LEARNER_GRADIENTS, LEARNER_WEIGHTS, role->statistics,
          (union op_params){.blend = {(float)statistics_rate(role, composer->store->parts)}});
    blend(composer, role, LEARNER_WEIGHTS, LEARNER_AVERAGE, role->parameters,
          (union op_params){.blend = {.at_ema_rate = true, .reports_distance = true}});
    blend(composer, role, LEARNER_WEIGHTS, LEARNER_AVERAGE, role->statistics,
          (union op_params){.blend = {.at_ema_rate = true}});
}

static void carry(const struct composer *composer, const struct role *role)
{
    const struct buffer *buffers = role->learner->buffers;
    struct tensor_desc all = {
        DTYPE_F32, SHAPE(composer->store->batch_size, (int)role->learner->model->state_floats)};
    int next = input(composer, &buffers[LEARNER_NEXT_STATES], 0, all);
    if (next != NO_VALUE)
        graph_emit(composer->graph, "state", OP_CARRY, NO_PARAMS,
                   INPUTS(next, role->scalars, composer->roles->report),
                   OUTPUTS(input(composer, &buffers[LEARNER_STATES], 0, all)));
}

/* Everything that changes state comes after all the guards, and heeds them. */
void compose_step(const struct store *store, enum dtype dtype, unsigned phase, struct graph *graph)
{
    struct composer composer = {graph, store, dtype, phase};
    declare_inputs(&composer);
    first_round(&composer);
    for (const struct role *role = composer.roles; role < composer.end; role++)
        if (role->runs && comm_ranks().count > 1)
            join_ranks(&composer, role);
    for (const struct role *role = composer.roles; role < composer.end; role++)
        unscale(&composer, role);
    for (struct role *role = composer.roles; role < composer.end; role++)
        if (learns(role) && role->learner->spec.optimizer.sam.enabled)
            second_round(&composer, role);
    graph_fuse(graph);
    for (const struct role *role = composer.roles; role < composer.end; role++)
        if (learns(role))
            guard(&composer, role);
    for (const struct role *role = composer.roles; role < composer.end; role++)
        if (learns(role))
            update(&composer, role);
    for (const struct role *role = composer.roles; role < composer.end; role++)
        if (role->runs)
            carry(&composer, role);
}
