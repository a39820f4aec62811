#include "data/formats/spelling.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "base/unicode.h"

enum { SHORTEST_SINGULAR = 3 };

static const char digits[] = "0123456789";

bool spelling_has_thousands(const char *name)
{
    size_t first = strspn(name, digits);
    char mark = name[first];
    if (first == 0 || first > 3 || *name == '0' || !mark || !strchr(",. ", mark))
        return false;
    name += first;
    while (*name == mark && strspn(name + 1, digits) == 3)
        name += 4;
    return !*name;
}

static bool is_digit(char byte)
{
    return isdigit((unsigned char)byte);
}

/* 007, 7.0 and 7E+00 are like 7, and 2,000 is like 2000. Empty if it is no number. */
static struct path fold_number(const char *name)
{
    struct path plain = path_format("%s", name);
    char *to = plain.text;
    double number;
    for (const char *from = name; spelling_has_thousands(name) && *from; from++)
        if (*from != ',' && *from != ' ')
            *to++ = *from;
    if (to > plain.text)
        *to = '\0';
    bool is_number = strlen(plain.text) <= DBL_DIG &&
                     !plain.text[strspn(plain.text, "0123456789.e+-")] &&
                     string_to_number(plain.text, &number) && number == floor(number);
    return is_number ? path_format("%.17g", number) : (struct path){""};
}

/* A mark counts where it may mean something, as in 1.5, -1, 1_1 and A-. */
struct path spelling_fold(const char *name)
{
    struct path small = unicode_normalise(name, UNICODE_FOLDED), folded = fold_number(small.text);
    const char *first = small.text;
    if (*folded.text)
        return folded;
    char *to = folded.text;
    for (const char *at = first; *at; at++) {
        bool follows_digit = at > first && is_digit(at[-1]);
        bool is_idle = strchr(" _", *at)       ? !(follows_digit && is_digit(at[1]))
                       : strchr(".,'\"*", *at) ? !is_digit(at[1])
                                               : *at == '-' && at > first && at[1] &&
                                                     !is_digit(at[1]) && !follows_digit;
        if (!is_idle)
            *to++ = *at;
    }
    *to = '\0';
    return *folded.text ? folded : small;
}

struct path spelling_key(const struct data_spec *spec, const char *name)
{
    return spec->spellings == MERGE_ALWAYS ? spelling_fold(name)
                                           : unicode_normalise(name, UNICODE_COMPOSED);
}

bool spelling_is_plural(const char *plural, const char *singular)
{
    size_t length = strlen(singular);
    if (length < SHORTEST_SINGULAR || !isalpha((unsigned char)singular[length - 1]) ||
        strncmp(plural, singular, length - 1) != 0)
        return false;
    const char *ending = string_after(plural, singular);
    if (!ending)
        return singular[length - 1] == 'y' && string_equal(plural + length - 1, "ies");
    return string_equal(ending, "s") ||
           (string_equal(ending, "es") && strchr("hosxz", singular[length - 1]));
}
