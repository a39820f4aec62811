#include "model/trace.h"

#include <stdlib.h>

static const struct buffer no_arena, no_inputs, no_states; /* only their addresses count */

static void use(struct trace *trace, int value, const struct node *reader)
{
    struct trace_value *used = &trace->values[value];
    used->reader = used->uses++ == 0 ? reader : NULL;
}

enum status trace_model(struct trace *trace, const struct model *model, struct error *err)
{
    const struct graph *graph = &trace->graph;
    *trace = (struct trace){model};
    struct model_pass pass = {{&no_inputs, 0, 1, 1},
                              DTYPE_F32,
                              &no_arena,
                              .features = model->gives_features ? &trace->features : NULL,
                              .states = {&no_states}};
    trace->logits = model_forward(model, &pass, &trace->graph);
    TRY(graph_check(graph, err));
    if (!(trace->values = calloc(graph->value_count, sizeof *trace->values)))
        return error_memory(err);

    /* A pass makes the model's tensors into values in their own order. */
    const struct model_tensor *next = model->tensors;
    for (size_t value = 0; value < graph->value_count; value++)
        if (graph->values[value].home.buffer == &no_arena)
            trace->values[value].tensor = next++;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (int i = 0; i < OP_MAX_INPUTS; i++)
            use(trace, node->inputs[i], node);
        trace->values[node->outputs[0]] =
            (struct trace_value){node, .tensor = trace->values[node->inputs[0]].tensor};
    }
    use(trace, trace->logits, NULL);
    use(trace, trace->features, NULL);
    return STATUS_OK;
}

void trace_free(struct trace *trace)
{
    graph_free(&trace->graph);
    free(trace->values);
    *trace = (struct trace){0};
}
