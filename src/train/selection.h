/* Which of two validations is the better. A metric that counts images moves in jumps, and on a
 * small split mostly by chance. So it decides only by a lead beyond its margin of noise, and within
 * that the loss does, to which every image adds a little. */
#pragma once

#include "data/dataset.h"
#include "state/state.h"

/* What a split lets its metric tell apart. It is zeroed where every image counts alike. */
struct resolution {
    double one_image; /* the most that one can move the metric */
    double samples;   /* of equal weight, that would give as steady a mean */
};

enum status selection_resolve(const struct dataset *dataset, enum split_kind kind, int metric,
                              struct resolution *resolution, struct error *err);

/* Fills in the result's value and margin from its scores. */
void selection_rate(struct eval_result *result, int metric, struct resolution resolution);

/* Of two sets of weights at one step. */
bool selection_prefers(int metric, const struct eval_result *challenger,
                       const struct eval_result *holder);

/* Makes the latest validation the best if it is, and says whether. It is measured against the
 * best value so far, so that small falls cannot add up. */
bool selection_take_latest(int metric, struct train_state *state);

/* Whether the result is a clear gain on the record, which then moves up to it. */
bool selection_improves(int metric, struct record *record, const struct eval_result *result);
