#include "base/text.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/strings.h"

static bool reserve(struct text *text, size_t count)
{
    if (!text->failed && !memory_reserve(&text->data, &text->capacity, text->length + count + 1, 1))
        text->failed = true;
    return !text->failed;
}

void text_append(struct text *text, const void *bytes, size_t count)
{
    if (!reserve(text, count))
        return;
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int count = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (count < 0 || !reserve(text, (size_t)count))
        return;
    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)count + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)count;
}

/* Adds the first character, or the first byte, and returns its length. */
static int add_visibly(struct text *text, const char *string)
{
    uint32_t point;
    int length = utf8_decode(string, &point);
    if (length > 0 && !utf8_is_control(point)) {
        text_append(text, string, (size_t)length);
        return length;
    }
    text_printf(text, "\\x%02x", (unsigned char)*string);
    return 1;
}

void text_add_printable(struct text *text, const char *string)
{
    while (*string)
        string += add_visibly(text, string);
}

void text_add_prose(struct text *text, const struct text *bytes, size_t first)
{
    text->failed |= bytes->failed;
    for (const char *at = text_string(bytes) + first; at < text_string(bytes) + bytes->length;) {
        uint32_t point;
        if (*at == '\n' || *at == '\t')
            text_append(text, at++, 1);
        else if (utf8_decode(at, &point) > 0 && utf8_is_override(point))
            text_printf(text, "\\x%02x", (unsigned char)*at++);
        else
            at += add_visibly(text, at);
    }
}

void text_add_line(struct text *text, const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_add_printable(text, line);
    text_add(text, "\n");
}

void text_add_cell(struct text *text, const char *string)
{
    struct text printable = {0};
    text_add(&printable, *string && strchr("=+-@", *string) ? "'" : "");
    text_add_printable(&printable, string);
    const char *rest = text_string(&printable), *quote = strpbrk(rest, ",;\"") ? "\"" : "";
    text_add(text, quote);
    for (const char *mark; (mark = strchr(rest, '"')); rest = mark + 1)
        text_printf(text, "%.*s\"\"", (int)(mark - rest), rest);
    text_add(text, rest);
    text_add(text, quote);
    text->failed |= printable.failed;
    text_free(&printable);
}

void text_add_item(struct text *text, const char *separator, const char *item)
{
    text_printf(text, "%s%s", text->length ? separator : "", item);
}

void text_consume(struct text *text, size_t count)
{
    if (count == 0)
        return;
    text->length -= count;
    memmove(text->data, text->data + count, text->length + 1);
}

void text_clear(struct text *text)
{
    text_consume(text, text->length);
    text->failed = false;
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}
