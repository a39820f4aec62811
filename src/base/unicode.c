#include "base/unicode.h"

#include <utf8proc.h>

#include "base/strings.h"

struct path unicode_normalise(const char *name, enum unicode_form form)
{
    static const int forms[] = {[UNICODE_COMPOSED] = UTF8PROC_COMPOSE,
                                [UNICODE_DECOMPOSED] = UTF8PROC_DECOMPOSE,
                                [UNICODE_FOLDED] = UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                                   UTF8PROC_CASEFOLD | UTF8PROC_IGNORE};
    utf8proc_option_t options =
        (utf8proc_option_t)(forms[form] | UTF8PROC_STABLE | UTF8PROC_NULLTERM);
    utf8proc_int32_t points[PATH_MAX + 1]; /* which become the bytes, in place */
    utf8proc_ssize_t length =
        utf8proc_decompose((const utf8proc_uint8_t *)name, 0, points, PATH_MAX, options);
    if (length >= 0 && length <= PATH_MAX)
        length = utf8proc_reencode(points, length, options);
    return path_format("%s", length >= 0 && length <= PATH_MAX ? (const char *)points : name);
}

bool unicode_equal(const char *a, const char *b)
{
    return string_equal(a, b) || string_equal(unicode_normalise(a, UNICODE_COMPOSED).text,
                                              unicode_normalise(b, UNICODE_COMPOSED).text);
}

int unicode_width(const char *text, size_t length)
{
    int width = 0;
    for (const char *at = text; at < text + length;) {
        uint32_t point;
        int bytes = utf8_decode(at, &point);
        width += bytes > 0 ? utf8proc_charwidth((utf8proc_int32_t)point) : 1;
        at += MAX(bytes, 1);
    }
    return width;
}

bool unicode_is_space(uint32_t point)
{
    if (point < 0x100)
        return point == ' ' || (point >= '\t' && point <= '\r') || point == 0x85 || point == 0xa0;
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)point);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}
