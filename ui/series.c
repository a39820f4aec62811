#include "ui/series.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/memory.h"

enum { BLOCK_STEPS = 64, MOST_SKIPPED = 1000000 };

void summary_join(struct summary *summary, struct summary more)
{
    if (more.count == 0)
        return;
    summary->low = summary->count ? fmin(summary->low, more.low) : more.low;
    summary->high = summary->count ? fmax(summary->high, more.high) : more.high;
    summary->sum += more.sum;
    summary->count += more.count;
}

void summary_add(struct summary *summary, double value)
{
    if (isfinite(value))
        summary_join(summary, (struct summary){1, value, value, value});
}

/* A block's summary is made when its last step comes, and only whole blocks are ever read. */
static void append(struct series *series, float value)
{
    series->values[series->steps++] = value;
    if (series->steps % BLOCK_STEPS != 0)
        return;
    struct summary block = {0};
    for (int64_t i = series->steps - BLOCK_STEPS; i < series->steps; i++)
        summary_add(&block, (double)series->values[i]);
    series->blocks[series->steps / BLOCK_STEPS - 1] = block;
}

bool series_put(struct series *series, int64_t step, float value)
{
    int64_t skipped = series->skipped + MAX(step - 1 - series->steps, 0);
    if (step < 1 || skipped > MOST_SKIPPED ||
        !memory_reserve(&series->values, &series->value_capacity, (size_t)step, sizeof value) ||
        !memory_reserve(&series->blocks, &series->block_capacity, (size_t)step / BLOCK_STEPS,
                        sizeof *series->blocks))
        return false;
    series_truncate(series, step - 1);
    series->skipped = skipped;
    while (series->steps < step - 1)
        append(series, NAN);
    append(series, value);
    return true;
}

void series_truncate(struct series *series, int64_t steps)
{
    series->steps = CLAMP(steps, 0, series->steps);
    if (steps == 0)
        series->skipped = 0;
}

void series_free(struct series *series)
{
    free(series->values);
    free(series->blocks);
    *series = (struct series){0};
}

struct summary series_summary(const struct series *series, int64_t after, int64_t last)
{
    struct summary summary = {0};
    for (int64_t at = MAX(after, 0), end = MIN(last, series->steps); at < end;) {
        bool whole_block = at % BLOCK_STEPS == 0 && at + BLOCK_STEPS <= end;
        if (whole_block)
            summary_join(&summary, series->blocks[at / BLOCK_STEPS]);
        else
            summary_add(&summary, (double)series->values[at]);
        at += whole_block ? BLOCK_STEPS : 1;
    }
    return summary;
}

int64_t series_find_extreme(const struct series *series, int64_t after, int64_t last, bool lowest)
{
    struct summary range = series_summary(series, after, last);
    for (int64_t at = MAX(after, 0); at < MIN(last, series->steps); at++)
        if ((double)series->values[at] == (lowest ? range.low : range.high))
            return at + 1;
    return after + 1;
}

double series_recent_mean(const struct series *series, int64_t steps)
{
    struct summary recent = series_summary(series, series->steps - steps, series->steps);
    return recent.count ? recent.sum / (double)recent.count : (double)NAN;
}
