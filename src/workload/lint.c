#include "workload/lint.h"

#include <inttypes.h>
#include <math.h>

#include "workload/steering.h"

static void lint_schedule(struct scheduler table, struct text *warnings)
{
    const struct experiment *experiment = table.experiment;
    struct schedule_list entries = experiment_learner(experiment, table.learner).schedule;
    struct learner_key key = experiment_learner_key(table.learner);
    int epochs = experiment->train.epochs;
    int64_t total = table.steps_per_epoch * epochs;
    for (int i = 0; i < entries.count; i++)
        if (entries.items[i].begin >=
            (double)(entries.items[i].unit == UNIT_EPOCH ? epochs : total))
            text_printf(warnings,
                        "%sschedule.%d begins only when the run is over, so it does nothing; lower "
                        "its `begin`\n",
                        key.text, i);
    if (!schedule_still_learns(table, MAX(total - 2, 0)))
        text_printf(warnings, "%soptimizer.lr is zero before the run is over\n", key.text);
    if (schedule_plateau(table) && experiment->eval.every_epochs == 0)
        text_printf(warnings,
                    "%sschedule: with eval.every_epochs 0, there is no validation during training, "
                    "so its plateau never triggers\n",
                    key.text);
    if (table.learner == 0 && experiment->train.early_stop.enabled &&
        (experiment->eval.every_epochs == 0 || schedule_is_rising(table, total - 1)))
        text_printf(warnings, "train.early_stop does nothing, since %s\n",
                    experiment->eval.every_epochs ? "the schedule warms up to the end"
                                                  : "eval.every_epochs is 0");
    else if (epochs > 1 && schedule_is_rising(table, total * 3 / 4))
        text_printf(warnings,
                    "%sschedule warms up for most of the run; lower its `end`, and the next "
                    "entry's `begin`\n",
                    key.text);
}

static void lint_learner(const struct experiment *experiment, const struct model *model, int index,
                         struct text *warnings)
{
    struct learner_spec learner = experiment_learner(experiment, index);
    struct learner_key key = experiment_learner_key(index);
    if (!loss_has_cosine_head(&learner.loss) && !isnan(learner.loss.scale))
        text_printf(warnings, "%sloss.scale does nothing, since that loss has no cosine head\n",
                    key.text);
    if (learner.loss.type == LOSS_AM_BINARY &&
        (double)model->cosine_scale * (1 + learner.loss.margin) > -log(1e-8))
        text_printf(warnings,
                    "%sloss.scale is so large that a badly predicted label gets no gradient, and "
                    "is never learned: try auto\n",
                    key.text);
    if (experiment->data.sampler == SAMPLER_BALANCED && loss_has_class_weights(&learner.loss))
        text_printf(warnings,
                    "%sloss.class_weights and the balanced data.sampler both favour small classes; "
                    "one is enough\n",
                    key.text);
    if (learner.optimizer.nesterov && learner.optimizer.momentum == 0 &&
        !schedule_cycles_momentum((struct scheduler){experiment, .learner = index}))
        text_printf(warnings, "%soptimizer.nesterov does nothing with momentum 0\n", key.text);
    if (model->parameters[TIER_OPEN].first == model->parameters[TIER_OPEN].end)
        text_printf(warnings,
                    "train.open_layers match nothing in %smodel, so all of it is frozen\n",
                    key.text);
    if (learner.model.tune != TUNE_ALL && !learner.model.weights &&
        model->tuned_count < model->parameter_count)
        text_printf(warnings, "%smodel.tune freezes random weights: see %smodel.weights\n",
                    key.text, key.text);
    if (!phase_learns(index, phase_of(experiment, 1)) &&
        !(phase_of(experiment, 1) & PHASE_MUTUAL_OFF) && !learner.model.weights)
        text_printf(warnings,
                    "mutual.freeze_aux makes a teacher of random weights: see %smodel.weights\n",
                    key.text);
}

void lint_experiment(const struct workload *workload, const struct experiment *experiment,
                     struct text *warnings)
{
    const struct trainer *trainer = workload->trainer;
    struct pool scratch = {0};
    struct experiment last = *experiment;
    last.pool = &scratch;
    steering_follow(&last, trainer, INT64_MAX, &(int){0}, &(struct error){0});
    int64_t total = trainer->steps_per_epoch * last.train.epochs;
    for (int i = 0; i < last.steering.count; i++)
        if (last.steering.items[i].step > total)
            text_printf(warnings, "steering.%d comes after the run's last step, %" PRId64 "\n", i,
                        total);
    for (int i = 0; i <= last.aux_models.count; i++) {
        lint_schedule((struct scheduler){&last, trainer->steps_per_epoch, i}, warnings);
        lint_learner(&last, workload->models[i], i, warnings);
    }
    pool_free(&scratch);
}
