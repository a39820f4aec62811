/* The one table of metrics. Everything that scores, compares, stores or shows one goes by its row,
 * and knows it by its place there. Each agrees with scikit-learn's. */
#pragma once

#include "base/format.h"
#include "base/json_writer.h"
#include "metrics/accumulator.h"

enum { METRIC_NONE = -1 };

struct metric {
    const char *name;
    enum metric_format { METRIC_SHARE, METRIC_NUMBER, METRIC_TABLE } format;
    unsigned from; /* statistics, any one of which gives it */

    /* It has one of these three. With a stem it is the share of hits in the top k: "top" gives
     * top5, and its own name is for a k of 1. */
    double (*compute)(const struct accumulator *accumulator);
    const char *stem;
    void (*write_rows)(const struct accumulator *accumulator, struct json_writer *writer);

    const char *label; /* in the title of the accuracy's chart, where NULL goes without saying */
    bool is_lower_better;
    bool breaks_ties;   /* every sample moves it a little; the first such decides a near tie */
    bool is_derived;    /* from another alone, so a table of many models leaves it out if it can */
    bool is_diagnostic; /* it cannot choose among models */
    bool is_mean_of_samples; /* so that the sums alone give it, for any part of a split */
    bool is_mean_of_classes; /* where there are classes, so that a rare one's samples weigh more */
    unsigned also;           /* statistics that it shows if they can be had */
};

/* In the order in which they are shown, the diagnostics and the tables last; and then a row with no
 * name. */
extern const struct metric metric_table[];

/* METRIC_NONE if there is no such name. `k` is 1 unless the name has another. */
int metric_parse(const char *name, int *k);
struct formatted metric_name(int metric, int k);

/* One that can choose among models, which is any but those, by its plain name; top1 for any other
 * string. And each of their names in turn, from 0 and until NULL. */
int metric_named(const char *name);
const char *metric_choice(int metric);

/* The one that the object's member `metric` names, likewise. */
int metric_read(const struct json *object);

/* Of any but a table. */
double metric_compute(int metric, int k, const struct accumulator *accumulator);

/* By how much the first value is better than the second; negative if it is worse. */
static inline double metric_lead(int metric, double value, double other)
{
    return metric_table[metric].is_lower_better ? other - value : value - other;
}

static inline double metric_better(int metric, double value, double other)
{
    return metric_lead(metric, value, other) > 0 ? value : other;
}

/* "89.41%" with so many decimals, or "0.304". */
struct formatted metric_format(int metric, double value, int decimals);

/* Of the distance between two values: "1.25 points", or "0.031". */
struct formatted metric_format_difference(int metric, double difference);
