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
    for (int64_t after = 0; after < series->steps; after += stride) {
        int64_t reach = is_exact ? 0
                                 : MIN(MAX(span / 100, 1),
                                       MIN(after, series->steps - after + series->steps / 100) / 2);
        struct summary own = series_summary(series, after, after + stride),
                       near = series_summary(series, after - reach, after + stride + reach);
        if (own.count == 0)
            continue;
        struct spot mean =
            spot_of(frame, (double)(after + own.count), near.sum / (double)near.count);
        double top = spot_of(frame, 0, own.high).y, bottom = spot_of(frame, 0, own.low).y;
        if (!is_exact)
            raster_fill(frame->raster, (int)mean.x, (int)top - 1, 2, (int)(bottom - top) + 2,
                        colour, 0.2);
        raster_line(frame->raster, isnan(previous.x) ? mean : previous, mean, 2.5, colour);
        previous = mean;
    }
}

static void draw_ring(struct raster *raster, struct spot spot, struct rgb colour)
{
    raster_line(raster, spot, spot, 13, colour);
    raster_line(raster, spot, spot, 7, paper);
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

static void draw_chart(struct raster *raster, const struct comparison *runs, enum track track,
                       bool logarithmic, int top)
{
    int64_t length = 1;
    for (int i = 0; i < runs->count; i++)
        length = MAX(length, (int64_t)ceil((double)runs->boards[i].step / unit_of(runs, i)));
    struct frame frame = {raster,
                          {LEFT, top + TOP, WIDTH - LEFT - RIGHT, CHART_HEIGHT - TOP - BOTTOM},
                          axis_of_steps(length, length, 10),
                          curve_value_axis(comparison_range(runs, track), track, logarithmic, 16),
                          1};
    draw_axes(&frame, track == TRACK_ACCURACY ? "Accuracy (%)" : track_kinds[track].title,
              goes_by_epoch(runs) ? "epoch" : "step");
    for (int i = 0; i < runs->count; i++) {
        frame.unit = unit_of(runs, i);
        draw_series(&frame, &runs->boards[i].tracks[track], track == TRACK_LR, colours[i]);
    }
    for (int i = 0; track <= TRACK_ACCURACY && i < runs->count; i++) {
        const struct board *board = &runs->boards[i];
        frame.unit = unit_of(runs, i);
        for (const struct marker *mark = board->markers;
             mark < board->markers + board->marker_count; mark++)
            if (mark->kind == MARKER_VALIDATION && isfinite(mark->values[track]))
                draw_ring(raster, spot_of(&frame, (double)mark->step, mark->values[track]),
                          colours[i]);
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

static void draw_legend(struct raster *raster, const struct comparison *runs, double y)
{
    for (int i = 0; i < runs->count; i++) {
        const struct board *board = &runs->boards[i];
        struct path best =
            board->best.step > 0
                ? path_format(" (best val %s %s)", metric_table[board->plan.metric].name,
                              metric_format(board->plan.metric, board->best.value, 2).text)
                : (struct path){""};
        raster_line(raster, (struct spot){LEFT, y + i * LINE - 7},
                    (struct spot){LEFT + 40, y + i * LINE - 7}, 4, colours[i]);
        write_text(raster, LEFT + 56, y + i * LINE, 0, false,
                   path_format("%s%s", label_ellipsize(name_of(runs, i), 60).text, best.text).text);
    }
    draw_ring(raster, (struct spot){LEFT + 20, y + runs->count * LINE - 7}, ink);
    write_text(raster, LEFT + 56, y + runs->count * LINE, 0, false,
               "validation; the lines are training batches, smoothed");
}

enum status plot_write(const struct comparison *runs, struct plot_options options, const char *path,
                       struct error *err)
{
    struct raster *raster;
    int charts = options.track_count * CHART_HEIGHT;
    enum status status =
        raster_new(WIDTH, charts + (runs->count + 2) * LINE, paper, FONT_SIZE, &raster, err);
    if (status == STATUS_OK) {
        for (int i = 0; i < options.track_count; i++)
            draw_chart(raster, runs, options.tracks[i], options.logarithmic, i * CHART_HEIGHT);
        draw_legend(raster, runs, charts + LINE);
        status = raster_save(raster, path, err);
    }
    raster_free(raster);
    return status;
}
