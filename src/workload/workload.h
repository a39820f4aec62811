/* An experiment brought to the point where it could train: data open, model built, step planned.
 * `check`, `bench` and the engine all start here. The thread that opens it is the only one that
 * may use it. */
#pragma once

#include "folder/environment.h"
#include "train/trainer.h"

/* A zeroed one is closed. */
struct workload {
    struct experiment *experiment; /* borrowed */
    struct progress progress;
    struct dataset *dataset;
    struct model *models[SPEC_MOST_MODELS]; /* the main one, then its peers */
    struct backend *backend;
    struct trainer *trainer;
    struct pretrained pretrained[SPEC_MOST_MODELS]; /* open until the trainer is initialised */
    struct environment environment;
};

/* Fills in all that the experiment leaves open. Call workload_close() whatever the result. */
enum status workload_open(struct workload *workload, struct experiment *experiment,
                          const struct progress *progress, struct error *err);

/* The same, for a run that has begun. With its `folder` it goes on: it keeps its hold-out, and may
 * not need model.weights, so those are not opened yet. With NULL it is replayed. */
enum status workload_reopen(struct workload *workload, struct experiment *experiment,
                            const char *folder, const struct progress *progress, struct error *err);

/* For a rank other than 0, from the leader's experiment, the rows of its split and its exposure. */
enum status workload_follow(struct workload *workload, struct experiment *experiment,
                            const char *saved_split, const struct exposure *exposure,
                            struct error *err);

/* Fails, with advice, if the plan needs more memory than there is. */
enum status workload_check_memory(const struct workload *workload, struct error *err);

/* Puts the trainer at step 0. `report` gets a line for each thing to say about model.weights. */
enum status workload_initialise(struct workload *workload, struct text *report, struct error *err);

/* Adds a line for each thing to say about what evaluation and compression will do. */
void workload_explain(struct workload *workload, struct text *lines);

void workload_close(struct workload *workload);
