#include "ui/panels/scores.h"

#include <math.h>

#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

/* More curves than this would run together, and more trials are drawn as dots. */
enum { MOST_CURVES = 30, MOST_MARKS = 150 };
enum { EXPLAINS_WIDTH = sizeof "  explains 99%" - 1 };

/* Shares are charted in percent. */
static double unit_of(const struct scoreboard *board)
{
    return metric_table[board->study.metric].format == METRIC_SHARE ? 100 : 1;
}

static struct axis score_axis(const struct roster *roster, const struct scoreboard_span *span,
                              struct area area)
{
    struct summary range = roster->is_zoomed ? span->close : span->usual;
    double unit = unit_of(&roster->board);
    return (unit > 1 ? axis_of_percent : axis_linear)(range.low * unit, range.high * unit,
                                                      chart_rows(area));
}

/* Or UNSET, until one has a score. */
static int best_setting(const struct scoreboard *board)
{
    int trial = board->standings.best_trial;
    return trial == UNSET ? UNSET : trial / board->study.design.seeds;
}

/* Where runs differ in their steps, the axis is the percentage of each. */
static struct point along(const struct scoreboard *board, double share, double score)
{
    return (struct point){share * (board->common_total > 0 ? (double)board->common_total : 100),
                          score * unit_of(board)};
}

static void add_curve(const struct scoreboard *board, struct chart *chart, enum chart_plane plane,
                      const struct band *band)
{
    for (int i = 0; i < band->count; i++) {
        struct band_point from = band->points[MAX(i - 1, 0)], to = band->points[i];
        chart_clipped_segment(chart, plane, along(board, from.share, from.mean),
                              along(board, to.share, to.mean));
    }
}

static void draw_band(const struct scoreboard *board, const struct chart *chart, int setting,
                      enum style style)
{
    const struct band *band = &board->settings[setting].band;
    struct chart layer = chart_layer(chart);
    for (int i = 0; i < band->count && board->study.design.seeds > 1; i++) {
        struct band_point from = band->points[MAX(i - 1, 0)], to = band->points[i];
        chart_band(
            &layer,
            (struct point[]){along(board, from.share, from.low), along(board, to.share, to.low)},
            (struct point[]){along(board, from.share, from.high), along(board, to.share, to.high)});
    }
    chart_end(&layer, style);
}

static void draw_line(const struct scoreboard *board, const struct chart *chart, int setting,
                      enum style style)
{
    struct chart layer = chart_layer(chart);
    add_curve(board, &layer, PLANE_LINE, &board->settings[setting].band);
    chart_end(&layer, style);
}

/* One that is off the chart is an arrow at its edge. */
static void draw_mark(const struct chart *chart, struct point point, enum style style,
                      const char *mark)
{
    struct pen pen = chart_pen(chart, point);
    pen_write(&pen, style, point.y < chart->y.low ? "▼" : point.y > chart->y.high ? "▲" : mark);
}

static void mark_end(const struct scoreboard *board, const struct chart *chart, int setting,
                     enum style style, const char *mark)
{
    const struct band *band = &board->settings[setting].band;
    if (band->count > 0)
        draw_mark(chart, along(board, band_reach(band), band->points[band->count - 1].mean), style,
                  mark);
}

/* Without colours, only one curve can stand out, and that is the cursor's. */
void scores_draw_curves(const struct roster *roster, struct area area)
{
    const struct scoreboard *board = &roster->board;
    const char *metric = metric_table[board->study.metric].name;
    int best = best_setting(board), chosen = roster_setting(roster);
    if (board->curves.usual.count == 0 || chosen == UNSET) {
        panel_draw_empty(area, "Curves", "No trial has been scored yet.");
        return;
    }
    struct panel panel = panel_begin(area, "Curves");
    int64_t end = llround(along(board, 1, 0).x),
            reach = llround(along(board, fmin(board->reach, 1), 0).x);
    struct chart chart =
        chart_begin(panel.inside, axis_of_steps(reach, end, chart_ticks_across(panel.inside)),
                    score_axis(roster, &board->curves, panel.inside));
    bool shows_best = best != UNSET && best != chosen && area.theme->colours > 0;
    int count = board->standings.count, stride = (count + MOST_CURVES - 1) / MOST_CURVES;
    for (int place = 0; place < count; place += stride)
        add_curve(board, &chart, PLANE_SHADE,
                  &board->settings[board->standings.items[place].setting].band);
    chart_end(&chart, STYLE_FAINT);
    if (shows_best)
        draw_band(board, &chart, best, STYLE_BEST);
    draw_band(board, &chart, chosen, STYLE_CHOSEN);
    if (shows_best)
        draw_line(board, &chart, best, STYLE_BEST);
    draw_line(board, &chart, chosen, STYLE_CHOSEN);
    if (best != UNSET)
        mark_end(board, &chart, best, STYLE_BEST, "★");
    mark_end(board, &chart, chosen, STYLE_CHOSEN, "◆");

    pen_field(&panel.title, "  ", STYLE_FAINT, "%s by %s", metric,
              board->common_total > 0 ? "step" : "% of the run");
    pen_field(
        &panel.title, "  ", STYLE_CHOSEN, "◆ %s",
        label_score(board->study.metric, scoreboard_standing(board, chosen)->scores.mean).text);
    if (best != UNSET)
        pen_field(
            &panel.title, "  ", STYLE_BEST, "★ %s",
            label_score(board->study.metric, scoreboard_standing(board, best)->scores.mean).text);
    panel_end(&panel, stride > 1 ? path_format("one setting in %d", stride).text
                      : board->study.design.seeds > 1 ? "a band spans the seeds"
                                                      : NULL);
}

static struct axis key_axis(const struct scoreboard *board, int number, struct area area)
{
    const struct scoreboard_key *key = &board->keys[number];
    if (key->category_count > 0)
        return axis_of_names(key->names, key->category_count);
    if (board->study.design.space.dimensions[number].is_log)
        return axis_logarithmic(key->range.low, key->range.high, chart_ticks_across(area));
    return axis_of_range(key->range.low, key->range.high, chart_ticks_across(area));
}

/* A category's settings stand a little apart, by the golden ratio, so that few hide each other. */
static double place_of(const struct scoreboard *board, int key, int setting)
{
    const struct scoreboard_key *own = &board->keys[key];
    bool is_shared = own->category_count > 0 && board->study.design.space.count > 1;
    return own->places[setting] + (is_shared ? (fmod(0.5 + setting * 0.618034, 1) - 0.5) * 0.4 : 0);
}

static bool has_failed(enum study_state state)
{
    return state == STUDY_DIVERGED || state == STUDY_FAILED;
}

/* One that has failed lies at the chart's worst edge. False if it has no place. */
static bool find_point(const struct scoreboard *board, const struct chart *chart, int key,
                       int number, struct point *point)
{
    const struct study_trial *trial = &board->study.trials[number];
    double worst = metric_table[board->study.metric].is_lower_better ? chart->y.high : chart->y.low;
    *point =
        (struct point){place_of(board, key, number / board->study.design.seeds),
                       has_failed(trial->state) ? worst : trial->report.score * unit_of(board)};
    return !isnan(point->x) && !isnan(point->y);
}

static void draw_setting(const struct scoreboard *board, const struct chart *chart, int key,
                         int setting, enum style style, const char *mark)
{
    int seeds = board->study.design.seeds;
    struct point point;
    for (int i = setting * seeds; setting != UNSET && i < (setting + 1) * seeds; i++)
        if (find_point(board, chart, key, i, &point))
            draw_mark(chart, point, style, has_failed(board->study.trials[i].state) ? "×" : mark);
}

static void draw_trials(const struct roster *roster, const struct chart *chart, int key)
{
    /* In the order of drawing, so that what matters more lies on top. */
    static const struct look {
        enum study_state state;
        enum style style;
        const char *mark;
    } looks[] = {
        {STUDY_STOPPED, STYLE_FAINT, "+"}, {STUDY_WAITING, STYLE_FAINT, "+"},
        {STUDY_PRUNED, STYLE_FAINT, "+"},  {STUDY_FAILED, STYLE_BAD, "×"},
        {STUDY_DIVERGED, STYLE_BAD, "×"},  {STUDY_DONE, STYLE_LR, "•"},
        {STUDY_RUNNING, STYLE_KEY, "+"},
    };
    const struct scoreboard *board = &roster->board;
    for (const struct look *look = looks; look < looks + COUNT_OF(looks); look++) {
        bool has_dots =
            !has_failed(look->state) && study_count_trials(&board->study, look->state) > MOST_MARKS;
        struct chart layer = chart_layer(chart);
        struct point point;
        for (int i = 0; i < board->study.trial_count; i++) {
            if (board->study.trials[i].state != look->state ||
                !find_point(board, chart, key, i, &point))
                continue;
            if (has_dots)
                chart_clipped_segment(&layer, PLANE_LINE, point, point);
            else
                draw_mark(chart, point, look->style, look->mark);
        }
        chart_end(&layer, look->style);
    }
    draw_setting(board, chart, key, best_setting(board), STYLE_BEST, "★");
    draw_setting(board, chart, key, roster_setting(roster), STYLE_CHOSEN, "◆");
}

/* Through the mean of each value's finished trials, where the values have an order. */
static void add_trend(const struct scoreboard *board, struct chart *chart, int number)
{
    const struct scoreboard_key *key = &board->keys[number];
    struct point previous = {(double)NAN};
    for (int i = 0;
         i < key->category_count && board->study.design.space.dimensions[number].is_ordered; i++) {
        if (key->scores[i].count == 0)
            continue;
        struct point mean = {i, key->scores[i].sum / (double)key->scores[i].count * unit_of(board)};
        if (!isnan(previous.x))
            chart_clipped_segment(chart, PLANE_SHADE, previous, mean);
        previous = mean;
    }
}

static void draw_key(const struct roster *roster, struct area area, int key, const char *legend)
{
    const struct scoreboard *board = &roster->board;
    struct panel panel = panel_begin(
        area,
        label_ellipsize(board->study.design.space.dimensions[key].key, area.rect.width - 5).text);
    if (!isnan(board->keys[key].importance))
        pen_field(&panel.title, pen_room(&panel.title) >= EXPLAINS_WIDTH ? "  explains " : "  ",
                  STYLE_PLAIN, "%.0f%%", 100 * board->keys[key].importance);
    if (board->scores.usual.count == 0) {
        paint_centred(panel.inside, panel.inside.rect.height / 2 - 1, STYLE_FAINT,
                      "No scores yet.");
    } else {
        struct chart chart = chart_begin(panel.inside, key_axis(board, key, panel.inside),
                                         score_axis(roster, &board->scores, panel.inside));
        add_trend(board, &chart, key);
        chart_end(&chart, STYLE_FAINT);
        draw_trials(roster, &chart, key);
    }
    panel_end(&panel, legend);
}

void scores_draw_keys(const struct roster *roster, struct area area)
{
    int count = roster->board.study.design.space.count;
    struct chart_grid grid =
        layout_grid((struct rect){0, 0, area.rect.width, area.rect.height}, count);
    int shown = MIN(grid.columns * grid.rows, count),
        first = list_first(roster->key_row, count, shown);
    for (int i = 0; i < shown; i++)
        draw_key(roster, area_within(area, layout_cell(grid, i)),
                 roster->board.key_order[first + i],
                 i == shown - 1 ? "• done  + partial  ★ best  × failed" : NULL);
}

void scores_draw_importance(const struct roster *roster, struct area area)
{
    enum { WIDEST_BAR = 60 };
    const struct scoreboard *board = &roster->board;
    const struct space *space = &board->study.design.space;
    struct panel panel = panel_begin(area, "Which keys matter");
    int height = panel.inside.rect.height,
        first = list_first(roster->key_row, space->count, height), width = 0;
    for (int i = 0; i < space->count; i++)
        width =
            CLAMP(paint_width(area.theme, space->dimensions[i].key), width, area.rect.width / 2);
    for (int row = first; row < MIN(space->count, first + height); row++) {
        int key = board->key_order[row];
        double share = board->keys[key].importance;
        struct pen pen = list_pen(panel.inside, row - first, row == roster->key_row);
        list_cell(&pen, STYLE_PLAIN, width,
                  label_ellipsize(space->dimensions[key].key, width).text);
        if (isnan(share)) {
            pen_write_fitted(&pen, STYLE_FAINT, " too few trials to tell");
            continue;
        }
        pen_printf(&pen, STYLE_STRONG, "%4.0f%% ", 100 * share);
        meter_bar(&pen, STYLE_LR, MIN(pen_room(&pen), WIDEST_BAR), share);
    }
    panel_end(&panel, "how much of the ranking each key explains by itself");
}
