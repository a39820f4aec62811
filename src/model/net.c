#include "model/net.h"

#include <assert.h>

#include "base/strings.h"

static enum tier tier_of(const struct net *net, const char *layer, enum tensor_role role)
{
    struct name_list open = net->model->open_layers;
    if (net->model->spec.tune != TUNE_ALL && role == ROLE_BACKBONE)
        return TIER_FROZEN;
    return open.count > 0 && !model_names_match(open, layer) ? TIER_BASE : TIER_OPEN;
}

static bool learns(const struct net *net, enum tier tier)
{
    return net->pass->gradients && tier <= (net->pass->freezes_base ? TIER_OPEN : TIER_BASE);
}

bool net_trains(const struct net *net, const char *layer)
{
    return learns(net, tier_of(net, layer, net->role));
}

bool net_drops(const struct net *net, const char *layer)
{
    return learns(net,
                  tier_of(net, layer, net->model->spec.lora.enabled ? ROLE_ADAPTER : net->role));
}

int net_refuse_input(struct net *net, const char *name, int x, const char *need)
{
    struct shape shape = net_sample_shape(net, x);
    return graph_refuse(net->graph, "layer %s: its input is %s, but it needs %s", name,
                        shape_format(&shape).text, need);
}

struct shape net_shape(const struct net *net, int x)
{
    return graph_desc(net->graph, x).shape;
}

int net_channels(const struct net *net, int x)
{
    struct shape shape = net_shape(net, x);
    return shape.rank > 0 ? shape.dims[shape.rank - 1] : 0;
}

struct shape net_sample_shape(const struct net *net, int x)
{
    struct shape shape = net_shape(net, x);
    if (shape.rank == 4)
        return SHAPE(shape.dims[3], shape.dims[1], shape.dims[2]);
    return shape.rank == 3 ? SHAPE(shape.dims[1], shape.dims[2]) : SHAPE(shape.dims[1]);
}

static enum status declare(struct model *model, struct model_tensor tensor, struct error *err)
{
    for (size_t i = 0; i < model->tensor_count; i++)
        if (string_equal(model->tensors[i].name, tensor.name))
            return error_set(err, ERR_INPUT, "two layers have a tensor named %s", tensor.name);
    tensor.name = pool_string(&model->pool, tensor.name);
    if (!tensor.name || !memory_reserve(&model->tensors, &model->tensor_capacity,
                                        model->tensor_count + 1, sizeof tensor))
        return error_memory(err);
    model->tensors[model->tensor_count++] = tensor;
    model->head_depth = tensor.depth;
    return STATUS_OK;
}

int net_tensor(struct net *net, const char *layer, struct model_tensor tensor,
               struct home *in_gradients)
{
    struct net_name name = net_name(layer, tensor.name);
    struct error err;
    tensor.name = name.text;
    tensor.tier = tier_of(net, layer, net->role);
    tensor.role = net->role;
    tensor.depth = net->depth;
    net->has_learned |= net_trains(net, layer);
    if (graph_failed(net->graph))
        return NO_VALUE;
    if (net->declaring && declare(net->declaring, tensor, &err) != STATUS_OK)
        return graph_fail(net->graph, &err);

    size_t offset = net->model->tensors[net->next_tensor++].offset * sizeof(float);
    const struct tensor_traits *traits = model_traits(&tensor);
    const int *dims = tensor.shape.dims;
    struct value value = {
        {DTYPE_F32,
         traits->is_channels_last ? SHAPE(dims[0], dims[2], dims[3], dims[1]) : tensor.shape},
        {net->pass->weights, offset},
        {traits->is_buffer || !net_trains(net, layer) ? NULL : net->pass->gradients, offset},
    };
    if (in_gradients)
        *in_gradients = (struct home){net->pass->gradients, offset};
    return graph_value(net->graph, value);
}

void net_share(struct net *net, struct net_sharing *sharing)
{
    net->sharing = sharing;
    if (sharing)
        sharing->next = 0;
}

int net_parameter(struct net *net, const char *layer, struct model_tensor tensor)
{
    struct net_sharing *sharing = net->sharing;
    if (sharing && sharing->next < sharing->count)
        return sharing->values[sharing->next++];
    int value = net_tensor(net, layer, tensor, NULL);
    if (sharing) {
        assert(sharing->count < COUNT_OF(sharing->values));
        sharing->values[sharing->count++] = value;
        sharing->next++;
    }
    return value;
}

int net_describe(struct net *net, const char *name, const char *type, size_t first_tensor, int y)
{
    struct model *model = net->declaring;
    if (net->pass->layer_outputs)
        net->pass->layer_outputs[net->next_layer++] = y;
    if (!model || graph_failed(net->graph))
        return y;
    struct model_layer layer = {pool_string(&model->pool, name), type, net_sample_shape(net, y)};
    for (size_t i = first_tensor; i < net->next_tensor; i++)
        layer.parameters +=
            model_traits(&model->tensors[i])->is_buffer ? 0 : shape_count(&model->tensors[i].shape);
    while (net->next_node < net->graph->node_count)
        layer.flops += op_flops(&net->graph->nodes[net->next_node++].op);

    struct error err;
    if (!layer.name || !memory_reserve(&model->layers, &model->layer_capacity,
                                       model->layer_count + 1, sizeof layer)) {
        error_memory(&err);
        return graph_fail(net->graph, &err);
    }
    model->layers[model->layer_count++] = layer;
    return y;
}
