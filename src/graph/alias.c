#include "graph/alias.h"

#include <stdlib.h>

/* False if the node has to stay, as a copy. */
static bool dissolve(struct graph *graph, struct node *reshape)
{
    struct value *x = &graph->values[reshape->inputs[0]];
    const struct value *y = &graph->values[reshape->outputs[0]];
    if (x->home.buffer && y->home.buffer) {
        reshape->op.kind = OP_CONVERT;
        reshape->op.params = (union op_params){.convert_to = y->desc.dtype};
        reshape->op.inputs[0] = y->desc;
        return false;
    }
    if (y->home.buffer)
        x->home = y->home;
    return true;
}

enum status alias_reshapes(struct graph *graph, struct error *err)
{
    int *sources = calloc(graph->value_count, sizeof *sources); /* of those that are aliases */
    if (!sources)
        return error_memory(err);
    struct node *end = graph->nodes + graph->node_count;
    graph->node_count = 0;
    for (struct node *node = graph->nodes; node < end; node++) {
        for (int *x = node->inputs; x < node->inputs + OP_MAX_INPUTS; x++)
            *x = sources[*x] ? sources[*x] : *x;
        for (int *y = node->outputs; y < node->outputs + OP_MAX_OUTPUTS; y++)
            *y = sources[*y] ? sources[*y] : *y;
        if (node->op.kind == OP_RESHAPE && dissolve(graph, node))
            sources[node->outputs[0]] = node->inputs[0];
        else
            graph->nodes[graph->node_count++] = *node;
    }
    free(sources);
    return STATUS_OK;
}

bool alias_is_read(const struct graph *graph, const struct node *node, int input)
{
    return !shape_equal(&node->op.inputs[input].shape,
                        &graph->values[node->inputs[input]].desc.shape);
}
