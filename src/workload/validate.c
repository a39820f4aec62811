#include "workload/validate.h"

#include "base/strings.h"
#include "experiment/experiment.h"
#include "experiment/schema.h"
#include "metrics/scores.h"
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
    if (dataset->is_multi_label && learner.loss.triplet.enabled)
        return error_set(err, ERR_INPUT,
                         "%sloss.triplet: it needs one label an image, and data is multi-label",
                         key.text);
    if (dataset->is_multi_label && !loss_is_binary(&learner.loss))
        return error_set(err, ERR_INPUT,
                         "%sloss.type: %s needs one label an image, and data is multi-label; use "
                         "bce, asl or am_binary",
                         key.text, schema_loss_name(learner.loss.type));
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

enum status validate_enable_reid(struct experiment *experiment, struct error *err)
{
    return experiment->reid.enabled
               ? STATUS_OK
               : experiment_set(experiment, (struct setting){"reid", "true"}, err);
}

static enum status check_task(struct experiment *experiment, const struct dataset *dataset,
                              struct error *err)
{
    int metric = experiment->eval.metric;
    if (experiment->eval.show_test && dataset->splits[SPLIT_TEST].count == 0)
        return error_set(err, ERR_INPUT, "eval.show_test: the data has no test split");
    if (!dataset->is_reid && (experiment->reid.enabled || metric == METRIC_RANK1))
        return error_set(err, ERR_INPUT,
                         "%s: data.path must be a folder with bounding_box_train, query and "
                         "bounding_box_test; or train.txt, query.txt and gallery.txt",
                         experiment->reid.enabled ? "reid" : "eval.metric rank1");
    if (!dataset->is_reid)
        return STATUS_OK;
    TRY(validate_enable_reid(experiment, err));
    const struct train_spec *train = &experiment->train;
    if (metric != UNSET && metric != METRIC_MAP && metric != METRIC_RANK1)
        return error_set(err, ERR_INPUT, "eval.metric: re-identification has map and rank1");
    if (experiment->data.sampler != SAMPLER_SHUFFLE)
        return error_set(err, ERR_INPUT, "data.sampler: re-identification draws by reid.instances");
    if (train->batch_size / train->accumulate % experiment->reid.instances != 0)
        return error_set(
            err, ERR_INPUT, "reid.instances: %d does not divide train.batch_size%s, %d",
            experiment->reid.instances, train->accumulate > 1 ? " over train.accumulate" : "",
            train->batch_size / train->accumulate);
    return STATUS_OK;
}

enum status validate_data(struct experiment *experiment, const struct dataset *dataset,
                          struct error *err)
{
    TRY(check_task(experiment, dataset, err));
    int *classes = &experiment->model.classes;
    if (*classes == UNSET)
        *classes = dataset->class_count;
    if (experiment->eval.metric == UNSET)
        experiment->eval.metric =
            dataset->is_multi_label || dataset->is_reid ? METRIC_MAP : METRIC_TOP1;
    if (*classes < dataset->class_count ||
        (dataset->is_multi_label && *classes > dataset->class_count))
        return error_set(err, ERR_INPUT, "model.classes: %d does not suit the data's %d classes",
                         *classes, dataset->class_count);
    if (experiment->eval.metric == METRIC_MAP && !dataset->is_reid &&
        *classes > SCORES_MOST_DETAILED_CLASSES)
        return error_set(
            err, ERR_INPUT,
            "eval.metric: map is taken for at most %d classes, and model.classes is %d",
            SCORES_MOST_DETAILED_CLASSES, *classes);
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
        if (!model->tensors[i].is_buffer && model_name_matches(pattern, model->tensors[i].name))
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

enum status validate_models(const struct experiment *experiment, struct model *const *models,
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
    for (int index = 0; index <= experiment->aux_models.count; index++) {
        struct optimizer_spec optimizer = experiment_learner(experiment, index).optimizer;
        struct path key = path_format("%soptimizer.groups", experiment_learner_key(index).text);
        for (int i = 0; i < optimizer.groups.count; i++)
            if (index == 0 || !is_main_group(experiment, optimizer.groups.items[i].match))
                TRY(find_layer(models[index], key.text, optimizer.groups.items[i].match, true,
                               err));
    }
    return STATUS_OK;
}
