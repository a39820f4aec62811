/* The layers that are one op. */
#include <math.h>

#include "base/hash.h"
#include "base/random.h"
#include "model/net.h"

static int refuse_input(struct net *net, const char *name, int x, const char *need)
{
    struct shape shape = net_sample_shape(net, x);
    return graph_refuse(net->graph, "layer %s: its input is %s, but it needs %s", name,
                        shape_format(&shape).text, need);
}

static int plain_layer(struct net *net, const char *name, const char *type, enum op_kind kind,
                       union op_params params, const int inputs[OP_MAX_INPUTS])
{
    return net_describe(net, name, type, net->next_tensor,
                        graph_apply(net->graph, name, kind, params, inputs));
}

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

int net_conv(struct net *net, const char *name, int x, struct conv_spec spec, enum start start)
{
    if (net_shape(net, x).rank != 4)
        return refuse_input(net, name, x, "images");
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
    return net_describe(net, name, "conv", first,
                        graph_apply(net->graph, name, OP_CONV, params, INPUTS(x, weight, bias)));
}

int net_vectors(struct net *net, const char *name, int x)
{
    struct shape shape = net_shape(net, x);
    if (shape.rank == 4 && (shape.dims[1] > 1 || shape.dims[2] > 1))
        return refuse_input(net, name, x, "vectors: put flatten or global_avg_pool before it");
    return graph_flatten(net->graph, name, x);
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
    return net_describe(
        net, name, cosine_scale > 0 ? "cosine" : "linear", first,
        graph_apply(net->graph, name, OP_LINEAR, NO_PARAMS, INPUTS(x, weight, offset)));
}

int net_linear(struct net *net, const char *name, int x, int outputs, bool bias, enum start start)
{
    return linear(net, name, x, outputs, bias, start, 0);
}

int net_classifier(struct net *net, const char *name, int x, int outputs, bool bias,
                   enum start start)
{
    x = net_vectors(net, name, net_to_f32(net, name, x));
    if (net->model->spec.neck)
        x = net_batch_norm(net, "neck", x);
    if (net->declaring)
        net->declaring->feature_count = net_channels(net, x);
    if (net->pass->features)
        *net->pass->features = x;
    net->is_at_head = true;
    return linear(net, name, x, outputs, bias && !net->model->spec.neck, start,
                  net->model->cosine_scale);
}

int net_batch_norm(struct net *net, const char *name, int x)
{
    const struct initialiser zeros = {FILL_CONSTANT, 0}, ones = {FILL_CONSTANT, 1};
    size_t first = net->next_tensor;
    struct shape shape = SHAPE(net_channels(net, x));
    struct home batch_mean = {0}, batch_variance = {0};
    int gamma =
        net_parameter(net, name, (struct model_tensor){"weight", TENSOR_VECTOR, shape, ones});
    int beta = net_parameter(net, name, (struct model_tensor){"bias", TENSOR_VECTOR, shape, zeros});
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

int net_activation(struct net *net, const char *name, int x, enum activation kind)
{
    static const char *const types[ACTIVATION_COUNT] = {
        [ACTIVATION_RELU] = "relu",
        [ACTIVATION_RELU6] = "relu6",
        [ACTIVATION_SILU] = "silu",
        [ACTIVATION_GELU] = "gelu",
        [ACTIVATION_HARDSWISH] = "hardswish",
        [ACTIVATION_SIGMOID] = "sigmoid",
        [ACTIVATION_HARDSIGMOID] = "hardsigmoid",
    };
    if (kind != ACTIVATION_RELU && kind != ACTIVATION_RELU6)
        x = net_quantize(net, name, x);
    return plain_layer(net, name, types[kind], OP_ACTIVATION, (union op_params){.activation = kind},
                       INPUTS(x));
}

int net_pool(struct net *net, const char *name, int x, enum op_kind kind, struct pool_spec spec)
{
    if (net_shape(net, x).rank != 4)
        return refuse_input(net, name, x, "images");
    union op_params params = {.window = {spec.kernel, spec.kernel, spec.stride, spec.padding}};
    return plain_layer(net, name, kind == OP_MAX_POOL ? "max_pool" : "avg_pool", kind, params,
                       INPUTS(kind == OP_MAX_POOL ? x : net_quantize(net, name, x)));
}

int net_global_pool(struct net *net, const char *name, int x)
{
    struct shape shape = net_shape(net, x);
    if (shape.rank != 4)
        return refuse_input(net, name, x, "images");
    union op_params params = {.window = {shape.dims[1], shape.dims[2], 1, 0}};
    return plain_layer(net, name, "global_avg_pool", OP_AVERAGE_POOL, params,
                       INPUTS(net_quantize(net, name, x)));
}

int net_flatten(struct net *net, const char *name, int x)
{
    return net_describe(net, name, "flatten", net->next_tensor, graph_flatten(net->graph, name, x));
}

int net_dropout(struct net *net, const char *name, int x, double probability, bool whole_samples)
{
    /* Keyed by its number too, since layers without tensors may share a name. */
    uint64_t layer = hash_of_string(name) + net->next_dropout++;
    x = net_quantize(net, name, x); /* so that the range is the one that evaluation meets */
    if (!net_trains(net, name))
        return net_describe(net, name, whole_samples ? "stochastic_depth" : "dropout",
                            net->next_tensor, x);
    struct shape sample = net_sample_shape(net, x);
    struct dropout_params params = {random_key(net->pass->seed, RANDOM_DROPOUT, layer),
                                    (float)probability,
                                    whole_samples ? (uint32_t)shape_count(&sample) : 1};
    return graph_apply(net->graph, name, OP_DROPOUT, (union op_params){.dropout = params},
                       INPUTS(x, net->pass->scalars));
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
