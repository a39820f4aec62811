/* A static graph: ops in the order in which they run, and the values between them.
 *
 * A value is scratch, whose memory the planner chooses, or has a home in a caller's buffer. Each
 * is written by one node at most, except homes that ops update in place.
 *
 * The first error sticks: every later call does nothing and gives NO_VALUE, so a builder makes all
 * its calls and then asks graph_check(). A zeroed graph is an empty one. It holds no
 * backend memory, and any one thread may build it. */
#pragma once

#include "base/memory.h"
#include "ops/backend.h"

/* Values are numbered from 1, so operands left out of an initialiser are absent. */
enum { NO_VALUE };

/* A place in a caller's buffer, which the graph borrows. */
struct home {
    const struct buffer *buffer; /* NULL for none */
    size_t offset;
};

struct value {
    struct tensor_desc desc;
    struct home home;
    struct home gradient_home; /* makes it a parameter that graph_differentiate() serves */
    int whole;                 /* scratch that it is a part of, home.offset bytes in; or NO_VALUE */
};

struct node {
    const char *label; /* the layer, for messages */
    struct op op;
    int inputs[OP_MAX_INPUTS], outputs[OP_MAX_OUTPUTS];
};

struct graph {
    struct value *values;
    struct node *nodes;
    size_t value_count, value_capacity, node_count, node_capacity;
    const struct buffer *constants; /* if given, it does not change while a program is started */
    struct pool labels;
    struct error failure;
};

#define INPUTS(...) ((const int[OP_MAX_INPUTS]){__VA_ARGS__})
#define OUTPUTS(...) ((const int[OP_MAX_OUTPUTS]){__VA_ARGS__})
#define NO_PARAMS ((union op_params){0})

/* Adds a value that no op has written yet, and returns its number. */
int graph_value(struct graph *graph, struct value value);

/* Adds an op, makes its outputs by its shape rule, and returns the first. */
int graph_apply(struct graph *graph, const char *label, enum op_kind kind, union op_params params,
                const int inputs[OP_MAX_INPUTS]);

/* Adds an op whose outputs exist already. */
void graph_emit(struct graph *graph, const char *label, enum op_kind kind, union op_params params,
                const int inputs[OP_MAX_INPUTS], const int outputs[OP_MAX_OUTPUTS]);

/* The same elements in another shape, at no cost. */
int graph_reshape(struct graph *graph, const char *label, int x, struct shape shape);

/* Images as vectors, in PyTorch's order. That is a reshape where they have one pixel or one
 * channel. Vectors are given back. */
int graph_flatten(struct graph *graph, const char *label, int x);

/* Gives a home to one output of the last op. */
void graph_place_output(struct graph *graph, int output, struct home home);

/* For passes that rearrange a graph. The last node comes to have that place, ahead of the one that
 * had it. */
void graph_move_last(struct graph *graph, size_t place);
void graph_set_input(struct graph *graph, size_t node, int input, int value);
void graph_set_output(struct graph *graph, size_t node, int output, int value);

/* Whether any operand of the node lies where the value does, which must have a home. */
bool graph_touches(const struct graph *graph, const struct node *node, const struct value *value);

/* Keeps only so many nodes. The others' outputs must not be used. */
void graph_truncate(struct graph *graph, size_t node_count);

/* Absent for NO_VALUE. */
struct tensor_desc graph_desc(const struct graph *graph, int value);

/* Each records a builder's own error, unless there is one already, and returns NO_VALUE. The second
 * is for ERR_INPUT. */
int graph_fail(struct graph *graph, const struct error *err);
int graph_refuse(struct graph *graph, const char *format, ...) PRINTF_LIKE(2, 3);

bool graph_failed(const struct graph *graph);
enum status graph_check(const struct graph *graph, struct error *err);

/* A value of the forward pass, and the gradient that the loss sends back to it. */
struct seed {
    int value, gradient; /* either may be NO_VALUE, for no seed */
};

/* Appends the backward pass that carries the seeds' gradients to the gradient homes of all the
 * parameters that their values depend on. */
void graph_differentiate(struct graph *graph, const struct seed *seeds, int count);

/* Merges neighbouring ops that one kernel can do together. Call it before differentiating, so that
 * fused ops get fused gradients, and again after. It also leaves out the tokens that
 * nothing reads, and products that would recur: see narrow.h and tabulate.h. A value with a home is
 * never fused away or narrowed. */
void graph_fuse(struct graph *graph);

double graph_flops(const struct graph *graph);

void graph_free(struct graph *graph);
