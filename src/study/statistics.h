/* Whether a difference is real. */
#pragma once

/* Of some values. `deviation` divides by one less than their count, and is NaN for fewer than two.
 */
struct sample_summary {
    int count;
    double mean, deviation;
};

struct sample_summary statistics_summarise(const double *values, int count);

/* The t within which, either way, so much of Student's distribution lies. */
double statistics_t_bound(double confidence, double freedom);

/* Half the width of Welch's interval for the difference of two means; NaN without a deviation. */
double statistics_margin(struct sample_summary first, struct sample_summary second,
                         double confidence);

/* The share of the values' variance that their groups explain, less what chance would: omega
 * squared, and at least 0. Groups count from 0. NaN if it cannot
 * be told. */
double statistics_share_explained(const double *values, const int *groups, int count);
