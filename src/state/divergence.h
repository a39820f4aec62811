/* Divergence that the step's guard does not catch: losses that are finite, but so far above that of
 * guessing that they hardly ever recover. */
#pragma once

#include "experiment/spec.h"
#include "state/state.h"

bool loss_is_hopeless(const struct experiment *experiment, double loss);

/* So far beyond even that, that one batch is enough to tell. */
bool loss_has_exploded(const struct loss_spec *spec, int classes, double loss);

/* By its latest validation, and its epoch so far. */
bool train_state_is_hopeless(const struct train_state *state, const struct experiment *experiment);
