/* Several runs' curves, over the keys in which their experiments differ. */
#include <math.h>

#include "ui/actions.h"
#include "ui/comparison.h"
#include "ui/panels/curves.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { KEY_WIDTH = 24, WIDEST_VALUE = 48 };

struct overlay {
    struct comparison comparison;
    struct quantity second; /* beside the loss */
    int row;                /* among the differences */
};

static const enum style styles[COMPARISON_MOST_RUNS] = {
    STYLE_LOSS, STYLE_LR, STYLE_ACCURACY, STYLE_VALIDATION, STYLE_PEER, STYLE_SECOND_PEER};

static void scroll(struct context *context, uint32_t key)
{
    struct overlay *overlay = context->state;
    overlay->row = list_move(overlay->row, (int)overlay->comparison.differences.count, key);
}

static void next_chart(struct context *context, uint32_t key)
{
    struct overlay *overlay = context->state;
    struct quantities all = comparison_quantities(&overlay->comparison);
    overlay->second = quantities_step(&all, overlay->second, key == PRESS_RIGHT);
}

static bool has_unlike_images(const struct comparison *comparison)
{
    return comparison->footings.count > 1;
}

static struct formatted mark_of(int footing)
{
    static const struct formatted marks[] = {{"◆"}, {"●"}, {"▲"}, {"▼"}, {"×"}, {"+"}};
    return footing < COUNT_OF(marks) ? marks[footing] : footings_letter(footing - COUNT_OF(marks));
}

/* False if none is drawn. */
static bool draw_evaluations(const struct comparison *comparison, int run,
                             const struct chart *chart, struct quantity quantity)
{
    const struct board *board = &comparison->boards[run];
    bool has_drawn = false;
    for (size_t i = 0; i < board->score_mark_count; i++) {
        const struct score_mark *mark = &board->score_marks[i];
        struct point point = {(double)mark->step, quantity_at(quantity, board, mark)};
        int footing = comparison_footing_of(comparison, run, mark);
        if (footing == UNSET || !isfinite(point.y))
            continue;
        struct pen pen = chart_pen(chart, point);
        pen_write(&pen, styles[run], mark_of(footing).text);
        has_drawn = true;
    }
    return has_drawn;
}

static void number_last_score(const struct board *board, int run, const struct chart *chart,
                              struct quantity score)
{
    for (size_t i = board->score_mark_count; i-- > 0;) {
        const struct score_mark *mark = &board->score_marks[i];
        struct point point = {(double)mark->step, quantity_at(score, board, mark)};
        if (mark->split != board_charted_split(board) || !isfinite(point.y))
            continue;
        struct pen pen = chart_pen(chart, point);
        pen.column += pen_room(&pen) > 1 ? 1 : -1;
        pen_write(&pen, styles[run], format_count(1 + run).text);
        return;
    }
}

static const char *legend_of_marks(const struct comparison *comparison)
{
    if (has_unlike_images(comparison))
        return "compare only like marks";
    return comparison->footings.items->split == SPLIT_TEST ? "◆ test" : "◆ validation";
}

/* A run's number marks the end of its line. */
static void draw_chart(const struct context *context, struct quantity quantity, struct area area)
{
    const struct overlay *overlay = context->state;
    const struct comparison *comparison = &overlay->comparison;
    struct panel panel = panel_begin(area, comparison_title(comparison, quantity).text);
    int64_t steps = comparison_steps(comparison);
    struct chart chart =
        chart_begin(panel.inside, axis_of_steps(steps, steps, chart_ticks_across(panel.inside)),
                    curve_value_axis(comparison_range(comparison, quantity), quantity,
                                     context->charts.logarithmic, chart_rows(panel.inside)));
    chart.smoothing = context->charts.smoothing;
    chart_end(&chart, STYLE_PLAIN);
    for (int i = 0; i < comparison->count; i++) {
        const struct board *board = &comparison->boards[i];
        if (quantity_is_score(quantity)) {
            struct chart layer = chart_layer(&chart);
            curve_join_scores(&layer, board, quantity);
            chart_end(&layer, styles[i]);
        } else {
            chart_overlay_series(&chart, quantity_series(quantity, board), styles[i],
                                 format_count(1 + i).text);
        }
    }
    bool has_marks = false;
    for (int i = 0; i < comparison->count; i++)
        has_marks |= draw_evaluations(comparison, i, &chart, quantity);
    for (int i = 0; quantity_is_score(quantity) && i < comparison->count; i++)
        number_last_score(&comparison->boards[i], i, &chart, quantity);
    panel_end(&panel, has_marks ? legend_of_marks(comparison) : NULL);
}

static struct path describe_best(const struct comparison *comparison, int run)
{
    const struct overview_score *best = &comparison->overviews[run].scores[SPLIT_VAL];
    int footing = comparison_footing_of_best(comparison, run);
    bool is_marked = has_unlike_images(comparison) && footing != UNSET;
    return path_format("%s%s%s %s", label_score(best->footing.metric, best->value).text,
                       is_marked ? " " : "", is_marked ? mark_of(footing).text : "",
                       isfinite(best->value) ? metric_table[best->footing.metric].name : "");
}

static struct path describe_interval(const struct comparison *comparison, int run)
{
    const struct overview_score *best = &comparison->overviews[run].scores[SPLIT_VAL];
    return isnan(best->interval.low)
               ? (struct path){"-"}
               : path_format("%s to %s",
                             metric_format(best->footing.metric, best->interval.low, 1).text,
                             metric_format(best->footing.metric, best->interval.high, 1).text);
}

/* Of its last evaluation. */
static struct path describe_images(const struct comparison *comparison, int run)
{
    const struct board *board = &comparison->boards[run];
    int place = UNSET;
    for (size_t i = board->score_mark_count; place == UNSET && i-- > 0;)
        place = comparison_footing_of(comparison, run, &board->score_marks[i]);
    if (place == UNSET)
        return (struct path){"-"};
    const struct footing *footing = &comparison->footings.items[place];
    return path_format("%s %s %s", mark_of(place).text, format_count(footing->samples).text,
                       footing_noun(footing));
}

/* The last is shown only where the runs differ in it. */
static const struct {
    const char *label;
    enum style style;
    struct path (*describe)(const struct comparison *comparison, int run);
} results[] = {{"best", STYLE_STRONG, describe_best},
               {"95% interval", STYLE_PLAIN, describe_interval},
               {"scored on unlike data", STYLE_WARNING, describe_images}};

static int count_results(const struct comparison *comparison)
{
    return COUNT_OF(results) - !has_unlike_images(comparison);
}

static void draw_differences(const struct context *context, struct area area)
{
    const struct overlay *overlay = context->state;
    const struct comparison *comparison = &overlay->comparison;
    struct panel panel = panel_begin(area, "Differences");
    int count = (int)comparison->differences.count, selected = overlay->row,
        top = 1 + count_results(comparison), height = panel.inside.rect.height - top;
    int first = list_first(selected, count, height),
        width =
            MIN((panel.inside.rect.width - KEY_WIDTH - 3) / comparison->count - 1, WIDEST_VALUE);
    struct pen names = {panel.inside, KEY_WIDTH + 3};
    for (int i = 0; i < comparison->count; i++) {
        struct path name = label_ellipsize(comparison->boards[i].run.name, width - 2);
        list_cell(&names, styles[i], width, path_format("%d %s", 1 + i, name.text).text);
    }
    for (int row = 0; row < count_results(comparison); row++) {
        struct pen pen = list_pen(panel.inside, 1 + row, false);
        list_cell(&pen, STYLE_FAINT, KEY_WIDTH, results[row].label);
        for (int i = 0; i < comparison->count; i++)
            list_cell(&pen, results[row].style, width, results[row].describe(comparison, i).text);
    }
    for (int row = first; row < MIN(count, first + height); row++) {
        const struct difference *difference = &comparison->differences.rows[row];
        struct pen pen = list_pen(panel.inside, top + row - first, row == selected);
        list_cell(&pen, STYLE_KEY, KEY_WIDTH, label_ellipsize(difference->key, KEY_WIDTH).text);
        for (int i = 0; i < comparison->count; i++)
            list_cell(&pen, STYLE_PLAIN, width, difference_words(difference, i).text);
    }
    panel_end(&panel,
              count > 0 ? list_position(selected, count).text : "their experiments are the same");
}

static void draw(const struct context *context, struct area area)
{
    const struct overlay *overlay = context->state;
    int width = area.rect.width,
        height = area.rect.height - MIN((int)overlay->comparison.differences.count +
                                            count_results(&overlay->comparison) + 3,
                                        area.rect.height * 2 / 5);
    draw_chart(context, (struct quantity){TRACK_LOSS},
               area_within(area, (struct rect){0, 0, width / 2, height}));
    draw_chart(context, overlay->second,
               area_within(area, (struct rect){width / 2, 0, width - width / 2, height}));
    draw_differences(context,
                     area_within(area, (struct rect){0, height, width, area.rect.height - height}));
}

void overlay_open(struct context *context, const char *const *folders, int count)
{
    struct overlay overlay = {.second = {TRACK_ACCURACY}};
    struct error err;
    if (comparison_open(&overlay.comparison, folders, count, &err) != STATUS_OK) {
        comparison_free(&overlay.comparison);
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
        return;
    }
    context_show(context, &overlay_view);
    *(struct overlay *)context->state = overlay;
}

static void end_visit(void *state)
{
    struct overlay *overlay = state;
    comparison_free(&overlay->comparison);
}

/* clang-format off */
static const struct action actions[] = {
    {{PRESS_LEFT, PRESS_RIGHT}, "← →", "chart", "Show another chart or metric", next_chart},
    {{'l'}, "l", "log", "Log scale, or linear", action_restyle_charts},
    {{'s'}, "s", "smooth", "More smoothing, or none", action_restyle_charts},
    {{PRESS_ESCAPE, 'z'}, "Esc", "back", "Go back", action_go_back},
    SCROLL_ACTION(scroll),
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view overlay_view = {
    .title = "Overlay",
    .state_size = sizeof(struct overlay),
    .actions = actions,
    .draw = draw,
    .end_visit = end_visit,
};
