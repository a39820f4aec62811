#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

#include "base/strings.h"

/* Converts as far as it can. *stray is the byte at which it stopped, or -1. */
static enum status convert(struct text *text, const char *encoding, int *stray, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return errno == EINVAL
                   ? error_set(err, ERR_INPUT, "there is no encoding \"%s\"; `iconv -l` lists them",
                               encoding)
                   : error_memory(err);
    struct text result = {0};
    char *from = text->data;
    size_t left = text->length;
    for (bool goes_on = true; goes_on;) {
        char block[16384], *to = block;
        size_t capacity = sizeof block;
        /* The second call gives up a last letter that was held back in case an accent followed. */
        goes_on = iconv(converter, &from, &left, &to, &capacity) == (size_t)-1
                      ? errno == E2BIG
                      : iconv(converter, NULL, NULL, &to, &capacity) == (size_t)-1;
        text_append(&result, block, sizeof block - capacity);
    }
    iconv_close(converter);
    *stray = left > 0 ? (unsigned char)*from : -1;
    text_free(text);
    *text = result;
    return text_check(text, err);
}

/* iconv lets through numbers that are beyond Unicode's last. This ends the text at the first. */
static void stop_at_excess(struct text *text, int *stray)
{
    uint32_t point;
    for (size_t i = 0; i < text->length; i++) {
        if ((unsigned char)text->data[i] >= 0xf4 && utf8_decode(text->data + i, &point) == 0) {
            *stray = (unsigned char)text->data[i];
            text->data[text->length = i] = '\0';
        }
    }
}

/* Any number of CRs before an LF is one end of line. Also drops marks that are not at the start, as
 * joining files leaves, and DOS's mark of the end. */
static void tidy_lines(struct text *text)
{
    char *to = text->data;
    for (const char *from = text->data; *from; from++) {
        if (*from == '\xef' && string_after(from, "\xef\xbb\xbf")) {
            from += 2;
        } else if (*from == '\r') {
            size_t returns = strspn(from, "\r"), ends = from[returns] == '\n' ? 0 : returns;
            to = (char *)memset(to, '\n', ends) + ends;
            from += returns - 1;
        } else if (*from != '\x1a') {
            *to++ = *from;
        }
    }
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

static size_t last_line(const char *text)
{
    size_t line = 1;
    for (; (text = strchr(text, '\n')); text++)
        line++;
    return line;
}

enum status encoding_decode(struct text *text, const char *encoding, const char *other_way,
                            struct error *err)
{
    const char *name = encoding ? encoding : "UTF-8";
    int stray;
    if (text->length == 0)
        return STATUS_OK;
    if (string_after(text->data, "PK\x03\x04") || string_after(text->data, "\xd0\xcf\x11\xe0"))
        return error_set(
            err, ERR_INPUT,
            "not text, but a workbook, a document or an archive; save it as CSV or as plain text");
    TRY(convert(text, name, &stray, err));
    stop_at_excess(text, &stray);
    bool has_zero = strlen(text->data) != text->length;
    tidy_lines(text);
    if (has_zero)
        return error_set(err, ERR_INPUT,
                         "line %zu: it is not %s text: it holds a zero byte, as UTF-16 does; save "
                         "the file as UTF-8%s",
                         last_line(text->data), name, other_way);
    if (stray >= 0)
        return error_set(err, ERR_INPUT,
                         "line %zu: it is not %s text: it holds the byte 0x%02x%s; save the file "
                         "as UTF-8%s",
                         last_line(text->data), name, (unsigned)stray,
                         stray >= 0xfe && text->length == 0 ? ", with which UTF-16 begins" : "",
                         other_way);
    return STATUS_OK;
}
