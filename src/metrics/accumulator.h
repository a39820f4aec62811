/* Gathers, a sample at a time and in any order, the statistics that metrics are worked out from. It
 * keeps only those that it is asked for. One thread uses an accumulator. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

enum statistic {
    STATISTIC_LOSS = 1 << 0,
    STATISTIC_TOP = 1 << 1, /* how often a sample's class is among the k likeliest, and how sure the
                               first answer was */
    STATISTIC_CMC = 1 << 2, /* how often a query has a match among its k nearest */
    STATISTIC_CLASSES = 1 << 3,    /* each class's samples, predictions and hits */
    STATISTIC_THRESHOLDS = 1 << 4, /* those are decided for each class alone, by a threshold */
    STATISTIC_QUERY_AP = 1 << 5,   /* each query's average precision */
    /* These two are large, and so are kept for at most ACCUMULATOR_MOST_DETAILED_CLASSES. */
    STATISTIC_CLASS_AP = 1 << 6,  /* each class's, which takes every score of every sample */
    STATISTIC_CONFUSION = 1 << 7, /* a count for each pair of classes */
    STATISTICS_LARGE = STATISTIC_CLASS_AP | STATISTIC_CONFUSION,
};

enum { ACCUMULATOR_MOST_DETAILED_CLASSES = 2048, ACCUMULATOR_MOST_KS = 8 };
enum { ACCUMULATOR_CONFIDENCE_BINS = 15 };

/* What adds up over the samples. It is a plain value. */
struct sample_sums {
    int samples;
    double loss;
    int draws; /* the times that each sample is tried for the top k */
    int top_count;
    struct {
        int k;
        double hits;
    } tops[1 + ACCUMULATOR_MOST_KS]; /* the first is for a k of 1 */
};

/* NaN if that k is not counted. */
static inline double sample_sums_hits(const struct sample_sums *sums, int k)
{
    for (int i = 0; i < sums->top_count; i++)
        if (sums->tops[i].k == k)
            return sums->tops[i].hits;
    return (double)NAN;
}

struct class_counts {
    int samples, predicted, right;
    double average_precision; /* once finished; NaN if it was not taken */
};

struct accumulator_options {
    int samples, classes;    /* the most of the first that will be added */
    unsigned statistics;     /* that the task has */
    unsigned omitted;        /* those of them that nobody wants */
    const float *thresholds; /* the logit from which each class is predicted; NULL means 0 */
    bool is_binary;        /* the model's probabilities are sigmoids, even for one class a sample */
    struct ledger *ledger; /* which is told what each unit adds; or NULL */
    /* A class that has no samples is in no mean, even if it was predicted; so a model that knows
     * more classes has its mean taken over the same ones. */
    bool skips_absent;
};

/* A zeroed one is closed. Metrics read it, and a task that has no classes adds to it by hand. */
struct accumulator {
    struct accumulator_options options;
    unsigned kept; /* of the statistics */
    struct sample_sums sums;
    int unreadable;            /* samples that were left out */
    int skipped, gallery;      /* queries that have no match, and what they were sought among */
    double average_precisions; /* the sum of them, over the queries or the classes */
    int averaged;              /* how many those are */
    /* The first answers' probabilities, less their hits. A bin has its upper edge. */
    double overconfidence[ACCUMULATOR_CONFIDENCE_BINS];
    struct class_counts *by_class;
    int *confusion; /* [truth, prediction] */
    struct class_rankings *rankings;
    struct pool pool;
};

/* Those of the statistics that can be kept for so many classes. */
unsigned accumulator_can_keep(unsigned statistics, int classes);

size_t accumulator_bytes(struct accumulator_options options);

/* Borrows the thresholds and the ledger. Call accumulator_close() whatever the result. */
enum status accumulator_open(struct accumulator *accumulator, struct accumulator_options options,
                             struct error *err);
void accumulator_close(struct accumulator *accumulator);

/* Before any sample: counts the top k for each of these too, as it does for 1. */
void accumulator_count_tops(struct accumulator *accumulator, const int *ks, int count);

/* What is added from now on is of the unit that has this key, as in ledger.h. */
void accumulator_begin_unit(struct accumulator *accumulator, uint64_t key);

/* The likeliest class. Logits that are not finite give -1, and NaN. */
struct first_answer {
    int class;
    double probability;
};

/* A sample of one class, whose logits go through a softmax. */
struct first_answer accumulator_add_label(struct accumulator *accumulator, const float *logits,
                                          int label);

/* A sample whose logits each go through a sigmoid: `hot` has a 1 for each of its classes. It is
 * right in the top k if any of those is there. */
void accumulator_add_labels(struct accumulator *accumulator, const float *logits,
                            const uint8_t *hot);

/* One try of a sample, in which so many wrong answers came before the right one. */
void accumulator_add_rank(struct accumulator *accumulator, int ahead);

/* Once every sample has been added. Where it keeps STATISTIC_CLASS_AP, `best_thresholds` may be
 * given, to get the one that gives each class its best F1. */
void accumulator_finish(struct accumulator *accumulator, float *best_thresholds);

/* What has been added since the sums were `earlier`, which may be zeroed. */
struct sample_sums sample_sums_since(struct sample_sums sums, struct sample_sums earlier);
