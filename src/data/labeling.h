/* The part of a task that the data needs: what its labels are, and how they bear on the splits. */
#pragma once

#include "data/source.h"
#include "tensor/tensor.h"

struct dataset;
struct split;
struct hold_out;

struct labeling {
    /* Whether a split that was read so makes the data this task's; NULL takes any. */
    bool (*claims)(const struct source *source);
    const char *noun, *description; /* of what the training split's labels are */
    bool is_exclusive; /* a sample has exactly one of the classes that all splits share */
    bool is_open_set;  /* the other splits' labels are their sources' own, and not classes */

    /* What the loss is given of one sample. */
    struct tensor_desc (*describe_target)(const struct dataset *dataset);
    void (*write_target)(const struct dataset *dataset, const struct split *split, int position,
                         void *target);

    double val_fraction; /* what an open data.val_fraction comes to */
    enum status (*hold_out)(struct hold_out *hold_out, struct error *err); /* fills `is_held` */

    /* The rest may be NULL. The first refuses keys, or fills in open ones. */
    enum status (*settle)(struct data_spec *spec, struct error *err);
    int (*instances)(const struct experiment *experiment); /* as in struct sampling */
    enum status (*after_hold_out)(struct dataset *dataset, struct error *err);
    enum status (*check_scored)(const struct dataset *dataset, enum split_kind kind,
                                struct error *err);
};
