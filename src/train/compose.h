/* One whole training step as a graph over the store. For each part of the batch it has every
 * model's forward pass, losses and backward pass; then SAM's second round, the guards, the updates,
 * the average and the states that are carried on. */
#pragma once

#include "train/phase.h"
#include "train/store.h"

/* Any failure sticks to the graph. */
void compose_step(const struct store *store, enum dtype dtype, unsigned phase, struct graph *graph);
