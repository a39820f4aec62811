/* A task is what a model is trained to do. Each has one file, with one of these, and one row in
 * table.c. Its data says which it is. The parts below this one are given the members that they
 * need, and know no task by name. */
#pragma once

#include "eval/scoring.h"

/* Streams cannot be taken fewer at a time without a change to their score. */
#define IMAGES_EVAL_OPTIONS "--sub-batches --max-samples-in-ram"

struct task {
    const char *name; /* in messages: "... is for re-identification" */
    struct labeling labeling;
    struct scorer scorer;

    /* Refuses a loss, and then any other key, that does not suit it. Either may be NULL. */
    enum status (*check_loss)(const struct loss_spec *loss, struct error *err);
    enum status (*check)(const struct experiment *experiment, const struct dataset *dataset,
                         struct error *err);

    const char *metric;       /* what an open eval.metric comes to */
    const char *companion;    /* one that follows from that, and is still worth a column; or NULL */
    const char *headline[4];  /* the metrics in the lines of `stoker eval`, and then NULL */
    const char *eval_options; /* those that only some tasks take, with spaces between */

    /* For a task that has a section of the experiment to itself, which its data turns on. */
    const char *section;
    bool (*is_on)(const struct experiment *experiment);
    const char *layout;          /* that its data must have */
    const char *predict_warning; /* for a model in whose experiment it is on; or NULL */

    /* What `stoker init` writes for it. */
    struct task_recipe {
        const char *loss;  /* a line of the experiment */
        double least_crop; /* the share of a photo that a random crop keeps; 0 pads and shifts it */
        bool keeps_aspect;
        bool must_learn_features; /* so that a probe, which learns only a classifier, is no use */
        bool shows_test;          /* since it holds nothing out */
    } recipe;
};
