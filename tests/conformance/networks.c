#include "tests/conformance/networks.h"

#include <math.h>
#include <string.h>

enum { BLOCKS = 4 };

static int pick(struct network *network, int choices)
{
    return random_below(&network->random, choices);
}

static int parameter(struct network *network, struct shape shape, double mean, double deviation)
{
    size_t first = network->ends[network->count], end = first + shape_count(&shape);
    assert_true(network->count < MOST_PARAMETERS && end * sizeof(float) <= ARENA_BYTES);
    network->ends[++network->count] = end;
    for (size_t i = first; i < end; i++)
        network->values[i] = (float)(mean + deviation * random_normal(&network->random));
    const bool learns = !network->traits.freezes || pick(network, 2);
    return graph_value(&network->graph,
                       (struct value){{DTYPE_F32, shape},
                                      {&network->given, first * sizeof(float)},
                                      {learns ? &network->results : NULL, first * sizeof(float)}});
}

static int apply(struct network *network, enum op_kind kind, union op_params params,
                 const int inputs[OP_MAX_INPUTS])
{
    return graph_apply(&network->graph, "layer", kind, params, inputs);
}

static struct shape shape_of(const struct network *network, int x)
{
    return graph_desc(&network->graph, x).shape;
}

static int channels_of(const struct network *network, int x)
{
    const struct tensor_desc desc = graph_desc(&network->graph, x);
    return tensor_channels(&desc);
}

static int draw_channels(struct network *network)
{
    static const int counts[] = {6, 16, 24, 34, 80, 146};
    return counts[pick(network, COUNT_OF(counts))];
}

static int conv(struct network *network, int x, int out, int kernel, int stride, int groups)
{
    int in = channels_of(network, x) / groups;
    int weights =
        parameter(network, SHAPE(out, kernel, kernel, in), 0, 1 / sqrt(kernel * kernel * in));
    int bias = pick(network, 3) == 0 ? parameter(network, SHAPE(out), 0, 1) : NO_VALUE;
    return apply(network, OP_CONV,
                 (union op_params){.window = {kernel, kernel, stride, kernel / 2}},
                 INPUTS(x, weights, bias));
}

static int norm(struct network *network, int x)
{
    struct shape vector = SHAPE(channels_of(network, x));
    int gamma = parameter(network, vector, 1, 0.2), beta = parameter(network, vector, 0, 0.5);
    const union op_params params = {.norm = {1e-3f}};
    if (!network->traits.infers && pick(network, 8) > 0)
        return apply(network, OP_BATCH_NORM, params, INPUTS(x, gamma, beta));
    int mean = parameter(network, vector, 0, 0.5), variance = parameter(network, vector, 1, 0.1);
    if (network->traits.infers)
        return apply(network, OP_BATCH_NORM, params,
                     INPUTS(x, gamma, beta, NO_VALUE, mean, variance));
    int zeros = parameter(network, vector, 0, 0);
    return apply(network, OP_FROZEN_NORM, params,
                 INPUTS(x, gamma, beta, NO_VALUE, mean, variance, zeros));
}

static int maybe_activate(struct network *network, int x)
{
    union op_params params = {.activation = ACTIVATION_SILU};
    if (pick(network, 4) == 0)
        return x;
    if (network->traits.has_kinks)
        params.activation = pick(network, 3) ? ACTIVATION_RELU : ACTIVATION_RELU6;
    if (network->watches_kinks) {
        struct value *input = &network->graph.values[x];
        input->home = (struct home){&network->kinks, network->kinks.bytes};
        network->kinks.bytes += tensor_bytes(&input->desc);
    }
    return apply(network, OP_ACTIVATION, params, INPUTS(x));
}

/* A convolution and a norm, and then both again with the same parameters. */
static int twice(struct network *network, int x)
{
    int channels = channels_of(network, x), kernel = pick(network, 2) ? 3 : 1;
    int in = pick(network, 3) ? channels : 1;
    int weights =
        parameter(network, SHAPE(channels, kernel, kernel, in), 0, 1 / sqrt(kernel * kernel * in));
    int gamma = parameter(network, SHAPE(channels), 1, 0.2);
    int beta = parameter(network, SHAPE(channels), 0, 0.5);
    for (int i = 0; i < 2; i++) {
        x = apply(network, OP_CONV, (union op_params){.window = {kernel, kernel, 1, kernel / 2}},
                  INPUTS(x, weights));
        x = apply(network, OP_BATCH_NORM, (union op_params){.norm = {1e-3f}},
                  INPUTS(x, gamma, beta));
        x = maybe_activate(network, x);
    }
    return x;
}

/* Only an even count of channels is drawn, so they can always be halved. */
static int linear(struct network *network, int x)
{
    struct shape image = shape_of(network, x);
    int *dims = image.dims, form = pick(network, 3), out = draw_channels(network);
    int parts = form == 2 ? 2 : 1, in = dims[3] / parts;
    if (form > 0)
        x = graph_reshape(&network->graph, "layer", x,
                          SHAPE(dims[0], dims[1] * dims[2] * parts, in));
    int weights = parameter(network, SHAPE(out, in), 0, 1 / sqrt(in));
    x = apply(network, OP_LINEAR, NO_PARAMS, INPUTS(x, weights));
    dims[3] = out * parts;
    return graph_reshape(&network->graph, "layer", x, image);
}

static int gate(struct network *network, int x)
{
    struct shape shape = shape_of(network, x);
    int means = apply(network, OP_AVERAGE_POOL,
                      (union op_params){.window = {shape.dims[1], shape.dims[2], 1, 0}}, INPUTS(x));
    int values = conv(network, means, shape.dims[3], 1, 1, 1);
    values = apply(network, OP_ACTIVATION, (union op_params){.activation = ACTIVATION_SIGMOID},
                   INPUTS(values));
    return apply(network, OP_GATE, NO_PARAMS, INPUTS(x, values));
}

/* In bf16 a maximum is often a tie, which rounding may break either way. */
static int pool(struct network *network, int x, int stride)
{
    bool is_max = network->dtype == DTYPE_F32 && pick(network, 2);
    return apply(network, is_max ? OP_MAX_POOL : OP_AVERAGE_POOL,
                 (union op_params){.window = {3, 3, stride, 1}}, INPUTS(x));
}

static int layer(struct network *network, int x, int stride)
{
    int channels = channels_of(network, x), kind = pick(network, 7);
    if (network->traits.has_linears && stride == 1 && kind < 4)
        x = linear(network, x);
    else if (kind < 4)
        x = conv(network, x, draw_channels(network), kind < 2 ? 3 : 1, stride, 1);
    else if (kind == 4)
        x = conv(network, x, channels, pick(network, 2) ? 3 : 5, stride, channels);
    else if (kind == 5 && !network->traits.in_pairs) /* oneDNN may have no bf16 here */
        x = conv(network, x, 8, 3, stride, 2);
    else
        x = pool(network, x, stride);
    x = maybe_activate(network, norm(network, x));
    return pick(network, 4) == 0 ? gate(network, x) : x;
}

static int block(struct network *network, int x)
{
    int stride = shape_of(network, x).dims[1] > 6 && pick(network, 3) == 0 ? 2 : 1;
    int y = layer(network, x, stride);
    if (network->traits.shares_weights && pick(network, 2))
        y = twice(network, y);
    if (pick(network, 3) == 0)
        return y;
    bool projects = stride > 1 || pick(network, 3) == 0;
    int out = projects ? draw_channels(network) : channels_of(network, x);
    y = norm(network, conv(network, y, out, pick(network, 2) ? 3 : 1, 1, 1));
    if (projects)
        x = norm(network, conv(network, x, out, 1, stride, 1));
    return maybe_activate(network, apply(network, OP_ADD, NO_PARAMS, INPUTS(y, x)));
}

static int matrix(struct network *network, int x, int out, int bias)
{
    int in = channels_of(network, x);
    return apply(network, OP_LINEAR, NO_PARAMS,
                 INPUTS(x, parameter(network, SHAPE(out, in), 0, 1 / sqrt(in)), bias));
}

/* A linear layer, and now and then an adapter beside it. */
static int project(struct network *network, int x, int out)
{
    int y =
        matrix(network, x, out, pick(network, 4) ? parameter(network, SHAPE(out), 0, 1) : NO_VALUE);
    if (pick(network, 5) > 0)
        return y;
    return apply(network, OP_ADD, NO_PARAMS,
                 INPUTS(matrix(network, matrix(network, x, 4, NO_VALUE), out, NO_VALUE), y));
}

static int sample_norm(struct network *network, enum op_kind kind, int x)
{
    struct shape vector = SHAPE(channels_of(network, x));
    int gamma = parameter(network, vector, 1, 0.2), beta = parameter(network, vector, 0, 0.5);
    return apply(network, kind, (union op_params){.norm = {1e-3f, .groups = 2}},
                 INPUTS(x, gamma, beta));
}

static int join(struct network *network, int branch, int x)
{
    const struct shape shape = shape_of(network, x);
    if (pick(network, 2))
        branch = apply(network, OP_SCALE, NO_PARAMS,
                       INPUTS(branch, parameter(network, SHAPE(channels_of(network, x)), 1, 0.5)));
    if (!network->traits.infers && pick(network, 2)) {
        uint32_t span =
            pick(network, 4) ? (uint32_t)shape_count(&shape) / (uint32_t)shape.dims[0] : 1;
        union op_params params = {.dropout = {random_bits(&network->random), 0.3f, span}};
        branch = apply(network, OP_DROPOUT, params, INPUTS(branch, network->scalars));
    }
    return apply(network, OP_ADD, NO_PARAMS,
                 pick(network, 2) ? INPUTS(branch, x) : INPUTS(x, branch));
}

static int perceptron(struct network *network, int x)
{
    int y = project(network, sample_norm(network, OP_LAYER_NORM, x), draw_channels(network));
    y = apply(network, OP_ACTIVATION, (union op_params){.activation = ACTIVATION_GELU}, INPUTS(y));
    if (shape_of(network, y).rank == 4 && pick(network, 2))
        y = sample_norm(network, OP_RESPONSE_NORM, y);
    return project(network, y, channels_of(network, x));
}

static int transformer_block(struct network *network, int x)
{
    int y = project(network, sample_norm(network, OP_LAYER_NORM, x), 3 * channels_of(network, x));
    y = apply(network, OP_ATTENTION, (union op_params){.attention = {2}}, INPUTS(y));
    x = join(network, project(network, y, channels_of(network, x)), x);
    return join(network, perceptron(network, x), x);
}

static int convnext_block(struct network *network, int x)
{
    const int form = pick(network, 4);
    if (form == 0)
        x = conv(network, x, draw_channels(network), 1, 1, 1);
    if (form < 2)
        x = conv(network, sample_norm(network, form ? OP_LAYER_NORM : OP_GROUP_NORM, x),
                 draw_channels(network), form ? 3 : 1, 1, 1);
    const int channels = channels_of(network, x);
    return join(network, perceptron(network, conv(network, x, channels, 7, 1, channels)), x);
}

/* The result is images, all the tokens, or a few of them. */
static int mixers(struct network *network, int x)
{
    const int convnexts = pick(network, BLOCKS);
    for (int i = 0; i < convnexts; i++)
        x = convnext_block(network, x);
    if (convnexts == BLOCKS - 1)
        return x;
    const struct shape images = shape_of(network, x);
    const int tokens = images.dims[1] * images.dims[2];
    x = graph_reshape(&network->graph, "layer", x, SHAPE(images.dims[0], tokens, images.dims[3]));
    for (int i = convnexts; i < BLOCKS - 1; i++)
        x = transformer_block(network, x);
    x = sample_norm(network, OP_LAYER_NORM, x);
    if (pick(network, 3) == 0)
        return x;
    const int first = pick(network, 2);
    return apply(network, OP_SLICE,
                 (union op_params){.slice = {first, 1 + pick(network, 2), tokens}}, INPUTS(x));
}

/* Memory of `given` that is no parameter. */
static int given(struct network *network, enum dtype dtype, struct shape shape)
{
    const int value = parameter(network, shape, 0, 0.5);
    network->graph.values[value].desc.dtype = dtype;
    network->graph.values[value].gradient_home.buffer = NULL;
    return value;
}

/* The vocabulary is smaller than the batch, or larger. */
static int text(struct network *network, int streams, int length)
{
    const bool is_lstm = pick(network, 2);
    const int entries = pick(network, 3) ? 4 : 90, width = draw_channels(network);
    const int shares = (is_lstm ? LSTM_GATES : GRU_GATES) * width;
    float *numbers = network->values + network->ends[network->count];
    const int tokens = given(network, DTYPE_I32, SHAPE(streams, length));
    for (int i = 0; i < streams * length; i++)
        memcpy(numbers + i, &(int32_t){pick(network, entries)}, sizeof *numbers);
    int x = apply(network, OP_EMBEDDING, (union op_params){.convert_to = network->dtype},
                  INPUTS(tokens, parameter(network, SHAPE(entries, 10), 0, 1)));
    x = project(network, x, shares);
    const int weights = parameter(network, SHAPE(shares, width), 0, 0.5 / sqrt(width));
    const int bias = parameter(network, SHAPE(shares), 0, 0.5);
    const int state =
        given(network, DTYPE_F32, SHAPE(streams, is_lstm ? LSTM_STATES : GRU_STATES, width));
    x = apply(network, is_lstm ? OP_LSTM : OP_GRU, (union op_params){.saves = true},
              INPUTS(x, weights, bias, state));
    return transformer_block(network, x);
}

/* Only in small images can every element keep clear of a kink. */
void network_build(struct network *network)
{
    const union op_params convert = {.convert_to = network->dtype};
    const bool is_small = network->traits.has_kinks && !network->traits.infers;
    int batch = 2 + pick(network, is_small ? 1 : 3);
    int height = 4 + pick(network, is_small ? 5 : 12), width = 4 + pick(network, is_small ? 1 : 9);
    struct shape images = SHAPE(batch, height, width, draw_channels(network));
    network->graph.constants = network->traits.infers ? &network->given : NULL;
    network->step.bytes = sizeof(struct step_scalars);
    network->scalars =
        graph_value(&network->graph,
                    (struct value){{DTYPE_U8, SHAPE((int)network->step.bytes)}, {&network->step}});
    int x = network->traits.reads_text
                ? text(network, batch, height)
                : apply(network, OP_CONVERT, convert, INPUTS(parameter(network, images, 0, 1)));
    if (network->traits.has_mixers && !network->traits.reads_text)
        x = mixers(network, x);
    for (int i = 0; i < BLOCKS && !network->traits.has_mixers; i++)
        x = block(network, x);
    const double flops = graph_flops(&network->graph);
    if (!network->is_reference || !network->traits.has_mixers)
        graph_fuse(&network->graph);
    network->is_narrowed = graph_flops(&network->graph) < flops;
    if (network->traits.infers) {
        int place = parameter(network, shape_of(network, x), 0, 0);
        apply(network, OP_CONVERT, (union op_params){.convert_to = DTYPE_F32}, INPUTS(x));
        graph_place_output(&network->graph, 0, network->graph.values[place].gradient_home);
        return;
    }
    int noise =
        apply(network, OP_CONVERT, convert, INPUTS(parameter(network, shape_of(network, x), 0, 1)));
    int dy = apply(network, OP_ADD, NO_PARAMS, INPUTS(x, noise));
    graph_differentiate(&network->graph, &(struct seed){x, dy}, 1);
    if (!network->is_reference || !network->traits.has_mixers)
        graph_fuse(&network->graph);
}
