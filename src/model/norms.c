/* The layers that have a gain for each channel. */
#include "model/net.h"

static int vector(struct net *net, const char *layer, const char *name, int x, double initial)
{
    return net_parameter(
        net, layer,
        (struct model_tensor){
            name, TENSOR_VECTOR, SHAPE(net_channels(net, x)), {FILL_CONSTANT, initial}});
}

int net_batch_norm(struct net *net, const char *name, int x)
{
    const struct initialiser zeros = {FILL_CONSTANT, 0}, ones = {FILL_CONSTANT, 1};
    size_t first = net->next_tensor;
    struct shape shape = SHAPE(net_channels(net, x));
    struct home batch_mean = {0}, batch_variance = {0};
    int gamma = vector(net, name, "weight", x, 1), beta = vector(net, name, "bias", x, 0);
    int mean =
        net_tensor(net, name, (struct model_tensor){"running_mean", TENSOR_STATISTIC, shape, zeros},
                   &batch_mean);
    int variance =
        net_tensor(net, name, (struct model_tensor){"running_var", TENSOR_STATISTIC, shape, ones},
                   &batch_variance);

    beta = net_round_beta(net, name, INPUTS(x, gamma, beta, NO_VALUE, mean, variance));
    union op_params params = {.norm = {net->norm_eps}};
    int y;
    if (net_trains(net, name)) {
        y = graph_apply(net->graph, name, OP_BATCH_NORM, params, INPUTS(x, gamma, beta));
        if (!net->pass->drops_statistics) {
            graph_place_output(net->graph, NORM_BATCH_MEAN, batch_mean);
            graph_place_output(net->graph, NORM_BATCH_VARIANCE, batch_variance);
        }
    } else if (net->has_learned) {
        int nothing =
            graph_value(net->graph, (struct value){{DTYPE_F32, shape}, {net->pass->zeros}});
        y = graph_apply(net->graph, name, OP_FROZEN_NORM, params,
                        INPUTS(x, gamma, beta, NO_VALUE, mean, variance, nothing));
    } else {
        y = graph_apply(net->graph, name, OP_BATCH_NORM, params,
                        INPUTS(x, gamma, beta, NO_VALUE, mean, variance));
    }
    return net_describe(net, name, "batch_norm", first, y);
}

static int sample_norm(struct net *net, const char *name, int x, enum op_kind kind,
                       union op_params params)
{
    const char *type = op_type(kind)->name;
    size_t first = net->next_tensor;
    net_refuse_quantizing(net, name, type);
    int gamma = vector(net, name, "weight", x, kind == OP_RESPONSE_NORM ? 0 : 1);
    int beta = vector(net, name, "bias", x, 0);
    return net_describe(net, name, type, first,
                        graph_apply(net->graph, name, kind, params, INPUTS(x, gamma, beta)));
}

int net_layer_norm(struct net *net, const char *name, int x, double eps)
{
    return sample_norm(net, name, x, OP_LAYER_NORM, (union op_params){.norm = {(float)eps}});
}

int net_group_norm(struct net *net, const char *name, int x, int groups, double eps)
{
    return sample_norm(net, name, x, OP_GROUP_NORM,
                       (union op_params){.norm = {(float)eps, .groups = groups}});
}

int net_response_norm(struct net *net, const char *name, int x)
{
    return sample_norm(net, name, x, OP_RESPONSE_NORM, (union op_params){.norm = {1e-6f}});
}

int net_layer_scale(struct net *net, const char *name, int x, double initial)
{
    size_t first = net->next_tensor;
    net_refuse_quantizing(net, name, "layer_scale");
    int gamma = vector(net, name, "gamma", x, initial);
    return net_describe(net, name, "layer_scale", first,
                        graph_apply(net->graph, name, OP_SCALE, NO_PARAMS, INPUTS(x, gamma)));
}
