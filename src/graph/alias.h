/* Reshapes cost nothing. Each is a node while a graph is built, differentiated or read, and is gone
 * before it is planned: its readers take the value that it was given, in the shapes that their ops
 * state. That value therefore lives for as long as any of them needs it. */
#pragma once

#include "graph/graph.h"

/* A home of a reshape's output passes to its input. Only from one home to another is it a copy. */
enum status alias_reshapes(struct graph *graph, struct error *err);

/* Whether the node reads that input in another shape than it was written in. */
bool alias_is_read(const struct graph *graph, const struct node *node, int input);
