#include "ui/layout.h"

#include "base/macros.h"

enum { WIDE_FROM = 140, TALL_FROM = 28, STRIP_HEIGHT = 7, LEAST_ETA_WIDTH = 31 };

struct screen_layout layout_screen(int width, int height)
{
    if (width < LAYOUT_LEAST_WIDTH || height < LAYOUT_LEAST_HEIGHT)
        return (struct screen_layout){.too_small = true};
    return (struct screen_layout){
        .header = {1, 0, width - 2, 1},
        .tabs = {0, 1, width, 1},
        .body = {0, 2, width, height - 4},
        .message = {1, height - 2, width - 2, 1},
        .footer = {1, height - 1, width - 1, 1},
    };
}

/* Cuts a part off the left or the top of `rest`. */
static struct rect take_columns(struct rect *rest, int width)
{
    struct rect part = {rest->x, rest->y, width, rest->height};
    rest->x += width;
    rest->width -= width;
    return part;
}

static struct rect take_rows(struct rect *rest, int height)
{
    struct rect part = {rest->x, rest->y, rest->width, height};
    rest->y += height;
    rest->height -= height;
    return part;
}

struct train_layout layout_train(int width, int height, bool compresses)
{
    enum { COMPRESSION_HEIGHT = 4 };
    struct train_layout layout = {0};
    struct rect *panels = layout.panels, rest = {0, 0, width, height};
    if (compresses && height >= 2 * STRIP_HEIGHT + COMPRESSION_HEIGHT) {
        rest.height = height -= COMPRESSION_HEIGHT;
        panels[PANEL_COMPRESSION] = (struct rect){0, height, width, COMPRESSION_HEIGHT};
    }
    bool large = width >= WIDE_FROM && height >= TALL_FROM;
    int strip = large ? STRIP_HEIGHT : CLAMP(height * 3 / 10, STRIP_HEIGHT, 11);
    int middle = large ? (height - strip) * 2 / 5 : 0;

    panels[PANEL_ACCURACY] = take_rows(&rest, height - strip - middle);
    panels[PANEL_LOSS] = take_columns(&panels[PANEL_ACCURACY], width / 2);
    if (large) {
        panels[PANEL_GRADIENT] = take_rows(&rest, middle);
        panels[PANEL_LR] = take_columns(&panels[PANEL_GRADIENT], width / 2);
        panels[PANEL_EMA] = take_columns(&rest, width / 3);
        panels[PANEL_ETA] = take_columns(&rest, width - 2 * (width / 3));
        panels[PANEL_MACHINE] = rest;
    } else {
        int others = width - CLAMP(width / 3, MIN(LEAST_ETA_WIDTH, width * 2 / 5), width);
        panels[PANEL_LR] = take_columns(&rest, others / 2 - (width < 100 ? 2 : 0));
        panels[PANEL_EMA] = take_columns(&rest, others - panels[PANEL_LR].width);
        panels[PANEL_ETA] = rest;
    }
    return layout;
}

struct study_layout layout_trials(int width, int height, int table_height, int words_height)
{
    enum { LEAST_TABLE_HEIGHT = 7, LEAST_CHART_HEIGHT = 9, ROOMY_FROM = 24, TWO_KEYS_FROM = 115 };
    struct study_layout layout = {0};
    struct rect rest = {0, 0, width, MAX(height - words_height, LEAST_TABLE_HEIGHT)};
    layout.words = (struct rect){0, rest.height, width, height - rest.height};
    if (rest.height >= ROOMY_FROM)
        table_height = MIN(table_height, rest.height * 11 / 20);
    if (rest.height - table_height < LEAST_CHART_HEIGHT)
        table_height = rest.height;
    layout.table = take_rows(&rest, table_height);
    layout.curves = take_columns(&rest, width >= TWO_KEYS_FROM ? width * 2 / 5 : width / 2);
    layout.keys = rest;
    return layout;
}

/* As many as there is room for; and of the ways to have them, that with the best proportions. */
struct chart_grid layout_grid(struct rect box, int count)
{
    enum { LEAST_WIDTH = 34, LEAST_HEIGHT = 12, COLUMNS_TO_A_ROW = 3 };
    struct chart_grid best = {box, 1, 1};
    int most = 0, largest = 0;
    for (int rows = 1; rows <= MAX(box.height / LEAST_HEIGHT, 1); rows++) {
        int columns = CLAMP((count + rows - 1) / rows, 1, MAX(box.width / LEAST_WIDTH, 1));
        int shown = MIN(columns * rows, count);
        int size = MIN(box.width / columns, box.height / rows * COLUMNS_TO_A_ROW);
        if (shown > most || (shown == most && size > largest)) {
            best = (struct chart_grid){box, columns, rows};
            most = shown;
            largest = size;
        }
    }
    return best;
}

struct rect layout_cell(struct chart_grid grid, int index)
{
    struct rect box = grid.box;
    int column = index % grid.columns, row = index / grid.columns;
    int left = box.width * column / grid.columns, top = box.height * row / grid.rows;
    return (struct rect){box.x + left, box.y + top, box.width * (column + 1) / grid.columns - left,
                         box.height * (row + 1) / grid.rows - top};
}

struct rect layout_centred(int width, int height, int box_width, int box_height)
{
    box_width = MIN(box_width, width);
    box_height = MIN(box_height, height);
    return (struct rect){(width - box_width) / 2, (height - box_height) / 2, box_width, box_height};
}
