/* Settings that a model cannot follow. Each message begins with a key of one learner. */
#include "experiment/rules.h"
#include "experiment/schema_rows.h"

static bool is_resnet(const struct model_spec *model)
{
    return model->arch != UNSET && architectures[model->arch].family == FAMILY_RESNET;
}

static enum status check_config_keys(const struct model_spec *model, struct error *err)
{
    const char *const *keys = family_keys(architectures[model->arch].family);
    for (const struct field *field = config_section.fields; field->key; field++)
        if (!schema_is_open(field, (const char *)&model->config + field->offset) &&
            string_index(keys, field->key) < 0)
            return error_set(err, ERR_INPUT, "model.config.%s: %s has no such setting", field->key,
                             model_spec_name(model));
    return STATUS_OK;
}

static enum status check_config(const struct learner_spec *learner, struct error *err)
{
    const struct model_spec *model = &learner->model;
    struct model_config config = model_spec_config(model);
    if (model->config.enabled)
        TRY(check_config_keys(model, err));
    if (config.widths.count != config.depths.count || (config.widths.items && !config.widths.count))
        return error_set(err, ERR_INPUT,
                         "model.config: widths has %d and depths has %d; each needs one a stage",
                         config.widths.count, config.depths.count);
    if (config.image_size < config.patch && config.image_size > 0)
        return error_set(err, ERR_INPUT, "model.config.image_size: %d is less than a patch, %d",
                         config.image_size, config.patch);
    if (config.distilled && config.readout != READOUT_TOKEN)
        return error_set(err, ERR_INPUT,
                         "model.config.readout: a distilled model reads its tokens");
    if (config.distilled && (model->neck || loss_has_cosine_head(&learner->loss)))
        return error_set(err, ERR_INPUT,
                         "%s: it needs one classifier, and a distilled model has two",
                         model->neck ? "model.neck" : "loss.type");
    if (!isnan(model->drop_path) && !isnan(model->stochastic_depth))
        return error_set(err, ERR_INPUT,
                         "model.drop_path and model.stochastic_depth: they are two ways to say one "
                         "thing, so give only one");
    return STATUS_OK;
}

/* The first key that asks for something to be dropped, or NULL. */
static const char *dropping_key(const struct model_spec *model, double above)
{
    return model->dropout > above            ? "dropout"
           : model->stochastic_depth > above ? "stochastic_depth"
           : model->drop_path > above        ? "drop_path"
                                             : NULL;
}

static enum status check_layers(const struct experiment *experiment,
                                const struct learner_spec *learner, struct error *err)
{
    const struct model_spec *model = &learner->model;
    if (model->config.enabled || model->library != UNSET)
        return error_set(err, ERR_INPUT, "model.%s: it can be used only with model.arch",
                         model->config.enabled ? "config" : "library");
    if (model->neck)
        return error_set(
            err, ERR_INPUT,
            "model.neck: it can be used only with model.arch; in model.layers, add a batch_norm");
    if (dropping_key(model, -1))
        return error_set(err, ERR_INPUT,
                         "model.%s: it can be used only with model.arch; in model.layers, add a "
                         "layer of that type",
                         dropping_key(model, -1));
    const char *need =
        experiment->reid.enabled        ? "model.layers: the features of reid are the input of"
        : learner->loss.triplet.enabled ? "loss.triplet: its features are the input of"
        : model->tune != TUNE_ALL       ? "model.tune: its head is"
        : loss_has_cosine_head(&learner->loss) ? "loss.type: its cosine head is"
                                               : NULL;
    if (need && model->layers.items[model->layers.count - 1].type != LAYER_LINEAR)
        return error_set(err, ERR_INPUT,
                         "%s the last of model.layers, which must therefore be linear", need);
    return STATUS_OK;
}

static enum status check_tune(const struct experiment *experiment,
                              const struct learner_spec *learner, bool is_main, struct error *err)
{
    const struct model_spec *model = &learner->model;
    if (model->lora.enabled && model->tune != TUNE_LORA)
        return error_set(err, ERR_INPUT, "model.lora: it can be used only if model.tune is `lora`");
    if (model->tune == TUNE_LORA && is_main && experiment->compression.count)
        return error_set(err, ERR_INPUT,
                         "model.tune: with `lora` the layers' own weights never change, so "
                         "compression cannot be used; compress an export of this run instead");
    if (model->tune != TUNE_HEAD)
        return STATUS_OK;
    if (dropping_key(model, 0))
        return error_set(err, ERR_INPUT,
                         "model.tune: with `head` the other layers stay in evaluation mode, so "
                         "model.%s cannot be used",
                         dropping_key(model, 0));
    const char *rival = learner->loss.triplet.enabled            ? "loss.triplet"
                        : !isnan(learner->optimizer.layer_decay) ? "optimizer.layer_decay"
                        : !is_main                               ? NULL
                        : experiment->compression.count          ? "compression"
                        : experiment->train.fixbase_epochs       ? "train.fixbase_epochs"
                                                                 : NULL;
    if (rival)
        return error_set(
            err, ERR_INPUT,
            "model.tune: with `head` the other layers never change, so %s cannot be used", rival);
    return STATUS_OK;
}

static enum status check(const struct experiment *experiment, int index, struct error *err)
{
    struct learner_spec learner = experiment_learner(experiment, index);
    const struct model_spec *model = &learner.model;
    bool is_known = model->arch != UNSET || model->layers.count > 0; /* else its weights will say */
    if (model->last_stride != 2 && is_known &&
        !(is_resnet(model) && model_spec_config(model).depths.count > 3))
        return error_set(err, ERR_INPUT,
                         "model.last_stride: it can be used only if model.arch is a ResNet of four "
                         "stages, such as resnet18");
    if (learner.loss.triplet.enabled && experiment->mix.type != MIX_NONE)
        return error_set(
            err, ERR_INPUT,
            "loss.triplet and mix cannot both be used: a mixed image has no one identity");
    if (model->arch != UNSET)
        TRY(check_config(&learner, err));
    if (model->layers.count > 0)
        TRY(check_layers(experiment, &learner, err));
    return check_tune(experiment, &learner, index == 0, err);
}

enum status rules_check_model(const struct experiment *experiment, int index, struct error *err)
{
    struct error cause;
    if (check(experiment, index, &cause) == STATUS_OK)
        return STATUS_OK;
    return error_set(err, cause.status, "%s%s", experiment_learner_key(index).text, cause.message);
}
