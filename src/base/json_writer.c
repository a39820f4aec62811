#include "base/json_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool breaks_lines(const struct json_writer *writer)
{
    return writer->pretty && writer->flat_from == 0;
}

static void add_quoted(struct text *text, const char *string)
{
    text_add(text, "\"");
    for (const char *at = string; *at; at++) {
        if (*at == '"' || *at == '\\')
            text_printf(text, "\\%c", *at);
        else if ((unsigned char)*at < 0x20 || *at == 0x7f)
            text_printf(text, "\\u%04x", (unsigned)*at);
        else if (*at == '\xc2' && ((unsigned char)at[1] & 0xe0) == 0x80) /* a C1 control */
            text_printf(text, "\\u%04x", (unsigned char)*++at);
        else
            text_append(text, at, 1);
    }
    text_add(text, "\"");
}

static void begin_value(struct json_writer *writer, const char *key)
{
    if (writer->has_member)
        text_add(writer->text, writer->pretty && !breaks_lines(writer) ? ", " : ",");
    if (writer->depth > 0 && breaks_lines(writer))
        text_printf(writer->text, "\n%*s", 2 * writer->depth, "");
    if (key) {
        add_quoted(writer->text, key);
        text_add(writer->text, writer->pretty ? ": " : ":");
    }
    writer->has_member = true;
}

static void begin_container(struct json_writer *writer, const char *key, const char *bracket)
{
    json_put_raw(writer, key, bracket);
    writer->depth++;
    writer->has_member = false;
}

static void end_container(struct json_writer *writer, const char *bracket)
{
    if (writer->has_member && breaks_lines(writer))
        text_printf(writer->text, "\n%*s", 2 * (writer->depth - 1), "");
    text_add(writer->text, bracket);
    if (writer->flat_from == writer->depth)
        writer->flat_from = 0;
    writer->depth--;
    writer->has_member = true;
}

void json_begin_object(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, "{");
}

void json_end_object(struct json_writer *writer)
{
    end_container(writer, "}");
}

void json_begin_array(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, "[");
}

void json_end_array(struct json_writer *writer)
{
    end_container(writer, "]");
}

void json_flatten(struct json_writer *writer)
{
    if (writer->flat_from == 0)
        writer->flat_from = writer->depth;
}

void json_put_raw(struct json_writer *writer, const char *key, const char *json)
{
    begin_value(writer, key);
    for (const char *end; (end = strchr(json, '\n')); json = end + 1)
        text_printf(writer->text, "%.*s\n%*s", (int)(end - json), json, 2 * writer->depth, "");
    text_add(writer->text, json);
}

void json_put_null(struct json_writer *writer, const char *key)
{
    json_put_raw(writer, key, "null");
}

void json_put_flag(struct json_writer *writer, const char *key, bool value)
{
    json_put_raw(writer, key, value ? "true" : "false");
}

void json_put_integer(struct json_writer *writer, const char *key, int64_t value)
{
    begin_value(writer, key);
    text_printf(writer->text, "%" PRId64, value);
}

void json_put_number(struct json_writer *writer, const char *key, double value)
{
    char digits[32] = "null";
    for (int precision = 15; precision <= 17 && isfinite(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    json_put_raw(writer, key, digits);
}

void json_put_float(struct json_writer *writer, const char *key, float value)
{
    char digits[32] = "null";
    for (int precision = 6; precision <= 9 && isfinite(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, (double)value);
        if ((float)strtod(digits, NULL) == value)
            break;
    }
    json_put_raw(writer, key, digits);
}

void json_put_string(struct json_writer *writer, const char *key, const char *value)
{
    if (!value) {
        json_put_null(writer, key);
        return;
    }
    begin_value(writer, key);
    add_quoted(writer->text, value);
}

void json_put_numbers(struct json_writer *writer, const char *key, const double *values, int count)
{
    json_begin_array(writer, key);
    json_flatten(writer);
    for (int i = 0; i < count; i++)
        json_put_number(writer, NULL, values[i]);
    json_end_array(writer);
}

void json_put_strings(struct json_writer *writer, const char *key, const char *const *values,
                      int count)
{
    json_begin_array(writer, key);
    json_flatten(writer);
    for (int i = 0; i < count; i++)
        json_put_string(writer, NULL, values[i]);
    json_end_array(writer);
}

void json_put_printable(struct json_writer *writer, const char *key, const char *bytes)
{
    struct text printable = {0};
    text_add_printable(&printable, bytes);
    json_put_string(writer, key, text_string(&printable));
    writer->text->failed |= printable.failed;
    text_free(&printable);
}

void json_put_tree(struct json_writer *writer, const char *key, const struct json *value)
{
    if (json_is(value, JSON_OBJECT) || json_is(value, JSON_ARRAY)) {
        bool object = json_is(value, JSON_OBJECT);
        begin_container(writer, key, object ? "{" : "[");
        if (!object && value->child && !value->child->child)
            json_flatten(writer);
        for (const struct json *child = value->child; child; child = child->next)
            json_put_tree(writer, object ? child->key : NULL, child);
        end_container(writer, object ? "}" : "]");
    } else if (json_is(value, JSON_NUMBER)) {
        json_put_number(writer, key, value->number);
    } else if (json_is_flag(value)) {
        json_put_flag(writer, key, json_is(value, JSON_TRUE));
    } else {
        json_put_string(writer, key, json_as_string(value));
    }
}

const char *json_to_pool(const struct json *value, struct pool *pool)
{
    struct text text = {0};
    json_put_tree(&(struct json_writer){&text}, NULL, value);
    const char *kept = text.failed ? NULL : pool_string(pool, text.data);
    text_free(&text);
    return kept;
}
