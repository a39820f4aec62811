/* Fusion. A rule merges a producer into the only reader of its output, and the merged op takes the
 * reader's place, where the inputs of both are ready. */
#include <stdlib.h>

#include "graph/narrow.h"
#include "graph/tabulate.h"

struct rule {
    enum op_kind producer, reader;
    /* Rewrites `reader`, whose input `slot` comes from `producer`; or declines. */
    bool (*merge)(const struct node *producer, struct node *reader, int slot);
};

static void set_input(struct node *node, int slot, const struct node *from, int from_slot)
{
    node->inputs[slot] = from->inputs[from_slot];
    node->op.inputs[slot] = from->op.inputs[from_slot];
}

static bool norm_takes_residual(const struct node *norm, struct node *add, int slot)
{
    if (norm->op.params.norm.activation != ACTIVATION_NONE || norm->inputs[NORM_RESIDUAL])
        return false;
    struct node merged = *norm;
    set_input(&merged, NORM_RESIDUAL, add, 1 - slot);
    merged.outputs[NORM_Y] = add->outputs[0];
    *add = merged;
    return true;
}

static bool norm_takes_activation(const struct node *norm, struct node *activation, int slot)
{
    (void)slot;
    if (norm->op.params.norm.activation != ACTIVATION_NONE)
        return false;
    struct node merged = *norm;
    merged.op.params.norm.activation = activation->op.params.activation;
    merged.outputs[NORM_Y] = activation->outputs[0];
    *activation = merged;
    return true;
}

/* A residual block's output has two readers, whose gradients meet here. */
static bool norm_backward_takes_sum(const struct node *add, struct node *backward, int slot)
{
    if (slot != NORM_BACK_DY || backward->inputs[NORM_BACK_MORE_DY])
        return false;
    set_input(backward, NORM_BACK_DY, add, 0);
    set_input(backward, NORM_BACK_MORE_DY, add, 1);
    return true;
}

static const struct rule rules[] = {
    {OP_BATCH_NORM, OP_ADD, norm_takes_residual},
    {OP_BATCH_NORM, OP_ACTIVATION, norm_takes_activation},
    {OP_ADD, OP_BATCH_NORM_BACKWARD, norm_backward_takes_sum},
};

struct usage {
    int readers;
    struct node *producer; /* of which this is output 0 */
};

/* The op's other outputs will appear later than they did, so nothing may be reading them. */
static bool can_move(const struct graph *graph, const struct usage *usages, int value)
{
    const struct node *producer = usages[value].producer;
    if (!producer || usages[value].readers != 1 || graph->values[value].home.buffer)
        return false;
    for (int i = 1; i < OP_MAX_OUTPUTS; i++)
        if (producer->outputs[i] != NO_VALUE && usages[producer->outputs[i]].readers > 0)
            return false;
    return true;
}

static const struct rule *rule_between(const struct node *producer, const struct node *reader)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (rule->producer == producer->op.kind && rule->reader == reader->op.kind)
            return rule;
    return NULL;
}

/* The latest producer is tried first: its own input comes last, and so can stream into it. One that
 * has been merged away is marked by having no label. */
static void merge_into(const struct graph *graph, const struct usage *usages, struct node *reader)
{
    for (const struct node *tried = reader;;) {
        struct node *latest = NULL;
        int slot = 0;
        for (int i = 0; i < OP_MAX_INPUTS; i++) {
            struct node *producer = usages[reader->inputs[i]].producer;
            if (can_move(graph, usages, reader->inputs[i]) && producer < tried &&
                (!latest || producer > latest)) {
                latest = producer;
                slot = i;
            }
        }
        if (!latest)
            return;
        const struct rule *rule = rule_between(latest, reader);
        if (rule && rule->merge(latest, reader, slot)) {
            latest->label = NULL;
            return;
        }
        tried = latest;
    }
}

void graph_fuse(struct graph *graph)
{
    narrow_tokens(graph);
    tabulate_products(graph);
    if (graph_failed(graph))
        return;
    struct usage *usages = calloc(graph->value_count, sizeof *usages);
    if (!usages) {
        error_memory(&graph->failure);
        return;
    }
    struct node *end = graph->nodes + graph->node_count;
    for (const struct node *node = graph->nodes; node < end; node++)
        for (int i = 0; i < OP_MAX_INPUTS; i++)
            usages[node->inputs[i]].readers++;
    for (struct node *node = graph->nodes; node < end; node++) {
        merge_into(graph, usages, node);
        usages[node->outputs[0]].producer = node;
    }
    free(usages);

    graph->node_count = 0;
    for (const struct node *node = graph->nodes; node < end; node++)
        if (node->label)
            graph->nodes[graph->node_count++] = *node;
}
