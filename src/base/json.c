#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json_syntax.h"
#include "base/strings.h"

enum { MOST_VALUES = 20000000 };

/* Returns the position of the closing quote of the string that opens at `at`. */
static size_t skip_string(const char *text, size_t length, size_t at)
{
    for (at++; at < length && text[at] != '"'; at++)
        if (text[at] == '\\')
            at++;
    return at;
}

struct extent {
    size_t values;
    ptrdiff_t depth;
};

static struct extent measure(const char *text, size_t length)
{
    struct extent extent = {1};
    ptrdiff_t depth = 0;
    for (size_t at = 0; at < length; at++) {
        bool opens = text[at] == '[' || text[at] == '{';
        depth += opens - (text[at] == ']' || text[at] == '}');
        extent.depth = MAX(extent.depth, depth);
        extent.values += opens || text[at] == ',';
        if (text[at] == '"')
            at = skip_string(text, length, at);
    }
    return extent;
}

size_t json_count_values(const char *text, size_t length)
{
    return measure(text, length).values;
}

/* The length of the comment at `text`, or 0. One that is never closed runs to the end. */
static size_t comment_length(const char *text)
{
    if (string_after(text, "//"))
        return strcspn(text, "\r\n");
    if (!string_after(text, "/*"))
        return 0;
    const char *end = strstr(text + 2, "*/");
    return end ? (size_t)(end + 2 - text) : strlen(text);
}

/* Turns comments and trailing commas into spaces, so that positions in errors stay true. */
static void blank_extensions(char *text, size_t length)
{
    char previous = '[', *comma = NULL;
    for (size_t at = 0; at < length; at++) {
        for (size_t end = at + comment_length(text + at), i = at; i < end; i++)
            if (text[i] != '\n')
                text[i] = ' ';
        char here = text[at];
        if (strchr(" \t\r\n", here))
            continue;
        if (comma && (here == ']' || here == '}'))
            *comma = ' ';
        comma = here == ',' && !strchr("[{,", previous) ? text + at : NULL;
        previous = here;
        if (here == '"')
            at = skip_string(text, length, at);
    }
}

static enum status syntax_error(const char *text, size_t length, size_t at, const char *problem,
                                struct error *err)
{
    int line = 1, column = 1;
    for (size_t i = 0; i < at && i < length; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + (((unsigned char)text[i] & 0xc0) != 0x80);
    }
    if (at + strspn(text + at, " \t\r\n") >= length)
        return error_set(err, ERR_INPUT, "line %d, column %d: the JSON ends too early", line,
                         column);
    /* Part of a URL may be its secret, and cannot be known for one. */
    const char *start = memrchr(text, '\n', at), *end = strchrnul(text + at, '\n');
    start = start ? start : text;
    if (memmem(start, (size_t)(end - start), "://", strlen("://")))
        return error_set(err, ERR_INPUT, "line %d, column %d: %s", line, column, problem);
    return error_set(err, ERR_INPUT, "line %d, column %d: %s near `%.*s`", line, column, problem,
                     (int)MIN(strcspn(text + at, "\r\n"), 24), text + at);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static enum status check_unique_keys(const struct json *object, struct error *err)
{
    const char **keys = calloc((size_t)json_size(object) + 1, sizeof *keys);
    if (!keys)
        return error_memory(err);
    size_t count = 0;
    for (const struct json *member = object->child; member; member = member->next)
        keys[count++] = member->key;
    qsort(keys, count, sizeof *keys, compare_keys);
    enum status status = STATUS_OK;
    for (size_t i = 1; i < count && status == STATUS_OK; i++)
        if (string_equal(keys[i - 1], keys[i]))
            status = error_set(err, ERR_INPUT, "the key \"%s\" is given twice", keys[i]);
    free(keys);
    return status;
}

static enum status check_values(const struct json *value, struct error *err)
{
    if (json_is(value, JSON_NUMBER) && !isfinite(value->number))
        return error_set(err, ERR_INPUT, "the number is too large");
    if (json_is(value, JSON_OBJECT))
        TRY(check_unique_keys(value, err));
    for (const struct json *child = value->child; child; child = child->next)
        if (check_values(child, err) != STATUS_OK)
            return child->key ? error_prefix(err, "%s", child->key) : err->status;
    return STATUS_OK;
}

/* `text` is terminated. */
static enum status parse_whole(const char *text, size_t length, struct json **out,
                               struct error *err)
{
    struct extent extent = measure(text, length);
    if (extent.depth > JSON_DEEPEST)
        return error_set(err, ERR_INPUT, "its JSON is nested more than %d deep", JSON_DEEPEST);
    if (extent.values > MOST_VALUES)
        return error_set(err, ERR_INPUT, "its JSON holds more than the limit of %d million values",
                         MOST_VALUES / 1000000);
    struct json_cursor cursor = {text};
    *out = json_syntax_read(&cursor);
    if (cursor.is_out_of_memory)
        return error_memory(err);
    size_t at = (size_t)(cursor.at - text);
    if (!*out)
        return syntax_error(text, length, at, "not valid JSON", err);
    at += strspn(text + at, " \t\r\n");
    if (at < length)
        return syntax_error(text, length, at, "text after the end of the JSON", err);
    return check_values(*out, err);
}

enum status json_parse(const char *text, size_t length, enum json_dialect dialect,
                       struct json **out, struct error *err)
{
    *out = NULL;
    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return error_set(err, ERR_INPUT, "this is UTF-16 text; save it as UTF-8");
    if (memchr(text, '\0', length))
        return error_set(err, ERR_INPUT, "not UTF-8 text: it holds a zero byte");
    while (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        text += 3;
        length -= 3;
    }
    char *copy = strndup(text, length);
    if (!copy)
        return error_memory(err);
    if (dialect == JSON_RELAXED)
        blank_extensions(copy, length);
    enum status status = parse_whole(copy, length, out, err);
    free(copy);
    if (status != STATUS_OK) {
        json_free(*out);
        *out = NULL;
    }
    return status;
}

struct json *json_from(const char *text)
{
    return text ? json_syntax_read(&(struct json_cursor){text}) : NULL;
}

enum status json_read_file(const char *path, size_t limit, enum json_dialect dialect,
                           struct json **out, struct error *err)
{
    *out = NULL;
    struct text contents = {0};
    enum status status = file_read(path, limit, &contents, err);
    if (status == STATUS_OK &&
        json_parse(text_string(&contents), contents.length, dialect, out, err) != STATUS_OK)
        status = error_prefix(err, "%s", path);
    text_free(&contents);
    return status;
}

const char *json_string(const struct json *object, const char *key, const char *fallback)
{
    const struct json *value = json_member(object, key);
    return value && json_is(value, JSON_STRING) ? value->text : fallback;
}

double json_number(const struct json *object, const char *key, double fallback)
{
    const struct json *value = json_member(object, key);
    return value && json_is(value, JSON_NUMBER) ? value->number : fallback;
}

int64_t json_integer(const struct json *object, const char *key, int64_t fallback)
{
    const struct json *value = json_member(object, key);
    return value && json_is_integer(value) ? (int64_t)value->number : fallback;
}

bool json_flag(const struct json *object, const char *key)
{
    return json_is(json_member(object, key), JSON_TRUE);
}

bool json_is_integer(const struct json *value)
{
    return json_is(value, JSON_NUMBER) && fabs(value->number) < 0x1p53 &&
           value->number == floor(value->number);
}

int json_choice(const struct json *object, const char *key, const char *const *names)
{
    return MAX(string_index(names, json_string(object, key, "")), 0);
}

struct json_key json_key_of(const char *parent, const struct json *child, int index)
{
    struct json_key key;
    if (child->key)
        string_format(key.text, sizeof key.text, "%s%s%s", parent, *parent ? "." : "", child->key);
    else
        string_format(key.text, sizeof key.text, "%s.%d", parent, index);
    return key;
}
