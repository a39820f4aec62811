/* Reverse-mode differentiation, by each op's gradient rule. */
#include <assert.h>
#include <stdlib.h>

#include "graph/graph.h"

/* What is known of one value of the forward pass. */
struct adjoint {
    bool wanted;           /* a parameter lies behind it */
    int gradient;          /* the sum of what its readers have sent back so far */
    int readers, answered; /* the second counts those that have sent something back */
};

static void mark_wanted(const struct graph *graph, struct adjoint *adjoints)
{
    for (size_t value = 0; value < graph->value_count; value++)
        adjoints[value].wanted = graph->values[value].gradient_home.buffer != NULL;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (int i = 0; i < OP_MAX_INPUTS; i++) {
            adjoints[node->outputs[0]].wanted |= adjoints[node->inputs[i]].wanted;
            adjoints[node->inputs[i]].readers++;
        }
}

/* Of a parameter that several ops share, only the last sum goes home. A gradient that has only been
 * passed on is not there yet, and is reshaped into it. */
static void send_back(struct graph *graph, struct adjoint *adjoints, const char *label, int value,
                      int gradient)
{
    struct adjoint *adjoint = &adjoints[value];
    if (!adjoint->wanted || graph_failed(graph))
        return;
    adjoint->answered++;
    if (adjoint->gradient != NO_VALUE)
        gradient =
            graph_apply(graph, label, OP_ADD, NO_PARAMS, INPUTS(adjoint->gradient, gradient));
    adjoint->gradient = gradient;
    struct home home = graph->values[value].gradient_home, is = graph->values[gradient].home;
    if (home.buffer && adjoint->answered == adjoint->readers &&
        (is.buffer != home.buffer || is.offset != home.offset)) {
        graph_reshape(graph, label, gradient, graph_desc(graph, value).shape);
        graph_place_output(graph, 0, home);
    }
}

/* One op's backward pass. */
struct retreat {
    struct node node; /* a copy, since emitting moves the graph's */
    int gradient;
    int earlier[OP_MAX_OUTPUTS]; /* the outputs of its last step */
};

static int resolve(const struct retreat *retreat, struct gradient_operand operand)
{
    switch (operand.role) {
    case OPERAND_INPUT:
        return retreat->node.inputs[operand.index];
    case OPERAND_OUTPUT:
        return retreat->node.outputs[operand.index];
    case OPERAND_GRADIENT:
        return retreat->gradient;
    case OPERAND_EARLIER:
        assert(retreat->earlier[operand.index] != NO_VALUE);
        return retreat->earlier[operand.index];
    default:
        return NO_VALUE;
    }
}

/* A step runs if any of its outputs is wanted, and then gives them all. */
static void emit_step(struct graph *graph, struct adjoint *adjoints, struct retreat *retreat,
                      const struct gradient_step *step)
{
    const struct node *node = &retreat->node;
    int targets[OP_MAX_OUTPUTS], inputs[OP_MAX_INPUTS], *outputs = retreat->earlier;
    bool wanted = false;
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        targets[i] = resolve(retreat, step->gradient_of[i]);
        wanted |= adjoints[targets[i]].wanted;
    }
    if (!wanted || graph_failed(graph))
        return;
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        inputs[i] = resolve(retreat, step->inputs[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        struct gradient_operand of = step->gradient_of[i];
        struct home home = adjoints[targets[i]].readers == 1
                               ? graph->values[targets[i]].gradient_home
                               : (struct home){0};
        outputs[i] =
            of.role == OPERAND_NONE || node->inputs[of.index] == NO_VALUE
                ? NO_VALUE
                : graph_value(graph,
                              (struct value){graph_desc(graph, node->inputs[of.index]), home});
    }
    graph_emit(graph, node->label, step->kind, node->op.params, inputs, outputs);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        send_back(graph, adjoints, node->label, targets[i], outputs[i]);
}

void graph_differentiate(struct graph *graph, const struct seed *seeds, int count)
{
    if (graph_failed(graph))
        return;
    struct adjoint *adjoints = calloc(graph->value_count, sizeof *adjoints);
    if (!adjoints) {
        error_memory(&graph->failure);
        return;
    }
    mark_wanted(graph, adjoints);
    for (const struct seed *seed = seeds; seed < seeds + count; seed++)
        if (seed->gradient != NO_VALUE)
            send_back(graph, adjoints, "loss", seed->value, seed->gradient);

    for (size_t index = graph->node_count; index-- > 0;) {
        struct retreat retreat = {graph->nodes[index],
                                  adjoints[graph->nodes[index].outputs[0]].gradient};
        const struct node *node = &retreat.node;
        const struct op_type *type = op_type(node->op.kind);
        if (retreat.gradient == NO_VALUE)
            continue;
        assert(type->passes_gradient || type->step_count > 0);
        for (int i = 0; type->passes_gradient && i < OP_MAX_INPUTS; i++)
            send_back(graph, adjoints, node->label, node->inputs[i], retreat.gradient);
        for (int i = 0; i < type->step_count; i++)
            emit_step(graph, adjoints, &retreat, &type->steps[i]);
    }
    free(adjoints);
}
