/* The layers that are one op, and have no tensors. */
#include "base/hash.h"
#include "base/random.h"
#include "model/net.h"

static int plain_layer(struct net *net, const char *name, const char *type, enum op_kind kind,
                       union op_params params, const int inputs[OP_MAX_INPUTS])
{
    return net_describe(net, name, type, net->next_tensor,
                        graph_apply(net->graph, name, kind, params, inputs));
}

int net_vectors(struct net *net, const char *name, int x)
{
    struct shape shape = net_shape(net, x);
    if (shape.rank == 4 && (shape.dims[1] > 1 || shape.dims[2] > 1))
        return net_refuse_input(net, name, x, "vectors: put flatten or global_avg_pool before it");
    return graph_flatten(net->graph, name, x);
}

int net_activation(struct net *net, const char *name, int x, enum activation kind)
{
    if (kind != ACTIVATION_RELU && kind != ACTIVATION_RELU6)
        x = net_quantize(net, name, x);
    return plain_layer(net, name, activation_names[kind], OP_ACTIVATION,
                       (union op_params){.activation = kind}, INPUTS(x));
}

int net_pool(struct net *net, const char *name, int x, enum op_kind kind, struct pool_spec spec)
{
    if (net_shape(net, x).rank != 4)
        return net_refuse_input(net, name, x, "images");
    union op_params params = {.window = {spec.kernel, spec.kernel, spec.stride, spec.padding}};
    return plain_layer(net, name, kind == OP_MAX_POOL ? "max_pool" : "avg_pool", kind, params,
                       INPUTS(kind == OP_MAX_POOL ? x : net_quantize(net, name, x)));
}

int net_global_pool(struct net *net, const char *name, int x)
{
    struct shape shape = net_shape(net, x);
    if (shape.rank != 4)
        return net_refuse_input(net, name, x, "images");
    union op_params params = {.window = {shape.dims[1], shape.dims[2], 1, 0}};
    return plain_layer(net, name, "global_avg_pool", OP_AVERAGE_POOL, params,
                       INPUTS(net_quantize(net, name, x)));
}

int net_flatten(struct net *net, const char *name, int x)
{
    struct shape shape = net_shape(net, x);
    if (shape.rank == 3)
        x = graph_reshape(net->graph, name, x,
                          SHAPE(shape.dims[0], shape.dims[1], shape.dims[2], 1));
    return net_describe(net, name, "flatten", net->next_tensor, graph_flatten(net->graph, name, x));
}

int net_drop(struct net *net, const char *name, int x, double probability, bool whole_samples)
{
    /* Keyed by its number too, since layers without tensors may share a name. */
    uint64_t layer = hash_of_string(name) + net->next_dropout++;
    if (!net_drops(net, name))
        return x;
    struct shape sample = net_sample_shape(net, x);
    struct dropout_params params = {random_key(net->pass->seed, RANDOM_DROPOUT, layer),
                                    (float)probability,
                                    whole_samples ? (uint32_t)shape_count(&sample) : 1};
    return graph_apply(net->graph, name, OP_DROPOUT, (union op_params){.dropout = params},
                       INPUTS(x, net->pass->scalars));
}

int net_dropout(struct net *net, const char *name, int x, double probability, bool whole_samples)
{
    x = net_quantize(net, name, x); /* so that the range is the one that evaluation meets */
    int y = net_drop(net, name, x, probability, whole_samples);
    return y != x ? y
                  : net_describe(net, name, whole_samples ? "stochastic_depth" : "dropout",
                                 net->next_tensor, x);
}

int net_gate(struct net *net, const char *name, int x, int gates)
{
    x = net_quantize(net, name, x);
    gates = net_quantize(net, name, gates);
    return plain_layer(net, name, "gate", OP_GATE, NO_PARAMS, INPUTS(x, gates));
}

int net_add(struct net *net, const char *name, int branch, int shortcut)
{
    struct shape in = net_sample_shape(net, shortcut), out = net_sample_shape(net, branch);
    if (!shape_equal(&in, &out))
        return graph_refuse(net->graph,
                            "layer %s: its layers turn %s into %s, so the two cannot be added",
                            name, shape_format(&in).text, shape_format(&out).text);
    branch = net_quantize(net, name, branch);
    shortcut = net_quantize(net, name, shortcut);
    return plain_layer(net, name, "add", OP_ADD, NO_PARAMS, INPUTS(branch, shortcut));
}

int net_to_f32(struct net *net, const char *name, int x)
{
    if (graph_desc(net->graph, x).dtype == DTYPE_F32)
        return x;
    return graph_apply(net->graph, name, OP_CONVERT, (union op_params){.convert_to = DTYPE_F32},
                       INPUTS(x));
}
