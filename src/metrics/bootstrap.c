#include "metrics/bootstrap.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

struct interval interval_of_share(double share, int count)
{
    const double z = 1.959964, extra = z * z / count;
    double middle = (share + extra / 2) / (1 + extra),
           reach = z * sqrt((share * (1 - share) + extra / 4) / count) / (1 + extra);
    return (struct interval){CLAMP(middle - reach, 0, share), CLAMP(middle + reach, share, 1)};
}

void interval_write(struct interval interval, const char *key, struct json_writer *writer)
{
    if (isnan(interval.low))
        json_put_null(writer, key);
    else
        json_put_numbers(writer, key, (const double[]){interval.low, interval.high}, 2);
}

static int lowest_first(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Between the two nearest, as NumPy's is. */
static double quantile(const double sorted[BOOTSTRAP_RESAMPLES], double share)
{
    double place = share * (BOOTSTRAP_RESAMPLES - 1);
    int below = (int)place;
    return sorted[below] + (place - below) * (sorted[below + 1] - sorted[below]);
}

static void draw(int resample, int *weights, int units)
{
    struct random random = random_stream(random_key(0, RANDOM_BOOTSTRAP, 0), (uint64_t)resample, 0);
    memset(weights, 0, (size_t)units * sizeof *weights);
    for (int i = 0; i < units; i++)
        weights[random_below(&random, units)]++;
}

enum status bootstrap_interval(int units, bootstrap_score *score, void *context,
                               struct interval *interval, struct error *err)
{
    *interval = (struct interval){(double)NAN, (double)NAN};
    if (units < 2)
        return STATUS_OK;
    int *weights = malloc((size_t)units * sizeof *weights);
    if (!weights)
        return error_memory(err);
    for (int i = 0; i < units; i++)
        weights[i] = 1;
    double whole = score(context, weights), scores[BOOTSTRAP_RESAMPLES];
    bool is_finite = isfinite(whole);
    for (int i = 0; i < BOOTSTRAP_RESAMPLES && is_finite; i++) {
        draw(i, weights, units);
        scores[i] = score(context, weights);
        is_finite = isfinite(scores[i]);
    }
    free(weights);
    if (!is_finite)
        return STATUS_OK;
    qsort(scores, BOOTSTRAP_RESAMPLES, sizeof *scores, lowest_first);
    double bias = quantile(scores, 0.5) - whole;
    *interval = (struct interval){quantile(scores, 0.025) - bias, quantile(scores, 0.975) - bias};
    return STATUS_OK;
}
