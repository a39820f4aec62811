/* The LR finder: a sweep's curve, its marks, and a cursor whose rate can be adopted. */
#include <math.h>

#include "ui/key.h"
#include "ui/views/views.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/panel.h"

enum { NOTES_HEIGHT = 5 };

static const char *const mark_symbols[MARK_COUNT] = {"▼", "○", "◆"};

static bool has_marks(const struct sweep *sweep)
{
    return sweep->marks[sweep->recommended] > 0;
}

static int nearest_point(const struct sweep *sweep, double rate)
{
    const struct lr_search_spec *range = &sweep->range;
    double point = log(rate / range->min) / log(range->max / range->min) * (range->steps - 1);
    return (int)lround(fmax(fmin(point, sweep->count - 1), 0));
}

static struct point on_curve(const struct sweep *sweep, double rate)
{
    return (struct point){rate, (double)sweep->smoothed[nearest_point(sweep, rate)]};
}

/* Until it is moved, the cursor is on the suggestion. 0 if it is nowhere. */
static double cursor_rate(const struct app *app)
{
    return app->finder_cursor > 0 ? app->finder_cursor
                                  : search_result_suggestion(&app->board->search);
}

/* The end of a sweep explodes, so the axis keeps to the descent, with some room around it. */
static struct axis loss_axis(const struct sweep *sweep, int rows)
{
    struct summary whole = {0}, early = {0};
    for (int i = 0; i < sweep->count; i++) {
        summary_add(&whole, (double)sweep->smoothed[i]);
        if (i <= sweep->count / 2)
            summary_add(&early, (double)sweep->smoothed[i]);
    }
    double room = fmax(early.high - whole.low, early.high / 20) / 2;
    return axis_linear(fmax(whole.low - room, 0), early.high + room, rows);
}

static void draw_curve(const struct app *app, struct area area)
{
    const struct sweep *sweep = &app->board->search.sweep;
    struct chart chart = chart_begin(
        area, axis_logarithmic(sweep->range.min, sweep->range.max, chart_ticks_across(area)),
        loss_axis(sweep, chart_rows(area)));
    for (int i = 0; i < sweep->count; i++) {
        struct point batch = {sweep_rate(sweep, i), (double)sweep->loss[i]};
        struct point smoothed = on_curve(sweep, batch.x);
        if (batch.y >= chart.y.low && batch.y <= chart.y.high)
            chart_segment(&chart, PLANE_SHADE, batch, batch);
        struct point previous = on_curve(sweep, sweep_rate(sweep, MAX(i - 1, 0)));
        if (fmin(previous.y, smoothed.y) <= chart.y.high)
            chart_segment(&chart, PLANE_LINE, previous, smoothed);
    }

    double cursor = cursor_rate(app);
    struct pen pen = chart_axis_pen(&chart, cursor);
    for (int row = 0; cursor > 0 && row <= pen.row; row++)
        pen_write(&(struct pen){pen.area, pen.column, row}, STYLE_KEY, row < pen.row ? "│" : "▲");
    chart_end(&chart, STYLE_LOSS);
    for (int mark = 0; has_marks(sweep) && mark < MARK_COUNT; mark++) {
        pen = chart_pen(&chart, on_curve(sweep, sweep->marks[mark]));
        pen_write(&pen, STYLE_VALIDATION, mark_symbols[mark]);
    }
}

static void draw_marks(const struct board *board, struct area area)
{
    const struct sweep *sweep = &board->search.sweep;
    struct pen pen = {area};
    if (board->state == STATE_SEARCHING) {
        pen_write_fitted(&pen, STYLE_FAINT,
                         "Searching. The weights go back to what they were when it ends.");
    } else if (trials_best(&board->search.trials) != UNSET) {
        pen_printf(&pen, STYLE_STRONG, "★ %.1e", search_result_suggestion(&board->search));
        pen_write_fitted(&pen, STYLE_PLAIN, " scored best, at a constant rate and with no EMA");
    } else if (!has_marks(sweep)) {
        pen_write(&pen, STYLE_WARNING, "None: ");
        pen_write_fitted(&pen, STYLE_PLAIN, sweep->reason);
    }
    for (enum sweep_mark mark = 0; has_marks(sweep) && mark < MARK_COUNT; mark++) {
        pen_printf(&pen, STYLE_VALIDATION, "%s ", mark_symbols[mark]);
        pen_printf(&pen, mark == sweep->recommended ? STYLE_STRONG : STYLE_PLAIN, "%s %.1e%s  ",
                   sweep_mark_names[mark], sweep->marks[mark],
                   mark == sweep->recommended ? " ★" : "");
    }
}

static void draw_notes(const struct app *app, struct area area)
{
    const struct board *board = app->board;
    const struct plan_event *plan = &board->plan;
    double cursor = cursor_rate(app);
    struct panel panel = panel_begin(area, "Suggestions");
    panel_end(&panel, has_marks(&board->search.sweep) ? "★ recommended" : NULL);
    draw_marks(board, panel.inside);

    struct pen pen = {panel.inside, 0, 1};
    pen_field(&pen, "now     base ", STYLE_PLAIN, "%.1e", plan->base_lr);
    pen_field(&pen, ", which the schedule makes ", STYLE_PLAIN, "%.1e",
              plan->base_lr * plan->lr_factor);
    if (cursor == 0)
        return;
    pen = (struct pen){panel.inside, 0, 2};
    pen_field(&pen, "cursor  base ", STYLE_LR, "%.1e", cursor);
    pen_field(&pen, ", which the schedule makes ", STYLE_LR, "%.1e", cursor * plan->lr_factor);
    if (board->search.mode == SEARCH_RANGE)
        pen_field(&pen, "; loss ", STYLE_PLAIN, "%s",
                  format_loss(on_curve(&board->search.sweep, cursor).y).text);
}

void finder_draw(const struct app *app, struct area area)
{
    const struct sweep *sweep = &app->board->search.sweep;
    bool has_sweep = sweep->range.steps > 0;
    int width = area.rect.width, height = area.rect.height - (has_sweep ? NOTES_HEIGHT : 0);
    struct panel panel =
        panel_begin(area_within(area, (struct rect){0, 0, width, height}), "LR finder");
    if (!has_sweep) {
        paint_centred(panel.inside, height / 2 - 2, STYLE_PLAIN,
                      "f sweeps the rate upwards; g and t run trials.");
        paint_centred(panel.inside, height / 2 - 1, STYLE_FAINT,
                      "The run is left exactly as it was.");
        panel_end(&panel, NULL);
        return;
    }
    if (app->board->search.mode == SEARCH_RANGE) {
        pen_field(&panel.title, "  loss by rate, batch ", STYLE_PLAIN, "%d/%d", sweep->count,
                  sweep->range.steps);
        draw_curve(app, panel.inside);
    } else {
        trials_draw(&app->board->search, cursor_rate(app), &panel);
    }
    panel_end(&panel, NULL);
    draw_notes(app, area_within(area, (struct rect){0, height, width, NOTES_HEIGHT}));
}

void finder_move(struct app *app, uint32_t key)
{
    const struct sweep *sweep = &app->board->search.sweep;
    const struct trials *trials = &app->board->search.trials;
    int by = key == PRESS_RIGHT || key == PRESS_DOWN ? 1 : -1;
    if (trials->count > 0)
        app->finder_cursor = trials_neighbour(trials, cursor_rate(app), by);
    if (sweep->count == 0)
        return;
    int point = cursor_rate(app) > 0 ? nearest_point(sweep, cursor_rate(app)) : sweep->count / 2;
    point += by;
    app->finder_cursor = sweep_rate(sweep, CLAMP(point, 0, sweep->count - 1));
}

/* From left to right, and round again. */
void finder_next_mark(struct app *app, uint32_t key)
{
    (void)key;
    const double *marks = app->board->search.sweep.marks;
    double cursor = cursor_rate(app), first = (double)INFINITY, next = (double)INFINITY;
    if (!has_marks(&app->board->search.sweep))
        return;
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        first = fmin(first, marks[mark]);
        next = marks[mark] > cursor ? fmin(next, marks[mark]) : next;
    }
    app->finder_cursor = isfinite(next) ? next : first;
}

void finder_adopt(struct app *app, uint32_t key)
{
    double rate = cursor_rate(app);
    if (rate == 0) {
        board_say(app->board, NOTICE_INFO, "no rate is chosen: ← and → move the cursor");
        return;
    }
    finder_leave(app, key);
    app_send_line(app, path_format("set optimizer.lr %.2g", rate).text);
}

void finder_leave(struct app *app, uint32_t key)
{
    (void)key;
    if (app->board->state == STATE_SEARCHING)
        app_send_line(app, "cancel");
    app_show(app, FOCUS_TRAIN);
}
