/* The learning-rate range sweep, as arithmetic: which rate comes next, when to stop, and what the
 * curve suggests. Whoever makes the updates also restores the weights. */
#pragma once

#include "experiment/spec.h"

enum sweep_mark { MARK_STEEPEST, MARK_MINIMUM, MARK_VALLEY, MARK_COUNT };
extern const char *const sweep_mark_names[];

/* A plain value, so that it can travel in events. */
struct sweep {
    struct lr_search_spec range;
    int count;
    float loss[SPEC_MOST_SWEEP_STEPS], smoothed[SPEC_MOST_SWEEP_STEPS];
    /* From sweep_conclude(). With nothing to recommend, the rates are 0 and there is a reason. */
    double marks[MARK_COUNT];
    enum sweep_mark recommended;
    char reason[96];
    double least_loss; /* that there could be, which is what losses are measured from */
};

double sweep_rate(const struct sweep *sweep, int point);

/* Takes the loss at sweep_rate(sweep, sweep->count). Returns whether to go on. */
bool sweep_add(struct sweep *sweep, float loss);

void sweep_conclude(struct sweep *sweep);
