/* Vectors with labels: all that the judges of labels and of outliers know of a data set. */
#pragma once

#include "audit/neighbours.h"

/* The arrays have an item for each row of the vectors. */
struct labelled {
    struct matrix vectors;
    const struct neighbourhood *neighbourhoods;
    const int *labels;    /* UNSET for an image that has no say */
    const int *originals; /* copies of one picture have the same, and have no say on each other */
    int classes, threads;
    const struct progress *progress;
};
