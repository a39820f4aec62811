#include "graph/program.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "graph/alias.h"
#include "graph/halves.h"
#include "graph/overlap.h"
#include "graph/plan.h"
#include "graph/stream.h"

enum { PACKING_PARTS = 8 }; /* of the memory, of which packed constants may ask for one */

struct program {
    struct backend *backend;
    struct graph graph;
    struct call *calls; /* one a node */
    double *seconds;    /* likewise */
    int64_t passes;
    size_t prepared_count;
    bool is_unproven;     /* its backend has a referee, who has not seen it */
    struct block *blocks; /* one a value, then one a node for its workspace */
    size_t scratch_bytes, packed_bytes;
    struct routine routine; /* zeroed unless started */
    int under_way;          /* passes submitted, and not yet collected */
};

static struct block *workspace_of(const struct program *program, size_t node)
{
    return &program->blocks[program->graph.value_count + node];
}

static struct block *block_of(const struct program *program, int value)
{
    int whole = program->graph.values[value].whole;
    return &program->blocks[whole == NO_VALUE ? value : whole];
}

static void size_node(struct program *program, size_t index)
{
    const struct graph *graph = &program->graph;
    const struct node *node = &graph->nodes[index];
    struct call *call = &program->calls[index];
    /* A tap works while the op that it taps does, so its memory is alive from then. */
    size_t first = (size_t)(call_beginning(call) - program->calls);

    call->op = &node->op;
    *workspace_of(program, index) = (struct block){0, first, index};
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        block_of(program, node->inputs[i])->last = index;
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        const struct value *value = &graph->values[node->outputs[i]];
        struct block *block = block_of(program, node->outputs[i]);
        if (value->whole != NO_VALUE)
            *block = (struct block){tensor_bytes(&graph->values[value->whole].desc),
                                    block->bytes ? block->first : first, index};
        else if (!value->home.buffer)
            *block = (struct block){i > 0 || call_stores(call) ? tensor_bytes(&value->desc) : 0,
                                    first, index};
    }
}

static enum status prepare_node(struct program *program, size_t index, struct error *err)
{
    const struct node *node = &program->graph.nodes[index];
    if (backend_prepare(program->backend, &node->op, &program->calls[index].prepared,
                        &workspace_of(program, index)->bytes, err) != STATUS_OK)
        return error_prefix(err, "layer %s (%s)", node->label, op_type(node->op.kind)->name);
    program->prepared_count++;
    return STATUS_OK;
}

static void prolong(struct block *block, size_t last)
{
    block->last = MAX(block->last, last);
}

/* What a deferred value is made from lasts as long as it does. That may be deferred too, hence the
 * order. */
static void extend_lifetimes(struct program *program)
{
    for (size_t index = program->graph.node_count; index-- > 0;) {
        const struct node *node = &program->graph.nodes[index];
        size_t last = block_of(program, node->outputs[0])->last;
        if (!program->calls[index].defers)
            continue;
        workspace_of(program, index)->last = last;
        for (int i = 0; i < OP_MAX_INPUTS; i++)
            prolong(block_of(program, node->inputs[i]), last);
        for (int i = 0; i < OP_MAX_OUTPUTS; i++)
            prolong(block_of(program, node->outputs[i]), last);
    }
}

static bool is_constant(const struct graph *graph, int value)
{
    return graph->constants && graph->values[value].home.buffer == graph->constants;
}

/* 0 unless the node is a product with constants. */
static size_t packed_bytes_of(const struct program *program, size_t index)
{
    const struct backend *backend = program->backend;
    const struct node *node = &program->graph.nodes[index];
    struct op_product product;
    if (!backend->api->packed_bytes || !op_product(&node->op, &product) ||
        product.pass != PASS_FORWARD || !is_constant(&program->graph, node->inputs[1]) ||
        (op_has(&product.bias) && !is_constant(&program->graph, node->inputs[2])))
        return 0;
    return memory_align(backend->api->packed_bytes(backend, &program->calls[index]));
}

static enum status plan_scratch(struct program *program, struct error *err)
{
    return plan_memory(program->blocks, program->graph.value_count + program->graph.node_count,
                       &program->scratch_bytes, err);
}

/* A program that has no room even without its workspaces is only planned, to say so. */
static enum status prove(struct program *program, struct error *err)
{
    const struct graph *graph = &program->graph;
    struct backend *backend = program->backend;
    if (!backend->referee)
        return STATUS_OK;
    TRY(plan_scratch(program, err));
    if ((program->is_unproven =
             backend->only_plans || program->scratch_bytes > backend->available_bytes))
        return STATUS_OK;
    struct labelled_op *ops = calloc(graph->node_count, sizeof *ops);
    if (!ops)
        return error_memory(err);
    for (size_t i = 0; i < graph->node_count; i++)
        ops[i] = (struct labelled_op){graph->nodes[i].label, &graph->nodes[i].op};
    enum status status = backend->referee->examine(backend->referee, ops, graph->node_count, err);
    free(ops);
    return status;
}

static enum status compile(struct program *program, struct error *err)
{
    const struct graph *graph = &program->graph;
    TRY(graph_check(graph, err));
    TRY(alias_reshapes(&program->graph, err));
    stream_merge(program->backend, &program->graph);
    overlap_sums(program->backend, &program->graph);
    halves_gather(program->backend, &program->graph);
    TRY(graph_check(graph, err));
    size_t block_count = graph->value_count + graph->node_count;
    program->calls = calloc(graph->node_count, sizeof *program->calls);
    program->blocks = calloc(block_count, sizeof *program->blocks);
    program->seconds = calloc(graph->node_count, sizeof *program->seconds);
    if (!program->calls || !program->blocks || !program->seconds)
        return error_memory(err);
    TRY(stream_link(program->backend, graph, program->calls, err));
    for (size_t index = 0; index < graph->node_count; index++)
        size_node(program, index);
    extend_lifetimes(program);
    TRY(prove(program, err));
    for (size_t index = 0; index < graph->node_count; index++) {
        TRY(prepare_node(program, index, err));
        program->packed_bytes += packed_bytes_of(program, index);
    }
    return plan_scratch(program, err);
}

enum status program_new(struct backend *backend, struct graph *graph, struct program **out,
                        struct error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out) {
        graph_free(graph);
        return error_memory(err);
    }
    (*out)->backend = backend;
    (*out)->graph = *graph;
    *graph = (struct graph){0};
    enum status status = compile(*out, err);
    if (status != STATUS_OK) {
        program_free(*out);
        *out = NULL;
    }
    return status;
}

size_t program_scratch_bytes(const struct program *program)
{
    return program->scratch_bytes;
}

size_t program_packed_bytes(const struct program *program)
{
    return MIN(program->packed_bytes, program->backend->available_bytes / PACKING_PARTS);
}

const struct graph *program_graph(const struct program *program)
{
    return &program->graph;
}

const double *program_seconds(const struct program *program)
{
    return program->seconds;
}

const struct call *program_calls(const struct program *program)
{
    return program->calls;
}

int64_t program_passes(const struct program *program)
{
    return program->passes;
}

void program_forget_time(struct program *program)
{
    memset(program->seconds, 0, program->graph.node_count * sizeof *program->seconds);
    program->passes = 0;
}

static void *address_of(const struct program *program, const struct buffer *scratch, int index)
{
    if (index == NO_VALUE)
        return NULL;
    const struct value *value = &program->graph.values[index];
    const struct block *block = block_of(program, index);
    if (!value->home.buffer && block->bytes == 0) /* it streams */
        return NULL;
    struct home home =
        value->home.buffer
            ? value->home
            : (struct home){scratch,
                            block->offset + (value->whole == NO_VALUE ? 0 : value->home.offset)};
    return buffer_part(home.buffer, home.offset, tensor_bytes(&value->desc)).data;
}

static void bind(struct program *program, const struct buffer *scratch)
{
    assert(scratch->bytes >= program->scratch_bytes);
    for (size_t index = 0; index < program->graph.node_count; index++) {
        const struct node *node = &program->graph.nodes[index];
        struct call *call = &program->calls[index];
        for (int i = 0; i < OP_MAX_INPUTS; i++)
            call->in[i] = address_of(program, scratch, node->inputs[i]);
        for (int i = 0; i < OP_MAX_OUTPUTS; i++)
            call->out[i] = address_of(program, scratch, node->outputs[i]);
        call->workspace = scratch->data + workspace_of(program, index)->offset;
        call->packed = NULL;
    }
}

static enum status pack(struct program *program, const struct buffer *scratch, struct error *err)
{
    size_t used = program->scratch_bytes;
    for (size_t index = 0; index < program->graph.node_count; index++) {
        struct call *call = &program->calls[index];
        const size_t bytes = packed_bytes_of(program, index);
        if (bytes == 0 || used + bytes > scratch->bytes)
            continue;
        call->packed = scratch->data + used;
        used += bytes;
        TRY(program->backend->api->pack(program->backend, call, err));
    }
    return STATUS_OK;
}

enum status program_start(struct program *program, const struct buffer *scratch,
                          struct routine_ports ports, struct error *err)
{
    program_stop(program);
    if (program->is_unproven)
        return error_set(err, ERR_MEMORY, "this needs %s of memory, and the GPU had %s to spare",
                         format_bytes((double)program->scratch_bytes).text,
                         format_bytes((double)program->backend->available_bytes).text);
    bind(program, scratch);
    TRY(pack(program, scratch, err));
    program->routine = (struct routine){program->backend, program->calls, program->graph.node_count,
                                        ports, program->seconds};
    return program->backend->api->routines->open(&program->routine, err);
}

enum status program_submit(struct program *program, const void *const *inputs, struct error *err)
{
    assert(program->routine.backend && program->under_way < backend_depth(program->backend));
    TRY(program->backend->api->routines->submit(&program->routine, inputs, err));
    program->under_way++;
    program->passes++;
    return STATUS_OK;
}

enum status program_collect(struct program *program, void *output, struct error *err)
{
    assert(program->under_way > 0);
    program->under_way--;
    return program->backend->api->routines->collect(&program->routine, output, err);
}

void program_stop(struct program *program)
{
    if (program->routine.backend)
        program->backend->api->routines->close(&program->routine);
    program->routine = (struct routine){0};
    program->under_way = 0;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    program_stop(program);
    for (size_t i = 0; i < program->prepared_count; i++)
        program->backend->api->release(program->backend, program->calls[i].op,
                                       program->calls[i].prepared);
    free(program->calls);
    free(program->seconds);
    free(program->blocks);
    graph_free(&program->graph);
    free(program);
}
