/* A linear op on embedded tokens gives the same row for every occurrence of a token. Where a batch
 * has more tokens than the vocabulary, as one of characters has by far, it is less work to apply
 * the op to the table, and to look the tokens up in the result. */
#pragma once

#include "graph/graph.h"

/* Swaps each such pair of ops. */
void tabulate_products(struct graph *graph);
