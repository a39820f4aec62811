#include "ui/panels/confusion.h"

#include <stdlib.h>
#include <string.h>

#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { MOST_BLOCKS = 256, PAIRS_WIDTH = 36, WIDEST_CELL = 6 };

/* A cell's count, and that as a share of its row. */
struct heat {
    int count;
    double share;
};

static struct heat heat_of(const struct crosstab *cells, int truth, int count)
{
    return (struct heat){count, (double)count / MAX(cells->totals[truth], 1)};
}

/* For the classes' numbers, and a space. */
static int margin_of(const struct crosstab *cells)
{
    return MAX((int)strlen(path_format("%d ", cells->classes - 1).text), 4);
}

static void write_count(struct pen *pen, enum style style, int count, int width, const char *mark)
{
    struct path digits = path_format("%d", count);
    if ((int)strlen(digits.text) >= width)
        digits = path_format("%dk", count / 1000);
    pen_printf(pen, style, "%*s%s", width - 1, digits.text, mark);
}

/* Where there is room a cell has its count, and otherwise only its shade. */
static void draw_cell(struct pen *pen, struct heat cell, bool is_right, int width)
{
    static const char *const shades[] = {"░", "▒", "▓", "█"};
    static const enum style mistakes[] = {STYLE_FAINT, STYLE_WARNING, STYLE_BAD, STYLE_BAD};
    int level = (cell.share > 0.03) + (cell.share > 0.1) + (cell.share > 0.5);
    enum style style = is_right ? STYLE_ACCURACY : mistakes[level];
    if (cell.count == 0) {
        int before = width > 3 ? width - 2 : 0;
        pen_printf(pen, STYLE_FRAME, "%*s·%*s", before, "", width - before - 1, "");
    } else if (width <= 3) {
        pen_repeat(pen, style, shades[level], width);
    } else {
        write_count(pen, style, cell.count, width, shades[level]);
    }
}

/* Where classes outnumber the rows, each block shows the largest count in it. */
static void draw_whole(const struct crosstab *cells, int selected, struct area area)
{
    int classes = cells->classes, margin = margin_of(cells);
    int room = MIN(area.rect.height - 1, area.rect.width - margin);
    int side = CLAMP(room, 1, MIN(classes, MOST_BLOCKS));
    struct heat *blocks = calloc((size_t)side * (size_t)side, sizeof *blocks);
    if (!blocks)
        return;
    for (const struct crosstab_cell *cell = cells->items; cell < cells->items + cells->count;
         cell++) {
        struct heat *block =
            &blocks[cell->truth * side / classes * side + cell->predicted * side / classes];
        if (cell->count > block->count)
            *block = heat_of(cells, cell->truth, cell->count);
    }
    int width = CLAMP((area.rect.width - margin) / side, 1, WIDEST_CELL);
    int digits = 2 + (classes > 10) + (classes > 100) + (classes > 1000);
    for (int y = 0; y < side; y++) {
        struct pen pen = {area, 0, 1 + y}, heading = {area, margin + y * width};
        int class = howmany(y * classes, side);
        if (y % howmany(digits, width) == 0)
            pen_printf(&heading, STYLE_FAINT, "%*d", width > 3 ? width - 1 : 0, class);
        pen_printf(&pen, selected >= 0 && y == selected * side / classes ? STYLE_KEY : STYLE_FAINT,
                   "%*d ", margin - 1, class);
        for (int x = 0; x < side; x++)
            draw_cell(&pen, blocks[y * side + x], x == y, width);
    }
    free(blocks);
}

static void draw_about_cursor(const struct crosstab *cells, struct casebook_filter cursor,
                              struct area area)
{
    int classes = cells->classes, margin = margin_of(cells), room = area.rect.width - margin;
    int width = CLAMP(room / classes, margin, WIDEST_CELL);
    int across = CLAMP(room / width, 1, classes), down = CLAMP(area.rect.height - 1, 1, classes);
    int left = list_first(cursor.predicted, classes, across),
        top = list_first(cursor.truth, classes, down);
    struct pen pen = {area, margin};
    for (int x = left; x < left + across; x++)
        pen_printf(&pen, x == cursor.predicted ? STYLE_KEY : STYLE_FAINT, "%*d ", width - 1, x);
    for (int y = top; y < top + down; y++) {
        pen = (struct pen){area, 0, 1 + y - top};
        pen_printf(&pen, y == cursor.truth ? STYLE_KEY : STYLE_FAINT, "%*d ", margin - 1, y);
        for (int x = left; x < left + across; x++) {
            int count = crosstab_count(cells, y, x);
            if (y == cursor.truth && x == cursor.predicted)
                write_count(&pen, STYLE_SELECTED, count, width, "<");
            else
                draw_cell(&pen, heat_of(cells, y, count), x == y, width);
        }
    }
}

/* Each name gets its half of the width, and whatever the other leaves. */
static struct path name_pair(const struct casebook *book, int truth, int predicted,
                             const struct theme *theme, int width)
{
    int room = width - paint_width(theme, " → ");
    struct path first = label_shorten(
        book->labels[truth], MAX(room / 2, room - paint_width(theme, book->labels[predicted])));
    return path_format(
        "%s → %s", first.text,
        label_shorten(book->labels[predicted], room - paint_width(theme, first.text)).text);
}

static void draw_matrix(const struct casebook *book, const struct crosstab *cells,
                        struct casebook_filter cursor, struct area area)
{
    struct panel panel = panel_begin(area, "Confusion");
    if (cursor.predicted == UNSET) {
        draw_whole(cells, cursor.truth, panel.inside);
        panel_end(&panel, "rows are the truth");
        return;
    }
    struct formatted count = format_count(crosstab_count(cells, cursor.truth, cursor.predicted));
    struct path pair = name_pair(book, cursor.truth, cursor.predicted, area.theme,
                                 area.rect.width - 7 - (int)strlen(count.text));
    draw_about_cursor(cells, cursor, panel.inside);
    panel_end(&panel, path_format("%s: %s", pair.text, count.text).text);
}

static void draw_pairs(const struct casebook *book, const struct crosstab *cells, int selected,
                       struct area area)
{
    struct panel panel = panel_begin(area, "Most confused");
    int height = panel.inside.rect.height, first = list_first(selected, cells->pair_count, height);
    for (int i = first; i < MIN(cells->pair_count, first + height); i++) {
        const struct crosstab_cell *pair = &cells->pairs[i];
        struct pen pen = list_pen(panel.inside, i - first, i == selected);
        pen.column--;
        pen_printf(&pen, STYLE_WARNING, "%4d ", pair->count);
        pen_write_fitted(
            &pen, i == selected ? STYLE_STRONG : STYLE_PLAIN,
            name_pair(book, pair->truth, pair->predicted, area.theme, pen_room(&pen)).text);
    }
    panel_end(&panel, selected == UNSET ? NULL : list_position(selected, cells->pair_count).text);
}

void confusion_draw(const struct casebook *book, const struct crosstab *cells,
                    struct casebook_filter cursor, struct area area)
{
    int width = area.rect.width, height = area.rect.height;
    /* The pairs go beside the matrix where there is ample room, or where only that lets it fit. */
    bool fits_only_beside = cells->classes + 3 > height - 5 &&
                            (cells->classes + 2) * margin_of(cells) <= width - PAIRS_WIDTH;
    bool is_wide = width > 2 * PAIRS_WIDTH + 20 || fits_only_beside;
    struct rect map = {0, 0, is_wide ? width - PAIRS_WIDTH : width,
                       is_wide ? height : MIN(cells->classes + 3, height - 5)};
    draw_matrix(book, cells, cursor, area_within(area, map));
    draw_pairs(book, cells, crosstab_find_pair(cells, cursor.truth, cursor.predicted),
               area_within(area, is_wide
                                     ? (struct rect){map.width, 0, PAIRS_WIDTH, height}
                                     : (struct rect){0, map.height, width, height - map.height}));
}
