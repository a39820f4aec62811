/* The classes that a run began with, which its checkpoints record. */
#pragma once

#include "experiment/experiment.h"

/* Sets `data.begun`, from the newest checkpoint that can be read. A run that has none has learned
 * nothing that depends on them, and leaves it as it was. */
enum status run_classes_recall(const char *run, struct experiment *experiment, struct error *err);

/* The same from a JSON array of names, and back. `run` may be NULL. */
enum status run_classes_read(const char *json, const char *run, struct experiment *experiment,
                             struct error *err);
void run_classes_write(const struct experiment *experiment, struct text *json);
