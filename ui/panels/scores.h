/* A study's charts: its scores along the steps, and against each key. */
#pragma once

#include "ui/context.h"

/* The settings' curves, with the band over the seeds of the best and of the cursor's. */
void scores_draw_curves(const struct roster *roster, struct area area);

/* A chart for each key, or as many as fit with that of the roster's `key_row` among them. */
void scores_draw_keys(const struct roster *roster, struct area area);

/* A bar for each key. */
void scores_draw_importance(const struct roster *roster, struct area area);
