/* One number for each step of a run. Blocks of steps keep their totals, so that a chart of a
 * million steps costs little more than one of a thousand. A zeroed series is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of the steps that have a value. `low` and `high` mean nothing while `count` is 0. */
struct summary {
    int64_t count;
    double low, high, sum;
};

struct series {
    int64_t steps,
        skipped;   /* the latter counts all that were jumped since it was last cut to nothing */
    float *values; /* step N is at N - 1; NaN where it is not known */
    struct summary *blocks;
    size_t value_capacity, block_capacity;
};

/* Forgets this step and all later ones first. False if memory ran out; or if too many steps would
 * have been skipped, so that a damaged number cannot take it all. */
bool series_put(struct series *series, int64_t step, float value);

/* Keeps only the first `steps`. */
void series_truncate(struct series *series, int64_t steps);
void series_free(struct series *series);

/* Of the steps after `after` up to and including `last`; either may lie outside the series. */
struct summary series_summary(const struct series *series, int64_t after, int64_t last);

/* Of the last `steps`, or NaN. */
double series_recent_mean(const struct series *series, int64_t steps);

/* Of the steps in such a range, the first with the highest value, or the lowest; or the range's
 * first. */
int64_t series_find_extreme(const struct series *series, int64_t after, int64_t last, bool lowest);

void summary_join(struct summary *summary, struct summary more);

/* Ignores a value that is not finite. */
void summary_add(struct summary *summary, double value);
