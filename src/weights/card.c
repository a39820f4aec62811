#include "weights/card.h"

#include <string.h>

#include "base/json_writer.h"
#include "base/strings.h"
#include "experiment/described.h"
#include "weights/libraries/configs.h"
#include "weights/libraries/keys.h"
#include "weights/sealed.h"

const char *const card_data_keys[] = {"size",
                                      "channels",
                                      "mean",
                                      "std",
                                      "resize",
                                      "crop_fraction",
                                      "crop_rounding",
                                      "interpolation",
                                      "orientation",
                                      "levels",
                                      "background",
                                      "tokens",
                                      "sequence_length",
                                      NULL};

static void put_member(struct json_writer *writer, const char *key, const struct json *value)
{
    if (value && !json_is(value, JSON_NULL))
        json_put_tree(writer, key, value);
}

static void put_section(struct json_writer *writer, const struct json *parent, const char *name,
                        const char *const *keys)
{
    json_begin_object(writer, name);
    for (; *keys; keys++)
        put_member(writer, *keys, json_member(json_member(parent, name), *keys));
    json_end_object(writer);
}

static void put_given(struct json_writer *writer, const char *name, const struct json *object)
{
    json_begin_object(writer, name);
    for (const struct json *member = object->child; member; member = member->next)
        put_member(writer, member->key, member);
    json_end_object(writer);
}

static void put_compression(struct json_writer *writer, const struct json *algorithms)
{
    json_begin_array(writer, "compression");
    for (const struct json *algorithm = algorithms->child; algorithm; algorithm = algorithm->next) {
        json_begin_object(writer, NULL);
        put_member(writer, "type", json_member(algorithm, "type"));
        json_end_object(writer);
    }
    json_end_array(writer);
}

/* Frees the text. */
static enum status adopt(struct card *card, struct text *json, struct error *err)
{
    enum status status = text_check(json, err);
    if (status == STATUS_OK)
        status = json_parse(json->data, json->length, JSON_STRICT, &card->experiment, err);
    text_free(json);
    return status;
}

static enum status from_experiment(struct card *card, const struct json *experiment, int learner,
                                   struct error *err)
{
    const struct json *own =
        learner ? json_item(json_member(experiment, "aux_models"), learner - 1) : experiment;
    const struct json *model = json_member(own, "model"), *lora = json_member(model, "lora");
    if (json_number(lora, "rank", 0) > 0)
        card->lora_scale = json_number(lora, "alpha", 0) / json_number(lora, "rank", 0);
    struct text json = {0};
    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    put_section(&writer, experiment, "data", card_data_keys);
    if (json_is(json_member(experiment, "reid"), JSON_OBJECT))
        put_member(&writer, "reid", json_member(experiment, "reid"));
    if (learner == 0 && json_size(json_member(experiment, "compression")) > 0)
        put_compression(&writer, json_member(experiment, "compression"));
    put_section(&writer, own, "loss", (const char *const[]){"type", "scale", NULL});
    json_begin_object(&writer, "model");
    for (const char *const *key =
             (const char *const[]){"arch", "library", "layers", "last_stride", "neck", NULL};
         *key; key++)
        put_member(&writer, *key, json_member(model, *key));
    if (json_is(json_member(model, "config"), JSON_OBJECT))
        put_given(&writer, "config", json_member(model, "config"));
    put_member(&writer, "classes", json_member(json_member(experiment, "model"), "classes"));
    json_end_object(&writer);
    json_end_object(&writer);
    return adopt(card, &json, err);
}

static enum status parse_metadata(const struct tensor_file *file, const char *key,
                                  struct json **out, struct error *err)
{
    const char *json = json_string(file->metadata, key, "null");
    if (json_parse(json, strlen(json), JSON_STRICT, out, err) != STATUS_OK)
        return error_prefix(err, "%s: %s", file->name, key);
    return STATUS_OK;
}

/* Weights of a model that Stoker lacks can still be listed, or loaded in part. */
static enum status keep_refusal(struct card *card, enum status status, struct error *err)
{
    if (status != ERR_INPUT)
        return status;
    card->has_model = false;
    return (card->refusal = pool_string(&card->pool, err->message)) ? STATUS_OK : error_memory(err);
}

static enum status read_model(struct card *card, struct error *err)
{
    TRY(described_read(json_member(card->experiment, "model"), &card->pool, &card->model, err));
    card->has_model = card->model.arch != UNSET || card->model.layers.count > 0;
    return STATUS_OK;
}

enum status card_from_file(struct card *card, const struct tensor_file *file, int learner,
                           struct error *err)
{
    const char *key = sealed_is_checkpoint(file) ? "experiment" : CARD_EXPERIMENT_KEY;
    struct json *experiment;
    if (!json_member(file->metadata, key))
        return STATUS_OK;
    TRY(parse_metadata(file, CARD_CLASSES_KEY, &card->classes, err));
    TRY(parse_metadata(file, key, &experiment, err));
    enum status status = from_experiment(card, experiment, learner, err);
    json_free(experiment);
    TRY(status);
    return keep_refusal(card, read_model(card, err), err);
}

static enum status name_model(struct card *card, struct error *err)
{
    TRY(read_model(card, err));
    if (!card->has_model)
        return STATUS_OK;
    described_name(&card->model);
    struct json *model;
    enum status status = described_write(&card->model, &model, err);
    TRY(keys_set(card->experiment, "model", model, err));
    TRY(status);
    return card->model.classes == UNSET
               ? STATUS_OK
               : keys_set(model, "classes", json_new_number(card->model.classes), err);
}

enum status card_from_config(struct card *card, const struct json *config,
                             const struct json *processor, struct error *err)
{
    if (!timm_claims(config) && !transformers_claims(config))
        return STATUS_OK;
    card->is_config = true;
    card->experiment = json_new(JSON_OBJECT);
    struct config_reading reading = {.data =
                                         json_add(card->experiment, "data", json_new(JSON_OBJECT))};
    if (!reading.data ||
        !(reading.model = json_add(card->experiment, "model", json_new(JSON_OBJECT))))
        return error_memory(err);
    enum status status = timm_claims(config) ? timm_read(config, &reading, err)
                                             : transformers_read(config, processor, &reading, err);
    card->classes = reading.classes;
    card->guesses_data = reading.guesses_data;
    if (!reading.data->child)
        json_remove(card->experiment, "data");
    if (status == STATUS_OK && reading.is_multi_label)
        status = keys_set(card->experiment, "loss", json_from("{\"type\": \"bce\"}"), err);
    return keep_refusal(card, status == STATUS_OK ? name_model(card, err) : status, err);
}

enum status card_list_classes(const struct card *card, struct pool *pool, struct name_list *classes,
                              struct error *err)
{
    const char **names = pool_alloc(pool, (size_t)json_size(card->classes), sizeof *names);
    *classes = (struct name_list){names};
    for (const struct json *name = card->classes ? card->classes->child : NULL;
         name && json_is(name, JSON_STRING); name = name->next)
        if (!names || !(names[classes->count++] = pool_string(pool, name->text)))
            return error_memory(err);
    return STATUS_OK;
}

void card_free(struct card *card)
{
    json_free(card->experiment);
    json_free(card->classes);
    pool_free(&card->pool);
    *card = (struct card){0};
}
