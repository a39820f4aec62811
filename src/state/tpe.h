/* The tree-structured Parzen estimator, as arithmetic: where to look next, given how the points so
 * far rank. It knows nothing of what they stand for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TPE_MOST_AXES = 32 };

/* A point has a place on each axis: from 0 to 1, or on an axis of choices the number of one. */
struct tpe_space {
    int axes;
    int choices[TPE_MOST_AXES]; /* that have no order; 0 for an axis that has */
    /* Moves a point to the nearest that can be tried. False if that has been tried already. */
    bool (*snap)(void *context, double *point);
    void *context;
};

struct tpe_history {
    const double *points; /* [ranked + pending, axes]: the best first, and last the pending */
    int ranked, pending;  /* the second have no result yet */
    int planned;          /* how many points there will be in all */
};

/* Each gives a point that snap() has accepted, and is false if it finds none that is new. The first
 * spreads its points evenly. Each is a function of its arguments: `seed` is the whole search's, and
 * the count of points so far tells the calls apart. */
bool tpe_draw(const struct tpe_space *space, uint64_t seed, int count, double *point);
bool tpe_propose(const struct tpe_space *space, struct tpe_history history, uint64_t seed,
                 double *point);
