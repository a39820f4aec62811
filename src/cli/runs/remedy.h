/* What to do about scores that cannot be compared, or whose lead is unsettled. */
#pragma once

#include "cli/runs/cohort.h"

/* Appends a sentence and a command for the runs of these cohorts, which are all of one split; or
 * nothing, if there is no need. */
void remedy_write(const struct overviews *runs, const struct cohorts *cohorts, struct text *text);
