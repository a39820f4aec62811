#include "graph/stream.h"

#include <stdlib.h>
#include <string.h>

#include "graph/alias.h"

/* How deep deferred values may nest. Every reader works them all out again, and on its stack. */
enum { MOST_NESTED = 2 };

/* A stream goes by rows and channels, so it cannot reach a reader that counts those otherwise. */
static struct streaming streaming_into(const struct backend *backend, const struct graph *graph,
                                       const struct node *node)
{
    struct streaming streaming = backend_streaming(backend, &node->op);
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        if (alias_is_read(graph, node, i)) {
            streaming.takes_deferred &= ~(1U << i);
            streaming.can_tap &= ~(1U << i);
        }
    }
    return streaming;
}

static bool are_one_product(const struct node *first, const struct node *second)
{
    struct op_product weights, data;
    return op_product(&first->op, &weights) && weights.pass == PASS_BACKWARD_WEIGHTS &&
           op_product(&second->op, &data) && data.pass == PASS_BACKWARD_DATA &&
           first->inputs[0] == second->inputs[0] && shape_equal(&weights.x.shape, &data.x.shape) &&
           shape_equal(&weights.weights.shape, &data.weights.shape) &&
           (!data.is_conv || memcmp(&first->op.params.window, &second->op.params.window,
                                    sizeof(struct window)) == 0);
}

/* Makes the second node do the first one's work too, if the backend can. */
static bool merge(const struct backend *backend, const struct node *weights, struct node *data)
{
    if (!are_one_product(weights, data))
        return false;
    struct node both = *data;
    both.inputs[2] = weights->inputs[1];
    both.op.inputs[2] = weights->op.inputs[1];
    for (int i = 0; i < 2; i++) {
        both.outputs[1 + i] = weights->outputs[i];
        both.op.outputs[1 + i] = weights->op.outputs[i];
    }
    if (!backend_streaming(backend, &both.op).can_merge)
        return false;
    *data = both;
    return true;
}

void stream_merge(const struct backend *backend, struct graph *graph)
{
    size_t count = graph->node_count;
    graph->node_count = 0;
    for (size_t index = 0; index < count; index++) {
        struct node *node = &graph->nodes[index];
        if (index + 1 == count || !merge(backend, node, node + 1))
            graph->nodes[graph->node_count++] = *node;
    }
}

/* What becomes of one value. */
struct fate {
    struct call *writer; /* NULL if it is there from the start */
    bool is_scratch, can_defer, can_be_tapped, taps_in_registers;
    int readers;
    int depth; /* of the deferred values that it is made from, one within another */
};

static void survey(const struct backend *backend, const struct graph *graph, struct call *calls,
                   struct fate *fates)
{
    for (size_t index = 0; index < graph->node_count; index++) {
        const struct node *node = &graph->nodes[index];
        struct streaming streaming = streaming_into(backend, graph, node);
        for (int i = 0; i < OP_MAX_INPUTS; i++) {
            fates[node->inputs[i]].readers++;
            fates[node->inputs[i]].can_defer &= (streaming.takes_deferred >> i & 1) != 0;
        }
        for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
            bool is_scratch = i == 0 && !graph->values[node->outputs[i]].home.buffer;
            if (node->outputs[i] != NO_VALUE)
                fates[node->outputs[i]] = (struct fate){
                    &calls[index], is_scratch, is_scratch && streaming.can_defer,
                    is_scratch && streaming.can_be_tapped, streaming.taps_in_registers};
        }
    }
}

static void link_makers(const struct node *node, struct call *call, struct fate *fates)
{
    struct fate *output = &fates[node->outputs[0]];
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        const struct fate *input = &fates[node->inputs[i]];
        if (input->can_defer && input->depth < MOST_NESTED) {
            call->makers[i] = input->writer;
            input->writer->defers = true;
            output->depth = MAX(output->depth, input->depth + 1);
        }
    }
}

/* A tap reads the op's other inputs, so those must be there before the tapped one is begun. */
static bool is_written_last(const struct node *node, int slot, const struct fate *fates)
{
    const struct call *beginning = call_beginning(fates[node->inputs[slot]].writer);
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        const struct call *writer = fates[node->inputs[i]].writer;
        if (i != slot && writer && writer >= beginning)
            return false;
    }
    return true;
}

/* What has a home is not written early, since something else may lie there until then. */
static void link_tap(const struct node *node, struct streaming streaming, struct call *call,
                     struct fate *fates)
{
    struct fate *output = &fates[node->outputs[0]];
    if (streaming.tap_maps && !output->is_scratch)
        return;
    for (int slot = 0; slot < OP_MAX_INPUTS && !call->tapped; slot++) {
        const struct fate *input = &fates[node->inputs[slot]];
        struct call *writer = input->writer;
        if (streaming.prefers_deferring && output->can_defer && !input->taps_in_registers)
            continue;
        if (streaming.can_tap >> slot & 1 && input->can_be_tapped && writer < call &&
            !writer->tap && !writer->defers && (!streaming.tap_spoils || input->readers == 1) &&
            is_written_last(node, slot, fates)) {
            writer->tap = call;
            writer->is_only_tapped = streaming.tap_maps && input->readers == 1;
            call->tapped = writer;
            output->can_defer &= !streaming.tap_maps;
        }
    }
}

enum status stream_link(const struct backend *backend, const struct graph *graph,
                        struct call *calls, struct error *err)
{
    struct fate *fates = calloc(graph->value_count, sizeof *fates);
    if (!fates)
        return error_memory(err);
    survey(backend, graph, calls, fates);
    for (size_t index = 0; index < graph->node_count; index++) {
        const struct node *node = &graph->nodes[index];
        link_makers(node, &calls[index], fates);
        link_tap(node, streaming_into(backend, graph, node), &calls[index], fates);
    }
    free(fates);
    return STATUS_OK;
}
