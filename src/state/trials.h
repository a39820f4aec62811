/* Searching for a learning rate by trials, as arithmetic: which rate comes next, and which trial to
 * give up. Whoever makes the updates also scores them. */
#pragma once

#include "experiment/spec.h"
#include "metrics/metric.h"

enum { TRIAL_MOST_LOOKS = 10 };

enum trial_state { TRIAL_RUNNING, TRIAL_COMPLETE, TRIAL_PRUNED, TRIAL_DIVERGED, TRIAL_CANCELLED };
extern const char *const trial_state_names[];

struct trial {
    double lr;
    enum trial_state state;
    int looks;                      /* taken so far */
    float scores[TRIAL_MOST_LOOKS]; /* at each */
    float loss;                     /* the lowest of them */
};

/* A plain value, so that it can travel in events. */
struct trials {
    int metric;         /* of the scores */
    int planned, looks; /* trials in all, and looks at one that runs its course */
    int count;
    struct trial items[SPEC_MOST_TRIALS];
};

/* The best of its scores so far; NaN before the first. */
double trial_score(const struct trials *trials, const struct trial *trial);

/* The complete trial with the best score, and of those the lowest loss; or UNSET. */
int trials_best(const struct trials *trials);

void trials_begin(struct trials *trials, const struct lr_search_spec *spec, int metric, int looks);

/* Each adds a running trial, at a rate that has not been tried. There must be room in the plan. */
void trials_add_by_grid(struct trials *trials, const struct lr_search_spec *spec);
void trials_add_by_tpe(struct trials *trials, const struct lr_search_spec *spec, uint64_t seed);

/* Takes the running trial's next score, after which it may be complete or pruned. */
void trials_look(struct trials *trials, double score, double loss);
