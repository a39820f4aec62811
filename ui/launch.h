/* Starting a run from a view. */
#pragma once

#include "ui/context.h"

/* Asks for settings, then trains, resumes or forks `subject`, and opens the run. `step` is UNSET
 * but for a fork from an earlier checkpoint. */
void launch_ask(struct context *context, enum job_kind kind, const char *subject, int64_t step);

/* Likewise, it starts a worker for a study, and opens that. */
void launch_ask_study(struct context *context, const char *folder);
