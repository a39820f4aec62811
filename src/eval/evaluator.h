/* Runs a model in evaluation mode over a split, whose batches go to the ranks in turn. It only
 * reads the weights that it is given. A recurrent model's states are the evaluator's own, and each
 * evaluation begins them from zeros. Only the backend's thread may use it. */
#pragma once

#include "probe/probe.h"

struct evaluator;

enum { EVALUATOR_MOST_TAPS = 16 };

/* Layers whose outputs are wanted beside the logits, by their place in the model's list. */
struct evaluator_taps {
    size_t layers[EVALUATOR_MOST_TAPS];
    int count;
    bool embedding; /* and the classifier's input */
};

/* Plans, but allocates no backend memory. Borrows the backend and the model. */
enum status evaluator_new(struct backend *backend, const struct model *model, enum dtype dtype,
                          int batch_size, struct evaluator_taps taps, struct evaluator **out,
                          struct error *err);

/* One that runs only the head of one of a probe's models, on that probe's data. Borrows it. */
enum status evaluator_new_of_probe(struct probe *probe, int model, int batch_size, bool embedding,
                                   struct evaluator **out, struct error *err);
void evaluator_free(struct evaluator *evaluator);

const struct model *evaluator_model(const struct evaluator *evaluator);
int evaluator_batch_size(const struct evaluator *evaluator);
enum dtype evaluator_dtype(const struct evaluator *evaluator);
struct backend *evaluator_backend(const struct evaluator *evaluator);
int evaluator_rank_of(const struct evaluator *evaluator, int sample); /* that answers for it */

/* The scratch that it needs lent, and the memory that it will allocate itself. */
size_t evaluator_scratch_bytes(const struct evaluator *evaluator);
size_t evaluator_own_bytes(const struct evaluator *evaluator);

/* Lent so much more scratch, it packs the weights once an evaluation, and not once a batch. */
size_t evaluator_packed_bytes(const struct evaluator *evaluator);

struct evaluation {
    const struct dataset *dataset;
    enum split_kind split;
    const struct buffer *weights, *scratch;
    const struct progress *progress;
    const char *activity; /* for the progress */
    bool is_early; /* a sample whose vector the probe lacks counts as one that cannot be read */
};

/* For timing. Lends its program, started: its input is a batch's inputs, and its output has no more
 * than evaluator_own_bytes(). Stop it before the evaluation's buffers go. */
enum status evaluator_start(struct evaluator *evaluator, const struct evaluation *evaluation,
                            struct program **program, struct error *err);

/* For one sample. Features are in PyTorch's order. */
struct answer {
    int rank; /* that computed it */
    const float *logits, *embedding;
    const float *features[EVALUATOR_MOST_TAPS];
    size_t feature_counts[EVALUATOR_MOST_TAPS];
};

struct listener {
    enum status (*hear)(void *context, int sample, const struct answer *answer, struct error *err);
    void *context;
};

/* Every rank calls it, and all fail or none does. The leader's listener is lent each sample's
 * answer, in the order of data/walk.h; a corrupt image's, if the data set skips those, is NULL. */
enum status evaluator_answer(struct evaluator *evaluator, const struct evaluation *evaluation,
                             struct listener listener, struct error *err);
