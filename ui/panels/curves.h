/* The Train view's charts. */
#pragma once

#include "ui/context.h"

void curve_draw_loss(const struct context *context, struct area area);
void curve_draw_accuracy(const struct context *context, struct area area);
void curve_draw_lr(const struct context *context, struct area area);
void curve_draw_gradient(const struct context *context, struct area area);

/* A track's chart, in two halves, between which things can be drawn under the curve. */
struct chart curve_begin(const struct context *context, struct area area, enum track track,
                         struct axis steps);
void curve_end(const struct context *context, struct chart *chart, enum track track);
struct axis curve_value_axis(struct summary range, enum track track, bool logarithmic, int rows);
