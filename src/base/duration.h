/* Lengths of time, in people's words. */
#pragma once

#include <stdbool.h>

#include "base/format.h"

/* Takes 90s, 1.5h, 1h30m, "2 hours 5 min" and 1:30:00. Units must fall, and no number may lack
 * one, since neither 3h50 nor 1:30 is clear. The time must be above zero. */
bool duration_read(const char *words, double *seconds);

/* To the nearest second, or beyond an hour to the minute: 45 s, 7 min 30 s, 2 h. */
struct formatted duration_in_words(double seconds);
