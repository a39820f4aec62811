/* The validation scores of some trials as one curve: their mean, and the least and the greatest. */
#pragma once

#include "study/study.h"

struct band {
    int count;
    struct band_point {
        double share; /* of a run's steps, since settings may differ in how many there are */
        double mean, low, high;
    } points[REPORT_MOST_POINTS];
};

/* It has a point for each of the furthest trial's, from those trials that have got there. */
struct band band_of(const struct study_trial *trials, int count);

/* The mean, between its points; NaN outside them. */
double band_at(const struct band *band, double share);

/* The share at its last point, or 0. */
static inline double band_reach(const struct band *band)
{
    return band->count > 0 ? band->points[band->count - 1].share : 0;
}
