/* The layers that multiply by weights. */
#include <math.h>

#include "model/net.h"

/* `shape` is the weights', whose first dimension is the outputs. */
static struct initialiser initialiser_for(enum start start, struct shape shape, bool of_bias)
{
    double count = (double)shape_count(&shape);
    if (start == START_DEFAULT)
        return (struct initialiser){FILL_UNIFORM, 1 / sqrt(count / shape.dims[0])};
    if (of_bias)
        return (struct initialiser){FILL_CONSTANT, 0};
    if (start == START_UNIFORM_FAN_OUT)
        return (struct initialiser){FILL_UNIFORM, 1 / sqrt(shape.dims[0])};
    if (start == START_TRANSFORMER)
        return (struct initialiser){FILL_NORMAL, 0.02};
    return (struct initialiser){
        FILL_NORMAL, start == START_SMALL_NORMAL ? 0.01 : sqrt(2 / (count / shape.dims[1]))};
}

static int weight_of(struct net *net, const char *layer, enum tensor_kind kind, struct shape shape,
                     enum start start)
{
    return net_parameter(
        net, layer,
        (struct model_tensor){"weight", kind, shape, initialiser_for(start, shape, false)});
}

static int bias_of(struct net *net, const char *layer, struct shape shape, enum start start)
{
    return net_parameter(net, layer,
                         (struct model_tensor){"bias", TENSOR_VECTOR, SHAPE(shape.dims[0]),
                                               initialiser_for(start, shape, true)});
}

static bool is_adapted(const struct net *net, const char *layer, int x)
{
    const struct lora_spec *lora = &net->model->spec.lora;
    if (!lora->enabled || net->role != ROLE_BACKBONE)
        return false;
    return lora->layers.count ? model_names_match(lora->layers, layer) : x != net->image;
}

/* LoRA (Hu and others, 2021), with PEFT's names and initialisation: y + (alpha / rank) B A x. A has
 * the window of the layer's weights, whose `shape` is given, and B is pointwise. */
static int adapt(struct net *net, const char *layer, int x, int y, struct shape shape,
                 union op_params params)
{
    const struct lora_spec *lora = &net->model->spec.lora;
    const bool is_conv = shape.rank == 4;
    const enum tensor_kind kind = is_conv ? TENSOR_FILTER : TENSOR_MATRIX;
    struct shape down = shape, up = {shape.rank, {shape.dims[0], lora->rank, is_conv, is_conv}};
    down.dims[0] = lora->rank;
    net->role = ROLE_ADAPTER;
    int a = weight_of(net, net_name(layer, "lora_A").text, kind, down, START_DEFAULT);
    int b = net_parameter(net, net_name(layer, "lora_B").text,
                          (struct model_tensor){"weight", kind, up, {FILL_CONSTANT, 0}});
    net->role = ROLE_BACKBONE;

    struct graph *graph = net->graph;
    union op_params factor = {.combine = {(float)(lora->alpha / lora->rank)}};
    b = graph_apply(graph, layer, OP_COMBINE, factor, INPUTS(b));
    b = graph_reshape(graph, layer, b, SHAPE(shape.dims[0], lora->rank));
    x = graph_apply(graph, layer, is_conv ? OP_CONV : OP_LINEAR, params, INPUTS(x, a));
    x = graph_apply(graph, layer, OP_LINEAR, NO_PARAMS, INPUTS(x, b));
    return graph_apply(graph, layer, OP_ADD, NO_PARAMS, INPUTS(x, y));
}

int net_conv(struct net *net, const char *name, int x, struct conv_spec spec, enum start start)
{
    if (net_shape(net, x).rank != 4)
        return net_refuse_input(net, name, x, "images");
    int channels = net_channels(net, x);
    if (channels % spec.groups != 0 || spec.out % spec.groups != 0)
        return graph_refuse(net->graph, "layer %s: %d channels in and %d out cannot form %d groups",
                            name, channels, spec.out, spec.groups);
    x = net_quantize(net, name, x);
    size_t first = net->next_tensor;
    struct shape shape = SHAPE(spec.out, channels / spec.groups, spec.kernel, spec.kernel);
    int weight = weight_of(net, name, TENSOR_FILTER, shape, start);
    weight = net_quantize_weights(net, name, TENSOR_FILTER, weight, x);
    int bias = spec.bias ? bias_of(net, name, shape, start) : NO_VALUE;
    bias = net_round_bias(net, name, bias, weight);
    union op_params params = {.window = {spec.kernel, spec.kernel, spec.stride, spec.padding}};
    int y = graph_apply(net->graph, name, OP_CONV, params, INPUTS(x, weight, bias));
    if (spec.groups == 1 && is_adapted(net, name, x))
        y = adapt(net, name, x, y, shape, params);
    return net_describe(net, name, "conv", first, y);
}

static int unit_rows(struct net *net, const char *name, int x, float length)
{
    return graph_apply(net->graph, name, OP_UNIT_ROWS, (union op_params){.row_length = length},
                       INPUTS(x));
}

/* With a `cosine_scale`, the outputs are that times the cosines between x and the weights' rows. */
static int linear(struct net *net, const char *name, int x, int outputs, bool bias,
                  enum start start, float cosine_scale)
{
    x = net_quantize(net, name, cosine_scale > 0 ? unit_rows(net, name, x, cosine_scale) : x);
    size_t first = net->next_tensor;
    struct shape shape = SHAPE(outputs, net_channels(net, x));
    int weight = weight_of(net, name, TENSOR_MATRIX, shape, start);
    int offset = bias && cosine_scale == 0 ? bias_of(net, name, shape, start) : NO_VALUE;
    weight = net_quantize_weights(net, name, TENSOR_MATRIX,
                                  cosine_scale > 0 ? unit_rows(net, name, weight, 1) : weight, x);
    offset = net_round_bias(net, name, offset, weight);
    int y = graph_apply(net->graph, name, OP_LINEAR, NO_PARAMS, INPUTS(x, weight, offset));
    if (is_adapted(net, name, x))
        y = adapt(net, name, x, y, shape, NO_PARAMS);
    return net_describe(net, name, cosine_scale > 0 ? "cosine" : "linear", first, y);
}

int net_linear(struct net *net, const char *name, int x, int outputs, bool bias, enum start start)
{
    return linear(net, name, x, outputs, bias, start, 0);
}

/* What the classifier reads. All that follows is the classifier's own. */
static int features(struct net *net, const char *name, int x)
{
    if (net_shape(net, x).rank == 3 && !model_takes_streams(net->model))
        return net_refuse_input(net, name, x,
                                "vectors: put class_token or global_avg_pool before it");
    x = net_end_backbone(net, net_vectors(net, name, net_to_f32(net, name, x)));
    net->role = ROLE_NECK;
    if (net->model->spec.neck)
        x = net_batch_norm(net, "neck", x);
    if (net->declaring) {
        net->declaring->feature_count = net_channels(net, x);
        net->declaring->feature_layers = net->declaring->layer_count;
    }
    if (net->pass->features)
        *net->pass->features = x;
    net->role = ROLE_CLASSIFIER;
    return x;
}

int net_classifier(struct net *net, const char *name, int x, int outputs, bool bias,
                   enum start start)
{
    return linear(net, name, features(net, name, x), outputs, bias && !net->model->spec.neck, start,
                  net->model->cosine_scale);
}

int net_twin_classifier(struct net *net, const char *const names[2], int x, enum start start)
{
    struct graph *graph = net->graph;
    x = features(net, names[0], x);
    int count = net_shape(net, x).dims[0], half = net_channels(net, x) / 2, logits[2];
    x = graph_reshape(graph, names[0], x, SHAPE(count, 2, half));
    for (int i = 0; i < 2; i++) {
        int own = graph_apply(graph, names[i], OP_SLICE, (union op_params){.slice = {i, 1, 2}},
                              INPUTS(x));
        own = graph_reshape(graph, names[i], own, SHAPE(count, half));
        logits[i] = net_linear(net, names[i], own, net->model->classes, true, start);
    }
    int sum = graph_apply(graph, names[1], OP_ADD, NO_PARAMS, INPUTS(logits[0], logits[1]));
    return graph_apply(graph, names[1], OP_COMBINE, (union op_params){.combine = {0.5f}},
                       INPUTS(sum));
}
