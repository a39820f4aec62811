/* How much of a study is behind it, and how long the rest will take. Work is counted in runs, so a
 * trial that rests at 12% of its steps has done 0.12. */
#pragma once

#include "study/study.h"

struct forecast {
    double share;        /* of all its work, that is done */
    double runs_left;    /* along the longest way, at the jobs that it has now */
    double seconds_left; /* NaN until a trial has shown its pace */
};

struct forecast forecast_of(const struct study *study, double unix_time);

/* That it has trained for. */
double forecast_seconds_of(const struct study_trial *trial, double unix_time);
