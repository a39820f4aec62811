/* Small jobs on C strings, and on their UTF-8. Nothing here allocates. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* These cut a string that does not fit at a character's boundary. */
void string_copy(char *to, size_t size, const char *from);
void string_format(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void string_append(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void string_vformat(char *to, size_t size, const char *format, va_list arguments) PRINTF_LIKE(3, 0);

bool string_equal(const char *a, const char *b);
bool string_ends_with(const char *string, const char *suffix);

/* What follows `prefix` in `string`, or NULL if it does not start so. */
const char *string_after(const char *string, const char *prefix);

/* Cuts white space from both ends, in place. */
char *string_trim(char *string);

/* Cuts the first word off *rest, in place, and leaves *rest at the next. */
char *string_take_word(char **rest);

/* The position of `string` in a NULL-terminated list, or -1. */
int string_index(const char *const *list, const char *string);

/* Each accepts only a string that is one finite number and nothing else. */
bool string_to_integer(const char *string, int64_t *out);
bool string_to_number(const char *string, double *out);

/* Finds the spelling nearest to a mistyped word: offer each candidate, then read `best`, which
 * stays NULL only if none was offered. */
struct nearest {
    const char *word;
    const char *best;
    int distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);

/* Whether the best candidate is close enough to be what was meant. */
bool nearest_is_close(const struct nearest *nearest);

/* The length of the character at `string`, or 0 if it is not well-formed UTF-8. */
int utf8_decode(const char *string, uint32_t *point);

/* Writes the character and a terminator. */
void utf8_encode(uint32_t point, char out[5]);

/* Whether the byte is one of a character's, other than its first. */
static inline bool utf8_is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* These would have a terminal show the text after them in another order. */
static inline bool utf8_is_override(uint32_t point)
{
    return point == 0x202d || point == 0x202e;
}

static inline bool utf8_is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0);
}
