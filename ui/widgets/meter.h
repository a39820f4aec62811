/* Pictures that fit within a line of text. */
#pragma once

#include "ui/paint.h"
#include "ui/series.h"

/* A bar of `width` columns, filled to `share`. */
void meter_bar(struct pen *pen, enum style style, int width, double share);

/* One column of a sparkline, as high as `share`. */
void meter_column(struct pen *pen, enum style style, double share);

/* The steps after `after` in `width` columns, each as high as its largest value is of `top`. */
void meter_sparkline(struct pen *pen, enum style style, int width, const struct series *series,
                     int64_t after, double top);
