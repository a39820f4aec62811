/* Writes JSON onto a text. Numbers read back as the same bits; those that are not finite become
 * null. `key` is NULL for the top value and for an array's items. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

struct json_writer {
    struct text *text;
    bool pretty; /* a member a line, for people; otherwise all on one line with no spaces */
    /* The rest start as zero. */
    int depth;
    int flat_from; /* the depth from which json_flatten() holds, or 0 */
    bool has_member;
};

void json_begin_object(struct json_writer *writer, const char *key);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer, const char *key);
void json_end_array(struct json_writer *writer);

/* Keeps the container that was just begun on one line. */
void json_flatten(struct json_writer *writer);

void json_put_null(struct json_writer *writer, const char *key);
void json_put_flag(struct json_writer *writer, const char *key, bool value);
void json_put_integer(struct json_writer *writer, const char *key, int64_t value);
void json_put_number(struct json_writer *writer, const char *key, double value);
void json_put_float(struct json_writer *writer, const char *key, float value);
void json_put_string(struct json_writer *writer, const char *key, const char *value); /* or NULL */
void json_put_tree(struct json_writer *writer, const char *key, const struct json *value);

/* An array, on one line. */
void json_put_strings(struct json_writer *writer, const char *key, const char *const *values,
                      int count);
void json_put_numbers(struct json_writer *writer, const char *key, const double *values, int count);

/* For bytes that may not be UTF-8, such as a file's name: see text_add_printable(). */
void json_put_printable(struct json_writer *writer, const char *key, const char *bytes);

/* `json` must already be one valid value. Its lines are indented to fit. */
void json_put_raw(struct json_writer *writer, const char *key, const char *json);

/* The value's text, on one line; NULL if memory ran out. */
const char *json_to_pool(const struct json *value, struct pool *pool);
