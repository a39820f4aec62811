#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Kernels index one tensor with size_t, but oneDNN's and the products of sizes need a bound. */
static const double most_elements = 0x1p40;

int graph_fail(struct graph *graph, const struct error *err)
{
    if (!graph_failed(graph))
        graph->failure = *err;
    return NO_VALUE;
}

int graph_refuse(struct graph *graph, const char *format, ...)
{
    struct error err = {ERR_INPUT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err.message, sizeof err.message, format, arguments);
    va_end(arguments);
    return graph_fail(graph, &err);
}

bool graph_failed(const struct graph *graph)
{
    return graph->failure.status != STATUS_OK;
}

enum status graph_check(const struct graph *graph, struct error *err)
{
    if (graph_failed(graph))
        *err = graph->failure;
    return graph->failure.status;
}

int graph_value(struct graph *graph, struct value value)
{
    if (graph_failed(graph))
        return NO_VALUE;
    double elements = 1;
    for (int i = 0; i < value.desc.shape.rank; i++)
        elements *= value.desc.shape.dims[i];
    if (elements > most_elements)
        return graph_refuse(graph, "a tensor of shape %s is past the limit of 2^40 elements",
                            shape_format(&value.desc.shape).text);
    if (!memory_reserve(&graph->values, &graph->value_capacity, graph->value_count + 2,
                        sizeof value)) {
        error_memory(&graph->failure);
        return NO_VALUE;
    }
    if (graph->value_count == 0)
        graph->values[graph->value_count++] = (struct value){0};
    graph->values[graph->value_count] = value;
    return (int)graph->value_count++;
}

struct tensor_desc graph_desc(const struct graph *graph, int value)
{
    return value == NO_VALUE ? (struct tensor_desc){DTYPE_NONE} : graph->values[value].desc;
}

static struct op op_of(const struct graph *graph, enum op_kind kind, union op_params params,
                       const int inputs[OP_MAX_INPUTS])
{
    struct op op = {kind, params};
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        op.inputs[i] = graph_desc(graph, inputs[i]);
    return op;
}

void graph_emit(struct graph *graph, const char *label, enum op_kind kind, union op_params params,
                const int inputs[OP_MAX_INPUTS], const int outputs[OP_MAX_OUTPUTS])
{
    if (graph_failed(graph))
        return;
    struct node node = {pool_string(&graph->labels, label), op_of(graph, kind, params, inputs)};
    memcpy(node.inputs, inputs, sizeof node.inputs);
    memcpy(node.outputs, outputs, sizeof node.outputs);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        node.op.outputs[i] = graph_desc(graph, outputs[i]);
    if (node.label &&
        memory_reserve(&graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof node))
        graph->nodes[graph->node_count++] = node;
    else
        error_memory(&graph->failure);
}

int graph_apply(struct graph *graph, const char *label, enum op_kind kind, union op_params params,
                const int inputs[OP_MAX_INPUTS])
{
    if (graph_failed(graph))
        return NO_VALUE;
    struct op op = op_of(graph, kind, params, inputs);
    int outputs[OP_MAX_OUTPUTS] = {NO_VALUE};
    if (op_type(kind)->infer(&op, &graph->failure) == STATUS_OK)
        for (int i = 0; i < OP_MAX_OUTPUTS && op_has(&op.outputs[i]); i++)
            outputs[i] = graph_value(graph, (struct value){op.outputs[i]});
    graph_emit(graph, label, kind, params, inputs, outputs);
    if (!graph_failed(graph))
        return outputs[0];
    error_prefix(&graph->failure, "layer %s (%s)", label, op_type(kind)->name);
    return NO_VALUE;
}

int graph_reshape(struct graph *graph, const char *label, int x, struct shape shape)
{
    return graph_apply(graph, label, OP_RESHAPE, (union op_params){.reshape_to = shape}, INPUTS(x));
}

int graph_flatten(struct graph *graph, const char *label, int x)
{
    struct shape shape = graph_desc(graph, x).shape;
    if (shape.rank != 4)
        return x;
    int pixels = shape.dims[1] * shape.dims[2], channels = shape.dims[3];
    return pixels == 1 || channels == 1
               ? graph_reshape(graph, label, x, SHAPE(shape.dims[0], pixels * channels))
               : graph_apply(graph, label, OP_FLATTEN, NO_PARAMS, INPUTS(x));
}

void graph_place_output(struct graph *graph, int output, struct home home)
{
    if (!graph_failed(graph))
        graph->values[graph->nodes[graph->node_count - 1].outputs[output]].home = home;
}

void graph_move_last(struct graph *graph, size_t place)
{
    if (graph_failed(graph))
        return;
    struct node last = graph->nodes[graph->node_count - 1];
    memmove(&graph->nodes[place + 1], &graph->nodes[place],
            (graph->node_count - 1 - place) * sizeof last);
    graph->nodes[place] = last;
}

void graph_set_input(struct graph *graph, size_t node, int input, int value)
{
    graph->nodes[node].inputs[input] = value;
    graph->nodes[node].op.inputs[input] = graph_desc(graph, value);
}

void graph_set_output(struct graph *graph, size_t node, int output, int value)
{
    graph->nodes[node].outputs[output] = value;
    graph->nodes[node].op.outputs[output] = graph_desc(graph, value);
}

bool graph_touches(const struct graph *graph, const struct node *node, const struct value *value)
{
    for (int i = 0; i < OP_MAX_INPUTS + OP_MAX_OUTPUTS; i++) {
        const struct value *operand =
            &graph->values[i < OP_MAX_INPUTS ? node->inputs[i] : node->outputs[i - OP_MAX_INPUTS]];
        if (operand->home.buffer == value->home.buffer &&
            operand->home.offset < value->home.offset + tensor_bytes(&value->desc) &&
            value->home.offset < operand->home.offset + tensor_bytes(&operand->desc))
            return true;
    }
    return false;
}

void graph_truncate(struct graph *graph, size_t node_count)
{
    graph->node_count = MIN(graph->node_count, node_count);
}

double graph_flops(const struct graph *graph)
{
    double flops = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        flops += op_flops(&graph->nodes[i].op);
    return flops;
}

void graph_free(struct graph *graph)
{
    free(graph->values);
    free(graph->nodes);
    pool_free(&graph->labels);
    *graph = (struct graph){0};
}
