#include "base/json_syntax.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

static char peek(struct json_cursor *cursor)
{
    while (*cursor->at && (unsigned char)*cursor->at <= ' ')
        cursor->at++;
    return *cursor->at;
}

static bool take(struct json_cursor *cursor, char wanted)
{
    bool is_there = peek(cursor) == wanted;
    cursor->at += is_there;
    return is_there;
}

static void *made(struct json_cursor *cursor, void *allocation)
{
    cursor->is_out_of_memory |= !allocation;
    return allocation;
}

/* The unit of UTF-16 that is spelled there as \uXXXX, or -1. */
static long unit_at(const char *at)
{
    char digits[5] = "";
    if (!string_after(at, "\\u"))
        return -1;
    memcpy(digits, at + 2, strnlen(at + 2, 4));
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* Writes the character that an escape stands for. Gives the escape's length, or 0 if it is none. */
static size_t unescape(const char *at, char character[5])
{
    static const char letters[] = "bfnrt\"\\/", meanings[] = "\b\f\n\r\t\"\\/";
    const char *letter = memchr(letters, at[1], sizeof letters - 1);
    if (letter) {
        utf8_encode((uint32_t)meanings[letter - letters], character);
        return 2;
    }
    long unit = unit_at(at), second = unit >> 10 == 0xd800 >> 10 ? unit_at(at + 6) : -1;
    if (second >> 10 == 0xdc00 >> 10) {
        utf8_encode((uint32_t)(0x10000 + ((unit & 0x3ff) << 10 | (second & 0x3ff))), character);
        return 12;
    }
    if (unit < 0 || (unit >= 0xd800 && unit < 0xe000))
        return 0;
    utf8_encode((uint32_t)unit, character);
    return 6;
}

/* A string ends at any \u0000. */
static char *read_string(struct json_cursor *cursor)
{
    if (!take(cursor, '"'))
        return NULL;
    const char *end = cursor->at;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    char *text = *end ? made(cursor, malloc((size_t)(end - cursor->at) + 1)) : NULL, *to = text;
    while (text && cursor->at < end) {
        char character[5];
        size_t length = *cursor->at == '\\' ? unescape(cursor->at, character) : 1;
        if (length == 0) {
            free(text);
            return NULL;
        }
        if (length == 1)
            *to++ = *cursor->at;
        else
            to = mempcpy(to, character, MAX(strlen(character), (size_t)1));
        cursor->at += length;
    }
    if (text) {
        *to = '\0';
        cursor->at++;
    }
    return text;
}

/* strtod() alone would take "0x10" and "-inf" too. */
static struct json *read_number(struct json_cursor *cursor)
{
    char *end;
    double number = strtod(cursor->at, &end);
    if (end == cursor->at || (size_t)(end - cursor->at) > strspn(cursor->at, "0123456789+-.eE"))
        return NULL;
    cursor->at = end;
    return made(cursor, json_new_number(number));
}

static bool read_child(struct json_cursor *cursor, struct json *container)
{
    char *key = container->kind == JSON_OBJECT ? read_string(cursor) : NULL;
    struct json *child = container->kind == JSON_ARRAY || (key && take(cursor, ':'))
                             ? json_syntax_read(cursor)
                             : NULL;
    if (!child) {
        free(key);
        return false;
    }
    child->key = key;
    return json_attach(container, NULL, child);
}

static struct json *read_container(struct json_cursor *cursor, enum json_kind kind, char closing)
{
    struct json *container = cursor->depth < JSON_DEEPEST ? made(cursor, json_new(kind)) : NULL;
    if (!container || take(cursor, closing))
        return container;
    bool is_sound;
    cursor->depth++;
    do
        is_sound = read_child(cursor, container);
    while (is_sound && take(cursor, ','));
    cursor->depth--;
    if (is_sound && take(cursor, closing))
        return container;
    json_free(container);
    return NULL;
}

struct json *json_syntax_read(struct json_cursor *cursor)
{
    static const char *const words[] = {
        [JSON_NULL] = "null", [JSON_FALSE] = "false", [JSON_TRUE] = "true"};
    const char first = peek(cursor);
    if (first == '-' || (first >= '0' && first <= '9'))
        return read_number(cursor);
    if (take(cursor, '['))
        return read_container(cursor, JSON_ARRAY, ']');
    if (take(cursor, '{'))
        return read_container(cursor, JSON_OBJECT, '}');
    for (enum json_kind kind = JSON_NULL; kind <= JSON_TRUE; kind++) {
        if (string_after(cursor->at, words[kind])) {
            cursor->at += strlen(words[kind]);
            return made(cursor, json_new(kind));
        }
    }
    char *text = read_string(cursor);
    struct json *string = text ? made(cursor, json_new(JSON_STRING)) : NULL;
    if (string)
        string->text = text;
    else
        free(text);
    return string;
}
