/* How activations get into and out of kernels.
 *
 * A step's activations are far larger than the caches, and most ops do little arithmetic on each,
 * so time goes by the number of passes over memory. Kernels therefore work on patches that fit a
 * cache, which they read from inlets and write to outlets. An inlet may make its patches on demand,
 * from a recipe, and an outlet may show them to the next op on their way to memory. That fuses
 * neighbouring ops, though no kernel knows of another. The one exception is `finish`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Part of a [rows, channels] matrix, as floats. An image's rows are its pixels. */
struct patch {
    size_t row;
    int rows;
    int channel, channels; /* the first is a multiple of PATCH_GRAIN */
    float *data;
    size_t stride;
};

enum { PATCH_GRAIN = 16 }; /* floats: a cache line, and the widest vector */

enum { FOOTPRINT_MATRICES = 4 };

/* Matrices of one shape and type that a recipe or a tap goes through, for fetching them early. */
struct footprint {
    const void *matrices[FOOTPRINT_MATRICES];
    int count;
};

/* Where a kernel reads a matrix from. A zeroed one is absent. */
struct inlet {
    const void *data; /* the matrix, or NULL where there is a recipe */
    int channels;
    bool bf16;
    void (*make)(const void *recipe, struct patch patch);
    const void *recipe;
    struct footprint footprint;
};

/* Where a kernel writes one to. */
struct outlet {
    void *data; /* the matrix; NULL if only the tap wants it */
    int channels;
    bool bf16;
    /* Sees each element once, and may spoil the patch. Threads that call at once have different
     * shares, all less than the number of threads. */
    void (*tap)(const void *job, struct patch patch, int share);
    const void *job;
    struct footprint footprint;
    bool sums;       /* what the tap gives depends on which share shows it which patch */
    bool only_looks; /* the tap spoils nothing, so it can be shown a patch where that lies */
    /* If given, a kernel may do this in place of writing here: see norm.h. */
    const struct finish *finish;
};

/* Passes over NULL, and what there is no room for. */
static inline struct footprint footprint_with(struct footprint footprint, const void *matrix)
{
    if (matrix && footprint.count < FOOTPRINT_MATRICES)
        footprint.matrices[footprint.count++] = matrix;
    return footprint;
}

static inline struct footprint inlet_footprint(const struct inlet *inlet)
{
    return footprint_with(inlet->footprint, inlet->data);
}

static inline struct footprint outlet_footprint(const struct outlet *outlet)
{
    return footprint_with(outlet->footprint, outlet->data);
}

static inline struct footprint footprint_without(struct footprint footprint,
                                                 struct footprint others)
{
    struct footprint rest = {0};
    for (int i = 0; i < footprint.count; i++) {
        bool is_other = false;
        for (int j = 0; j < others.count; j++)
            is_other |= footprint.matrices[i] == others.matrices[j];
        rest = footprint_with(rest, is_other ? NULL : footprint.matrices[i]);
    }
    return rest;
}

static inline struct footprint footprint_with_inlet(struct footprint footprint,
                                                    const struct inlet *inlet)
{
    struct footprint more = inlet_footprint(inlet);
    for (int i = 0; i < more.count; i++)
        footprint = footprint_with(footprint, more.matrices[i]);
    return footprint;
}

static inline bool inlet_exists(const struct inlet *inlet)
{
    return inlet->data || inlet->make;
}
