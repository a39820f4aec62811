/* Magnitude sparsity. A weight's importance is its size over its layer's norm, and the least
 * important go, whichever layers they are in. */
#pragma once

#include "train/pruning.h"

struct sparsity_options {
    const struct model *model;
    const struct compression_spec *spec;
    const struct pruner *pruner; /* or NULL; what it does not keep is not counted */
    double level;
};

/* Clears that share of the weights in `mask`, those that are clear already among them. Both are
 * arenas. */
enum status sparsity_thin(struct sparsity_options options, const float *weights, float *mask,
                          struct error *err);
