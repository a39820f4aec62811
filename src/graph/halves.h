/* Converts a model's weights to halves, and their gradients back, all at once, for a backend whose
 * products would otherwise each convert their own in every pass. The results are the same. */
#pragma once

#include "graph/graph.h"

/* A product that wants halves gets a part of one scratch value in place of its weights. That value
 * is converted from a whole stretch of their buffer, and again only if something writes there. One
 * that writes a gradient does the same in reverse. Constants are left to be packed. */
void halves_gather(const struct backend *backend, struct graph *graph);
