#include "ui/picture/plot.h"

#include <math.h>

#include "ui/panels/curves.h"
#include "ui/picture/raster.h"
#include "ui/widgets/label.h"

/* In pixels: at 200 to the inch it fills a page's width. */
enum {
    WIDTH = 1500,
    CHART_HEIGHT = 520,
    LEFT = 130,
    RIGHT = 50,
    TOP = 64,
    BOTTOM = 84,
    FONT_SIZE = 22 * 64,
    LETTER = 13,
    LINE = 34
};

/* That the legend lists: as many as have a mark of their own. */
enum { MOST_FOOTINGS = 12 };

static const struct rgb paper = {255, 255, 255}, ink = {32, 32, 32}, grid = {226, 226, 226};

/* Okabe and Ito's, which the colour-blind can tell apart. */
static const struct rgb colours[COMPARISON_MOST_RUNS] = {
    {0, 114, 178}, {213, 94, 0}, {0, 158, 115}, {204, 121, 167}, {230, 159, 0}, {86, 180, 233}};

struct frame {
    struct raster *raster;
    struct rect rect;
    struct axis x, y;
    double unit; /* the steps, of the run that is being drawn, to one along x */
};

/* `anchor` is the share of the text that lies left of `x`. */
static void write_text(struct raster *raster, double x, double baseline, double anchor, bool bold,
                       const char *text)
{
    struct text printable = {0};
    text_add_printable(&printable, text);
    int left = (int)lround(x - anchor * LETTER * (double)printable.length);
    for (const char *at = text_string(&printable); *at;) {
        uint32_t point;
        at += utf8_decode(at, &point);
        left += raster_character(raster, left, (int)lround(baseline), point, bold, ink);
    }
    text_free(&printable);
}

static struct spot spot_of(const struct frame *frame, double step, double value)
{
    return (struct spot){frame->rect.x +
                             axis_share(&frame->x, step / frame->unit) * frame->rect.width,
                         frame->rect.y + (1 - axis_share(&frame->y, value)) * frame->rect.height};
}

static void draw_axes(const struct frame *frame, const char *title, const char *unit_name)
{
    struct rect rect = frame->rect;
    struct formatted label;
    double value;
    for (int i = 0; axis_tick(&frame->y, i, &value, &label); i++) {
        int y = (int)lround(spot_of(frame, 0, value).y);
        raster_fill(frame->raster, rect.x, y, rect.width, 1, grid, 1);
        write_text(frame->raster, rect.x - 14, y + 8, 1, false, label.text);
    }
    for (int i = 0; axis_tick(&frame->x, i, &value, &label); i++) {
        int x = (int)lround(spot_of(frame, value, 0).x);
        raster_fill(frame->raster, x, rect.y, 1, rect.height, grid, 1);
        raster_fill(frame->raster, x, rect.y + rect.height, 2, 8, ink, 1);
        write_text(frame->raster, x, rect.y + rect.height + LINE, 0.5, false, label.text);
    }
    raster_fill(frame->raster, rect.x, rect.y, 2, rect.height, ink, 1);
    raster_fill(frame->raster, rect.x, rect.y + rect.height, rect.width, 2, ink, 1);
    write_text(frame->raster, rect.x, rect.y - 18, 0, true, title);
    write_text(frame->raster, rect.x + rect.width / 2.0, rect.y + rect.height + 2 * LINE, 0.5,
               false, unit_name);
}

/* A pixel's column spans its steps' least and greatest values, as in the workbench. */
static void draw_series(const struct frame *frame, const struct series *series, bool is_exact,
                        struct rgb colour)
{
    int64_t span = (int64_t)(frame->x.high * frame->unit),
            stride = MAX(span / frame->rect.width, 1);
    struct spot previous = {(double)NAN};
    double previous_value = (double)NAN;
    for (int64_t after = 0; after < series->steps; after += stride) {
        int64_t reach = is_exact ? 0
                                 : MIN(MAX(span / 100, 1),
                                       MIN(after, series->steps - after + series->steps / 100) / 2);
        struct summary own = series_summary(series, after, after + stride),
                       near = series_summary(series, after - reach, after + stride + reach);
        if (own.count == 0)
            continue;
        double value = near.sum / (double)near.count;
        struct spot mean = spot_of(frame, (double)(after + own.count), value);
        double top = spot_of(frame, 0, own.high).y, bottom = spot_of(frame, 0, own.low).y;
        if (!is_exact && axis_meets(&frame->y, own.low, own.high))
            raster_fill(frame->raster, (int)mean.x, (int)top - 1, 2, (int)(bottom - top) + 2,
                        colour, 0.2);
        if (axis_meets(&frame->y, previous_value, value))
            raster_line(frame->raster, isnan(previous.x) ? mean : previous, mean, 2.5, colour);
        previous = mean;
        previous_value = value;
    }
}

/* Each footing has a shape of its own: hollow, and once those are used up, full. */
static void draw_mark(struct raster *raster, struct spot spot, int footing, struct rgb colour)
{
    static const struct {
        int corners;
        double radius, turn; /* to the first corner, in half sides from the top */
    } shapes[] = {{16, 5.5}, {4, 8, 1}, {3, 9}, {4, 8}, {3, 9, 1}, {5, 7.5}};
    int shape = footing % COUNT_OF(shapes), corners = shapes[shape].corners;
    raster_line(raster, spot, spot, 9, footing < COUNT_OF(shapes) ? paper : colour);
    struct spot previous = spot;
    for (int i = 0; i <= corners; i++) {
        double angle = M_PI * (2 * i + shapes[shape].turn) / corners;
        struct spot corner = {spot.x + shapes[shape].radius * sin(angle),
                              spot.y - shapes[shape].radius * cos(angle)};
        if (i > 0)
            raster_line(raster, previous, corner, 2.5, colour);
        previous = corner;
    }
}

/* The line breaks wherever the images have changed. */
static void join_scores(const struct frame *frame, const struct comparison *runs, int run,
                        struct quantity score)
{
    const struct board *board = &runs->boards[run];
    struct spot previous = {0};
    int previous_footing = UNSET;
    for (size_t i = 0; i < board->score_mark_count; i++) {
        const struct score_mark *mark = &board->score_marks[i];
        double value = quantity_at(score, board, mark);
        int footing = comparison_footing_of(runs, run, mark);
        if (footing == UNSET || !isfinite(value))
            continue;
        struct spot spot = spot_of(frame, (double)mark->step, value);
        if (footing == previous_footing)
            raster_line(frame->raster, previous, spot, 2.5, colours[run]);
        previous = spot;
        previous_footing = footing;
    }
}

static void draw_marks(const struct frame *frame, const struct comparison *runs, int run,
                       struct quantity quantity)
{
    const struct board *board = &runs->boards[run];
    for (size_t i = 0; i < board->score_mark_count; i++) {
        const struct score_mark *mark = &board->score_marks[i];
        double value = quantity_at(quantity, board, mark);
        int footing = comparison_footing_of(runs, run, mark);
        if (footing != UNSET && isfinite(value))
            draw_mark(frame->raster, spot_of(frame, (double)mark->step, value), footing,
                      colours[run]);
    }
}

static int64_t epoch_length(const struct board *board)
{
    return MAX(board->plan.steps_per_epoch, 1);
}

/* By step, a run with larger batches would seem to stop early. */
static bool goes_by_epoch(const struct comparison *runs)
{
    for (int i = 1; i < runs->count; i++)
        if (epoch_length(&runs->boards[i]) != epoch_length(&runs->boards[0]))
            return true;
    return false;
}

static double unit_of(const struct comparison *runs, int index)
{
    return goes_by_epoch(runs) ? (double)epoch_length(&runs->boards[index]) : 1;
}

static struct axis value_axis(const struct comparison *runs, struct quantity quantity,
                              bool logarithmic)
{
    struct axis axis =
        curve_value_axis(comparison_range(runs, quantity), quantity, logarithmic, 16);
    if (quantity_is_percent(quantity)) {
        axis.low = fmax(axis.low, 0);
        axis.high = fmin(axis.high, 100);
    }
    return axis;
}

static void draw_chart(struct raster *raster, const struct comparison *runs,
                       struct quantity quantity, bool logarithmic, int top)
{
    int64_t length = 1;
    for (int i = 0; i < runs->count; i++)
        length = MAX(length, (int64_t)ceil((double)runs->boards[i].step / unit_of(runs, i)));
    struct frame frame = {raster,
                          {LEFT, top + TOP, WIDTH - LEFT - RIGHT, CHART_HEIGHT - TOP - BOTTOM},
                          axis_of_steps(length, length, 10),
                          value_axis(runs, quantity, logarithmic),
                          1};
    struct path title = path_format("%s%s", comparison_title(runs, quantity).text,
                                    quantity_is_percent(quantity) ? " (%)" : "");
    draw_axes(&frame, title.text, goes_by_epoch(runs) ? "epoch" : "step");
    for (int i = 0; i < runs->count; i++) {
        frame.unit = unit_of(runs, i);
        if (quantity_is_score(quantity))
            join_scores(&frame, runs, i, quantity);
        else
            draw_series(&frame, quantity_series(quantity, &runs->boards[i]),
                        quantity.track == TRACK_LR, colours[i]);
    }
    for (int i = 0; i < runs->count; i++) {
        frame.unit = unit_of(runs, i);
        draw_marks(&frame, runs, i, quantity);
    }
}

/* Two runs may have one name in different folders. */
static const char *name_of(const struct comparison *runs, int index)
{
    for (int i = 0; i < runs->count; i++)
        if (i != index && string_equal(runs->boards[i].run.name, runs->boards[index].run.name))
            return runs->boards[index].run.folder.text;
    return runs->boards[index].run.name;
}

static void draw_run_legend(struct raster *raster, const struct comparison *runs, int run, double y)
{
    const struct overview_score *best = &runs->overviews[run].scores[SPLIT_VAL];
    int metric = best->footing.metric, footing = comparison_footing_of_best(runs, run);
    struct path words = label_ellipsize(name_of(runs, run), 56);
    if (isfinite(best->value))
        words = path_format("%s (best val %s %s)", words.text, metric_table[metric].name,
                            metric_format(metric, best->value, 2).text);
    raster_line(raster, (struct spot){LEFT, y - 7}, (struct spot){LEFT + 40, y - 7}, 4,
                colours[run]);
    if (footing != UNSET)
        draw_mark(raster, (struct spot){LEFT + 20, y - 7}, footing, colours[run]);
    write_text(raster, LEFT + 56, y, 0, false, words.text);
}

static bool shows_training(const struct quantities *charts)
{
    for (int i = 0; i < charts->count; i++)
        if (!quantity_is_score(charts->items[i]))
            return true;
    return false;
}

static int count_legend_lines(const struct comparison *runs, const struct quantities *charts)
{
    size_t footings = runs->footings.count;
    return runs->count + (int)MIN(footings, MOST_FOOTINGS) + (footings > 1) +
           shows_training(charts);
}

static void draw_legend(struct raster *raster, const struct comparison *runs,
                        const struct quantities *charts, double y)
{
    for (int i = 0; i < runs->count; i++, y += LINE)
        draw_run_legend(raster, runs, i, y);
    for (int i = 0; i < (int)MIN(runs->footings.count, MOST_FOOTINGS); i++, y += LINE) {
        draw_mark(raster, (struct spot){LEFT + 20, y - 7}, i, ink);
        write_text(raster, LEFT + 56, y, 0, false,
                   path_format("on %s", footings_describe(&runs->footings, i).text).text);
    }
    if (runs->footings.count > 1) {
        write_text(raster, LEFT + 56, y, 0, true, "Only marks of the same shape can be compared.");
        y += LINE;
    }
    if (shows_training(charts))
        write_text(raster, LEFT + 56, y, 0, false,
                   "Lines that join no marks are training batches, smoothed.");
}

enum status plot_write(const struct comparison *runs, const struct plot_options *options,
                       const char *path, struct error *err)
{
    const struct quantities *charts = &options->charts;
    struct raster *raster;
    int bottom = charts->count * CHART_HEIGHT;
    enum status status = raster_new(WIDTH, bottom + (count_legend_lines(runs, charts) + 1) * LINE,
                                    paper, FONT_SIZE, &raster, err);
    if (status == STATUS_OK) {
        for (int i = 0; i < charts->count; i++)
            draw_chart(raster, runs, charts->items[i], options->logarithmic, i * CHART_HEIGHT);
        draw_legend(raster, runs, charts, bottom + LINE);
        status = raster_save(raster, path, err);
    }
    raster_free(raster);
    return status;
}
