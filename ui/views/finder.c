/* The LR finder: a sweep's curve and its marks, or a table of trials, and a cursor whose rate can
 * be adopted. */
#include <math.h>

#include "ui/actions.h"
#include "ui/views/views.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { NOTES_HEIGHT = 5 };

struct finder {
    double cursor; /* a rate; 0 while it follows the sweep or its suggestion */
};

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
static double cursor_rate(const struct context *context)
{
    const struct finder *finder = context->state;
    return finder->cursor > 0 ? finder->cursor : search_result_suggestion(&context->board->search);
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

static void draw_curve(const struct context *context, struct area area)
{
    const struct sweep *sweep = &context->board->search.sweep;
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

    double cursor = cursor_rate(context);
    struct pen pen = chart_axis_pen(&chart, cursor);
    for (int row = 0; cursor > 0 && row <= pen.row; row++)
        pen_write(&(struct pen){pen.area, pen.column, row}, STYLE_KEY, row < pen.row ? "│" : "▲");
    chart_end(&chart, STYLE_LOSS);
    for (int mark = 0; has_marks(sweep) && mark < MARK_COUNT; mark++) {
        pen = chart_pen(&chart, on_curve(sweep, sweep->marks[mark]));
        pen_write(&pen, STYLE_VALIDATION, mark_symbols[mark]);
    }
}

/* The trial whose rate this is, or else the last. */
static int trial_at(const struct trials *trials, double rate)
{
    int index = 0;
    while (index < trials->count - 1 && trials->items[index].lr != rate)
        index++;
    return index;
}

static void draw_trial(const struct trials *trials, int index, bool is_selected, struct pen pen)
{
    static const enum style styles[] = {[TRIAL_RUNNING] = STYLE_LR,
                                        [TRIAL_COMPLETE] = STYLE_PLAIN,
                                        [TRIAL_PRUNED] = STYLE_FAINT,
                                        [TRIAL_DIVERGED] = STYLE_BAD,
                                        [TRIAL_CANCELLED] = STYLE_FAINT};
    const struct trial *trial = &trials->items[index];
    enum style style = styles[trial->state];
    pen_printf(&pen, is_selected ? STYLE_SELECTED : style, "%s%4d  %8.2e ", is_selected ? ">" : " ",
               index + 1, trial->lr);
    pen_printf(&pen, style, " %-9s %2d/%-2d ", trial_state_names[trial->state], trial->looks,
               trials->looks);
    if (trial->looks == 0)
        return;
    double score = trial_score(trials, trial);
    pen_printf(&pen, style, "%7s", metric_format(trials->metric, score, 2).text);
    pen_write(&pen, STYLE_VALIDATION, index == trials_best(trials) ? " ★ " : "   ");
    if (metric_table[trials->metric].format == METRIC_SHARE)
        meter_bar(&pen, trial->state == TRIAL_COMPLETE ? STYLE_ACCURACY : style, pen_room(&pen),
                  score);
}

static void draw_trials(const struct search_result *search, double cursor, struct panel *panel)
{
    const struct trials *trials = &search->trials;
    int rows = panel->inside.rect.height - 1, selected = trial_at(trials, cursor);
    int first = list_first(selected, trials->count, rows);
    pen_field(&panel->title, "  trials by ", STYLE_PLAIN, "%s, %d/%d",
              search_mode_names[search->mode], trials->count, trials->planned);
    pen_printf(&(struct pen){panel->inside}, STYLE_FAINT, "%5s  %8s  %-9s %-6s %s", "trial", "LR",
               "state", "looks", metric_table[search->trials.metric].name);
    for (int i = first; i < MIN(trials->count, first + rows); i++)
        draw_trial(trials, i, trials->items[i].lr == cursor,
                   (struct pen){panel->inside, 0, 1 + i - first});
}

/* The rate of the trial `by` rows from the cursor's. */
static double neighbour_rate(const struct trials *trials, double cursor, int by)
{
    return trials->items[CLAMP(trial_at(trials, cursor) + by, 0, trials->count - 1)].lr;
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
        pen_write_fitted(&pen, STYLE_PLAIN, " scored best, at a constant LR and with no EMA");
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

static void draw_notes(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct plan_event *plan = &board->plan;
    double cursor = cursor_rate(context);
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

static void draw(const struct context *context, struct area area)
{
    const struct sweep *sweep = &context->board->search.sweep;
    bool has_sweep = sweep->range.steps > 0;
    int width = area.rect.width, height = area.rect.height - (has_sweep ? NOTES_HEIGHT : 0);
    struct panel panel =
        panel_begin(area_within(area, (struct rect){0, 0, width, height}), "LR finder");
    if (!has_sweep) {
        paint_centred(panel.inside, height / 2 - 2, STYLE_PLAIN,
                      "f sweeps the learning rate upwards; g and t run trials.");
        paint_centred(panel.inside, height / 2 - 1, STYLE_FAINT,
                      "The run is left exactly as it was.");
        panel_end(&panel, NULL);
        return;
    }
    if (context->board->search.mode == SEARCH_RANGE) {
        pen_field(&panel.title, "  loss by learning rate, batch ", STYLE_PLAIN, "%d/%d",
                  sweep->count, sweep->range.steps);
        draw_curve(context, panel.inside);
    } else {
        draw_trials(&context->board->search, cursor_rate(context), &panel);
    }
    panel_end(&panel, NULL);
    draw_notes(context, area_within(area, (struct rect){0, height, width, NOTES_HEIGHT}));
}

static void move_cursor(struct context *context, uint32_t key)
{
    struct finder *finder = context->state;
    const struct sweep *sweep = &context->board->search.sweep;
    const struct trials *trials = &context->board->search.trials;
    int by = key == PRESS_RIGHT || key == PRESS_DOWN ? 1 : -1;
    if (trials->count > 0)
        finder->cursor = neighbour_rate(trials, cursor_rate(context), by);
    if (sweep->count == 0)
        return;
    int point =
        cursor_rate(context) > 0 ? nearest_point(sweep, cursor_rate(context)) : sweep->count / 2;
    point += by;
    finder->cursor = sweep_rate(sweep, CLAMP(point, 0, sweep->count - 1));
}

/* From left to right, and round again. */
static void next_mark(struct context *context, uint32_t key)
{
    (void)key;
    struct finder *finder = context->state;
    const double *marks = context->board->search.sweep.marks;
    double cursor = cursor_rate(context), first = (double)INFINITY, next = (double)INFINITY;
    if (!has_marks(&context->board->search.sweep))
        return;
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        first = fmin(first, marks[mark]);
        next = marks[mark] > cursor ? fmin(next, marks[mark]) : next;
    }
    finder->cursor = isfinite(next) ? next : first;
}

static void leave(struct context *context, uint32_t key)
{
    (void)key;
    if (context->board->state == STATE_SEARCHING)
        context_send_line(context, "cancel");
    context_show_home(context);
}

static void adopt(struct context *context, uint32_t key)
{
    double rate = cursor_rate(context);
    if (rate == 0) {
        board_notify(context->board, NOTICE_INFO,
                     "no learning rate is chosen: ← and → move the cursor");
        return;
    }
    leave(context, key);
    context_send_line(context, path_format("set optimizer.lr %.2g", rate).text);
}

static void reset_cursor(void *state)
{
    struct finder *finder = state;
    finder->cursor = 0;
}

/* It comes forward for a search, from whichever view that was asked for. */
static void on_command(struct context *context, void *state, const struct command *command)
{
    if (command->type != COMMAND_LR_FIND || context->board->state == STATE_DIVERGED)
        return;
    context_show(context, &finder_view);
    reset_cursor(state);
}

/* clang-format off */
static const struct action actions[] = {
    {{PRESS_LEFT, PRESS_RIGHT, PRESS_UP, PRESS_DOWN}, "← →", "move", "Move the cursor", move_cursor},
    {{'m'}, "m", "next mark", "Go to the next mark", next_mark},
    {{PRESS_ENTER}, "Enter", "adopt", "Use this learning rate", adopt, true},
    {{'f'}, "f", "sweep", NULL, action_send, true, footer_unless_diverged},
    {{'g', 't'}, "g t", "trials", NULL, action_send, true, footer_unless_diverged},
    {{PRESS_ESCAPE}, "Esc", "leave", "Cancel, and leave", leave},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view finder_view = {
    .title = "LR finder",
    .state_size = sizeof(struct finder),
    .actions = actions,
    .draw = draw,
    .on_command = on_command,
    .end_run = reset_cursor,
};
