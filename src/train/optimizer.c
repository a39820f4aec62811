#include "train/optimizer.h"

#include <float.h>
#include <math.h>

#define ADAM_SLOTS "exp_avg", "exp_avg_sq"

static const struct optimizer {
    enum update_rule rule;
    bool decoupled;
    const char *slots[2];
    bool orthogonalises; /* its matrices' updates, so `rule` is only for the rest */
} optimizers[OPTIMIZER_COUNT] = {
    [OPTIMIZER_SGD] = {UPDATE_SGD, false, {"momentum_buffer"}},
    [OPTIMIZER_ADAM] = {UPDATE_ADAM, false, {ADAM_SLOTS}},
    [OPTIMIZER_ADAMW] = {UPDATE_ADAM, true, {ADAM_SLOTS}},
    [OPTIMIZER_RMSPROP] = {UPDATE_RMSPROP, false, {"momentum_buffer", "square_avg"}},
    [OPTIMIZER_RADAM] = {UPDATE_RADAM, false, {ADAM_SLOTS}},
    [OPTIMIZER_MUON] = {UPDATE_ADAM, true, {ADAM_SLOTS}, .orthogonalises = true},
};

const char *optimizer_slot_name(const struct optimizer_spec *spec, int slot)
{
    return slot < 2 ? optimizers[spec->type].slots[slot] : spec->amsgrad ? "max_exp_avg_sq" : NULL;
}

static void update(const struct optimizer_site *site, int span, enum update_rule rule)
{
    const struct learner *learner = site->learner;
    const struct optimizer_spec *spec = &learner->spec.optimizer;
    struct graph *graph = site->graph;
    struct model_range range = learner->model->spans[span].floats;
    struct update_params params = {rule, spec->nesterov, optimizers[spec->type].decoupled,
                                   (float)(1 - spec->beta2), (float)spec->eps};
    int outputs[OP_MAX_OUTPUTS] = {learner_value(
        graph, learner, rule == UPDATE_DIRECTION ? LEARNER_GRADIENTS : LEARNER_WEIGHTS, range)};
    for (unsigned slot = 1; slot < OP_MAX_OUTPUTS; slot++)
        outputs[slot] = learner_value(graph, learner, LEARNER_SLOTS + slot - 1, range);
    int gradients = learner_value(graph, learner, LEARNER_GRADIENTS, range);
    int scalars =
        record_value(graph, (struct home){site->scalars, learner_update_scalars_at(learner, span)},
                     sizeof(struct update_scalars));
    graph_emit(graph, "optimizer", OP_UPDATE, (union op_params){.update = params},
               INPUTS(gradients, scalars, site->report, site->verdict), outputs);
}

static int product(struct graph *graph, const char *name, enum op_kind kind, int a, int b,
                   struct shape shape)
{
    int result = graph_value(graph, (struct value){{DTYPE_F32, shape}});
    graph_emit(graph, name, kind, NO_PARAMS, INPUTS(a, b), OUTPUTS(result));
    return result;
}

static int sum(struct graph *graph, const char *name, double a, int x, double b, int w)
{
    return graph_apply(graph, name, OP_COMBINE, (union op_params){.combine = {(float)a, (float)b}},
                       INPUTS(x, w));
}

/* Five of Muon's Newton-Schulz steps (Jordan and others, 2024), X = a X + (b G + c G G) X with G
 * the smaller of the two products of X and its transpose. A linear layer's passes are those
 * products. The result is scaled to the size of AdamW's updates (Liu and others, 2025). */
static void orthogonalise(const struct optimizer_site *site, const struct model_tensor *tensor)
{
    enum { STEPS = 5 };
    const double a = 3.4445, b = -4.7750, c = 2.0315;
    struct graph *graph = site->graph;
    const char *name = tensor->name;
    int rows = tensor->shape.dims[0], columns = (int)model_row_floats(tensor);
    bool is_wide = rows <= columns;
    struct shape shape = SHAPE(rows, columns);
    struct shape square = SHAPE(MIN(rows, columns), MIN(rows, columns));
    struct home home = {&site->learner->buffers[LEARNER_GRADIENTS], tensor->offset * sizeof(float)};

    int x = graph_value(graph, (struct value){{DTYPE_F32, shape}, home});
    int length = graph_apply(graph, name, OP_LENGTH, NO_PARAMS, INPUTS(x));
    x = graph_apply(graph, name, OP_COMBINE, (union op_params){.combine = {1, .eps = 1e-12f}},
                    INPUTS(x, NO_VALUE, length));
    for (int step = 1; step <= STEPS; step++) {
        double scale = step < STEPS ? 1 : 0.2 * sqrt(MAX(rows, columns));
        int gram =
            product(graph, name, is_wide ? OP_LINEAR : OP_LINEAR_BACKWARD_WEIGHTS, x, x, square);
        int factor =
            sum(graph, name, c, product(graph, name, OP_LINEAR, gram, gram, square), b, gram);
        int moved = is_wide ? product(graph, name, OP_LINEAR_BACKWARD_DATA, factor, x, shape)
                            : product(graph, name, OP_LINEAR, x, factor, shape);
        x = sum(graph, name, scale, moved, scale * a, x);
    }
    graph_place_output(graph, 0, home);
}

void optimizer_compose(const struct optimizer_site *site, int span)
{
    const struct model *model = site->learner->model;
    const struct optimizer_spec *spec = &site->learner->spec.optimizer;
    if (!optimizers[spec->type].orthogonalises || !model->spans[span].is_orthogonalised) {
        update(site, span, spec->amsgrad ? UPDATE_AMSGRAD : optimizers[spec->type].rule);
        return;
    }
    struct model_range range = model->spans[span].floats;
    update(site, span, UPDATE_DIRECTION);
    for (const struct model_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++)
        if (tensor->offset >= range.first && tensor->offset < range.end)
            orthogonalise(site, tensor);
    update(site, span, UPDATE_DESCEND);
}

/* Liu and others, 2019. */
static double rectifier(double beta2, double updates)
{
    double limit = 2 / (1 - beta2) - 1, decayed = pow(beta2, updates);
    double length = limit - 2 * updates * decayed / (1 - decayed);
    return length > 5
               ? sqrt((length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length))
               : 0;
}

struct update_scalars optimizer_scalars(const struct learner *learner, int span, struct rates rates,
                                        int64_t updates)
{
    const struct optimizer_spec *spec = &learner->spec.optimizer;
    const struct model_span *tensors = &learner->model->spans[span];
    rates.lr *= tensors->rate_factor;
    if (tensors->group != UNSET) {
        const struct group_spec *group = &spec->groups.items[tensors->group];
        rates.lr *= group->lr_mult;
        if (!isnan(group->weight_decay))
            rates.weight_decay = group->weight_decay * rates.decay_factor;
    }
    double count = (double)MAX(updates, 1);
    return (struct update_scalars){
        .lr = (float)fmin(rates.lr, (double)FLT_MAX),
        .momentum = (float)rates.momentum,
        .weight_decay = spec->no_decay_1d && !tensors->always_decays
                            ? 0
                            : (float)fmin(rates.weight_decay, (double)FLT_MAX),
        .first_correction = (float)(1 / (1 - pow(rates.momentum, count))),
        .second_correction = (float)(1 / sqrt(1 - pow(spec->beta2, count))),
        .rectifier =
            optimizers[spec->type].rule == UPDATE_RADAM ? (float)rectifier(spec->beta2, count) : 0,
    };
}
