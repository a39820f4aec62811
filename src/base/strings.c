#include "base/strings.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char white_space[] = " \t\r\n";

void string_copy(char *to, size_t size, const char *from)
{
    string_format(to, size, "%s", from);
}

void string_format(char *to, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    string_vformat(to, size, format, arguments);
    va_end(arguments);
}

void string_vformat(char *to, size_t size, const char *format, va_list arguments)
{
    int wanted = vsnprintf(to, size, format, arguments);
    if (wanted < 0 || (size_t)wanted < size || size < 2)
        return;
    size_t last = size - 2;
    while (last > 0 && utf8_is_continuation(to[last]))
        last--;
    uint32_t point;
    if (utf8_decode(to + last, &point) == 0)
        to[last] = '\0';
}

void string_append(char *to, size_t size, const char *format, ...)
{
    size_t used = strlen(to);
    va_list arguments;
    va_start(arguments, format);
    string_vformat(to + used, size - used, format, arguments);
    va_end(arguments);
}

bool string_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool string_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && string_equal(string + length - suffix_length, suffix);
}

const char *string_after(const char *string, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

char *string_trim(char *string)
{
    string += strspn(string, white_space);
    size_t length = strlen(string);
    while (length > 0 && strchr(white_space, string[length - 1]))
        string[--length] = '\0';
    return string;
}

char *string_take_word(char **rest)
{
    char *word = *rest + strspn(*rest, white_space);
    char *end = word + strcspn(word, white_space);
    *rest = end + strspn(end, white_space);
    *end = '\0';
    return word;
}

int string_index(const char *const *list, const char *string)
{
    for (int i = 0; list[i]; i++)
        if (string_equal(list[i], string))
            return i;
    return -1;
}

bool string_to_integer(const char *string, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(string, &end, 10);
    return end != string && *end == '\0' && errno == 0;
}

bool string_to_number(const char *string, double *out)
{
    char *end;
    *out = strtod(string, &end);
    return end != string && *end == '\0' && isfinite(*out);
}

/* Edits between two words, a swap of neighbours counting as one, case not counting. */
static int edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 48 };
    int rows = (int)strnlen(a, LONGEST), columns = (int)strnlen(b, LONGEST);
    int table[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                table[i][j] = i + j;
                continue;
            }
            int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int best = MIN(table[i - 1][j], table[i][j - 1]) + 1;
            best = MIN(best, table[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, table[i - 2][j - 2] + 1);
            table[i][j] = best;
        }
    }
    return table[rows][columns];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    int distance = edit_distance(nearest->word, candidate);
    /* Part of a name, as "batch" is of "batch_size", is near however much it leaves out. */
    if (MIN(strlen(nearest->word), strlen(candidate)) >= 4 &&
        (strstr(candidate, nearest->word) || strstr(nearest->word, candidate)))
        distance = MIN(distance, 2);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

bool nearest_is_close(const struct nearest *nearest)
{
    return nearest->best && (size_t)nearest->distance <= 1 + strlen(nearest->word) / 4;
}

int utf8_decode(const char *string, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char first = (unsigned char)string[0];
    *point = first;
    if (first < 0x80)
        return 1;
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    int length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    *point = first & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if (!utf8_is_continuation(string[i]))
            return 0;
        *point = *point << 6 | ((unsigned char)string[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point >= smallest[length] && *point <= 0x10ffff && !surrogate ? length : 0;
}

void utf8_encode(uint32_t point, char out[5])
{
    static const uint32_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    int length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    out[length] = '\0';
    for (int i = length - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(lead[length] | point);
}
