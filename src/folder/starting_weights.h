/* Which weights a run started from. Its files do not have their address's secrets, and a hub's
 * branch may move, so it is their hash that tells. See base/address.h. */
#pragma once

#include "base/progress.h"
#include "experiment/experiment.h"

/* A fork on changed data keeps its own, in a file that is named by its hash: see start_file.h. */
struct path starting_weights_own_name(const char *hash);
bool starting_weights_are_own(const char *file_name);

/* Where the folder `checkpoints`, of `run`, has that very file, the weights are named from the run,
 * which can then be moved. `peers` takes the place of the experiment's, and names come from `pool`.
 */
enum status starting_weights_localise(const char *run, const char *checkpoints,
                                      struct experiment *experiment,
                                      struct learner_spec peers[SPEC_MOST_MODELS],
                                      struct pool *pool, struct error *err);

bool starting_weights_have_url(const struct experiment *experiment);

/* Pins the addresses in a run's experiment to the hashes in its summary. */
enum status starting_weights_recall(const struct json *summary, struct experiment *experiment,
                                    struct error *err);

/* For two experiments in which experiment_find_change() finds none. Their addresses may still
 * differ in a secret part, which may be a fresh signature or may pick another file. So this fetches
 * what `given` leads to, if it can, and names a change if that is not what the run began with. */
enum status starting_weights_find_change(const struct experiment *given,
                                         const struct experiment *recorded,
                                         const struct progress *progress, struct text *change,
                                         struct error *err);
