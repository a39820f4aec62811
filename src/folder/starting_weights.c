#include "folder/starting_weights.h"

#include <string.h>

#include "folder/environment.h"
#include "weights/location.h"
#include "weights/pretrained.h"

bool starting_weights_have_url(const struct experiment *experiment)
{
    for (int i = 0; i <= experiment->aux_models.count; i++) {
        const char *weights = experiment_learner(experiment, i).model.weights;
        if (weights && path_is_url(weights))
            return true;
    }
    return false;
}

enum status starting_weights_recall(const cJSON *summary, struct experiment *experiment,
                                    struct error *err)
{
    struct environment environment;
    environment_read(summary, &environment);
    char *hashes = environment.items[ENVIRONMENT_STARTING_WEIGHTS];
    for (int i = 0; i <= experiment->aux_models.count && *hashes; i++) {
        const char *weights = experiment_learner(experiment, i).model.weights;
        if (weights)
            TRY(experiment_pin_weights(
                experiment, i, location_recall(weights, string_take_word(&hashes)).text, err));
    }
    return STATUS_OK;
}

/* A run that has a checkpoint does not need them, so it is no error if they cannot be had. */
enum status starting_weights_find_change(const struct experiment *given,
                                         const struct experiment *recorded,
                                         const struct progress *progress, struct text *change,
                                         struct error *err)
{
    for (int i = 0;
         i <= MIN(given->aux_models.count, recorded->aux_models.count) && change->length == 0;
         i++) {
        const char *weights = experiment_learner(given, i).model.weights;
        const char *recorded_weights = experiment_learner(recorded, i).model.weights;
        if (!weights || !recorded_weights || !address_has_secrets(weights))
            continue;
        struct address was, is;
        struct pretrained pretrained;
        address_parse(recorded_weights, &was);
        if (!was.hash)
            continue;
        if (pretrained_open(&pretrained, weights, NULL, progress, err) == STATUS_OK) {
            address_parse(pretrained.pinned, &is);
            if (!string_equal(is.hash, was.hash) ||
                !string_equal(is.key ? is.key : "", was.key ? was.key : ""))
                text_printf(change, "%smodel.weights is \"%s\" and was \"%s\"",
                            experiment_learner_key(i).text, address_public(pretrained.pinned).text,
                            address_public(recorded_weights).text);
        }
        pretrained_close(&pretrained);
    }
    return text_check(change, err);
}
