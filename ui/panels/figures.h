/* An evaluation's scores: those of the whole in a line, and each class's in a list. */
#pragma once

#include "review/casebook.h"
#include "ui/paint.h"

/* "val at step 20, ema". */
void figures_write_key(struct pen *pen, struct casebook_key key);

/* As many as fit, and first the metric that the run goes by. */
void figures_write_scores(struct pen *pen, const struct casebook *book, enum medium_kind medium,
                          const char *own_metric);

int figures_count_classes(const struct casebook *book);

/* `selected` may be UNSET. */
void figures_draw_classes(const struct casebook *book, int selected, struct area area);
