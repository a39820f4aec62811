/* Streams a CSV row for each sample: its file, its truth, and its likeliest labels with their
 * probabilities. Each rank's samples have a file of their own, rank-00000.csv. */
#pragma once

#include "base/durable.h"
#include "eval/evaluator.h"

/* Set the first four, and leave the rest zero. */
struct predictions {
    const struct dataset *dataset;
    const struct split *split;
    bool is_binary; /* each class has a probability of its own */
    int count;      /* of labels a row */
    struct durable_file *files;
    int file_count;
    struct text row;
    int *likeliest;
    float *negated;
    uint8_t *hot;
};

/* predictions_end() must follow, whatever the result. With `keeps` false it only clears up. */
enum status predictions_begin(struct predictions *predictions, const char *folder,
                              struct error *err);
enum status predictions_add(struct predictions *predictions, int sample,
                            const struct answer *answer, struct error *err);
enum status predictions_end(struct predictions *predictions, bool keeps, struct error *err);

/* By the sigmoid or by the softmax. */
double predictions_probability(const float *logits, int classes, int label, bool is_binary);
