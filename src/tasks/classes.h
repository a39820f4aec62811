/* What the tasks whose answers are classes share of a scorer. */
#pragma once

#include "eval/predictions.h"
#include "eval/scoring.h"

#define CLASSES_EVAL_OPTIONS "--features --predictions --topk --log-first --log-every"

struct classes_state {
    struct predictions predictions;
    uint8_t hot[SPEC_MOST_CLASSES]; /* for one sample's labels */
};

enum status classes_begin(struct scoring *scoring, struct error *err);
enum status classes_end(struct scoring *scoring, bool is_whole, struct error *err);

/* Writes the sample's row, if predictions were asked for. */
enum status classes_predict(struct scoring *scoring, int sample, const struct answer *answer,
                            struct error *err);
