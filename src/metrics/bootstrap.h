/* A 95% interval for any score, by drawing the units that it was taken on with replacement. It is a
 * pure function: the same count of units always gets the same draws, so that two scores of the same
 * units are paired. */
#pragma once

#include "base/json_writer.h"

enum { BOOTSTRAP_RESAMPLES = 1000 };

struct interval {
    double low, high;
};

/* Wilson's, at 95%, for a share of independent samples. It has a width even if they all agree. */
struct interval interval_of_share(double share, int count);

/* Its two ends, or null if they are NaN. */
void interval_write(struct interval interval, const char *key, struct json_writer *writer);

/* The score, were each unit there as many times as its weight. It may be NaN. */
typedef double bootstrap_score(void *context, const int *weights);

/* The middle 95% of the resamples' scores, moved so that their median is the score itself: a
 * resample lacks a third of the units, and so of the rare classes, which biases a mean of classes.
 * Both ends are NaN if there are not two units, or if any score is not finite. */
enum status bootstrap_interval(int units, bootstrap_score *score, void *context,
                               struct interval *interval, struct error *err);
