#include "weights/libraries/keys.h"

#include <math.h>

#include "base/path.h"
#include "base/strings.h"

struct json *key_square(const struct json *value, const struct json *config, bool inwards)
{
    (void)config;
    if (inwards && json_size(value) == 2 && json_equal(value->child, value->child->next))
        value = value->child;
    return json_is(value, JSON_NUMBER) ? json_copy(value) : NULL;
}

enum status keys_set(struct json *object, const char *key, struct json *value, struct error *err)
{
    json_remove(object, key);
    if (json_attach(object, key, value))
        return STATUS_OK;
    json_free(value);
    return error_memory(err);
}

enum status keys_refuse(const struct json *setting, struct error *err)
{
    struct text value = {0};
    json_put_tree(&(struct json_writer){&value}, NULL, setting);
    error_format(err, ERR_INPUT, "its %.60s is %.60s, which Stoker does not support", setting->key,
                 text_string(&value));
    text_free(&value);
    return ERR_INPUT;
}

static enum status read_key(const struct library_key *key, const struct json *given,
                            const struct json *usual, struct json *config, struct error *err)
{
    bool is_left_out = !given || json_is(given, JSON_NULL);
    if (!key->ours)
        return is_left_out || !usual || json_equal(given, usual) ? STATUS_OK
                                                                 : keys_refuse(given, err);
    const struct json *value = is_left_out && usual ? usual : given;
    if (!value)
        return STATUS_OK;
    struct json *ours = key->convert ? key->convert(value, config, true) : json_copy(value);
    return !ours && value == given ? keys_refuse(given, err)
                                   : keys_set(config, key->ours, ours, err);
}

enum status keys_read(const struct library_key *keys, const struct json *theirs,
                      struct json *config, struct error *err)
{
    for (const struct library_key *key = keys; key->theirs; key++) {
        struct json *usual = key->usual ? json_from(key->usual) : NULL;
        enum status status = key->usual && !usual ? error_memory(err)
                                                  : read_key(key, json_member(theirs, key->theirs),
                                                             usual, config, err);
        json_free(usual);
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

void keys_write(const struct library_key *keys, const struct json *config, const struct json *base,
                struct json_writer *writer)
{
    for (const struct library_key *key = keys; key->theirs; key++) {
        const struct json *value = key->ours ? json_member(config, key->ours) : NULL;
        if (!value || json_equal(value, json_member(base, key->ours)))
            continue;
        struct json *converted = key->convert ? key->convert(value, config, false) : NULL;
        value = key->convert ? converted : value;
        if (value && key->is_real && json_is_integer(value))
            json_put_raw(writer, key->theirs, path_format("%.1f", value->number).text);
        else if (value)
            json_put_tree(writer, key->theirs, value);
        json_free(converted);
    }
}
