#include "experiment/rules.h"

#include <string.h>

#include "base/path.h"
#include "experiment/schema_rows.h"

enum { LONGEST_NAME = 100 };

static bool is_plain_name(const char *name)
{
    uint32_t point;
    for (int length; *name; name += length)
        if ((length = utf8_decode(name, &point)) == 0 || utf8_is_control(point) || point == '/')
            return false;
    return true;
}

static enum status check_name(const char *key, const char *name, struct error *err)
{
    if (name && (strlen(name) > LONGEST_NAME || !is_plain_name(name)))
        return error_set(err, ERR_INPUT,
                         "%s: \"%.40s\" must be at most %d bytes of printable UTF-8, with no slash",
                         key, name, LONGEST_NAME);
    return STATUS_OK;
}

static enum status check_augment(const struct data_spec *data, struct error *err)
{
    for (int i = 0; i < data->augment.count; i++) {
        const struct augment_spec *spec = &data->augment.items[i];
        if (spec->type == AUGMENT_RESIZED_CROP && i > 0)
            return error_set(err, ERR_INPUT,
                             "data.augment.%d: random_resized_crop must come first, since it cuts "
                             "from the whole image",
                             i);
        if (spec->type != AUGMENT_RESIZED_CROP && spec->type != AUGMENT_ERASING)
            continue;
        if (spec->box.scale.count != 2 || spec->box.scale.items[0] > spec->box.scale.items[1] ||
            spec->box.ratio.count != 2 || spec->box.ratio.items[0] > spec->box.ratio.items[1])
            return error_set(err, ERR_INPUT,
                             "data.augment.%d: scale and ratio must each be [minimum, maximum]", i);
    }
    return STATUS_OK;
}

static enum status check_data(const struct data_spec *data, struct error *err)
{
    if (data->dataset == UNSET && !data->path && !data->splits[SPLIT_TRAIN])
        return error_set(err, ERR_INPUT,
                         "data: it needs \"dataset\", \"path\", \"train\" or \"text\"");
    if (data->dataset == DATASET_SHAPES && data->root)
        return error_set(err, ERR_INPUT, "data.root: shapes is generated, and has no files");
    if (data->tokens == TOKENS_BYTES && data->encoding)
        return error_set(err, ERR_INPUT,
                         "data.encoding: with `bytes` as data.tokens, a file is "
                         "taken as it is");
    if (data->channels == 2)
        return error_set(err, ERR_INPUT, "data.channels: it must be 1 or 3");
    if (data->levels.items &&
        (data->levels.count != 2 || data->levels.items[0] >= data->levels.items[1]))
        return error_set(err, ERR_INPUT,
                         "data.levels: it must be [black, white], with black below white");
    if (data->formats.items && data->formats.count == 0)
        return error_set(err, ERR_INPUT, "data.formats: it needs at least one");
    return check_augment(data, err);
}

static enum status complete_layers(struct layer_list list, struct error *err)
{
    struct layer_spec *layers = rules_writable(list.items);
    for (struct layer_spec *layer = layers; layer && layer < layers + list.count; layer++) {
        TRY(check_name("model.layers: name", layer->name, err));
        if (layer->type == LAYER_CONV && layer->conv.padding == UNSET)
            layer->conv.padding = layer->conv.kernel / 2;
        if ((layer->type == LAYER_MAX_POOL || layer->type == LAYER_AVG_POOL) &&
            layer->pool.stride == UNSET)
            layer->pool.stride = layer->pool.kernel;
        if ((layer->type == LAYER_LSTM || layer->type == LAYER_GRU) &&
            layer->recurrent.depth == 1 && layer->recurrent.dropout > 0)
            return error_set(
                err, ERR_INPUT,
                "model.layers: an lstm's or gru's dropout applies only between stacked layers, and "
                "its depth is 1; add a layer of the type dropout after it");
        if (layer->type == LAYER_RESIDUAL)
            TRY(complete_layers(layer->layers, err));
    }
    return STATUS_OK;
}

static enum status complete_model(struct experiment *experiment, int index, struct error *err)
{
    struct model_spec *model =
        index ? rules_writable(&experiment->aux_models.items[index - 1].model) : &experiment->model;
    if (model->arch == UNSET && model->layers.count == 0 &&
        (!model->weights || model->layers.items))
        return error_set(err, ERR_INPUT,
                         "%smodel: it needs \"arch\", some \"layers\", or \"weights\" that record "
                         "their architecture",
                         experiment_learner_key(index).text);
    if (model->tune == TUNE_LORA && !model->lora.enabled)
        TRY(schema_read_defaults(&lora_section, experiment->pool, &model->lora, err));
    return complete_layers(model->layers, err);
}

/* By insertion, which keeps entries of one step in the order given. */
static void sort_steering(const struct experiment *experiment)
{
    struct steering_spec *entries = rules_writable(experiment->steering.items);
    for (int i = 1; i < experiment->steering.count; i++) {
        struct steering_spec entry = entries[i];
        int at = i;
        for (; at > 0 && entries[at - 1].step > entry.step; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

enum status rules_apply(struct experiment *experiment, struct error *err)
{
    TRY(check_name("name", experiment->name, err));
    if (!experiment->name) {
        struct path stem = path_stem(experiment->origin);
        bool usable = *stem.text && check_name("name", stem.text, err) == STATUS_OK;
        if (!(experiment->name = pool_string(experiment->pool, usable ? stem.text : "run")))
            return error_memory(err);
    }
    TRY(check_data(&experiment->data, err));
    TRY(rules_expand_paths(experiment, err));
    for (int index = 0; index <= experiment->aux_models.count; index++)
        TRY(complete_model(experiment, index, err));
    TRY(rules_check_conflicts(experiment, err));
    sort_steering(experiment);
    return STATUS_OK;
}
