/* Writing on the screen. Everything goes through a pen, which keeps within its area and spells out
 * what a terminal must not be sent. So no size and no name can do harm. */
#pragma once

#include "base/macros.h"
#include "ui/layout.h"
#include "ui/theme.h"

struct area {
    const struct theme *theme;
    struct rect rect; /* on the screen; may be empty */
};

/* `rect` is counted from the area's corner, and is cut to fit. */
struct area area_within(struct area area, struct rect rect);
void area_clear(struct area area);

/* Writes along one row. It may start or end outside its area. */
struct pen {
    struct area area;
    int column, row;
};

void pen_write(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
void pen_repeat(struct pen *pen, enum style style, const char *text, int times);

/* One cell of a picture, for a theme that has them. */
void pen_half_block(struct pen *pen, struct rgb upper, struct rgb lower);

/* As pen_write(), but text that does not fit ends in an ellipsis. */
void pen_write_fitted(struct pen *pen, enum style style, const char *text);

/* A faint label and its value, or nothing if the two do not fit. */
void pen_field(struct pen *pen, const char *label, enum style style, const char *format, ...)
    PRINTF_LIKE(4, 5);

static inline int pen_room(const struct pen *pen)
{
    return pen->area.rect.width - pen->column;
}

/* The columns that `text` would take. */
int paint_width(const struct theme *theme, const char *text);

/* How many bytes of `text` make a row of this width. The row ends after a space if it can, and
 * has at least one character. */
int paint_row_bytes(const struct theme *theme, const char *text, int width);

void paint_centred(struct area area, int row, enum style style, const char *text);

/* Breaks the text between words. Returns the rows that it needs, whether or not the area has them.
 */
int paint_wrapped(struct area area, enum style style, const char *text);
