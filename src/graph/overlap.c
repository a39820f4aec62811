#include "graph/overlap.h"

/* What cannot overlap is the last slice to be ready, so it should be a small share. */
enum { SLICES = 8, LEAST_SLICE_BYTES = 1024 };

struct slice {
    struct value value;
    size_t ready_at; /* the node that it may come before */
};

static size_t ready_at(const struct graph *graph, size_t sum, const struct value *slice)
{
    while (sum > 0 && !graph_touches(graph, &graph->nodes[sum - 1], slice))
        sum--;
    return sum;
}

/* Gives how many there are, the last to be ready first. */
static int cut(const struct graph *graph, size_t sum, struct slice slices[SLICES])
{
    const struct value *whole = &graph->values[graph->nodes[sum].outputs[0]];
    const size_t bytes = tensor_bytes(&whole->desc);
    const size_t each =
        MAX(memory_align(howmany(bytes, (size_t)SLICES)), (size_t)LEAST_SLICE_BYTES);
    int count = 0;
    for (size_t first = 0; first < bytes; first += each) {
        struct slice slice = {{{DTYPE_F32, SHAPE((int)(MIN(each, bytes - first) / sizeof(float)))},
                               {whole->home.buffer, whole->home.offset + first}}};
        slice.ready_at = ready_at(graph, sum, &slice.value);
        int place = count++;
        for (; place > 0 && slices[place - 1].ready_at < slice.ready_at; place--)
            slices[place] = slices[place - 1];
        slices[place] = slice;
    }
    return count;
}

/* The last slice stays where the sum was, and so waits for the others. Gives the nodes added. */
static size_t spread(struct graph *graph, size_t sum)
{
    struct slice slices[SLICES];
    int count = cut(graph, sum, slices);
    if (count < 2 || slices[0].ready_at == slices[count - 1].ready_at)
        return 0;
    graph_set_output(graph, sum, 0, graph_value(graph, slices[0].value));
    for (int i = 1; i < count; i++) {
        graph_emit(graph, "ranks", OP_ALL_REDUCE, (union op_params){.is_early = true},
                   INPUTS(NO_VALUE), OUTPUTS(graph_value(graph, slices[i].value)));
        graph_move_last(graph, slices[i].ready_at);
    }
    return (size_t)count - 1;
}

void overlap_sums(const struct backend *backend, struct graph *graph)
{
    for (size_t index = 0; index < graph->node_count && !graph_failed(graph); index++)
        if (backend_streaming(backend, &graph->nodes[index].op).can_begin_early)
            index += spread(graph, index);
}
