#include "graph/halves.h"

#include <limits.h>

enum { PART_ALIGNMENT = 16 }; /* as a backend needs of any operand */

/* The weights, or gradients, of products that share one conversion. */
struct stretch {
    bool of_gradients;
    enum dtype dtype;
    struct value floats; /* all of them, as they lie in their buffer */
    size_t first, last;  /* nodes */
};

/* The f32 operand of a product that wants halves for it, or NULL. */
static const struct value *operand_of(const struct backend *backend, const struct graph *graph,
                                      const struct node *node, bool of_gradients)
{
    struct op_product product;
    if (!backend_streaming(backend, &node->op).wants_halves || !op_product(&node->op, &product) ||
        (product.pass == PASS_BACKWARD_WEIGHTS) != of_gradients)
        return NULL;
    const struct value *value = &graph->values[of_gradients ? node->outputs[0] : node->inputs[1]];
    bool is_aligned = value->home.offset / 2 % PART_ALIGNMENT == 0;
    return value->home.buffer && value->home.buffer != graph->constants && is_aligned ? value
                                                                                      : NULL;
}

/* Whatever lies between weights may be converted with them, but nothing between gradients may be
 * written over. */
static bool widen(struct stretch *stretch, const struct value *operand)
{
    struct value *floats = &stretch->floats;
    size_t first = MIN(floats->home.offset, operand->home.offset);
    size_t end = MAX(floats->home.offset + tensor_bytes(&floats->desc),
                     operand->home.offset + tensor_bytes(&operand->desc));
    if (operand->home.buffer != floats->home.buffer || (end - first) / sizeof(float) > INT_MAX ||
        (stretch->of_gradients &&
         end - first != tensor_bytes(&floats->desc) + tensor_bytes(&operand->desc)))
        return false;
    *floats = (struct value){{DTYPE_F32, SHAPE((int)((end - first) / sizeof(float)))},
                             {floats->home.buffer, first}};
    return true;
}

static bool writes_to(const struct graph *graph, const struct node *node,
                      const struct buffer *buffer)
{
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (graph->values[node->outputs[i]].home.buffer == buffer)
            return true;
    return false;
}

/* It ends before the weights might change, or before the gradients are needed. */
static void extend(const struct backend *backend, const struct graph *graph,
                   struct stretch *stretch)
{
    for (size_t index = stretch->first + 1; index < graph->node_count; index++) {
        const struct node *node = &graph->nodes[index];
        const struct value *operand = operand_of(backend, graph, node, stretch->of_gradients);
        if (stretch->of_gradients ? graph_touches(graph, node, &stretch->floats)
                                  : writes_to(graph, node, stretch->floats.home.buffer))
            return;
        if (!operand || operand->home.buffer != stretch->floats.home.buffer)
            continue;
        if (node->op.inputs[0].dtype != stretch->dtype || !widen(stretch, operand))
            return;
        stretch->last = index;
    }
}

static void convert(const struct backend *backend, struct graph *graph,
                    const struct stretch *stretch)
{
    const struct home home = stretch->floats.home;
    int floats = graph_value(graph, stretch->floats);
    int halves = graph_value(graph, (struct value){{stretch->dtype, stretch->floats.desc.shape}});
    for (size_t index = stretch->first; index <= stretch->last && !graph_failed(graph); index++) {
        const struct op *op = &graph->nodes[index].op;
        const struct value *operand =
            operand_of(backend, graph, &graph->nodes[index], stretch->of_gradients);
        if (!operand || operand->home.buffer != home.buffer)
            continue;
        struct shape shape = stretch->of_gradients ? op->outputs[0].shape : op->inputs[1].shape;
        int part =
            graph_value(graph, (struct value){{stretch->dtype, shape},
                                              {NULL, (operand->home.offset - home.offset) / 2},
                                              .whole = halves});
        if (stretch->of_gradients)
            graph_set_output(graph, index, 0, part);
        else
            graph_set_input(graph, index, 1, part);
    }
    if (stretch->of_gradients)
        graph_emit(graph, "gradients", OP_CONVERT, (union op_params){.convert_to = DTYPE_F32},
                   INPUTS(halves), OUTPUTS(floats));
    else
        graph_emit(graph, "weights", OP_CONVERT, (union op_params){.convert_to = stretch->dtype},
                   INPUTS(floats), OUTPUTS(halves));
    graph_move_last(graph, stretch->of_gradients ? stretch->last + 1 : stretch->first);
}

void halves_gather(const struct backend *backend, struct graph *graph)
{
    for (size_t index = 0; index < graph->node_count && !graph_failed(graph); index++) {
        const struct node *node = &graph->nodes[index];
        const bool of_gradients = operand_of(backend, graph, node, true) != NULL;
        const struct value *operand = operand_of(backend, graph, node, of_gradients);
        if (!operand || tensor_count(&operand->desc) > INT_MAX)
            continue;
        struct stretch stretch = {
            of_gradients,
            node->op.inputs[0].dtype,
            {{DTYPE_F32, SHAPE((int)tensor_count(&operand->desc))}, operand->home},
            index,
            index};
        extend(backend, graph, &stretch);
        convert(backend, graph, &stretch);
    }
}
