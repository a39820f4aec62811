/* Lets a backend sum gradients among the ranks while the backward pass is still at work. */
#pragma once

#include "graph/graph.h"

/* Cuts each large sum that the backend can begin early into slices, and begins each as soon as
 * nothing more touches it. The order follows from the graph alone, so every rank has the same. */
void overlap_sums(const struct backend *backend, struct graph *graph);
