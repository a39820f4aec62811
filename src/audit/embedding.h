/* A short vector for each image of a data set, from a probe's features and its cache. */
#pragma once

#include "eval/distances.h"
#include "weights/pretrained.h"

struct dataset;

struct embedding_request {
    const struct experiment *experiment; /* whose device, data and model have been filled in */
    const struct pretrained *pretrained;
    const struct dataset *dataset;
    struct backend *backend;
    const int *images; /* those that can be read, of which there is at least one */
    int count;
    const struct progress *progress;
};

struct embedding {
    struct matrix vectors; /* these two are as struct subject has them, and the caller frees them */
    float *radii;
    int64_t computed; /* the images that were not in the cache */
};

enum status embedding_make(struct embedding_request request, struct embedding *embedding,
                           struct text *warnings, struct error *err);
