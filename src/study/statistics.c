#include "study/statistics.h"

#include <math.h>
#include <stdlib.h>

struct sample_summary statistics_summarise(const double *values, int count)
{
    double mean = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        double step = values[i] - mean;
        mean += step / (i + 1);
        squares += step * (values[i] - mean);
    }
    return (struct sample_summary){count, count > 0 ? mean : (double)NAN,
                                   count > 1 ? sqrt(squares / (count - 1)) : (double)NAN};
}

/* The regularised incomplete beta function, by its series in x, which is at most a half. */
static double beta_series(double x, double a, double b)
{
    double term = 1, sum = 1;
    for (int n = 0; term > 1e-15 * sum; n++)
        sum += term *= x * (a + b + n) / (a + 1 + n);
    return sum / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

/* The probability of a t beyond this one, either way. */
static double t_tails(double t, double freedom)
{
    double x = freedom / (freedom + t * t);
    return x <= 0.5 ? beta_series(x, freedom / 2, 0.5) : 1 - beta_series(1 - x, 0.5, freedom / 2);
}

/* The bound is sought upwards, since the series would overflow far beyond it. */
double statistics_t_bound(double confidence, double freedom)
{
    double low = 0, high = 1;
    while (t_tails(high, freedom) > 1 - confidence)
        high = 2 * (low = high);
    for (int i = 0; i < 40; i++)
        *(t_tails((low + high) / 2, freedom) > 1 - confidence ? &low : &high) = (low + high) / 2;
    return high;
}

double statistics_margin(struct sample_summary first, struct sample_summary second,
                         double confidence)
{
    double a = first.deviation * first.deviation / first.count;
    double b = second.deviation * second.deviation / second.count;
    if (!(a + b > 0))
        return a + b;
    double freedom = (a + b) * (a + b) / (a * a / (first.count - 1) + b * b / (second.count - 1));
    return statistics_t_bound(confidence, freedom) * sqrt(a + b);
}

double statistics_share_explained(const double *values, const int *groups, int count)
{
    int group_count = 1;
    for (int i = 0; i < count; i++)
        group_count = groups[i] < group_count ? group_count : groups[i] + 1;
    struct group {
        double sum, count;
    } *sums = calloc((size_t)group_count, sizeof *sums);
    if (!sums)
        return (double)NAN;
    struct sample_summary all = statistics_summarise(values, count);
    double total = all.deviation * all.deviation * (count - 1), between = 0;
    int used = 0;
    for (int i = 0; i < count; i++) {
        sums[groups[i]].sum += values[i] - all.mean;
        used += sums[groups[i]].count++ == 0;
    }
    for (const struct group *group = sums; group < sums + group_count; group++)
        between += group->count > 0 ? group->sum * group->sum / group->count : 0;
    free(sums);
    if (used < 2 || used == count || !(total > 0))
        return (double)NAN;
    double noise = (total - between) / (count - used);
    return fmax((between - (used - 1) * noise) / (total + noise), 0);
}
