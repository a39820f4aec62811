#include "state/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { MEDIAN_WINDOW = 5, DROPPED_AT_END = 5, FEWEST_POINTS = 10, SLOPE_REACH = 2 };

static const double smoothing = 0.98, stop_ratio = 4;

const char *const sweep_mark_names[] = {"steepest", "minimum/10", "valley", NULL};

double sweep_rate(const struct sweep *sweep, int point)
{
    const struct lr_search_spec *range = &sweep->range;
    return range->min * pow(range->max / range->min, (double)point / (range->steps - 1));
}

static int by_value(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

/* Sorts the values. Of two middle ones it takes the lower. */
static float median(float *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[(count - 1) / 2];
}

/* The average remembers for fifty points, so one early spike would look like a long descent. It
 * therefore takes each loss as the median of its neighbourhood. */
static void smooth(struct sweep *sweep)
{
    int width = MIN(sweep->count, MEDIAN_WINDOW);
    double average = 0;
    for (int i = 0; i < sweep->count; i++) {
        float near[MEDIAN_WINDOW];
        memcpy(near, sweep->loss + CLAMP(i - width / 2, 0, sweep->count - width),
               (size_t)width * sizeof *near);
        average = smoothing * average + (1 - smoothing) * (double)median(near, width);
        sweep->smoothed[i] = (float)(average / (1 - pow(smoothing, i + 1)));
    }
}

static int lowest(const float *curve, int begin, int end)
{
    int best = begin;
    for (int i = begin; i < end; i++)
        best = curve[i] < curve[best] ? i : best;
    return best;
}

bool sweep_add(struct sweep *sweep, float loss)
{
    if (!isfinite(loss))
        return false;
    sweep->loss[sweep->count++] = loss;
    smooth(sweep);
    double best = (double)sweep->smoothed[lowest(sweep->smoothed, 0, sweep->count)];
    return sweep->count < sweep->range.steps &&
           (double)sweep->smoothed[sweep->count - 1] - sweep->least_loss <=
               stop_ratio * (best - sweep->least_loss);
}

/* The usual difference between one batch's loss and the next. */
static float noise(const struct sweep *sweep)
{
    float steps[SPEC_MOST_SWEEP_STEPS];
    for (int i = 1; i < sweep->count; i++)
        steps[i - 1] = fabsf(sweep->loss[i] - sweep->loss[i - 1]);
    return median(steps, (sweep->count - 1) / 2); /* of the calm first half */
}

/* Points are evenly spaced in ln(rate), so slopes compare as differences. */
static int steepest(const float *curve, int begin, int end)
{
    int best = begin;
    float best_slope = INFINITY;
    for (int i = begin; i <= end; i++) {
        int left = MAX(i - SLOPE_REACH, begin), right = MIN(i + SLOPE_REACH, end);
        float slope = (curve[right] - curve[left]) / (float)(right - left);
        if (slope < best_slope) {
            best = i;
            best_slope = slope;
        }
    }
    return best;
}

static void decline(struct sweep *sweep, const char *reason)
{
    string_copy(sweep->reason, sizeof sweep->reason, reason);
}

void sweep_conclude(struct sweep *sweep)
{
    const float *curve = sweep->smoothed;
    int begin = sweep->count / 10, end = sweep->count - DROPPED_AT_END;
    if (end - begin < FEWEST_POINTS) {
        decline(sweep, "the curve is too short: lower lr_search.min, or raise lr_search.steps");
        return;
    }
    int bottom = lowest(curve, begin, end), top = begin;
    for (int i = begin; i < bottom; i++)
        top = curve[i] > curve[top] ? i : top;
    float fall = curve[top] - curve[bottom];
    float least = fmaxf(noise(sweep), 0.01f * (curve[top] - (float)sweep->least_loss));
    if (fall <= least) {
        decline(sweep,
                curve[end - 1] - curve[bottom] > least
                    ? "the loss only rises: no learning rate in the range lowers it clearly"
                    : "the curve is flat: no learning rate in the range changes the loss clearly");
        return;
    }

    /* The descent starts at the last point that is still within a twentieth of the top. */
    int start = bottom;
    while (curve[start] < curve[top] - fall / 20)
        start--;
    sweep->marks[MARK_STEEPEST] = sweep_rate(sweep, steepest(curve, start, bottom));
    sweep->marks[MARK_MINIMUM] = sweep_rate(sweep, bottom) / 10;
    sweep->marks[MARK_VALLEY] = sweep_rate(sweep, start + 2 * (bottom - start) / 3);
    /* Smoothing makes the curve lag towards high rates, so of the two the lower is the safer. */
    sweep->recommended =
        sweep->marks[MARK_VALLEY] <= sweep->marks[MARK_MINIMUM] ? MARK_VALLEY : MARK_MINIMUM;
}
