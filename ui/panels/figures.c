#include "ui/panels/figures.h"

#include <math.h>

#include "base/strings.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { FIGURES_WIDTH = 28 };

void figures_write_key(struct pen *pen, struct casebook_key key)
{
    pen_printf(pen, STYLE_STRONG, " %s", key.split == UNSET ? "all" : split_names[key.split]);
    if (key.step == UNSET)
        return;
    pen_field(pen, " at step ", STYLE_PLAIN, "%s", format_count(key.step).text);
    pen_field(pen, ", ", STYLE_PLAIN, "%s", variant_names[key.variant]);
}

static void write_score(struct pen *pen, const struct json *head, const char *name)
{
    int metric = metric_parse(name, &(int){0});
    if (metric != METRIC_NONE && json_is(json_member(head, name), JSON_NUMBER))
        pen_field(pen, path_format("  %s ", name).text, STYLE_VALIDATION, "%s",
                  metric_format(metric, json_number(head, name, 0), 2).text);
}

void figures_write_scores(struct pen *pen, const struct casebook *book, enum medium_kind medium,
                          const char *own_metric)
{
    /* There is seldom room for all, so the most telling come first. */
    static const char *const usual[MEDIUM_COUNT][8] = {
        [MEDIUM_IMAGES] = {"top1", "rank1", "map", "macro_f1", "top5", "rank5", "mean_class_top1"},
        [MEDIUM_TEXT] = {"loss", "top1", "perplexity"},
    };
    if (string_index(usual[medium], own_metric) < 0)
        write_score(pen, book->head, own_metric);
    for (const char *const *name = usual[medium]; *name; name++)
        write_score(pen, book->head, *name);
}

int figures_count_classes(const struct casebook *book)
{
    return MIN(json_size(json_member(book->head, "per_class")), book->label_count);
}

void figures_draw_classes(const struct casebook *book, int selected, struct area area)
{
    static const char *const keys[] = {"precision", "recall", "f1"};
    struct panel panel = panel_begin(area, "Classes");
    int count = figures_count_classes(book), height = panel.inside.rect.height - 1,
        first = list_first(selected, count, height);
    int name_width = panel.inside.rect.width - FIGURES_WIDTH - 2;
    struct pen pen = list_pen(panel.inside, 0, false);
    pen.column += name_width + 1;
    pen_printf(&pen, STYLE_FAINT, "%6s %6s %6s %6s", "images", "prec.", "recall", "F1");
    const struct json *row = json_item(json_member(book->head, "per_class"), first);
    for (int c = first; c < MIN(count, first + height); c++, row = row->next) {
        pen = list_pen(panel.inside, 1 + c - first, c == selected);
        list_cell(&pen, STYLE_PLAIN, name_width, path_format("%d %s", c, book->labels[c]).text);
        pen_printf(&pen, STYLE_FAINT, "%6lld", (long long)json_integer(row, "samples", 0));
        for (int i = 0; i < COUNT_OF(keys); i++)
            pen_printf(&pen, STYLE_PLAIN, " %6s",
                       label_share(json_number(row, keys[i], (double)NAN)).text);
    }
    panel_end(&panel, selected == UNSET ? NULL : list_position(selected, count).text);
}
