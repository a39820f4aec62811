/* What a data set's leaks do to a score. */
#pragma once

#include "audit/subject.h"

/* Fits a probe to the training split, and fills in the cost for each other split that has leaks
 * among the findings. `labels` has UNSET for an image that has no say. */
enum status leak_cost_find(const struct subject *subject, const int *labels,
                           struct findings *findings, struct error *err);
