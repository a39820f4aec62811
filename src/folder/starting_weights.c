#include "folder/starting_weights.h"

#include <string.h>

#include "folder/environment.h"
#include "folder/folder.h"
#include "weights/location.h"
#include "weights/pretrained.h"

static bool starts_from_a_url(const struct experiment *experiment)
{
    for (int i = 0; i <= experiment->aux_models.count; i++) {
        const char *weights = experiment_learner(experiment, i).model.weights;
        if (weights && path_is_url(weights))
            return true;
    }
    return false;
}

enum status starting_weights_recall(const char *folder, struct experiment *experiment,
                                    struct error *err)
{
    struct environment environment;
    struct error unread;
    cJSON *summary;
    if (!starts_from_a_url(experiment))
        return STATUS_OK;
    if (folder_read_summary(folder, &summary, &unread) != STATUS_OK)
        return unread.status == ERR_MEMORY ? error_memory(err) : STATUS_OK;
    environment_read(summary, &environment);
    cJSON_Delete(summary);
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
