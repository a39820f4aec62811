#include "train/stopping.h"

#include <math.h>

#include "train/selection.h"

static const double least_gain = 2e-4;

/* As PyTorch's ReduceLROnPlateau. The loss is negated, so that higher is better. */
static bool training_improves(struct record *record, const struct train_state *state)
{
    double value = -state->epoch_sums.loss / state->epoch_sums.samples;
    if (record->is_set && !(value > record->value + least_gain * fabs(record->value)))
        return false;
    *record = (struct record){true, value, -value};
    return true;
}

static void judge_plateau(const struct train_state *state, int metric,
                          const struct schedule_spec *entry, struct plateau *plateau)
{
    if (entry->plateau.metric == PLATEAU_VAL
            ? selection_improves(metric, &plateau->record, &state->latest)
            : training_improves(&plateau->record, state)) {
        plateau->stale = 0;
    } else if (++plateau->stale > entry->plateau.patience) {
        plateau->stale = 0;
        plateau->cuts++;
    }
}

static void close_plateau(struct train_state *state, const struct experiment *live, int learner,
                          bool was_evaluated)
{
    struct scheduler scheduler = scheduler_of(state, live, learner);
    const struct schedule_spec *entry = schedule_plateau(scheduler);
    struct plateau *plateau = &state->plateaus[learner];
    if (!entry || !schedule_is_open(scheduler, entry, state->step))
        return;
    if (plateau->since != live->steered_at.plateaus[learner])
        *plateau = (struct plateau){.since = live->steered_at.plateaus[learner]};
    if (was_evaluated && !(learner == 0 && compression_state_is_pending(&state->compressed)))
        judge_plateau(state, live->eval.metric, entry, plateau);
    double share = (double)state->step / (double)(state->steps_per_epoch * live->train.epochs);
    if (plateau->cuts == 0 && share >= entry->plateau.force_at) {
        plateau->stale = 0;
        plateau->cuts = 1;
    }
}

/* A rate that is still rising, or is yet to be cut, has not had its chance. A run that has gone on
 * past an early stop starts its count afresh. */
static void judge_patience(struct train_state *state, const struct experiment *live)
{
    struct scheduler scheduler = scheduler_of(state, live, 0);
    int patience = live->train.early_stop.patience;
    bool counts = !schedule_is_rising(scheduler, state->step) &&
                  (!schedule_plateau(scheduler) || scheduler.cuts > 0);
    bool improves = selection_improves(live->eval.metric, &state->record, &state->latest);
    state->stale = counts && !improves ? state->stale % patience + 1 : 0;
}

void stopping_close_epoch(struct train_state *state, const struct experiment *live,
                          bool was_evaluated)
{
    for (int learner = 0; learner <= live->aux_models.count; learner++)
        close_plateau(state, live, learner, was_evaluated);
    if (was_evaluated && live->train.early_stop.enabled &&
        !compression_state_is_pending(&state->compressed))
        judge_patience(state, live);
}

bool stopping_is_due(const struct train_state *state, const struct experiment *live)
{
    return live->train.early_stop.enabled && state->stale == live->train.early_stop.patience &&
           state->latest.step == state->step && live->steered_at.length != state->step &&
           state->step < state->steps_per_epoch * live->train.epochs;
}
