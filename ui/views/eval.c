/* The Eval view: each class's scores and the confusions, and under them or in their place the worst
 * cases, or a sample of text. */
#include <math.h>
#include <stdlib.h>

#include "folder/folder.h"
#include "ui/document.h"
#include "ui/panels/cases.h"
#include "ui/panels/sample.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum {
    BOTH_FROM_HEIGHT = 36,
    FIGURES_WIDTH = 28,
    MOST_PAIRS = 32,
    MOST_CELLS = 256,
    PAIRS_WIDTH = 36
};

struct eval_state {
    struct document document;
    bool shows_cases; /* where there is no room for both those and the classes */
    int row;          /* among whichever of the two scroll */
};

static int count_cases(const cJSON *evaluation)
{
    return cJSON_GetArraySize(json_member(evaluation, "cases"));
}

/* There is seldom room for all the scores, so the most telling come first. */
static const struct showing {
    const char *scores[8];
    int (*count_cases)(const cJSON *evaluation);
    void (*draw_cases)(const cJSON *evaluation, int row, struct area area);
} showings[MEDIUM_COUNT] = {
    [MEDIUM_IMAGES] = {{"top1", "rank1", "map", "macro_f1", "top5", "rank5", "mean_class_top1"},
                       count_cases,
                       cases_draw},
    [MEDIUM_TEXT] = {{"loss", "top1", "perplexity"}, sample_count_lines, sample_draw},
};

/* Where a run has no such file, its summary has all of it but the cases. */
static void refresh(struct context *context)
{
    struct eval_state *eval = context->state;
    struct document *document = &eval->document;
    const char *run = context->board->run.folder.text;
    struct path own = path_join(run, FOLDER_VIEW_EVAL);
    if (path_exists(own.text)) {
        document_refresh(document, own.text);
    } else if (document_refresh(document, path_join(run, FOLDER_SUMMARY).text)) {
        cJSON *summary = document->root;
        const char *split =
            split_names[cJSON_IsObject(json_member(summary, "test")) ? SPLIT_TEST : SPLIT_VAL];
        document->root = cJSON_IsObject(json_member(summary, split))
                             ? cJSON_DetachItemFromObject(summary, split)
                             : NULL;
        cJSON_AddStringToObject(document->root, "split", split);
        cJSON_Delete(summary);
    }
}

static int class_count(const cJSON *evaluation)
{
    return cJSON_GetArraySize(json_member(evaluation, "per_class"));
}

static const char *class_name(const cJSON *evaluation, int class)
{
    const char *name =
        cJSON_GetStringValue(cJSON_GetArrayItem(json_member(evaluation, "classes"), class));
    return name ? name : "";
}

static bool scrolls_cases(const struct eval_state *eval)
{
    return eval->shows_cases || class_count(eval->document.root) == 0;
}

static void scroll(struct context *context, uint32_t key)
{
    struct eval_state *eval = context->state;
    const cJSON *evaluation = eval->document.root;
    eval->row =
        list_move(eval->row,
                  scrolls_cases(eval) ? showings[context->board->run.medium].count_cases(evaluation)
                                      : class_count(evaluation),
                  key);
}

static void turn_page(struct context *context, uint32_t key)
{
    (void)key;
    struct eval_state *eval = context->state;
    eval->shows_cases ^= true;
    eval->row = 0;
}

static const char *page_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    if (!json_member(eval->document.root, "per_class"))
        return NULL;
    return eval->shows_cases ? "classes" : usual;
}

static void draw_classes(const cJSON *evaluation, int selected, struct area area)
{
    static const char *const keys[] = {"precision", "recall", "f1"};
    struct panel panel = panel_begin(area, "Classes");
    int count = class_count(evaluation), height = panel.inside.rect.height - 1,
        first = list_first(selected, count, height);
    int name_width = panel.inside.rect.width - FIGURES_WIDTH - 2;
    struct pen pen = list_pen(panel.inside, 0, false);
    pen.column += name_width + 1;
    pen_printf(&pen, STYLE_FAINT, "%6s %6s %6s %6s", "images", "prec.", "recall", "F1");
    const cJSON *row = cJSON_GetArrayItem(json_member(evaluation, "per_class"), first);
    for (int class = first; row && class < first + height; class ++, row = row->next) {
        pen = list_pen(panel.inside, 1 + class - first, class == selected);
        list_cell(&pen, STYLE_PLAIN, name_width,
                  path_format("%d %s", class, class_name(evaluation, class)).text);
        pen_printf(&pen, STYLE_FAINT, "%6lld", (long long)json_integer(row, "samples", 0));
        for (int i = 0; i < COUNT_OF(keys); i++)
            pen_printf(&pen, STYLE_PLAIN, " %6s",
                       label_share(json_number(row, keys[i], (double)NAN)).text);
    }
    panel_end(&panel, list_position(selected, count).text);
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
                         path_format("%s → %s", class_name(evaluation, heatmap->pairs[i].truth),
                                     class_name(evaluation, heatmap->pairs[i].predicted))
                             .text);
    }
    panel_end(&panel, NULL);
}

static void draw_confusion(const cJSON *evaluation, int selected, struct area area)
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

static void draw_score(struct pen *pen, const cJSON *evaluation, const char *name)
{
    if (cJSON_IsNumber(json_member(evaluation, name)))
        pen_field(
            pen, path_format("  %s ", name).text, STYLE_VALIDATION, "%s",
            metric_format(metric_parse(name, &(int){0}), json_number(evaluation, name, 0), 2).text);
}

static void draw_heading(const cJSON *evaluation, const char *own_metric, const char *const *usual,
                         struct pen pen)
{
    pen_printf(&pen, STYLE_STRONG, " %s", json_string(evaluation, "split", ""));
    pen_field(&pen, " at step ", STYLE_PLAIN, "%s",
              format_count(json_integer(evaluation, "step", 0)).text);
    pen_field(&pen, ", ", STYLE_PLAIN, "%s", json_string(evaluation, "variant", ""));
    if (string_index(usual, own_metric) < 0)
        draw_score(&pen, evaluation, own_metric);
    for (const char *const *name = usual; *name; name++)
        draw_score(&pen, evaluation, *name);
}

static void draw(const struct context *context, struct area area)
{
    const struct eval_state *eval = context->state;
    const cJSON *evaluation = eval->document.root;
    if (!evaluation) {
        panel_draw_empty(area, "Eval",
                         board_why_idle(context->board) ? "It has not been evaluated."
                         : context->board->run.samples[SPLIT_VAL] == 0
                             ? "Nothing has been evaluated yet, and there is no validation split."
                             : "Nothing has been evaluated yet; e does it now.");
        return;
    }
    const struct showing *showing = &showings[context->board->run.medium];
    draw_heading(evaluation, metric_table[context->board->plan.metric].name, showing->scores,
                 (struct pen){area});
    bool has_both = area.rect.height >= BOTH_FROM_HEIGHT && class_count(evaluation) > 0;
    int width = area.rect.width, rest = area.rect.height - 1, row = eval->row;
    int upper = has_both              ? MIN(MAX(class_count(evaluation) + 3, 12), rest / 2)
                : scrolls_cases(eval) ? 0
                                      : rest;
    int left = cJSON_GetArraySize(json_member(evaluation, "confusion")) > 0
                   ? CLAMP(width * 2 / 5, MIN(46, width * 2 / 3), 60)
                   : width;
    if (upper > 0)
        draw_classes(evaluation, scrolls_cases(eval) ? UNSET : row,
                     area_within(area, (struct rect){0, 1, left, upper}));
    if (upper > 0 && left < width)
        draw_confusion(evaluation, scrolls_cases(eval) ? UNSET : row,
                       area_within(area, (struct rect){left, 1, width - left, upper}));
    if (upper < rest)
        showing->draw_cases(evaluation, scrolls_cases(eval) ? row : UNSET,
                            area_within(area, (struct rect){0, 1 + upper, width, rest - upper}));
}

static void end_run(void *state)
{
    struct eval_state *eval = state;
    document_clear(&eval->document);
    eval->row = 0;
}

/* clang-format off */
static const struct action actions[] = {
    SCROLL_ACTION(scroll),
    {{'m'}, "m", "mistakes", "The mistakes, or the classes", turn_page, false, page_footer},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view eval_view = {
    .title = "Eval",
    .state_size = sizeof(struct eval_state),
    .actions = actions,
    .draw = draw,
    .refresh = refresh,
    .end_run = end_run,
};
