/* A chart in dots, two across and four down in each cell: braille, or its likeness in ASCII.
 *
 * A cell has one colour, so there are two planes, and the line hides the shade behind it. Dots are
 * gathered until chart_end() draws them; symbols go on after that. */
#pragma once

#include "ui/paint.h"
#include "ui/series.h"
#include "ui/widgets/axis.h"

enum chart_plane { PLANE_LINE, PLANE_SHADE, PLANE_COUNT };

/* Each is how many times as far as the usual one it reaches. */
enum { CHART_SMOOTHINGS = 4 };
extern const struct smoothing {
    const char *name;
    int factor;
} chart_smoothings[CHART_SMOOTHINGS];

/* What the user has chosen for every chart. */
struct chart_style {
    bool logarithmic;
    int smoothing; /* one of CHART_SMOOTHINGS */
};

struct chart {
    struct area whole, plot;
    struct axis x, y;
    bool has_axes;
    uint8_t (*cells)[PLANE_COUNT]; /* NULL if there is no room, on screen or in memory */
    int smoothing;
};

/* How many ticks suit an area's width, and how many rows its plot will have. */
int chart_ticks_across(struct area area);
int chart_rows(struct area area);

/* Draws the axes, unless the area is too small to spare them the room. */
struct chart chart_begin(struct area area, struct axis x, struct axis y);

/* `line` is the line's style; the shade's is the one after it. */
void chart_end(struct chart *chart, enum style line);

/* After chart_end(): one on the same axes with no dots yet, to be drawn over it. */
struct chart chart_layer(const struct chart *chart);

struct point {
    double x, y;
};

void chart_segment(struct chart *chart, enum chart_plane plane, struct point from, struct point to);

/* As much of it as lies within a linear y axis. */
void chart_clipped_segment(struct chart *chart, enum chart_plane plane, struct point from,
                           struct point to);

/* Shades what lies between two segments that span the same x. */
void chart_band(struct chart *chart, const struct point lows[2], const struct point highs[2]);

/* Every step faintly, under a smoothed line. A column of dots spans its steps' least and greatest
 * values, so a spike of one step is never lost. */
void chart_noisy_series(struct chart *chart, const struct series *series);

/* After chart_end(): only the smoothed line, over what is there, with a label at its end. */
void chart_overlay_series(const struct chart *chart, const struct series *series, enum style style,
                          const char *label);

/* The line goes through the steps themselves. */
void chart_exact_series(struct chart *chart, const struct series *series);

/* A pen at the point's cell, and one on the x axis there. */
struct pen chart_pen(const struct chart *chart, struct point point);
struct pen chart_axis_pen(const struct chart *chart, double x);
