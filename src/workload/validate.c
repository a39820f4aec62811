#include "workload/validate.h"

#include "base/strings.h"
#include "experiment/experiment.h"
#include "tasks/tasks.h"
#include "train/schedule.h"

static enum status check_learner(const struct experiment *experiment, int index,
                                 const struct dataset *dataset, struct error *err)
{
    struct learner_spec learner = experiment_learner(experiment, index);
    struct learner_key key = experiment_learner_key(index);
    int classes = experiment->model.classes, weights = learner.loss.class_weights.count;
    if (learner.model.classes != UNSET && learner.model.classes != classes)
        return error_set(err, ERR_INPUT, "%smodel.classes: %d differs from model.classes, %d",
                         key.text, learner.model.classes, classes);
    if (weights > 0 && weights != classes)
        return error_set(err, ERR_INPUT, "%sloss.class_weights: it has %d, and model.classes is %d",
                         key.text, weights, classes);
    const struct task *task = task_of(dataset);
    if (task->check_loss && task->check_loss(&learner.loss, err) != STATUS_OK) {
        struct error cause = *err;
        return error_set(err, cause.status, "%s%s", key.text, cause.message);
    }
    return STATUS_OK;
}

enum status validate_schedules(const struct experiment *experiment, const struct dataset *dataset,
                               struct error *err)
{
    for (int index = 0; index <= experiment->aux_models.count; index++) {
        const struct schedule_spec *plateau =
            schedule_plateau((struct scheduler){experiment, .learner = index});
        if (plateau && plateau->plateau.metric == PLATEAU_VAL &&
            dataset->splits[SPLIT_VAL].count == 0)
            return error_set(err, ERR_INPUT,
                             "%sschedule: a plateau on val needs validation data; raise "
                             "data.val_fraction, or give it the metric train_loss",
                             experiment_learner_key(index).text);
    }
    return STATUS_OK;
}

static enum status check_task(struct experiment *experiment, const struct dataset *dataset,
                              struct error *err)
{
    const struct task *task = task_of(dataset);
    int *metric = &experiment->eval.metric;
    for (const struct task *const *other = tasks; *other; other++)
        if (*other != task && (*other)->section && (*other)->is_on(experiment))
            return error_set(err, ERR_INPUT, "%s: data.path must be %s", (*other)->section,
                             (*other)->layout);
    TRY(task_turn_on(task, experiment, err));
    if (*metric == UNSET)
        *metric = metric_named(task->metric);
    if (task_check_metric(task, *metric, metric_table[*metric].name, experiment->model.classes,
                          err) != STATUS_OK)
        return error_prefix(err, "eval.metric");
    return task->check ? task->check(experiment, dataset, err) : STATUS_OK;
}

enum status validate_data(struct experiment *experiment, const struct dataset *dataset,
                          struct error *err)
{
    int *classes = &experiment->model.classes;
    if (experiment->eval.show_test && dataset->splits[SPLIT_TEST].count == 0)
        return error_set(err, ERR_INPUT, "eval.show_test: the data has no test split");
    if (*classes == UNSET)
        *classes = dataset->class_count;
    TRY(check_task(experiment, dataset, err));
    if (*classes < dataset->class_count)
        return error_set(err, ERR_INPUT, "model.classes: %d does not suit the data's %d classes%s",
                         *classes, dataset->class_count,
                         experiment->data.begun.classes.count > 0
                             ? "; `stoker fork RUN --data DIR` continues with the new ones"
                             : "");
    if (experiment->train.early_stop.enabled && dataset->splits[SPLIT_VAL].count == 0)
        return error_set(err, ERR_INPUT,
                         "train.early_stop: it needs validation data; raise data.val_fraction");
    for (int index = 0; index <= experiment->aux_models.count; index++)
        TRY(check_learner(experiment, index, dataset, err));
    return validate_schedules(experiment, dataset, err);
}

/* `key` is the pattern's. Only layers with parameters count, since only those can learn. */
static enum status find_layer(const struct model *model, const char *key, const char *pattern,
                              bool or_tensor, struct error *err)
{
    struct nearest nearest = {pattern};
    for (size_t i = 0; i < model->layer_count; i++) {
        if (model->layers[i].parameters == 0)
            continue;
        if (model_name_matches(pattern, model->layers[i].name))
            return STATUS_OK;
        nearest_offer(&nearest, model->layers[i].name);
    }
    for (size_t i = 0; or_tensor && i < model->tensor_count; i++)
        if (!model_traits(&model->tensors[i])->is_buffer &&
            model_name_matches(pattern, model->tensors[i].name))
            return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "%s: \"%s\" matches nothing that model can learn; the nearest layer is "
                     "\"%s\", and `stoker check` lists them all",
                     key, pattern, nearest.best);
}

/* A peer may have the main model's groups, and none of their layers. */
static bool is_main_group(const struct experiment *experiment, const char *pattern)
{
    for (int i = 0; i < experiment->optimizer.groups.count; i++)
        if (string_equal(experiment->optimizer.groups.items[i].match, pattern))
            return true;
    return false;
}

static bool is_adapted(const struct model *model, const char *pattern)
{
    for (size_t i = 0; i < model->tensor_count; i++)
        if (model->tensors[i].role == ROLE_ADAPTER &&
            model_name_matches(pattern, model->tensors[i].name))
            return true;
    return false;
}

static enum status check_adapters(const struct model *model, int index, struct error *err)
{
    struct name_list patterns = model->spec.lora.layers;
    struct path key = path_format("%smodel.lora.layers", experiment_learner_key(index).text);
    for (int i = 0; i < patterns.count; i++) {
        TRY(find_layer(model, key.text, patterns.items[i], false, err));
        if (!is_adapted(model, patterns.items[i]))
            return error_set(err, ERR_INPUT,
                             "%s: \"%s\" has no linear layer or ungrouped convolution to adapt",
                             key.text, patterns.items[i]);
    }
    if (model->spec.lora.enabled && !is_adapted(model, "*"))
        return error_set(err, ERR_INPUT, "%smodel.tune: the model has no layer for `lora` to adapt",
                         experiment_learner_key(index).text);
    return STATUS_OK;
}

static enum status settle_carrying(struct experiment *experiment, struct model *const *models,
                                   struct error *err)
{
    bool can_carry = false;
    for (int i = 0; i <= experiment->aux_models.count; i++)
        can_carry |= models[i]->state_count > 0 && model_takes_streams(models[i]);
    if (experiment->train.carry_state == true && !can_carry)
        return error_set(err, ERR_INPUT,
                         "train.carry_state: no model has an lstm or gru layer, and so a state");
    if (experiment->train.carry_state == UNSET)
        experiment->train.carry_state = can_carry;
    return STATUS_OK;
}

enum status validate_models(struct experiment *experiment, struct model *const *models,
                            struct error *err)
{
    for (int i = 0; i < experiment->train.open_layers.count; i++)
        TRY(find_layer(models[0], "train.open_layers", experiment->train.open_layers.items[i],
                       false, err));
    for (int index = 0; index < experiment->compression.count; index++) {
        struct name_list excluded = experiment->compression.items[index].exclude;
        for (int i = 0; i < excluded.count; i++)
            TRY(find_layer(models[0], path_format("compression.%d.exclude", index).text,
                           excluded.items[i], true, err));
    }
    TRY(settle_carrying(experiment, models, err));
    for (int index = 0; index <= experiment->aux_models.count; index++) {
        struct optimizer_spec optimizer = experiment_learner(experiment, index).optimizer;
        struct path key = path_format("%soptimizer.groups", experiment_learner_key(index).text);
        for (int i = 0; i < optimizer.groups.count; i++)
            if (index == 0 || !is_main_group(experiment, optimizer.groups.items[i].match))
                TRY(find_layer(models[index], key.text, optimizer.groups.items[i].match, true,
                               err));
        TRY(check_adapters(models[index], index, err));
    }
    return STATUS_OK;
}
