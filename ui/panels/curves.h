/* The Train view's charts. */
#pragma once

#include "ui/context.h"
#include "ui/quantity.h"

void curve_draw_loss(const struct context *context, struct area area);
void curve_draw_accuracy(const struct context *context, struct area area);
void curve_draw_lr(const struct context *context, struct area area);
void curve_draw_gradient(const struct context *context, struct area area);
void curve_draw_score(const struct context *context, struct area area, struct quantity score);

/* A chart in two halves, between which things can be drawn under the curve. */
struct chart curve_begin(const struct context *context, struct area area, struct quantity quantity,
                         struct axis steps);
void curve_end(const struct context *context, struct chart *chart, struct quantity quantity);
struct axis curve_value_axis(struct summary range, struct quantity quantity, bool logarithmic,
                             int rows);

/* A score's line, which breaks wherever the images that it is of have changed. */
void curve_join_scores(struct chart *chart, const struct board *board, struct quantity score);

/* What tells of the marks that are of other images than the latest; or NULL if there are none. */
const char *curve_legend_of_outdated(const struct board *board);
