/* A chart's axis: a range with round ends and round ticks. Its ends move in jumps, so that a
 * growing curve changes only the cells at its tip, which is what keeps traffic low over SSH. */
#pragma once

#include <stdbool.h>

#include "base/format.h"

struct axis {
    bool logarithmic;
    double low, high, tick;        /* of a logarithmic axis, powers of ten */
    double last_tick;              /* none above this is shown */
    const struct formatted *names; /* of the ticks, if they are categories; or NULL */
};

/* Each covers `low` to `high`, which must be finite. The first is upright, and its ticks fall
 * evenly on its rows. */
struct axis axis_linear(double low, double high, int rows);
struct axis axis_logarithmic(double low, double high, int ticks);

/* As the first, but its top row is never above 100. */
struct axis axis_of_percent(double low, double high, int rows);

/* From step 0 to a little past `step`, but not past `total`. */
struct axis axis_of_steps(int64_t step, int64_t total, int ticks);

struct axis axis_of_window(int64_t after, int64_t last, int ticks);

/* Level ones: with a little room at each end; and with a category at each of 0, 1, 2 and so on. */
struct axis axis_of_range(double low, double high, int ticks);
struct axis axis_of_names(const struct formatted *names, int count);

/* Where a value lies: 0 at the low end and 1 at the high end, and no further than those. */
double axis_share(const struct axis *axis, double value);

/* Whether any of what lies between two values is to be drawn. */
bool axis_meets(const struct axis *axis, double value, double other);

/* Tick number `index`, from the low end. False past the last. */
bool axis_tick(const struct axis *axis, int index, double *value, struct formatted *label);
