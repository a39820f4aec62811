/* A run's record of the engines that it has used on a GPU. What it says is proof/referee.h's
 * business. */
#pragma once

#include "base/text.h"
#include "experiment/experiment.h"

/* Sets runtime.engines, if the folder has a record. */
enum status run_engines_read(const char *folder, struct experiment *experiment, struct error *err);

/* An empty record leaves any that is there, as a run that goes on on the CPU should. */
enum status run_engines_write(const char *folder, const struct text *record, struct error *err);
