#include "weights/libraries/keys.h"

#include <math.h>

#include "base/path.h"
#include "base/strings.h"

cJSON *key_square(const cJSON *value, const cJSON *config, bool inwards)
{
    (void)config;
    if (inwards && cJSON_GetArraySize(value) == 2 &&
        cJSON_Compare(value->child, value->child->next, true))
        value = value->child;
    return cJSON_IsNumber(value) ? cJSON_Duplicate(value, false) : NULL;
}

enum status keys_set(cJSON *object, const char *key, cJSON *value, struct error *err)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (cJSON_AddItemToObject(object, key, value))
        return STATUS_OK;
    cJSON_Delete(value);
    return error_memory(err);
}

enum status keys_refuse(const cJSON *setting, struct error *err)
{
    struct text value = {0};
    json_put_tree(&(struct json_writer){&value}, NULL, setting);
    error_format(err, ERR_INPUT, "its %.60s is %.60s, which Stoker does not follow",
                 setting->string, text_string(&value));
    text_free(&value);
    return ERR_INPUT;
}

/* cJSON_Compare() takes any two tiny numbers to be equal. */
static bool is_equal(const cJSON *a, const cJSON *b)
{
    return cJSON_IsNumber(a) && cJSON_IsNumber(b) ? a->valuedouble == b->valuedouble
                                                  : cJSON_Compare(a, b, true);
}

static enum status read_key(const struct library_key *key, const cJSON *given, const cJSON *usual,
                            cJSON *config, struct error *err)
{
    bool is_left_out = !given || cJSON_IsNull(given);
    if (!key->ours)
        return is_left_out || !usual || is_equal(given, usual) ? STATUS_OK
                                                               : keys_refuse(given, err);
    const cJSON *value = is_left_out && usual ? usual : given;
    if (!value)
        return STATUS_OK;
    cJSON *ours = key->convert ? key->convert(value, config, true) : cJSON_Duplicate(value, true);
    return !ours && value == given ? keys_refuse(given, err)
                                   : keys_set(config, key->ours, ours, err);
}

enum status keys_read(const struct library_key *keys, const cJSON *theirs, cJSON *config,
                      struct error *err)
{
    for (const struct library_key *key = keys; key->theirs; key++) {
        cJSON *usual = key->usual ? cJSON_Parse(key->usual) : NULL;
        enum status status = key->usual && !usual ? error_memory(err)
                                                  : read_key(key, json_member(theirs, key->theirs),
                                                             usual, config, err);
        cJSON_Delete(usual);
        TRY(status);
    }
    return STATUS_OK;
}

bool keys_have(const struct library_key *keys, const char *theirs)
{
    while (keys->theirs && !string_equal(keys->theirs, theirs))
        keys++;
    return keys->theirs != NULL;
}

void keys_write(const struct library_key *keys, const cJSON *config, const cJSON *base,
                struct json_writer *writer)
{
    for (const struct library_key *key = keys; key->theirs; key++) {
        const cJSON *value = key->ours ? json_member(config, key->ours) : NULL;
        if (!value || is_equal(value, json_member(base, key->ours)))
            continue;
        cJSON *converted = key->convert ? key->convert(value, config, false) : NULL;
        value = key->convert ? converted : value;
        if (value && key->is_real && json_is_integer(value))
            json_put_raw(writer, key->theirs, path_format("%.1f", value->valuedouble).text);
        else if (value)
            json_put_tree(writer, key->theirs, value);
        cJSON_Delete(converted);
    }
}
