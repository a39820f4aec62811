/* The table of views. Those that are opened from another view may be named by that one. */
#pragma once

#include "findings/findings.h"
#include "ui/view.h"

extern const struct view train_view, zoom_view, eval_view, finder_view, checkpoints_view,
    model_view, runs_view, overlay_view, log_view, trials_view, curves_view, keys_view;
extern const struct view finding_views[FINDING_KINDS], guesses_view;

/* In the order of the tabs. It ends in a zeroed row. */
extern const struct view_row views[];

/* Shows the first of the audit's findings that is undecided. */
void finding_views_open(struct context *context);

/* Has a checkpoint of the run scored, and shows its mistakes in eval_view. */
void eval_view_open_checkpoint(struct context *context, int64_t step, enum split_kind split);

/* Reads these runs, and shows them in overlay_view. */
void overlay_open(struct context *context, const char *const *folders, int count);
