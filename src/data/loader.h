/* Prepares batches ahead of their use, on threads of its own that sleep when they are ahead.
 *
 * A batch is a function of its number: what it holds depends on neither the threads nor what was
 * asked for before. One thread calls the loader. */
#pragma once

#include "data/batch_source.h"
#include "data/mix.h"

struct loader_options {
    enum split_kind split;
    int batch_size;
    int threads; /* 0 where it shares the cores with the step */
    /* With `training`, batches go on for ever: they are drawn and augmented as it says,
     * and an epoch is as many as the split fills. Without, they cover the split once, in
     * order, and the last may be short. The augmentations must outlive the loader. */
    const struct data_spec *training;
    uint64_t seed;
    struct mix_spec mix;
    /* Where ranks share each batch: this one's samples begin at `first`, of `whole` in all. 0 means
     * alone. */
    int first, whole;
    int instances; /* above 0, training draws so many samples of each identity in turn */
    /* In place of the data set's source, and without `training` of the split's count. */
    const struct batch_source *source;
    void *context;
    int count;
};

struct batch {
    int count;
    void *inputs;   /* a sample after another, by the data's batch source; zeros beyond `count` */
    void *targets;  /* likewise by its labeling, in training */
    int *positions; /* of each sample, in the split */
    bool *is_unreadable; /* such a sample is zeros; in training another stands in */
    struct mix_plan mix; /* empty unless the options ask for mixing */
};

struct loader;

/* Borrows the data set. The caller frees *out; it is NULL on failure. */
enum status loader_new(const struct dataset *dataset, struct loader_options options,
                       struct loader **out, struct error *err);

/* Lends batch `number`, counted from 0, until the next call. Asking in order is what is fast. */
enum status loader_get(struct loader *loader, int64_t number, struct batch *batch,
                       struct error *err);

void loader_free(struct loader *loader);
