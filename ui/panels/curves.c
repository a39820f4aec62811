#include "ui/panels/curves.h"

#include <math.h>

#include "ui/widgets/chart.h"
#include "ui/widgets/panel.h"

enum { AVERAGED_STEPS = 50 };

/* A value that has blown up would flatten all the others on a linear axis. */
static const double logarithmic_from = 30, least_logarithm = 1e-6;

static enum style peer_style(int peer)
{
    return (enum style)(STYLE_PEER + peer % (STYLE_THIRD_PEER + 1 - STYLE_PEER));
}

struct axis curve_value_axis(struct summary range, struct quantity quantity, bool logarithmic,
                             int rows)
{
    if (quantity_is_percent(quantity))
        return axis_of_percent(fmin(range.low, 90), range.count ? range.high : 100, rows);
    if (logarithmic && range.high > 0)
        return axis_logarithmic(fmax(range.low, range.low > 0
                                                    ? least_logarithm * fmin(range.high, 1)
                                                    : range.high / 1e4),
                                range.high, rows / 2);
    return axis_linear(range.low, range.high, rows);
}

static bool is_in_view(const struct chart *chart, int64_t step)
{
    return (double)step >= chart->x.low && (double)step <= chart->x.high;
}

/* NULL if there is none. */
static const struct score_mark *last_mark(const struct board *board, enum split_kind split)
{
    for (size_t i = board->score_mark_count; i-- > 0;)
        if (board->score_marks[i].split == split)
            return &board->score_marks[i];
    return NULL;
}

const char *curve_legend_of_outdated(const struct board *board)
{
    const struct score_mark *last = last_mark(board, board_charted_split(board));
    for (size_t i = 0; last && i < board->score_mark_count; i++)
        if (board->score_marks[i].split == last->split &&
            !score_marks_are_alike(&board->score_marks[i], last))
            return "× before the data changed";
    return NULL;
}

static void draw_score_marks(const struct board *board, const struct chart *chart,
                             struct quantity quantity, enum split_kind split)
{
    const struct score_mark *last = last_mark(board, split);
    for (size_t i = 0; i < board->score_mark_count; i++) {
        const struct score_mark *mark = &board->score_marks[i];
        struct point point = {(double)mark->step, quantity_at(quantity, board, mark)};
        if (mark->split != split || !is_in_view(chart, mark->step) || !isfinite(point.y))
            continue;
        struct pen pen = chart_pen(chart, point);
        pen_write(&pen, split == SPLIT_TEST ? STYLE_STRONG : STYLE_VALIDATION,
                  !score_marks_are_alike(mark, last) ? "×"
                  : split == SPLIT_TEST              ? "t"
                                                     : "◆");
    }
}

/* Steering is drawn last, since it matters more than a checkpoint at the same place. */
static void draw_markers(const struct board *board, const struct chart *chart)
{
    for (enum marker_kind kind = MARKER_CHECKPOINT; kind <= MARKER_STEERING; kind++) {
        for (size_t i = 0; i < board->marker_count; i++) {
            const struct marker *mark = &board->markers[i];
            struct pen pen = chart_axis_pen(chart, (double)mark->step);
            if (mark->kind == kind && is_in_view(chart, mark->step))
                pen_write(&pen, kind == MARKER_STEERING ? STYLE_WARNING : STYLE_FAINT, mark->label);
        }
    }
}

void curve_join_scores(struct chart *chart, const struct board *board, struct quantity score)
{
    enum split_kind split = board_charted_split(board);
    const struct score_mark *previous = NULL;
    for (size_t i = 0; i < board->score_mark_count; i++) {
        const struct score_mark *mark = &board->score_marks[i];
        double value = quantity_at(score, board, mark);
        if (mark->split != split || !is_in_view(chart, mark->step) || !isfinite(value))
            continue;
        if (previous && score_marks_are_alike(previous, mark))
            chart_segment(
                chart, PLANE_LINE,
                (struct point){(double)previous->step, quantity_at(score, board, previous)},
                (struct point){(double)mark->step, value});
        previous = mark;
    }
}

struct chart curve_begin(const struct context *context, struct area area, struct quantity quantity,
                         struct axis steps)
{
    bool is_zoomed = steps.low > 0 || steps.high < (double)context->board->step;
    struct summary range = is_zoomed ? quantity_range(quantity, context->board,
                                                      (int64_t)steps.low - 1, (int64_t)steps.high)
                                     : quantity_range_of_run(quantity, context->board);
    double start = series_summary(quantity_series(quantity, context->board), 0, 1).high;
    bool has_blown_up = (quantity_is_track(quantity, TRACK_LOSS) ||
                         quantity_is_track(quantity, TRACK_GRADIENT_NORM)) &&
                        start > 0 && range.high > logarithmic_from * start;
    struct chart chart =
        chart_begin(area, steps,
                    curve_value_axis(range, quantity, context->charts.logarithmic || has_blown_up,
                                     chart_rows(area)));
    chart.smoothing = context->charts.smoothing;
    return chart;
}

static void draw_series(const struct board *board, struct chart *chart, enum track track)
{
    (track == TRACK_LR ? chart_exact_series : chart_noisy_series)(chart, &board->tracks[track]);
    chart_end(chart, track == TRACK_LOSS       ? STYLE_LOSS
                     : track == TRACK_ACCURACY ? STYLE_ACCURACY
                     : track == TRACK_LR       ? STYLE_LR
                                               : STYLE_GRADIENT);
    for (int peer = 0; track == TRACK_LOSS && peer < board->update.peers; peer++)
        chart_overlay_series(chart, &board->tracks[TRACK_PEER_LOSS + peer], peer_style(peer),
                             format_count(1 + peer).text);
}

void curve_end(const struct context *context, struct chart *chart, struct quantity quantity)
{
    const struct board *board = context->board;
    if (quantity_is_score(quantity)) {
        curve_join_scores(chart, board, quantity);
        chart_end(chart, STYLE_ACCURACY);
    } else {
        draw_series(board, chart, quantity.track);
    }
    draw_score_marks(board, chart, quantity, SPLIT_TEST);
    draw_score_marks(board, chart, quantity, SPLIT_VAL);
    if (quantity_is_score(quantity) || quantity.track <= TRACK_ACCURACY)
        draw_markers(board, chart);
}

static void draw_chart(const struct context *context, struct panel *panel, struct quantity quantity)
{
    const struct board *board = context->board;
    struct chart chart =
        curve_begin(context, panel->inside, quantity,
                    axis_of_steps(board->step, board->started ? board->plan.total_steps : INT32_MAX,
                                  chart_ticks_across(panel->inside)));
    curve_end(context, &chart, quantity);
    if (chart.y.logarithmic)
        pen_field(&panel->title, "  ", STYLE_FAINT, "log scale");
}

static double latest(const struct board *board, enum track track)
{
    return series_recent_mean(&board->tracks[track], 1);
}

static double average(const struct board *board, enum track track)
{
    return series_recent_mean(&board->tracks[track], AVERAGED_STEPS);
}

static const struct scores *taken_scores(const struct eval_event *eval)
{
    return eval->scores[eval->variant].samples > 0 ? &eval->scores[eval->variant] : NULL;
}

void curve_draw_loss(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct scores *validation = taken_scores(&board->validation);
    struct panel panel = panel_begin(area, "Loss");
    if (isfinite(latest(board, TRACK_LOSS))) {
        pen_field(&panel.title, "  ", STYLE_LOSS, "%s",
                  format_loss(latest(board, TRACK_LOSS)).text);
        pen_field(&panel.title, "  avg ", STYLE_PLAIN, "%s",
                  format_loss(average(board, TRACK_LOSS)).text);
    }
    if (validation && scores_loss(validation))
        pen_field(&panel.title, "  val ", STYLE_VALIDATION, "%s",
                  format_loss(scores_loss(validation)->value).text);
    if (board->update.peers > 0 && isfinite(board->update.mutual_losses[0]))
        pen_field(&panel.title, "  KL ", STYLE_PLAIN, "%s",
                  format_loss((double)board->update.mutual_losses[0]).text);
    for (int peer = 0; peer < board->update.peers; peer++)
        if (isfinite(board->update.losses[1 + peer]))
            pen_field(&panel.title, "  ", peer_style(peer), "aux%d %s", 1 + peer,
                      format_loss(average(board, (enum track)(TRACK_PEER_LOSS + peer))).text);
    draw_chart(context, &panel, (struct quantity){TRACK_LOSS});
    const char *legend = curve_legend_of_outdated(board);
    if (!legend && board->marker_count + board->score_mark_count > 0)
        legend = "◆ validation  c checkpoint";
    panel_end(&panel, legend);
}

/* `score` may be NULL. */
static void draw_score(struct pen *pen, const char *split, enum style style,
                       const struct score *score)
{
    if (!score)
        return;
    const char *label = metric_table[score->metric].label;
    pen_field(pen, path_format(label ? "%s %s " : "%s ", split, label).text, style, "%s",
              metric_format(score->metric, score->value, 1).text);
}

void curve_draw_accuracy(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct scores *validation = taken_scores(&board->validation),
                        *test = taken_scores(&board->test);
    struct panel panel = panel_begin(area, "Accuracy");
    if (isfinite(average(board, TRACK_ACCURACY)))
        pen_field(&panel.title, "  ", STYLE_ACCURACY, "%.1f%%", average(board, TRACK_ACCURACY));
    if (test)
        draw_score(&panel.title, "  test", STYLE_STRONG, scores_accuracy(test));
    if (test && !scores_loss(test))
        draw_score(&panel.title, "", STYLE_STRONG, scores_find_tie_breaker(test));
    if (validation)
        draw_score(&panel.title, "  val", STYLE_VALIDATION, scores_accuracy(validation));
    if (board_early_scores(board))
        draw_score(&panel.title, "  early val", STYLE_VALIDATION, scores_accuracy(&board->early));
    draw_chart(context, &panel, (struct quantity){TRACK_ACCURACY});
    panel_end(&panel, NULL);
    int width = MIN(paint_width(area.theme, board->plan.methods), area.rect.width - 5);
    struct area legend = area_within(
        area, (struct rect){area.rect.width - width - 3, area.rect.height - 1, width, 1});
    if (width > 0)
        pen_repeat(&(struct pen){area, area.rect.width - width - 4, area.rect.height - 1},
                   STYLE_PLAIN, " ", width + 2);
    pen_write_fitted(&(struct pen){legend}, STYLE_FAINT, board->plan.methods);
}

void curve_draw_score(const struct context *context, struct area area, struct quantity score)
{
    const struct board *board = context->board;
    enum split_kind split = board_charted_split(board);
    const struct score_mark *last = last_mark(board, split);
    double value = last ? quantity_at(score, board, last) : (double)NAN;
    struct panel panel = panel_begin(area, quantity_title(score, split).text);
    if (isfinite(value) && quantity_is_percent(score))
        pen_field(&panel.title, "  ", STYLE_VALIDATION, "%.1f%%", value);
    else if (isfinite(value))
        pen_field(&panel.title, "  ", STYLE_VALIDATION, "%s", format_loss(value).text);
    draw_chart(context, &panel, score);
    panel_end(&panel, "← → another score");
}

void curve_draw_gradient(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    struct panel panel = panel_begin(area, "Gradient norm");
    if (isfinite(latest(board, TRACK_GRADIENT_NORM)))
        pen_field(&panel.title, "  ", STYLE_GRADIENT, "%s",
                  format_loss(latest(board, TRACK_GRADIENT_NORM)).text);
    draw_chart(context, &panel, (struct quantity){TRACK_GRADIENT_NORM});
    panel_end(&panel, NULL);
}

static struct point planned(const struct plan_event *plan, int point)
{
    int64_t step = 1 + (plan->total_steps - 1) * point / (PLAN_POINTS - 1);
    return (struct point){(double)step, (double)plan->lr[point]};
}

/* The plan is dashed, so that it differs from the past without its colour too. */
static void draw_plan(const struct board *board, struct chart *chart)
{
    for (int i = 1; i < PLAN_POINTS; i++) {
        struct point from = planned(&board->plan, i - 1), to = planned(&board->plan, i);
        if (from.x > (double)board->step && isfinite(to.y) && chart_pen(chart, to).column % 3 != 2)
            chart_segment(chart, PLANE_SHADE, from, to);
    }
}

void curve_draw_lr(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct plan_event *plan = &board->plan;
    struct panel panel = panel_begin(area, "LR");
    struct summary range = series_summary(&board->tracks[TRACK_LR], 0, board->step);
    for (int i = 0; i < PLAN_POINTS; i++)
        if (planned(plan, i).x > (double)board->step)
            summary_add(&range, planned(plan, i).y);

    struct chart chart = chart_begin(
        panel.inside,
        axis_of_steps(plan->total_steps, plan->total_steps, chart_ticks_across(panel.inside)),
        axis_linear(0, range.high, chart_rows(panel.inside)));
    draw_plan(board, &chart);
    chart_exact_series(&chart, &board->tracks[TRACK_LR]);
    chart_end(&chart, STYLE_LR);
    if (board->started && (board->step > 0 || isfinite(plan->lr[0]))) {
        double rate = board->step > 0 ? latest(board, TRACK_LR) : (double)plan->lr[0];
        struct pen now = chart_pen(&chart, (struct point){(double)board->step, rate});
        pen_write(&now, STYLE_LR, "●");
        pen_field(&panel.title, "  ", STYLE_LR, "%.1e", rate);
        pen_field(&panel.title, "  base ", STYLE_PLAIN, "%.3g", plan->base_lr);
        if (board->update.momentum > 0)
            pen_field(&panel.title, "  momentum ", STYLE_PLAIN, "%.3g", board->update.momentum);
    }
    panel_end(&panel,
              board->step < plan->total_steps && isfinite(plan->lr[0]) ? "··· planned" : NULL);
}
