/* A saved model on a device, ready to answer for images. The thread that opens it is the only one
 * that may use it. */
#pragma once

#include "eval/evaluator.h"
#include "inference/saved_model.h"

/* A zeroed one is closed. */
struct predictor {
    struct backend *backend;
    struct probe *probe; /* or NULL */
    struct evaluator *evaluator;
    struct buffer weights, scratch;
};

/* `list` names layers, with commas between, and may be NULL. */
enum status predictor_find_taps(const struct model *model, const char *list,
                                struct evaluator_taps *taps, struct error *err);

/* Borrows the model. `batches` is about how many it will answer. Call predictor_close() whatever
 * the result. */
enum status predictor_open(struct predictor *predictor, const struct saved_model *saved,
                           int batch_size, int batches, struct evaluator_taps taps,
                           struct error *err);

/* The same, for the `scored` split of one data set, which it borrows too. It runs the backbone only
 * for features that are not cached. */
enum status predictor_open_probe(struct predictor *predictor, const struct saved_model *saved,
                                 const struct dataset *dataset, int batch_size, bool embedding,
                                 struct error *err);
void predictor_close(struct predictor *predictor);
