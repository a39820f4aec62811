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
    int row; /* among the differences */
};

static const enum style styles[COMPARISON_MOST_RUNS] = {
    STYLE_LOSS, STYLE_LR, STYLE_ACCURACY, STYLE_VALIDATION, STYLE_PEER, STYLE_SECOND_PEER};

static void scroll(struct context *context, uint32_t key)
{
    struct overlay *overlay = context->state;
    overlay->row = list_move(overlay->row, (int)overlay->comparison.differences.count, key);
}

/* A run's number marks its evaluations, and the end of its line. */
static void draw_track(const struct context *context, enum track track, struct area area)
{
    const struct overlay *overlay = context->state;
    const struct comparison *comparison = &overlay->comparison;
    struct panel panel = panel_begin(area, track_kinds[track].title);
    int64_t steps = comparison_steps(comparison);
    struct chart chart =
        chart_begin(panel.inside, axis_of_steps(steps, steps, chart_ticks_across(panel.inside)),
                    curve_value_axis(comparison_range(comparison, track), track,
                                     context->charts.logarithmic, chart_rows(panel.inside)));
    chart.smoothing = context->charts.smoothing;
    chart_end(&chart, STYLE_PLAIN);
    for (int i = 0; i < comparison->count; i++)
        chart_overlay_series(&chart, &comparison->boards[i].tracks[track], styles[i],
                             format_count(1 + i).text);
    for (int i = 0; i < comparison->count; i++) {
        const struct board *board = &comparison->boards[i];
        for (const struct marker *mark = board->markers;
             mark < board->markers + board->marker_count; mark++) {
            struct pen pen =
                chart_pen(&chart, (struct point){(double)mark->step, mark->values[track]});
            if (mark->kind == MARKER_VALIDATION && isfinite(mark->values[track]))
                pen_write(&pen, styles[i], "◆");
        }
    }
    panel_end(&panel, "◆ validation");
}

static void draw_differences(const struct context *context, struct area area)
{
    const struct overlay *overlay = context->state;
    const struct comparison *comparison = &overlay->comparison;
    struct panel panel = panel_begin(area, "Differences");
    int count = (int)comparison->differences.count, selected = overlay->row,
        height = panel.inside.rect.height - 2;
    int first = list_first(selected, count, height),
        width =
            MIN((panel.inside.rect.width - KEY_WIDTH - 3) / comparison->count - 1, WIDEST_VALUE);
    struct pen names = {panel.inside, KEY_WIDTH + 3}, scores = list_pen(panel.inside, 1, false);
    list_cell(&scores, STYLE_FAINT, KEY_WIDTH, "best");
    for (int i = 0; i < comparison->count; i++) {
        const struct board *board = &comparison->boards[i];
        list_cell(
            &names, styles[i], width,
            path_format("%d %s", 1 + i, label_ellipsize(board->run.name, width - 2).text).text);
        list_cell(
            &scores, STYLE_STRONG, width,
            label_score(board->plan.metric, board->best.step > 0 ? board->best.value : (double)NAN)
                .text);
    }
    for (int row = first; row < MIN(count, first + height); row++) {
        const struct difference *difference = &comparison->differences.rows[row];
        struct pen pen = list_pen(panel.inside, 2 + row - first, row == selected);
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
        height = area.rect.height -
                 MIN((int)overlay->comparison.differences.count + 4, area.rect.height * 2 / 5);
    draw_track(context, TRACK_LOSS, area_within(area, (struct rect){0, 0, width / 2, height}));
    draw_track(context, TRACK_ACCURACY,
               area_within(area, (struct rect){width / 2, 0, width - width / 2, height}));
    draw_differences(context,
                     area_within(area, (struct rect){0, height, width, area.rect.height - height}));
}

void overlay_open(struct context *context, const char *const *folders, int count)
{
    struct overlay overlay = {0};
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
