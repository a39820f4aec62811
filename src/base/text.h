/* A growing string of bytes, always terminated. A zeroed one is empty. A failed allocation is
 * remembered, so callers append freely and check once, with text_check(). */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct text {
    char *data;
    size_t length, capacity;
    bool failed;
};

void text_append(struct text *text, const void *bytes, size_t count);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds `string` with control characters and bytes that are not UTF-8 spelled as \xNN, which makes
 * it safe to send to a terminal. */
void text_add_printable(struct text *text, const char *string);

/* The same for another text's bytes from `first` on, zeros too; but it keeps line ends and tabs. */
void text_add_prose(struct text *text, const struct text *bytes, size_t first);

/* Adds a line for people to read, made printable in that way. */
void text_add_line(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a printable cell of a CSV file, which a spreadsheet will not take for a formula. */
void text_add_cell(struct text *text, const char *string);

/* Adds `item` to a list, after `separator` unless it is the first. */
void text_add_item(struct text *text, const char *separator, const char *item);

/* Removes the first `count` bytes. */
void text_consume(struct text *text, size_t count);
void text_clear(struct text *text);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

static inline enum status text_check(const struct text *text, struct error *err)
{
    return text->failed ? error_memory(err) : STATUS_OK;
}
