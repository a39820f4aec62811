#include "train/caching.h"

#include <limits.h>

#include "base/strings.h"
#include "experiment/schema.h"

static bool has_fixed_backbone(const struct trainer_parts *parts, int learner)
{
    const struct model *model = parts->models[learner];
    return model->feature_count > 0 &&
           (model->spec.tune == TUNE_HEAD ||
            phases_depth(phases_met(parts->experiment, INT_MAX), learner) == TIER_NONE);
}

bool caching_is_possible(const struct trainer_parts *parts, char *why, size_t size)
{
    const struct experiment *experiment = parts->experiment;
    const struct data_spec *data = &experiment->data;
    *why = '\0';
    if (experiment->model.tune != TUNE_HEAD || parts->dataset->batch_source != &batch_source_images)
        return false;
    for (int i = experiment->aux_models.count; i > 0; i--)
        if (!has_fixed_backbone(parts, i))
            string_format(why, size, "%smodel is neither a probe nor a teacher with a classifier",
                          experiment_learner_key(i).text);
    if (experiment->mix.type != MIX_NONE)
        string_format(why, size, "%s makes new images at every step",
                      schema_mix_name(experiment->mix.type));
    for (int i = data->augment.count; i-- > 0;)
        if (data->augment.items[i].type != AUGMENT_FLIP)
            string_format(why, size, "%s, in data.augment, makes new images at every step",
                          schema_augment_name(data->augment.items[i].type));
    if (!experiment->runtime.cache_features)
        string_copy(why, size, "runtime.cache_features is false");
    return !*why;
}
