#include "folder/environment.h"

#include <stdarg.h>

#include "base/strings.h"
#include "data/dataset.h"

static const struct {
    const char *key;
    bool is_number;
} items[ENVIRONMENT_COUNT] = {
    [ENVIRONMENT_BUILD] = {"build"},
    [ENVIRONMENT_LIBRARIES] = {"libraries"},
    [ENVIRONMENT_ENGINES] = {"engines"},
    [ENVIRONMENT_PROCESSOR] = {"processor"},
    [ENVIRONMENT_DEVICE] = {"device"},
    [ENVIRONMENT_PRECISION] = {"precision"},
    [ENVIRONMENT_THREADS] = {"threads", true},
    [ENVIRONMENT_RANKS] = {"ranks", true},
    [ENVIRONMENT_STARTING_WEIGHTS] = {"starting_weights"},
    [ENVIRONMENT_DATA] = {"data_fingerprint"},
};

static const char changes_key[] = "environment_changes";

void environment_set(struct environment *environment, enum environment_item item,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    string_vformat(environment->items[item], sizeof environment->items[item], format, arguments);
    va_end(arguments);
}

void environment_write(const struct environment *environment, struct json_writer *writer)
{
    for (int i = 0; i < ENVIRONMENT_COUNT; i++) {
        const char *value = environment->items[i];
        if (*value && items[i].is_number)
            json_put_raw(writer, items[i].key, value);
        else
            json_put_string(writer, items[i].key, *value ? value : NULL);
    }
    json_put_string(writer, changes_key, *environment->changes ? environment->changes : NULL);
}

void environment_read(const struct json *object, struct environment *environment)
{
    for (enum environment_item i = 0; i < ENVIRONMENT_COUNT; i++) {
        if (items[i].is_number && json_member(object, items[i].key))
            environment_set(environment, i, "%.0f", json_number(object, items[i].key, 0));
        else
            environment_set(environment, i, "%s", json_string(object, items[i].key, ""));
    }
    string_copy(environment->changes, sizeof environment->changes,
                json_string(object, changes_key, ""));
}

void environment_compare(const struct environment *was, const struct environment *is,
                         struct text *differences)
{
    for (int i = 0; i < ENVIRONMENT_COUNT; i++) {
        if ((i == ENVIRONMENT_DATA ? fingerprint_matches : string_equal)(was->items[i],
                                                                         is->items[i]))
            continue;
        text_add_item(differences, "; ", items[i].key);
        text_printf(differences, " was %s and is %s", *was->items[i] ? was->items[i] : "none",
                    *is->items[i] ? is->items[i] : "none");
    }
}
