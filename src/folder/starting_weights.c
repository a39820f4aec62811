#include "folder/starting_weights.h"

#include <string.h>

#include "folder/environment.h"
#include "weights/location.h"
#include "weights/pretrained.h"

static const char name_start[] = "start-", name_end[] = ".safetensors";

struct path starting_weights_own_name(const char *hash)
{
    return path_format("%s%s%s", name_start, hash, name_end);
}

bool starting_weights_are_own(const char *file_name)
{
    const size_t digits = sizeof(struct hash_text) - 1;
    const char *hash = string_after(file_name, name_start);
    return hash && strspn(hash, "0123456789abcdef") == digits &&
           string_equal(hash + digits, name_end);
}

enum status starting_weights_localise(const char *run, const char *checkpoints,
                                      struct experiment *experiment,
                                      struct learner_spec peers[SPEC_MOST_MODELS],
                                      struct pool *pool, struct error *err)
{
    for (int i = 0; i < experiment->aux_models.count; i++)
        peers[i] = experiment->aux_models.items[i];
    experiment->aux_models.items = peers;
    for (int i = 0; i <= experiment->aux_models.count; i++) {
        const char **weights = i > 0 ? &peers[i - 1].model.weights : &experiment->model.weights;
        const char *name = *weights ? path_name(*weights) : ""; /* with any query */
        struct path file = path_format("%.*s", (int)strcspn(name, "?"), name);
        if (starting_weights_are_own(file.text) &&
            path_exists(path_join(path_join(run, checkpoints).text, file.text).text) &&
            !(*weights = pool_string(pool, path_join(checkpoints, name).text)))
            return error_memory(err);
    }
    return STATUS_OK;
}

bool starting_weights_have_url(const struct experiment *experiment)
{
    for (int i = 0; i <= experiment->aux_models.count; i++) {
        const char *weights = experiment_learner(experiment, i).model.weights;
        if (weights && path_is_url(weights))
            return true;
    }
    return false;
}

enum status starting_weights_recall(const struct json *summary, struct experiment *experiment,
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
