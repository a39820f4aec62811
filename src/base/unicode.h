/* Names that look the same and differ in their bytes. An accented letter is one character as most
 * systems write it, and a letter and an accent as macOS does. */
#pragma once

#include <stdint.h>

#include "base/path.h"

enum unicode_form {
    UNICODE_COMPOSED,   /* NFC */
    UNICODE_DECOMPOSED, /* NFD */
    UNICODE_FOLDED,     /* NFKC, in small letters, and without invisible characters */
};

/* A name that is not UTF-8, or is too long, comes back as it is. It does not allocate. */
struct path unicode_normalise(const char *name, enum unicode_form form);

/* Whether the two differ in nothing but their normal form. */
bool unicode_equal(const char *a, const char *b);

/* The columns that so many bytes of printable text take on a terminal. */
int unicode_width(const char *text, size_t length);

/* By the property White_Space. */
bool unicode_is_space(uint32_t point);
