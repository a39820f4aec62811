/* One chart that fills the screen, with a crosshair. */
#include <curses.h>
#include <math.h>

#include "ui/actions.h"
#include "ui/panels/curves.h"
#include "ui/views/views.h"
#include "ui/widgets/panel.h"

enum { LEAST_SPAN = 8, FRAME_WIDTH = 10, SPIKE_STRETCH = 64 };

struct zoom {
    struct quantity quantity;
    int64_t first, span; /* the steps after `first`; a span of 0 is all of them */
    int64_t cursor;      /* 0 follows the latest step */
};

struct window_of_steps {
    int64_t after, last;
};

/* The nearest evaluation that has the chart's score, from that step on or back; or NULL. */
static const struct score_mark *find_mark(const struct context *context, int64_t step,
                                          bool forwards)
{
    const struct zoom *zoom = context->state;
    const struct board *board = context->board;
    enum split_kind split = board_charted_split(board);
    for (size_t i = 0; quantity_is_score(zoom->quantity) && i < board->score_mark_count; i++) {
        const struct score_mark *mark =
            &board->score_marks[forwards ? i : board->score_mark_count - 1 - i];
        if ((forwards ? mark->step >= step : mark->step <= step) && mark->split == split &&
            isfinite(quantity_at(zoom->quantity, board, mark)))
            return mark;
    }
    return NULL;
}

/* On a score's chart it is at an evaluation. */
static int64_t cursor_of(const struct context *context)
{
    const struct zoom *zoom = context->state;
    int64_t step = zoom->cursor ? MIN(zoom->cursor, context->board->step) : context->board->step;
    const struct score_mark *mark = find_mark(context, step, false);
    mark = mark ? mark : find_mark(context, step, true);
    return mark ? mark->step : step;
}

/* NaN if there is none. */
static double value_at_cursor(const struct context *context, struct quantity quantity)
{
    int64_t step = cursor_of(context);
    const struct score_mark *mark = find_mark(context, step, false);
    if (mark && quantity_is_score(quantity))
        return quantity_at(quantity, context->board, mark);
    struct summary value =
        series_summary(quantity_series(quantity, context->board), step - 1, step);
    return value.count > 0 ? value.sum : (double)NAN;
}

/* A window that follows the latest step moves in jumps. */
static struct window_of_steps window_of(const struct context *context)
{
    const struct zoom *zoom = context->state;
    int64_t steps = context->board->step, jump = MAX(zoom->span / 4, 1);
    if (zoom->span == 0 || zoom->span >= steps)
        return (struct window_of_steps){0, steps};
    int64_t after =
        zoom->cursor ? MIN(zoom->first, steps - 1) : howmany(steps - zoom->span, jump) * jump;
    return (struct window_of_steps){after, after + zoom->span};
}

static void write_values(const struct context *context, struct pen *pen)
{
    const struct zoom *zoom = context->state;
    const struct board *board = context->board;
    int64_t step = cursor_of(context);
    pen_field(pen, "  step ", STYLE_KEY, "%s", format_count(step).text);
    /* The chart's own comes first, and then the first three of the tracks that are not it. */
    struct quantity shown[4] = {zoom->quantity};
    for (int i = 1, track = 0; i < COUNT_OF(shown); track++)
        if (!quantity_is_track(zoom->quantity, (enum track)track))
            shown[i++] = (struct quantity){(enum track)track};
    for (int i = 0; i < COUNT_OF(shown); i++) {
        double value = value_at_cursor(context, shown[i]);
        if (!isnan(value))
            pen_field(pen, path_format("  %s ", quantity_name(shown[i]).text).text,
                      i == 0 ? STYLE_STRONG : STYLE_PLAIN, i == 0 ? "%.7g" : "%.4g", value);
    }
    pen_field(pen, "  epoch ", STYLE_PLAIN, "%lld",
              (long long)howmany(step, MAX(board->plan.steps_per_epoch, 1)));
}

static void draw(const struct context *context, struct area area)
{
    const struct zoom *zoom = context->state;
    struct window_of_steps window = window_of(context);
    struct panel panel =
        panel_begin(area, quantity_title(zoom->quantity, board_charted_split(context->board)).text);
    int ticks = chart_ticks_across(panel.inside);
    struct axis steps =
        window.last - window.after == context->board->step
            ? axis_of_steps(context->board->step, context->board->plan.total_steps, ticks)
            : axis_of_window(window.after, window.last, ticks * 2 / 3);
    struct chart chart = curve_begin(context, panel.inside, zoom->quantity, steps);
    double value = value_at_cursor(context, zoom->quantity);
    struct pen cross = chart_pen(&chart, (struct point){(double)cursor_of(context), value});
    for (int row = 0; !isnan(value) && row < chart.plot.rect.height; row++)
        pen_write(&(struct pen){chart.plot, cross.column, row}, STYLE_KEY, "│");
    curve_end(context, &chart, zoom->quantity);
    if (!isnan(value))
        pen_write(&cross, STYLE_SELECTED, "+");
    write_values(context, &panel.title);
    const char *outdated = curve_legend_of_outdated(context->board);
    struct path legend = path_format("steps %s to %s", format_count(window.after + 1).text,
                                     format_count(MIN(window.last, context->board->step)).text);
    if (!quantity_is_score(zoom->quantity))
        legend = path_format("%s  smoothing %s", legend.text,
                             chart_smoothings[context->charts.smoothing].name);
    else if (outdated)
        legend = path_format("%s  %s", legend.text, outdated);
    panel_end(&panel,
              path_format("%s%s", legend.text, chart.y.logarithmic ? "  log scale" : "").text);
}

static void next_chart(struct context *context, uint32_t key)
{
    struct zoom *zoom = context->state;
    struct quantities all = quantities_of(TRACK_LOSS, TRACK_DATA_SECONDS, context->board, 1);
    zoom->quantity = quantities_step(&all, zoom->quantity, key == PRESS_DOWN);
}

/* The window comes along, if it must. */
static void go_to(struct context *context, int64_t step)
{
    struct zoom *zoom = context->state;
    zoom->first = window_of(context).after;
    zoom->cursor = MAX(MIN(step, context->board->step), 1);
    zoom->first = MAX(CLAMP(zoom->first, zoom->cursor - zoom->span, zoom->cursor - 1), 0);
}

/* Of the steps that share a column it takes the worst, so that a spike can be landed on. */
static void move_cursor(struct context *context, uint32_t key)
{
    struct zoom *zoom = context->state;
    if (quantity_is_score(zoom->quantity)) {
        bool forwards = key == PRESS_RIGHT;
        const struct score_mark *mark =
            find_mark(context, cursor_of(context) + (forwards ? 1 : -1), forwards);
        if (mark)
            go_to(context, mark->step);
        return;
    }
    enum track track = zoom->quantity.track;
    struct window_of_steps window = window_of(context);
    int64_t stride = MAX((window.last - window.after) / MAX(getmaxx(stdscr) - FRAME_WIDTH, 1), 1);
    int64_t after = ((cursor_of(context) - 1) / stride + (key == PRESS_RIGHT ? 1 : -1)) * stride;
    if (after >= 0 && after < context->board->step)
        go_to(context, series_find_extreme(&context->board->tracks[track], after, after + stride,
                                           track == TRACK_ACCURACY));
}

static void pan(struct context *context, uint32_t key)
{
    struct zoom *zoom = context->state;
    struct window_of_steps window = window_of(context);
    int64_t by = (window.last - window.after) / 2 * (key == '<' || key == PRESS_PAGE_UP ? -1 : 1);
    if (key == PRESS_END) {
        zoom->cursor = 0;
        return;
    }
    go_to(context, key == PRESS_HOME ? 1 : cursor_of(context) + by);
    if (key != PRESS_HOME)
        zoom->first = MAX(MIN(window.after + by, context->board->step - zoom->span), 0);
    go_to(context, cursor_of(context));
}

static void scale(struct context *context, uint32_t key)
{
    struct zoom *zoom = context->state;
    struct window_of_steps window = window_of(context);
    int64_t span = window.last - window.after;
    span = key == '-' ? 2 * span : MAX(span / 2, LEAST_SPAN);
    zoom->span = span < context->board->step ? span : 0;
    zoom->first = MAX(MIN(cursor_of(context) - span / 2, context->board->step - span), 0);
}

/* How far a stretch's worst step stands out from its mean. A run's opening fall is no spike. */
static double prominence(const struct series *series, int64_t after, bool is_dip)
{
    struct summary own = series_summary(series, after, after + SPIKE_STRETCH);
    double mean = own.sum / (double)own.count;
    if (after == 0 && series->steps > SPIKE_STRETCH)
        mean = series_summary(series, 0, 1).sum;
    return is_dip ? mean - own.low : own.high - mean;
}

/* The most prominent in the window; or from one of those, the next less so. */
static void next_spike(struct context *context, uint32_t key)
{
    (void)key;
    struct zoom *zoom = context->state;
    if (quantity_is_score(zoom->quantity)) {
        board_notify(context->board, NOTICE_INFO, "spikes are in the charts of training steps");
        return;
    }
    const struct series *series = quantity_series(zoom->quantity, context->board);
    struct window_of_steps window = window_of(context);
    bool is_dip = zoom->quantity.track == TRACK_ACCURACY;
    int64_t here = MAX(cursor_of(context) - 1, 0) / SPIKE_STRETCH * SPIKE_STRETCH, found = UNSET;
    bool is_on_one =
        zoom->cursor == series_find_extreme(series, here, here + SPIKE_STRETCH, is_dip);
    double ceiling = is_on_one ? prominence(series, here, is_dip) : (double)INFINITY, best = 0;
    for (int64_t after = window.after / SPIKE_STRETCH * SPIKE_STRETCH;
         after < MIN(window.last, series->steps); after += SPIKE_STRETCH) {
        double height = prominence(series, after, is_dip);
        if (height > best && height < ceiling) {
            best = height;
            found = after;
        }
    }
    if (found != UNSET)
        go_to(context, series_find_extreme(series, found, found + SPIKE_STRETCH, is_dip));
}

static void list_files(struct context *context, uint32_t key)
{
    (void)key;
    int64_t step = cursor_of(context);
    context_start_job(context, path_format("The batch of step %lld", (long long)step).text,
                      &(struct job_request){JOB_LIST_BATCH, context->board->run.folder, step});
}

static void end_run(void *state)
{
    *(struct zoom *)state = (struct zoom){0};
}

/* clang-format off */
static const struct action actions[] = {
    {{PRESS_LEFT, PRESS_RIGHT}, "← →", "move", "Move the crosshair", move_cursor},
    {{'+', '-', '='}, "+ -", "zoom", "Zoom in, or out", scale},
    {{'<', '>', PRESS_PAGE_UP, PRESS_PAGE_DOWN, PRESS_HOME, PRESS_END}, "< >", "pan", "Pan; End follows the run", pan},
    {{'m'}, "m", "spike", "Go to the next spike", next_spike},
    {{PRESS_ENTER}, "Enter", "files", "List that step's files", list_files},
    {{PRESS_UP, PRESS_DOWN}, "↑ ↓", "chart", "Show another chart or metric", next_chart},
    {{'l'}, "l", "log", "Log scale, or linear", action_restyle_charts},
    {{'s'}, "s", "smooth", "More smoothing, or none", action_restyle_charts},
    {{PRESS_ESCAPE, 'z'}, "Esc", "back", "Go back", action_go_back},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view zoom_view = {
    .title = "Chart",
    .state_size = sizeof(struct zoom),
    .actions = actions,
    .draw = draw,
    .end_run = end_run,
};
