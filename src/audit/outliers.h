/* Which images belong to no class. */
#pragma once

#include "audit/labelled.h"

/* An image with a higher score is worth a look. */
#define OUTLIERS_LISTED_SCORE 0.5f

/* Writes a score from 0 to 1 for each row. `radii` are as struct subject has them. A set with no
 * labels is judged by its neighbours alone. */
enum status outliers_score(struct labelled set, const float *radii, float *scores,
                           struct error *err);
