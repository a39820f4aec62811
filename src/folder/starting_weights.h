/* Which weights a run started from. Its files do not have their address's secrets, and a hub's
 * branch may move, so it is their hash that tells. See base/address.h. */
#pragma once

#include "base/progress.h"
#include "experiment/experiment.h"

bool starting_weights_have_url(const struct experiment *experiment);

/* Pins the addresses in a run's experiment to the hashes in its summary. */
enum status starting_weights_recall(const cJSON *summary, struct experiment *experiment,
                                    struct error *err);

/* For two experiments in which experiment_find_change() finds none. Their addresses may still
 * differ in a secret part, which may be a fresh signature or may pick another file. So this fetches
 * what `given` leads to, if it can, and names a change if that is not what the run began with. */
enum status starting_weights_find_change(const struct experiment *given,
                                         const struct experiment *recorded,
                                         const struct progress *progress, struct text *change,
                                         struct error *err);
