/* Several runs' best models, scored on the held-out samples that they share. Each run's split has
 * lost what that run trained on, so none of them has seen any of those. */
#pragma once

#include "inference/eval_job.h"
#include "metrics/bootstrap.h"

struct rescoring_request {
    const char *const *runs;
    int count;
    struct eval_job_request eval; /* but for its model's location; it names the split */
    int metric;
};

struct rescoring {
    struct rescored {
        int64_t step;
        int classes;
        double value;
        struct interval interval;
        struct interval gap; /* of its value less the leader's, on the same resamples */
        int telling;         /* how many images, or groups of them, that gap can rest on */
    } * runs;
    int leader;
    enum protocol protocol; /* the first run's, by which all are ranked */
    struct scores counted;  /* the first run's, for what they say of the samples */
    int relabelled;         /* images that all hold out, but under different labels */
};

/* For a single process. Call rescoring_free() whatever the result. */
enum status rescoring_take(const struct rescoring_request *request, struct rescoring *rescoring,
                           struct error *err);
void rescoring_free(struct rescoring *rescoring);
