#include "metrics/class_rankings.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/macros.h"

struct class_rankings {
    size_t samples;
    float *scores;               /* [class, sample] */
    uint8_t *positives;          /* a bit for each of those */
    struct ranked_label *sorted; /* one class's */
};

size_t class_rankings_bytes(int samples, int classes)
{
    size_t count = (size_t)samples * (size_t)classes;
    return count * sizeof(float) + count / CHAR_BIT + (size_t)samples * sizeof(struct ranked_label);
}

struct class_rankings *class_rankings_new(int samples, int classes)
{
    size_t count = (size_t)samples * (size_t)classes;
    struct class_rankings *rankings = malloc(sizeof *rankings);
    if (!rankings)
        return NULL;
    *rankings = (struct class_rankings){(size_t)samples, calloc(count + 1, sizeof(float)),
                                        calloc(count / CHAR_BIT + 1, 1),
                                        calloc((size_t)samples + 1, sizeof(struct ranked_label))};
    if (rankings->scores && rankings->positives && rankings->sorted)
        return rankings;
    class_rankings_free(rankings);
    return NULL;
}

void class_rankings_free(struct class_rankings *rankings)
{
    if (!rankings)
        return;
    free(rankings->scores);
    free(rankings->positives);
    free(rankings->sorted);
    free(rankings);
}

void class_rankings_put(struct class_rankings *rankings, int sample, int c, float score,
                        bool is_positive)
{
    size_t at = (size_t)c * rankings->samples + (size_t)sample;
    rankings->scores[at] = score;
    rankings->positives[at / CHAR_BIT] |= (uint8_t)(is_positive << at % CHAR_BIT);
}

static struct ranked_label ranked_at(const struct class_rankings *rankings, int sample, int c)
{
    size_t at = (size_t)c * rankings->samples + (size_t)sample;
    return (struct ranked_label){rankings->scores[at],
                                 (rankings->positives[at / CHAR_BIT] >> at % CHAR_BIT & 1) != 0,
                                 (unsigned)sample & INT_MAX};
}

static int highest_first(const void *a, const void *b)
{
    float first = ((const struct ranked_label *)a)->score,
          second = ((const struct ranked_label *)b)->score;
    return (first < second) - (first > second);
}

/* Of the samples below the last positive only the first counts, so the rest, which for a good model
 * are nearly all, are not sorted. Gives the length, and counts the positives. */
static int sort_class(struct class_rankings *rankings, int c, int samples, int *positives)
{
    float lowest = INFINITY, next = NAN;
    int length = 0;
    for (int i = 0; i < samples; i++) {
        struct ranked_label sample = ranked_at(rankings, i, c);
        *positives += sample.is_positive;
        lowest = sample.is_positive ? MIN(lowest, sample.score) : lowest;
    }
    for (int i = 0; i < samples; i++) {
        struct ranked_label sample = ranked_at(rankings, i, c);
        if (sample.score >= lowest)
            rankings->sorted[length++] = sample;
        else if (!(sample.score <= next))
            next = sample.score;
    }
    qsort(rankings->sorted, (size_t)length, sizeof *rankings->sorted, highest_first);
    if (length < samples)
        rankings->sorted[length++] = (struct ranked_label){next};
    return length;
}

/* Halfway to the next score, to leave a margin. */
static float threshold_between(float score, float next)
{
    float halfway = score / 2 + next / 2;
    return halfway > next ? halfway : score;
}

/* Of thresholds with an equal F1, it takes the highest. */
struct class_summary class_rankings_summarise(struct class_rankings *rankings, int c, int samples)
{
    const struct ranked_label *sorted = rankings->sorted;
    double best_f1 = 0;
    int positives = 0, length = sort_class(rankings, c, samples, &positives);
    struct class_summary summary = {.ranking = sorted, length};
    for (int i = 0, hits = 0, counted = 0; i < length; i++) {
        bool is_last = i + 1 == length;
        hits += sorted[i].is_positive;
        if (!is_last && sorted[i + 1].score == sorted[i].score)
            continue;
        summary.average_precision += (hits - counted) * ((double)hits / (i + 1));
        counted = hits;
        double f1 = 2.0 * hits / (positives + i + 1);
        if (f1 > best_f1) {
            best_f1 = f1;
            summary.best_threshold =
                is_last ? sorted[i].score : threshold_between(sorted[i].score, sorted[i + 1].score);
        }
    }
    summary.average_precision /= positives;
    return summary;
}
