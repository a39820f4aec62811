#include "audit/setup.h"

#include "base/json_writer.h"
#include "base/path.h"
#include "base/strings.h"
#include "experiment/schema.h"
#include "workload/advice/design.h"

/* What only training has a use for, or would hide images by. */
static const char *const keys_of_training[] = {"augment", "sampler",      "train_limit",
                                               "group",   "val_fraction", "on_corrupt"};

/* Whatever is left open here follows the weights. */
static const struct setting whole_image[] = {
    {"data.resize", "stretch"},     {"data.crop_fraction", "1"}, {"data.interpolation", "bicubic"},
    {"data.crop_rounding", "null"}, {"data.size", "null"},       {"data.channels", "null"},
    {"data.mean", "null"},          {"data.std", "null"},        {"model", "{\"tune\": \"head\"}"},
};

static enum status change(struct json *document, const struct experiment *given,
                          const char *weights, struct error *err)
{
    static const char *const kept[] = {"data", "model", "runtime", NULL};
    for (struct json *section = document->child, *next; section; section = next) {
        next = section->next;
        if (string_index(kept, section->key) < 0)
            json_free(json_detach(document, section));
    }
    for (int i = 0; i < COUNT_OF(keys_of_training); i++)
        json_remove(json_member(document, "data"), keys_of_training[i]);
    if (!weights && given->model.tune == TUNE_HEAD && given->model.weights)
        return json_replace(json_member(json_member(document, "model"), "weights"),
                            json_new_string(given->model.weights))
                   ? STATUS_OK
                   : error_memory(err);
    for (int i = 0; i < COUNT_OF(whole_image); i++)
        TRY(schema_patch(document, whole_image[i].key, whole_image[i].value, err));
    return json_add(json_member(document, "model"), "weights",
                    json_new_string(weights ? weights : designs[DESIGN_PROBE].weights->address))
               ? STATUS_OK
               : error_memory(err);
}

enum status setup_derive(const struct experiment *given, const char *weights, const char *size,
                         struct experiment **out, struct error *err)
{
    struct json *document;
    struct text json = {0};
    *out = NULL;
    enum status status = experiment_to_document(given, &document, err);
    if (status == STATUS_OK)
        status = change(document, given, weights, err);
    if (status == STATUS_OK) {
        json_put_tree(&(struct json_writer){&json}, NULL, document);
        status = text_check(&json, err);
    }
    if (status == STATUS_OK)
        status = experiment_parse(json.data, json.length, given->origin, NULL,
                                  &(struct setting){"data.size", size}, size != NULL, out, err);
    if (status == STATUS_OK && given->data.fixes_text && /* a run's copy */
        !((*out)->data.fixes_text = pool_string((*out)->pool, given->data.fixes_text)))
        status = error_memory(err);
    json_free(document);
    text_free(&json);
    return status;
}
