/* A saved model, the data to score it on, and a device to do it. One job may take one model after
 * another, and then opens the same data only once. */
#pragma once

#include "inference/predictor.h"
#include "tasks/task.h"

struct eval_job_request {
    struct saved_model_request model; /* whose settings may also be of data, eval.topk and a task */
    const char *data;                 /* in place of the checkpoint's own; or NULL */
    int split;        /* UNSET for the test split, else val, else all that `data` has */
    int tuning_split; /* for thresholds, or UNSET */
    int batch_size;
    const char *features; /* layers, with commas between; or NULL */
};

struct eval_job_data {
    struct dataset *dataset;
    struct hash_text key; /* of all that decided it */
};

/* A zeroed one is closed. */
struct eval_job {
    struct saved_model saved;
    struct experiment *plan; /* only its data, loss, eval and task's section count */
    int64_t step;            /* of a checkpoint, or UNSET */
    struct eval_job_data data, tuning;
    const struct task *task;
    bool has_new_data; /* it was opened for this model */
    struct predictor predictor;
    float *thresholds; /* as logits, once they have been tuned */
};

/* Does not communicate. Call eval_job_close() in the end, whatever the results. */
enum status eval_job_open(struct eval_job *job, const struct eval_job_request *request,
                          struct error *err);
void eval_job_close(struct eval_job *job);

/* The two halves of opening, between which the caller may narrow the `scored` split. */
enum status eval_job_open_data(struct eval_job *job, const struct eval_job_request *request,
                               struct error *err);
enum status eval_job_open_predictor(struct eval_job *job, const struct eval_job_request *request,
                                    struct error *err);

/* Opens only the model and the data, and leaves in the `scored` split only the image that
 * dataset_sample_name() calls so. */
enum status eval_job_open_image(struct eval_job *job, const struct eval_job_request *request,
                                const char *name, struct error *err);

/* For when there will be more models: keeps the images that this one reads, within
 * runtime.cache_mb. */
void eval_job_keep_decoded(struct eval_job *job);

/* Every rank calls these. The first sets the leader's thresholds for the best F1, if there is a
 * split to tune on. The second is as scoring_run(), and the job fills in the scorer, the
 * experiment, the evaluation and the thresholds. */
enum status eval_job_tune(struct eval_job *job, const struct progress *progress, struct error *err);
enum status eval_job_run(struct eval_job *job, struct scoring_options asked,
                         const struct progress *progress, struct accumulator *accumulator,
                         struct error *err);
