/* Each image's nearest others, by their vectors: exactly among a few thousand, and among more
 * nearly so, in time that grows about linearly. */
#pragma once

#include "base/progress.h"
#include "eval/distances.h"

enum { NEIGHBOUR_COUNT = 24, NEIGHBOURS_MOST_EXACT = 16384 };

struct neighbour {
    int image;        /* UNSET where there are too few */
    float similarity; /* the cosine of the two vectors */
};

/* The nearest first. The image itself is not among them. */
struct neighbourhood {
    struct neighbour items[NEIGHBOUR_COUNT];
};

struct neighbour_search {
    struct matrix vectors; /* of length 1 */
    const int *images;     /* the rows that take part */
    int count, threads;
    const struct progress *progress;
};

/* Writes one for each row. No result depends on the number of threads. */
enum status neighbours_find(struct neighbour_search search, struct neighbourhood *neighbourhoods,
                            struct error *err);
