/* How well a model did on a split: a value of each metric that its task has, but the tables.
 * It is a plain value, and so can travel in events and checkpoints. */
#pragma once

#include "metrics/metric.h"

enum { SCORES_MOST = 32 };

struct score {
    int metric, k;
    double value; /* NaN if it could not be taken */
};

struct scores {
    int samples;          /* 0 marks scores that were not taken */
    int unreadable;       /* samples that were left out, and are not among those */
    int skipped, gallery; /* as in struct accumulator */
    int count;
    struct score items[SCORES_MOST]; /* in the order of the table of metrics */
};

/* Of an accumulator that is finished. */
struct scores scores_of(const struct accumulator *accumulator);

/* For a k of 1; NULL if there is none. */
const struct score *scores_find(const struct scores *scores, int metric);

/* To four decimals and finite, as it is both compared and shown; or NaN. */
double scores_metric(const struct scores *scores, int metric);

/* The share of samples whose first answer is right, and the plain loss. Either may be NULL. */
const struct score *scores_accuracy(const struct scores *scores);
const struct score *scores_loss(const struct scores *scores);

/* What settles a near tie: the first score that is meant to, or else the first of all, or NULL. The
 * second gives it as a loss, which is lower for the better model. */
const struct score *scores_find_tie_breaker(const struct scores *scores);
double scores_tie_breaker(const struct scores *scores);

/* False if the model gave values that are not finite. */
bool scores_are_sound(const struct scores *scores);

struct scores_text {
    char text[96];
};

/* That metric, and the first other one: "top1 89.41%, loss 0.304". */
struct scores_text scores_describe(const struct scores *scores, int metric);

/* As members of the object that is being written, or read. */
void scores_write(const struct scores *scores, struct json_writer *writer);
struct scores scores_read(const struct json *object);

/* Where the accumulator has classes: the member `classes`, and one for each table, which is null if
 * it was not kept. Classes beyond the `name_count` that have names go by their numbers. */
void scores_write_tables(const struct accumulator *accumulator, const char *const *names,
                         int name_count, struct json_writer *writer);
