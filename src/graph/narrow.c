#include "graph/narrow.h"

#include <stdlib.h>

/* What the readers of one value want of it. */
struct demand {
    enum { UNREAD, FEW, ALL } tokens;
    union op_params few; /* the slice that gives them */
    bool is_narrowed;    /* its writer makes only those */
};

static void ask(struct demand *demand, const union op_params *few)
{
    if (few && demand->tokens == UNREAD)
        *demand = (struct demand){FEW, *few};
    else if (!few || few->slice.first != demand->few.slice.first ||
             few->slice.count != demand->few.slice.count)
        demand->tokens = ALL;
}

/* How many of its first inputs are tokens, each of which it takes by itself. */
static int count_tokenwise(const struct op *op)
{
    const struct tensor_desc *x = &op->inputs[0];
    switch (op->kind) {
    case OP_ADD:
        return 2;
    case OP_DROPOUT:
        return op->params.dropout.span == tensor_count(x) / (size_t)x->shape.dims[0];
    default:
        return op->kind == OP_LINEAR || op->kind == OP_LAYER_NORM || op->kind == OP_SCALE ||
               op->kind == OP_ACTIVATION;
    }
}

static bool can_narrow(const struct graph *graph, const struct node *node,
                       const struct demand *demands)
{
    for (int i = 0; i < OP_MAX_OUTPUTS && node->outputs[i] != NO_VALUE; i++)
        if (graph->values[node->outputs[i]].home.buffer ||
            demands[node->outputs[i]].tokens != (i == 0 ? FEW : UNREAD))
            return false;
    return count_tokenwise(&node->op) > 0;
}

/* False if there is nothing to do. Slices that keep most tokens would cost more than they save. */
static bool survey(const struct graph *graph, struct demand *demands)
{
    bool any = false;
    for (size_t index = graph->node_count; index-- > 0;) {
        const struct node *node = &graph->nodes[index];
        const union op_params *few = &node->op.params;
        struct demand *output = &demands[node->outputs[0]];
        int sliced = node->op.kind == OP_SLICE && 2 * few->slice.count <= few->slice.whole;
        if (can_narrow(graph, node, demands)) {
            any = output->is_narrowed = true;
            few = &output->few;
            sliced = count_tokenwise(&node->op);
        }
        for (int i = 0; i < OP_MAX_INPUTS; i++)
            ask(&demands[node->inputs[i]], i < sliced ? few : NULL);
    }
    return any;
}

static void narrow_node(struct graph *graph, struct node *node, const struct demand *demands)
{
    const union op_params few = demands[node->outputs[0]].few;
    for (int i = 0, count = count_tokenwise(&node->op); i < count; i++) {
        int *x = &node->inputs[i];
        if (!demands[*x].is_narrowed)
            *x = graph_apply(graph, node->label, OP_SLICE, few, INPUTS(*x));
        node->op.inputs[i] = graph_desc(graph, *x);
    }
    if (graph_failed(graph) ||
        op_type(node->op.kind)->infer(&node->op, &graph->failure) != STATUS_OK)
        return;
    if (node->op.kind == OP_DROPOUT)
        node->op.params.dropout.span =
            (uint32_t)(few.slice.count * tensor_channels(node->op.inputs));
    for (int i = 0; i < OP_MAX_OUTPUTS && node->outputs[i] != NO_VALUE; i++)
        graph->values[node->outputs[i]].desc = node->op.outputs[i];
}

static void rewrite(struct graph *graph, const struct demand *demands)
{
    struct node *nodes = graph->nodes, *end = nodes + graph->node_count;
    graph->nodes = NULL;
    graph->node_count = graph->node_capacity = 0;
    for (struct node *node = nodes; node < end; node++) {
        if (demands[node->outputs[0]].is_narrowed)
            narrow_node(graph, node, demands);
        else if (node->op.kind == OP_SLICE && demands[node->inputs[0]].is_narrowed)
            node->op = (struct op){OP_RESHAPE, {.reshape_to = node->op.outputs[0].shape}};
        graph_emit(graph, node->label, node->op.kind, node->op.params, node->inputs, node->outputs);
    }
    free(nodes);
}

void narrow_tokens(struct graph *graph)
{
    if (graph_failed(graph))
        return;
    struct demand *demands = calloc(graph->value_count, sizeof *demands);
    if (!demands)
        error_memory(&graph->failure);
    else if (survey(graph, demands))
        rewrite(graph, demands);
    free(demands);
}
