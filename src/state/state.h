/* The training state that is not tensors. */
#pragma once

#include "base/hash.h"
#include "experiment/spec.h"
#include "metrics/bootstrap.h"
#include "metrics/scores.h"
#include "state/compression_state.h"
#include "tensor/variant.h"

/* What one validation found for the better of the raw and the averaged weights. */
struct eval_result {
    int64_t step; /* 0 if there has been none */
    int epoch;
    enum variant variant;
    double value; /* eval.metric, to four decimals */
    struct scores scores;
    double margin; /* of noise, which counts only at its own step; see train/selection.h */
    struct hash_text samples_hash; /* as in data/sample_key.h; empty if it was not recorded */
    bool has_interval;             /* only the best and the test are given one */
    struct interval interval;
};

/* What there is to beat, for a plateau or for patience. */
struct record {
    bool is_set;
    double value, loss;
};

struct plateau {
    struct record record;
    int stale; /* evaluations since that, or since the last cut */
    int cuts;
    int64_t since; /* all that counts only if this is the experiment's steered_at.plateaus */
};

/* In f16 the loss is multiplied by a power of two, lest small gradients vanish. */
struct loss_scale {
    int halvings;  /* from where it starts, as of */
    int64_t since; /* the last step at which a gradient overflowed; or 0 */
};

/* The position in the data follows from the step. */
struct train_state {
    int64_t step;            /* updates made */
    int64_t steps_per_epoch; /* as it was then; the data may have changed since */
    unsigned phases;         /* a bit for each that has been trained in; see train/phase.h */
    bool validation_due;     /* that step ended an epoch whose validation is still to do */
    struct {
        double loss, correct, samples;
    } epoch_sums;
    struct eval_result latest, best;
    double
        peak; /* the best value since there has been a best model, which may be a margin behind */
    struct plateau plateaus[SPEC_MOST_MODELS];
    struct record record; /* as of the last validation that renewed patience */
    int stale;            /* validations that have used it up */
    struct compression_state compressed;
    struct loss_scale loss_scale;
};

/* The first step by which so much of a run is done. */
static inline int64_t state_step_at_percent(int64_t total_steps, int percent)
{
    return (total_steps * percent + 99) / 100;
}

/* For when the data has changed, so that later validations cannot be compared with earlier ones. */
void train_state_forget_scores(struct train_state *state);

/* As members of the object that is being written, or read. */
void eval_result_write(const struct eval_result *result, struct json_writer *writer);
struct eval_result eval_result_read(const struct json *object);

/* As an object of its own. */
void train_state_write(const struct train_state *state, struct json_writer *writer);
struct train_state train_state_read(const struct json *object);
