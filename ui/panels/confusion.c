#include "ui/panels/confusion.h"

#include <stdlib.h>

#include "base/path.h"
#include "ui/widgets/panel.h"

enum { MOST_PAIRS = 32, MOST_CELLS = 256, PAIRS_WIDTH = 36 };

const char *confusion_class_name(const cJSON *evaluation, int class)
{
    const char *name =
        cJSON_GetStringValue(cJSON_GetArrayItem(json_member(evaluation, "classes"), class));
    return name ? name : "";
}

/* The confusion matrix, at a size that fits. Each cell is the largest count of its block, and that
 * as a share of its row. */
struct heatmap {
    int side;
    struct heatmap_cell {
        int count;
        double share;
    } * cells;
    struct pair {
        int count, truth, predicted;
    } pairs[MOST_PAIRS + 1];
};

static void note_pair(struct heatmap *heatmap, struct pair pair)
{
    int at = MOST_PAIRS;
    for (; at > 0 && heatmap->pairs[at - 1].count < pair.count; at--)
        heatmap->pairs[at] = heatmap->pairs[at - 1];
    heatmap->pairs[at] = pair;
}

static void fill_heatmap(const cJSON *confusion, int classes, struct heatmap *heatmap)
{
    int truth = 0;
    for (const cJSON *row = confusion->child; row; row = row->next, truth++) {
        double total = 0;
        int predicted = 0;
        for (const cJSON *cell = row->child; cell; cell = cell->next)
            total += cell->valueint;
        for (const cJSON *cell = row->child; cell && predicted < classes;
             cell = cell->next, predicted++) {
            struct heatmap_cell *block =
                &heatmap->cells[truth * heatmap->side / classes * heatmap->side +
                                predicted * heatmap->side / classes];
            if (cell->valueint > block->count)
                *block = (struct heatmap_cell){cell->valueint, cell->valueint / total};
            if (cell->valueint > 0 && truth != predicted)
                note_pair(heatmap, (struct pair){cell->valueint, truth, predicted});
        }
    }
}

/* Where there is room a cell has its count, and otherwise only its shade. */
static void draw_cell(struct pen *pen, struct heatmap_cell cell, bool is_right, int width)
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
    } else if (cell.count < 1000 || width > 4) {
        pen_printf(pen, style, "%*d%s", width - 1, cell.count, shades[level]);
    } else {
        pen_printf(pen, style, "%*dk%s", width - 2, cell.count / 1000, shades[level]);
    }
}

static void draw_heatmap(const struct heatmap *heatmap, int classes, int selected, struct area area)
{
    enum { MARGIN = 4, WIDEST = 6 };
    int width = CLAMP((area.rect.width - MARGIN) / heatmap->side, 1, WIDEST);
    for (int y = 0; y < heatmap->side; y++) {
        struct pen pen = {area, 0, 1 + y}, heading = {area, MARGIN + y * width};
        int class = howmany(y * classes, heatmap->side),
            digits = 2 + (classes > 10) + (classes > 100);
        if (y % howmany(digits, width) == 0)
            pen_printf(&heading, STYLE_FAINT, "%*d", width > 3 ? width - 1 : 0, class);
        pen_printf(&pen,
                   selected >= 0 && y == selected * heatmap->side / classes ? STYLE_KEY
                                                                            : STYLE_FAINT,
                   "%*d ", MARGIN - 1, class);
        for (int x = 0; x < heatmap->side; x++)
            draw_cell(&pen, heatmap->cells[y * heatmap->side + x], x == y, width);
    }
}

static void draw_pairs(const cJSON *evaluation, const struct heatmap *heatmap, struct area area)
{
    struct panel panel = panel_begin(area, "Most confused");
    for (int i = 0; i < MOST_PAIRS && heatmap->pairs[i].count > 0; i++) {
        struct pen pen = {panel.inside, 0, i};
        pen_printf(&pen, STYLE_WARNING, "%5d ", heatmap->pairs[i].count);
        pen_write_fitted(&pen, STYLE_PLAIN,
                         path_format("%s → %s",
                                     confusion_class_name(evaluation, heatmap->pairs[i].truth),
                                     confusion_class_name(evaluation, heatmap->pairs[i].predicted))
                             .text);
    }
    panel_end(&panel, NULL);
}

void confusion_draw(const cJSON *evaluation, int selected, struct area area)
{
    const cJSON *confusion = json_member(evaluation, "confusion");
    int classes = cJSON_GetArraySize(confusion), width = area.rect.width, height = area.rect.height;
    bool is_wide = width > 2 * PAIRS_WIDTH + 20;
    struct rect map = {0, 0, is_wide ? width - PAIRS_WIDTH : width,
                       is_wide ? height : MIN(classes + 3, height - 5)};
    struct panel panel = panel_begin(area_within(area, map), "Confusion");
    struct heatmap heatmap = {MAX(MIN(MIN(classes, MOST_CELLS), MIN(panel.inside.rect.height - 1,
                                                                    panel.inside.rect.width - 4)),
                                  1)};
    if ((heatmap.cells =
             calloc((size_t)heatmap.side * (size_t)heatmap.side, sizeof *heatmap.cells))) {
        fill_heatmap(confusion, classes, &heatmap);
        draw_heatmap(&heatmap, classes, selected, panel.inside);
    }
    panel_end(&panel, "rows are the truth");
    draw_pairs(evaluation, &heatmap,
               area_within(area, is_wide
                                     ? (struct rect){map.width, 0, PAIRS_WIDTH, height}
                                     : (struct rect){0, map.height, width, height - map.height}));
    free(heatmap.cells);
}
