/* A study's settings in order, by their validation scores, and what can be said of that order.
 *
 * One that has gone further ranks above one that has not, and one with a trial that has diverged,
 * failed or been stopped below all that have not. Level with another, it goes by its seeds' mean
 * score, and then by their mean loss. */
#pragma once

#include "study/statistics.h"
#include "study/study.h"

struct standing {
    int setting;
    enum study_state state;
    bool is_out;     /* one of its trials will get no further */
    bool is_steered; /* by hand, so its score is not that of its values */
    int passed;      /* rungs, by all its trials; one more than there are once they are done */
    double merit;    /* there; higher is better whatever the metric, and -infinity is none */
    double loss;
    double grain;                 /* the least by which two scores can differ, or 0 */
    struct sample_summary scores; /* of its trials as they are now, less any that are out */
};

/* A zeroed one is empty. */
struct standings {
    struct standing *items; /* the best first */
    int count;
    int done_count; /* of the first of those, which have passed every rung and are done */
    int best_trial; /* the best of the first setting that has a score; or UNSET */
};

/* As it stood when it had passed at most so many rungs. */
struct standing standing_of(const struct study *study, int setting, int most_passed);
int standing_compare(const void *a, const void *b);

/* Replaces what they held. */
enum status standings_find(struct standings *standings, const struct study *study,
                           struct error *err);
void standings_free(struct standings *standings);

/* How a setting differs from the best. The intervals of all the settings hold together with a
 * confidence of 95%, so that trying many does not make some seem to differ. */
struct gap {
    enum verdict {
        VERDICT_NONE,     /* it is the best, or it or the best is not done */
        VERDICT_STEERED,  /* it or the best */
        VERDICT_ONE_SEED, /* so there is no interval */
        VERDICT_UNCLEAR,  /* the seeds cannot tell the two apart */
        VERDICT_REAL,
    } verdict;
    double difference, low, high; /* of its mean from the best's, in the metric; or NaN */
};

struct gap standings_gap(const struct standings *standings, int place);

/* For a table, whose column has the unit: "0.41", and "-1.20 (-2.31 to -0.09): real". */
struct formatted standings_spread_words(int metric, double value, bool is_signed);
struct path standings_gap_words(int metric, struct gap gap);

/* One sentence on the best setting and its runner-up; or nothing, until one is done. */
struct path standings_conclusion(const struct standings *standings, const struct study *study);

/* The share of the variance in the trials' ranks that one key explains by itself; or NaN. */
double standings_importance(const struct study *study, int key);
