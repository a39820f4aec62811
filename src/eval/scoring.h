/* From a model's answers for a split to its scores, by way of the task's scorer. Every rank calls
 * it, on its backend's thread, and the leader gets them. */
#pragma once

#include "eval/evaluator.h"
#include "metrics/scores.h"
#include "review/review.h"

struct scoring_options {
    const struct scorer *scorer;
    const struct experiment *experiment; /* for its eval, its loss and the task's own section */
    struct evaluation evaluation;
    /* The rest may be left zero. */
    unsigned omitted;         /* statistics that nobody wants */
    const float *thresholds;  /* as in struct accumulator_options */
    struct ledger *ledger;    /* likewise */
    float *best_thresholds;   /* as for accumulator_finish() */
    struct review *review;    /* which is replaced */
    const char *predictions;  /* a folder for what the task writes of each sample */
    int shown;                /* there, of a sample's best answers; 0 for the task's usual count */
    struct listener listener; /* hears each answer once it has been added */
};

/* A pass that is under way, on the leader. */
struct scoring {
    struct scoring_options options;
    const struct dataset *dataset;
    const struct split *split;
    const struct evaluator *evaluator;
    struct accumulator *accumulator;
    void *state; /* the scorer's own, zeroed at first */
};

/* The part of a task that evaluation needs. */
struct scorer {
    unsigned statistics; /* that it adds to the accumulator, from which its metrics follow */
    bool needs_embedding;
    size_t state_bytes;

    /* Of the host's memory, beside the accumulator's; may be NULL. */
    size_t (*bytes)(const struct split *split, const struct model *model);

    /* It is given each sample that can be read, as the evaluator gives them. end() follows begin()
     * whatever happens, and unless the pass `is_whole` only clears up. Those two may be NULL. */
    enum status (*begin)(struct scoring *scoring, struct error *err);
    enum status (*add)(struct scoring *scoring, int sample, const struct answer *answer,
                       struct error *err);
    enum status (*end)(struct scoring *scoring, bool is_whole, struct error *err);

    enum review_kind cases; /* that it adds to a review, if it is given one */
};

/* Of the host's memory, on the leader. */
size_t scoring_bytes(const struct model *model, const struct scoring_options *options);

/* The large statistics that eval.metric does not come from. */
unsigned scoring_unneeded(const struct experiment *experiment);

/* Whether it would take more than half of the machine's. */
bool scoring_crowds_memory(const struct evaluator *evaluator,
                           const struct scoring_options *options);

/* Fails if the machine has not so much, with `advice` after the cause. */
enum status scoring_check_memory(const struct evaluator *evaluator,
                                 const struct scoring_options *options, const char *advice,
                                 struct error *err);

/* `accumulator` must be closed. It fills as the pass goes, and is left finished; close it whatever
 * the result. */
enum status scoring_run(struct evaluator *evaluator, const struct scoring_options *options,
                        struct accumulator *accumulator, struct error *err);
