#include "ui/widgets/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { DOTS_ACROSS = 2, DOTS_DOWN = 4, BRAILLE_BLANK = 0x2800 };
enum { LEAST_AXES_WIDTH = 24, LEAST_AXES_HEIGHT = 6, LEAST_LABEL_WIDTH = 3 };
enum { LEAST_SMOOTHING = 4, THICK_FROM_HEIGHT = 12 };

const struct smoothing chart_smoothings[CHART_SMOOTHINGS] = {
    {"light", 1}, {"medium", 4}, {"heavy", 16}, {"off", 0}};

struct dot {
    int x, y; /* from the plot's top left */
};

int chart_ticks_across(struct area area)
{
    return area.rect.width / 7;
}

static bool has_room_for_axes(struct area area)
{
    return area.rect.width >= LEAST_AXES_WIDTH && area.rect.height >= LEAST_AXES_HEIGHT;
}

int chart_rows(struct area area)
{
    return area.rect.height - (has_room_for_axes(area) ? 2 : 0);
}

static struct dot dot_of(const struct chart *chart, struct point point)
{
    const struct rect *plot = &chart->plot.rect;
    return (struct dot){
        (int)lround(axis_share(&chart->x, point.x) * (plot->width * DOTS_ACROSS - 1)),
        (int)lround((1 - axis_share(&chart->y, point.y)) * (plot->height * DOTS_DOWN - 1))};
}

struct pen chart_pen(const struct chart *chart, struct point point)
{
    struct dot dot = dot_of(chart, point);
    return (struct pen){chart->plot, dot.x / DOTS_ACROSS, dot.y / DOTS_DOWN};
}

struct pen chart_axis_pen(const struct chart *chart, double x)
{
    struct pen pen = chart_pen(chart, (struct point){x, 0});
    pen.row = chart->plot.rect.height;
    pen.area.rect.height += chart->has_axes;
    return pen;
}

static int label_width(const struct axis *axis)
{
    int width = LEAST_LABEL_WIDTH;
    double value;
    struct formatted label;
    for (int i = 0; axis_tick(axis, i, &value, &label); i++)
        width = MAX(width, (int)strlen(label.text));
    return width;
}

static void draw_axes(const struct chart *chart, int margin)
{
    int bottom = chart->plot.rect.height;
    for (int row = 0; row < bottom; row++)
        pen_write(&(struct pen){chart->whole, margin, row}, STYLE_FRAME, "│");
    struct pen line = {chart->whole, margin, bottom}, labels = {chart->whole, 0, bottom + 1};
    pen_write(&line, STYLE_FRAME, "└");
    pen_repeat(&line, STYLE_FRAME, "─", chart->plot.rect.width);

    double value;
    struct formatted label;
    for (int i = 0; axis_tick(&chart->y, i, &value, &label); i++) {
        struct pen pen = {chart->whole, 0, chart_pen(chart, (struct point){0, value}).row};
        pen_printf(&pen, STYLE_FAINT, "%*s", margin, label.text);
        pen_write(&pen, STYLE_FRAME, "┤");
    }
    for (int i = 0; axis_tick(&chart->x, i, &value, &label); i++) {
        struct pen tick = chart_axis_pen(chart, value);
        int length = paint_width(chart->whole.theme, label.text);
        int column = MIN(margin + 1 + tick.column - length / 2, chart->whole.rect.width - length);
        pen_write(&tick, STYLE_FRAME, "┬");
        if (column > labels.column) {
            labels.column = column;
            pen_write(&labels, STYLE_FAINT, label.text);
        }
    }
}

static void *new_cells(const struct chart *chart)
{
    size_t cells = (size_t)chart->plot.rect.width * (size_t)chart->plot.rect.height;
    return cells > 0 ? calloc(cells, sizeof *chart->cells) : NULL;
}

struct chart chart_begin(struct area area, struct axis x, struct axis y)
{
    struct chart chart = {area, area, x, y, has_room_for_axes(area)};
    if (chart.has_axes) {
        int margin = label_width(&y);
        chart.plot =
            area_within(area, (struct rect){margin + 1, 0, area.rect.width, chart_rows(area)});
        draw_axes(&chart, margin);
    }
    chart.cells = new_cells(&chart);
    return chart;
}

struct chart chart_layer(const struct chart *chart)
{
    struct chart layer = *chart;
    layer.cells = new_cells(chart);
    return layer;
}

static void set_dot(struct chart *chart, enum chart_plane plane, struct dot dot)
{
    static const uint8_t bits[DOTS_DOWN][DOTS_ACROSS] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
    int cell = dot.y / DOTS_DOWN * chart->plot.rect.width + dot.x / DOTS_ACROSS;
    chart->cells[cell][plane] |= bits[dot.y % DOTS_DOWN][dot.x % DOTS_ACROSS];
}

/* Thickness grows downwards. */
static void draw_segment(struct chart *chart, enum chart_plane plane, struct point from,
                         struct point to, int thickness)
{
    if (!chart->cells)
        return;
    struct dot a = dot_of(chart, from), b = dot_of(chart, to);
    int length = MAX(abs(b.x - a.x), abs(b.y - a.y));
    for (int i = 0; i <= length; i++) {
        double share = length ? (double)i / length : 0;
        struct dot dot = {a.x + (int)lround((b.x - a.x) * share),
                          a.y + (int)lround((b.y - a.y) * share)};
        for (int end = MIN(dot.y + thickness, chart->plot.rect.height * DOTS_DOWN); dot.y < end;
             dot.y++)
            set_dot(chart, plane, dot);
    }
}

void chart_segment(struct chart *chart, enum chart_plane plane, struct point from, struct point to)
{
    draw_segment(chart, plane, from, to, 1);
}

static struct point between(struct point from, struct point to, double share)
{
    return (struct point){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

/* Where the line from `end` to `other` comes within the y axis. */
static struct point clip(const struct chart *chart, struct point end, struct point other)
{
    double y = CLAMP(end.y, chart->y.low, chart->y.high);
    return y == end.y ? end : between(end, other, (y - end.y) / (other.y - end.y));
}

void chart_clipped_segment(struct chart *chart, enum chart_plane plane, struct point from,
                           struct point to)
{
    if (axis_meets(&chart->y, from.y, to.y))
        chart_segment(chart, plane, clip(chart, from, to), clip(chart, to, from));
}

/* Where the shade cannot be told from the line by its colour, only its edges are drawn. */
static bool fills_shade(const struct chart *chart)
{
    return chart->plot.theme->colours == 256 && chart->plot.theme->unicode;
}

void chart_band(struct chart *chart, const struct point lows[2], const struct point highs[2])
{
    int columns = abs(dot_of(chart, lows[1]).x - dot_of(chart, lows[0]).x);
    chart_clipped_segment(chart, PLANE_SHADE, lows[0], lows[1]);
    chart_clipped_segment(chart, PLANE_SHADE, highs[0], highs[1]);
    for (int i = 0; fills_shade(chart) && i <= columns; i++) {
        double share = (double)i / MAX(columns, 1);
        chart_clipped_segment(chart, PLANE_SHADE, between(lows[0], lows[1], share),
                              between(highs[0], highs[1], share));
    }
}

/* The steps that share a column of dots, or one step where there are columns to spare. */
struct bin {
    int64_t after, last;
    double x;
    struct summary values;
};

/* Start from a zeroed bin. Bins with no values are passed over. */
static bool next_bin(const struct chart *chart, const struct series *series, struct bin *bin)
{
    double stride =
        (chart->x.high - chart->x.low) / MAX(chart->plot.rect.width * DOTS_ACROSS - 1, 1);
    double low = chart->x.low;
    while (bin->last < MIN(series->steps, (int64_t)chart->x.high)) {
        bin->after = MAX(bin->last, (int64_t)low - 1);
        double column = round(((double)(bin->after + 1) - low) / stride);
        bin->last = MAX((int64_t)(low + (column + 0.5) * stride), bin->after + 1);
        bin->x = low + column * stride;
        bin->values = series_summary(series, bin->after, bin->last);
        if (bin->values.count > 0)
            return true;
    }
    return false;
}

static struct point smoothed(const struct chart *chart, const struct series *series, struct bin bin)
{
    int64_t reach = MIN(chart_smoothings[chart->smoothing].factor *
                            MAX(2 * (bin.last - bin.after), LEAST_SMOOTHING),
                        bin.after / 2);
    struct summary near = series_summary(series, bin.after - reach, bin.last + reach);
    return (struct point){bin.x, near.sum / (double)near.count};
}

void chart_noisy_series(struct chart *chart, const struct series *series)
{
    struct point previous = {(double)NAN};
    for (struct bin bin = {0}; next_bin(chart, series, &bin);) {
        struct point low = {bin.x, bin.values.low}, high = {bin.x, bin.values.high};
        struct point mean = smoothed(chart, series, bin),
                     from = isnan(previous.x) ? mean : previous;
        if (axis_meets(&chart->y, low.y, high.y)) {
            chart_segment(chart, PLANE_SHADE, low, fills_shade(chart) ? high : low);
            chart_segment(chart, PLANE_SHADE, high, high);
        }
        if (axis_meets(&chart->y, from.y, mean.y))
            draw_segment(chart, PLANE_LINE, from, mean,
                         chart->plot.rect.height >= THICK_FROM_HEIGHT ? 2 : 1);
        previous = mean;
    }
}

void chart_overlay_series(const struct chart *chart, const struct series *series, enum style style,
                          const char *label)
{
    struct chart overlay = chart_layer(chart);
    struct point previous = {(double)NAN};
    for (struct bin bin = {0}; next_bin(chart, series, &bin);) {
        struct point mean = smoothed(chart, series, bin),
                     from = isnan(previous.x) ? mean : previous;
        if (axis_meets(&chart->y, from.y, mean.y))
            chart_segment(&overlay, PLANE_LINE, from, mean);
        previous = mean;
    }
    chart_end(&overlay, style);
    if (isnan(previous.x))
        return;
    struct pen pen = chart_pen(chart, previous);
    pen.column = MIN(pen.column + 1, chart->plot.rect.width - 1);
    pen_write(&pen, style, label);
}

void chart_exact_series(struct chart *chart, const struct series *series)
{
    struct point previous = {(double)NAN};
    for (struct bin bin = {0}; next_bin(chart, series, &bin);) {
        struct point mean = {bin.x, bin.values.sum / (double)bin.values.count};
        chart_segment(chart, PLANE_LINE, isnan(previous.x) ? mean : previous, mean);
        if (bin.values.high > 2 * bin.values.low)
            chart_segment(chart, PLANE_LINE, (struct point){bin.x, bin.values.low},
                          (struct point){bin.x, bin.values.high});
        previous = mean;
    }
}

static uint32_t character_of(const struct theme *theme, enum chart_plane plane, unsigned dots)
{
    enum { UPPER_DOTS = 1 | 2 | 8 | 16 };
    if (theme->unicode)
        return BRAILLE_BLANK + dots;
    if (plane == PLANE_LINE)
        return '*';
    return !(dots & UPPER_DOTS) ? '.' : dots & ~(unsigned)UPPER_DOTS ? ':' : '\'';
}

void chart_end(struct chart *chart, enum style line)
{
    int width = chart->plot.rect.width;
    for (int i = 0; chart->cells && i < width * chart->plot.rect.height; i++) {
        enum chart_plane plane = chart->cells[i][PLANE_LINE] ? PLANE_LINE : PLANE_SHADE;
        if (chart->cells[i][plane] == 0)
            continue;
        char character[5];
        utf8_encode(character_of(chart->plot.theme, plane, chart->cells[i][plane]), character);
        pen_write(&(struct pen){chart->plot, i % width, i / width}, line + (unsigned)plane,
                  character);
    }
    free(chart->cells);
    chart->cells = NULL;
}
