#include "ui/paint.h"

#include <curses.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/strings.h"

enum { LONGEST_TEXT = 1200 };

/* One character of a text and the marks that combine with it, as the screen shows them. */
struct glyph {
    wchar_t shown[CCHARW_MAX + 1];
    int bytes, width;
    bool is_spelt_out;
};

struct area area_within(struct area area, struct rect rect)
{
    int left = CLAMP(rect.x, 0, area.rect.width), top = CLAMP(rect.y, 0, area.rect.height);
    int right = CLAMP(rect.x + rect.width, left, area.rect.width);
    int bottom = CLAMP(rect.y + rect.height, top, area.rect.height);
    area.rect = (struct rect){area.rect.x + left, area.rect.y + top, right - left, bottom - top};
    return area;
}

void area_clear(struct area area)
{
    for (int row = 0; row < area.rect.height; row++)
        pen_repeat(&(struct pen){area, 0, row}, STYLE_PLAIN, " ", area.rect.width);
}

static void take_marks(struct glyph *glyph, const char *text)
{
    for (int count = 1; count < CCHARW_MAX && text[glyph->bytes]; count++) {
        uint32_t point;
        int bytes = utf8_decode(text + glyph->bytes, &point);
        if (bytes == 0 || utf8_is_control(point) || utf8_is_override(point) ||
            wcwidth((wchar_t)point) != 0)
            return;
        glyph->shown[count] = (wchar_t)point;
        glyph->bytes += bytes;
    }
}

static struct glyph glyph_at(const struct theme *theme, const char *text)
{
    uint32_t point;
    struct glyph glyph = {.bytes = utf8_decode(text, &point)};
    if (glyph.bytes == 0 || utf8_is_control(point) || utf8_is_override(point)) {
        glyph.width =
            swprintf(glyph.shown, COUNT_OF(glyph.shown), L"\\x%02x", (unsigned char)*text);
        glyph.bytes = 1;
        glyph.is_spelt_out = true;
        return glyph;
    }
    glyph.shown[0] = (wchar_t)theme_character(theme, point);
    glyph.width = wcwidth(glyph.shown[0]);
    if (glyph.shown[0] == 0 || glyph.width < 0)
        return (struct glyph){L"?", glyph.bytes, 1};
    if (theme->unicode)
        take_marks(&glyph, text);
    return glyph;
}

/* Given a mark on its own, curses puts it on the second half of a wide character, and loses it. */
static void put_glyph(int y, int x, const struct glyph *glyph)
{
    cchar_t cell;
    if (glyph->is_spelt_out)
        mvwaddwstr(stdscr, y, x, glyph->shown);
    else if (setcchar(&cell, glyph->shown, A_NORMAL, 0, NULL) == OK)
        mvwadd_wch(stdscr, y, x, &cell);
}

/* Writes no further than `end`, a column of the pen's area. */
static void write_until(struct pen *pen, enum style style, const char *text, int end)
{
    struct rect rect = pen->area.rect;
    bool on_area = pen->row >= 0 && pen->row < rect.height;
    theme_use(pen->area.theme, style);
    while (*text) {
        struct glyph glyph = glyph_at(pen->area.theme, text);
        /* A character of no width joins the one before it. */
        if (on_area && pen->column >= (glyph.width == 0) && pen->column + glyph.width <= end &&
            pen->column < rect.width)
            put_glyph(rect.y + pen->row, rect.x + pen->column, &glyph);
        pen->column += glyph.width;
        text += glyph.bytes;
    }
}

void pen_write(struct pen *pen, enum style style, const char *text)
{
    write_until(pen, style, text, pen->area.rect.width);
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_write(pen, style, text);
}

void pen_repeat(struct pen *pen, enum style style, const char *text, int times)
{
    for (int i = 0; i < times; i++)
        pen_write(pen, style, text);
}

void pen_half_block(struct pen *pen, struct rgb upper, struct rgb lower)
{
    struct rect rect = pen->area.rect;
    theme_use_colours(upper, lower);
    if (pen->row >= 0 && pen->row < rect.height && pen->column >= 0 && pen->column < rect.width)
        mvwaddwstr(stdscr, rect.y + pen->row, rect.x + pen->column, L"▀");
    pen->column++;
}

void pen_write_fitted(struct pen *pen, enum style style, const char *text)
{
    int last = pen->area.rect.width - 1;
    bool fits = paint_width(pen->area.theme, text) <= pen_room(pen);
    if (!fits && pen_room(pen) > 0)
        pen_write(&(struct pen){pen->area, last, pen->row}, style, "…");
    write_until(pen, style, text, last + fits);
}

void pen_field(struct pen *pen, const char *label, enum style style, const char *format, ...)
{
    char value[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    if (paint_width(pen->area.theme, label) + paint_width(pen->area.theme, value) > pen_room(pen))
        return;
    pen_write(pen, STYLE_FAINT, label);
    pen_write(pen, style, value);
}

int paint_width(const struct theme *theme, const char *text)
{
    int width = 0;
    while (*text) {
        struct glyph glyph = glyph_at(theme, text);
        width += glyph.width;
        text += glyph.bytes;
    }
    return width;
}

int paint_row_bytes(const struct theme *theme, const char *text, int width)
{
    int bytes = 0, of_whole_words = 0;
    while (text[bytes]) {
        struct glyph glyph = glyph_at(theme, text + bytes);
        width -= glyph.width;
        if (text[bytes] == ' ')
            of_whole_words = bytes + 1;
        else if (width < 0 && bytes > 0)
            return of_whole_words > 0 ? of_whole_words : bytes;
        bytes += glyph.bytes;
    }
    return bytes;
}

void paint_centred(struct area area, int row, enum style style, const char *text)
{
    int column = (area.rect.width - paint_width(area.theme, text)) / 2;
    pen_write_fitted(&(struct pen){area, MAX(column, 0), row}, style, text);
}

int paint_wrapped(struct area area, enum style style, const char *text)
{
    struct pen pen = {area};
    char words[LONGEST_TEXT], *rest = words;
    string_copy(words, sizeof words, text);
    while (*rest) {
        const char *word = string_take_word(&rest);
        if (pen.column > 0 && paint_width(area.theme, word) > pen_room(&pen))
            pen = (struct pen){area, 0, pen.row + 1};
        pen_write_fitted(&pen, style, word);
        pen.column++;
    }
    return pen.row + 1;
}
