/* Where only a few of a value's tokens are ever read, as a class token is at the end of a ViT, the
 * ops that take each token by itself need work on no others. */
#pragma once

#include "graph/graph.h"

/* Moves such slices up through those ops. Values keep their numbers, but may lose tokens. */
void narrow_tokens(struct graph *graph);
