#include "graph/tabulate.h"

#include <stdlib.h>

enum { TOKENS, TABLE }; /* an embedding's inputs */

/* The linear op that this node can change places with; or NULL. */
static const struct node *partner_of(const struct graph *graph, const struct node *embedding)
{
    const struct op *op = &embedding->op;
    const int rows = embedding->outputs[0];
    if (op->kind != OP_EMBEDDING || graph->values[rows].home.buffer ||
        2 * tensor_rows(&op->inputs[TABLE]) > tensor_count(&op->inputs[TOKENS]))
        return NULL;
    const struct node *reader = NULL;
    for (const struct node *node = embedding; node < graph->nodes + graph->node_count; node++) {
        for (int i = 0; i < OP_MAX_INPUTS; i++) {
            if (node->inputs[i] != rows)
                continue;
            if (reader || i > 0 || node->op.kind != OP_LINEAR)
                return NULL;
            reader = node;
        }
    }
    return reader;
}

static int as_type(struct graph *graph, const char *label, int x, enum dtype dtype)
{
    return graph_desc(graph, x).dtype == dtype
               ? x
               : graph_apply(graph, label, OP_CONVERT, (union op_params){.convert_to = dtype},
                             INPUTS(x));
}

/* The table is rounded wherever its rows would have been. */
static void emit_swapped(struct graph *graph, const struct node *embedding,
                         const struct node *linear)
{
    const char *label = linear->label;
    int table = as_type(graph, label, embedding->inputs[TABLE], embedding->op.params.convert_to);
    table = graph_apply(graph, label, OP_LINEAR, NO_PARAMS,
                        INPUTS(table, linear->inputs[1], linear->inputs[2]));
    table = as_type(graph, label, table, DTYPE_F32);
    graph_emit(graph, embedding->label, OP_EMBEDDING, embedding->op.params,
               INPUTS(embedding->inputs[TOKENS], table), linear->outputs);
}

static void swap(struct graph *graph, const struct node *embedding, const struct node *linear)
{
    struct node *nodes = graph->nodes, *end = nodes + graph->node_count;
    graph->nodes = NULL;
    graph->node_count = graph->node_capacity = 0;
    for (const struct node *node = nodes; node < end; node++) {
        if (node == linear)
            emit_swapped(graph, embedding, linear);
        else if (node != embedding)
            graph_emit(graph, node->label, node->op.kind, node->op.params, node->inputs,
                       node->outputs);
    }
    free(nodes);
}

/* A swap leaves the embedding later than it was, so the search comes to it again. */
void tabulate_products(struct graph *graph)
{
    for (size_t index = 0; index < graph->node_count && !graph_failed(graph); index++) {
        const struct node *linear = partner_of(graph, &graph->nodes[index]);
        if (linear)
            swap(graph, &graph->nodes[index], linear);
    }
}
