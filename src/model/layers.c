/* Models given as a list of layers. */
#include "experiment/schema.h"
#include "model/net.h"

/* One item of a list, with its whole name and its input. */
struct layer {
    const struct layer_spec *spec;
    const char *name;
    int x;
    int variant; /* from the layer's row in the table */
};

static int add_list(struct net *net, const char *parent, struct layer_list list, int x);

static int conv(struct net *net, struct layer layer)
{
    return net_conv(net, layer.name, layer.x, layer.spec->conv, START_DEFAULT);
}

static int linear(struct net *net, struct layer layer)
{
    const struct layer_list *top = &net->model->spec.layers;
    bool is_classifier = layer.spec == &top->items[top->count - 1];
    int outputs = layer.spec->linear.out == UNSET ? net->model->classes : layer.spec->linear.out;
    int x = is_classifier ? layer.x : net_vectors(net, layer.name, layer.x);
    return (is_classifier ? net_classifier : net_linear)(net, layer.name, x, outputs,
                                                         layer.spec->linear.bias, START_DEFAULT);
}

static int batch_norm(struct net *net, struct layer layer)
{
    return net_batch_norm(net, layer.name, layer.x);
}

static int layer_norm(struct net *net, struct layer layer)
{
    return net_layer_norm(net, layer.name, layer.x, layer.spec->norm.eps);
}

static int group_norm(struct net *net, struct layer layer)
{
    return net_group_norm(net, layer.name, layer.x, layer.spec->norm.groups, layer.spec->norm.eps);
}

static int layer_scale(struct net *net, struct layer layer)
{
    return net_layer_scale(net, layer.name, layer.x, layer.spec->initial_scale);
}

static int patch_embed(struct net *net, struct layer layer)
{
    return net_patch_embed(net, layer.name, layer.x,
                           (struct embedding){net_name(layer.name, "proj").text,
                                              layer.spec->embed.out, layer.spec->embed.patch,
                                              .class_tokens = layer.spec->embed.class_token,
                                              .class_position = true});
}

static int attention(struct net *net, struct layer layer)
{
    return net_attention(net, layer.name, layer.x, layer.spec->attention.heads,
                         layer.spec->attention.bias, layer.spec->attention.is_causal);
}

static int embedding(struct net *net, struct layer layer)
{
    return net_embedding(net, layer.name, layer.x, layer.spec->embedding.out,
                         layer.spec->embedding.positions);
}

static int recurrent(struct net *net, struct layer layer)
{
    return net_recurrent(net, layer.name, layer.x, (enum op_kind)layer.variant,
                         layer.spec->recurrent);
}

static int class_token(struct net *net, struct layer layer)
{
    return net_class_token(net, layer.name, layer.x);
}

static int activation(struct net *net, struct layer layer)
{
    return net_activation(net, layer.name, layer.x, (enum activation)layer.variant);
}

static int pool(struct net *net, struct layer layer)
{
    return net_pool(net, layer.name, layer.x, (enum op_kind)layer.variant, layer.spec->pool);
}

static int global_pool(struct net *net, struct layer layer)
{
    return net_shape(net, layer.x).rank == 3 ? net_token_mean(net, layer.name, layer.x, 0)
                                             : net_global_pool(net, layer.name, layer.x);
}

static int flatten(struct net *net, struct layer layer)
{
    return net_flatten(net, layer.name, layer.x);
}

static int dropout(struct net *net, struct layer layer)
{
    return net_dropout(net, layer.name, layer.x, layer.spec->dropout_prob, layer.variant);
}

static int squeeze_excite(struct net *net, struct layer layer)
{
    int squeezed = MAX(net_channels(net, layer.x) / layer.spec->reduction, 1);
    return net_squeeze_excite(net, layer.name, layer.x,
                              (struct excitation){squeezed, ACTIVATION_RELU, ACTIVATION_SIGMOID});
}

static int residual(struct net *net, struct layer layer)
{
    return net_add(net, layer.name, add_list(net, layer.name, layer.spec->layers, layer.x),
                   layer.x);
}

static const struct {
    int (*add)(struct net *net, struct layer layer);
    int variant;
    bool begins_block; /* at the top of the list, for optimizer.layer_decay */
    bool mixes_tokens; /* later ones with earlier */
} layer_types[LAYER_COUNT] = {
    [LAYER_CONV] = {conv, .begins_block = true},
    [LAYER_LINEAR] = {linear, .begins_block = true},
    [LAYER_BATCH_NORM] = {batch_norm, .mixes_tokens = true},
    [LAYER_RELU] = {activation, ACTIVATION_RELU},
    [LAYER_RELU6] = {activation, ACTIVATION_RELU6},
    [LAYER_SILU] = {activation, ACTIVATION_SILU},
    [LAYER_GELU] = {activation, ACTIVATION_GELU},
    [LAYER_HARDSWISH] = {activation, ACTIVATION_HARDSWISH},
    [LAYER_SIGMOID] = {activation, ACTIVATION_SIGMOID},
    [LAYER_HARDSIGMOID] = {activation, ACTIVATION_HARDSIGMOID},
    [LAYER_MAX_POOL] = {pool, OP_MAX_POOL},
    [LAYER_AVG_POOL] = {pool, OP_AVERAGE_POOL},
    [LAYER_GLOBAL_AVG_POOL] = {global_pool, .mixes_tokens = true},
    [LAYER_FLATTEN] = {flatten, .mixes_tokens = true},
    [LAYER_DROPOUT] = {dropout},
    [LAYER_STOCHASTIC_DEPTH] = {dropout, true},
    [LAYER_SQUEEZE_EXCITE] = {squeeze_excite},
    [LAYER_RESIDUAL] = {residual, .begins_block = true},
    [LAYER_LAYER_NORM] = {layer_norm},
    [LAYER_GROUP_NORM] = {group_norm, .mixes_tokens = true},
    [LAYER_PATCH_EMBED] = {patch_embed, .begins_block = true},
    [LAYER_ATTENTION] = {attention, .begins_block = true},
    [LAYER_LAYER_SCALE] = {layer_scale},
    [LAYER_DROP_PATH] = {dropout, true},
    [LAYER_CLASS_TOKEN] = {class_token},
    [LAYER_EMBEDDING] = {embedding},
    [LAYER_LSTM] = {recurrent, OP_LSTM, .begins_block = true},
    [LAYER_GRU] = {recurrent, OP_GRU, .begins_block = true},
};

/* A model that could see the token which it is to predict would score well, and be of no use. */
static void check_suits_streams(struct net *net, struct layer layer)
{
    enum layer_type type = layer.spec->type;
    if (graph_desc(net->graph, layer.x).dtype == DTYPE_I32 && type != LAYER_EMBEDDING)
        graph_refuse(net->graph, "layer %s: a model of text begins with an embedding", layer.name);
    if (type == LAYER_ATTENTION && !layer.spec->attention.is_causal)
        graph_refuse(net->graph,
                     "layer %s: its attention would see the tokens that are to be predicted; give "
                     "it \"causal\": true",
                     layer.name);
    if (layer_types[type].mixes_tokens)
        graph_refuse(net->graph,
                     "layer %s: %s takes a sequence's tokens together, and would see those that "
                     "are to be predicted",
                     layer.name, schema_layer_name(type));
}

static int add_list(struct net *net, const char *parent, struct layer_list list, int x)
{
    for (int i = 0; i < list.count; i++) {
        const struct layer_spec *spec = &list.items[i];
        struct net_name name = spec->name ? net_name(parent, spec->name) : net_numbered(parent, i);
        struct layer layer = {spec, name.text, x, layer_types[spec->type].variant};
        net->depth += !*parent && net->next_tensor > 0 && layer_types[spec->type].begins_block;
        if (model_takes_streams(net->model))
            check_suits_streams(net, layer);
        x = layer_types[spec->type].add(net, layer);
    }
    return x;
}

int net_layers(struct net *net, int x)
{
    return add_list(net, "", net->model->spec.layers, x);
}
