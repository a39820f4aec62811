/* Every sample's score for every class, which an exact average precision cannot do without: a
 * sample's rank is not known until the last one has been seen. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct class_rankings;

size_t class_rankings_bytes(int samples, int classes);

/* NULL if memory ran out. */
struct class_rankings *class_rankings_new(int samples, int classes);
void class_rankings_free(struct class_rankings *rankings);

/* `score` must not be NaN. */
void class_rankings_put(struct class_rankings *rankings, int sample, int c, float score,
                        bool is_positive);

struct ranked_label {
    float score;
    unsigned is_positive : 1, sample : 31;
};

struct class_summary {
    double average_precision; /* tied scores form one threshold, as in scikit-learn */
    float best_threshold;     /* for F1 */
    const struct ranked_label
        *ranking; /* the highest first, to the last positive; lent until the next */
    int length;
};

/* Of a class that has a positive among the first `samples`. */
struct class_summary class_rankings_summarise(struct class_rankings *rankings, int c, int samples);
