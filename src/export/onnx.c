/* Each op of a model's trace, as ONNX's operators. Those have channels second, as PyTorch does. */
#include "export/onnx.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_writer.h"
#include "export/deployed.h"
#include "export/encoder.h"

struct translation {
    struct deployment deployment;
    struct encoder encoder;
    const char **names; /* of the trace's values */
    bool *is_folded;    /* of its nodes */
    struct onnx_contents contents;
    struct pool workspace; /* for one node */
    struct error failure;
};

/* The node that is being translated. `x` names its first input, and a translator returns the name
 * of its output. */
struct site {
    struct translation *translation;
    struct encoder *encoder;
    const struct node *node;
    const char *x;
};

static struct attribute kernel_of(struct window window)
{
    return (struct attribute){"kernel_shape", ATTRIBUTE_INTS, 2, {window.height, window.width}};
}

static struct attribute strides_of(struct window window)
{
    return (struct attribute){"strides", ATTRIBUTE_INTS, 2, {window.stride, window.stride}};
}

static struct attribute pads_of(struct window window)
{
    int pad = window.padding;
    return (struct attribute){"pads", ATTRIBUTE_INTS, 4, {pad, pad, pad, pad}};
}

#define WINDOW(window) kernel_of(window), strides_of(window), pads_of(window)

static void *workspace_for(struct site site, size_t count, size_t each)
{
    void *workspace = pool_alloc(&site.translation->workspace, count, each);
    if (!workspace)
        error_memory(&site.translation->failure);
    return workspace;
}

static const char *unary(struct site site, const char *type, const char *x)
{
    return encoder_node(site.encoder, type, OPERANDS(x), NULL);
}

static const char *binary(struct site site, const char *type, const char *x, const char *other)
{
    return encoder_node(site.encoder, type, OPERANDS(x, other), NULL);
}

/* The two are each other's inverse, and do nothing to vectors. */
static const char *channels_last(struct site site, const char *x, int rank)
{
    struct attribute order = {"perm", ATTRIBUTE_INTS, rank};
    for (int axis = 1; axis < rank; axis++)
        order.ints[axis] = axis + 1 < rank ? axis + 1 : 1;
    return rank > 2 ? encoder_node(site.encoder, "Transpose", OPERANDS(x), ATTRIBUTES(order)) : x;
}

static const char *channels_second(struct site site, const char *x, int rank)
{
    struct attribute order = {"perm", ATTRIBUTE_INTS, rank};
    for (int axis = 1; axis < rank; axis++)
        order.ints[axis] = axis > 1 ? axis - 1 : rank - 1;
    return rank > 2 ? encoder_node(site.encoder, "Transpose", OPERANDS(x), ATTRIBUTES(order)) : x;
}

/* The node's second input, which may be a table. */
static const char *second_input(struct site site)
{
    struct translation *translation = site.translation;
    const struct tensor_desc *desc = &site.node->op.inputs[1];
    const float *table = translation->deployment.floats[site.node->inputs[1]];
    if (!table)
        return translation->names[site.node->inputs[1]];
    translation->contents.parameters += tensor_count(desc);
    return channels_second(site, encoder_constant(site.encoder, *desc, table), desc->shape.rank);
}

static const char *input(struct site site)
{
    const int *dims = site.node->op.outputs[0].shape.dims;
    encoder_input(site.encoder, "input", SHAPE(1, dims[3], dims[1], dims[2]));
    return "input";
}

static const char *round_to(struct site site, const struct node *quantizer)
{
    const float *range = site.translation->deployment.floats[quantizer->inputs[1]];
    if (!range_is_set(range))
        return site.x;
    struct grid grid = grid_of_range(range);
    const char *scale = encoder_scalar(site.encoder, grid.step);
    const char *zero = encoder_constant(site.encoder, (struct tensor_desc){DTYPE_U8},
                                        &(uint8_t){(uint8_t)-grid.first});
    const char *levels =
        encoder_node(site.encoder, "QuantizeLinear", OPERANDS(site.x, scale, zero), NULL);
    return encoder_node(site.encoder, "DequantizeLinear", OPERANDS(levels, scale, zero), NULL);
}

static const char *quantize(struct site site)
{
    return round_to(site, site.node);
}

static bool *folded_flag(struct site site, const struct node *node)
{
    return &site.translation->is_folded[node - site.translation->deployment.trace.graph.nodes];
}

/* Whether rounding before the node, as well as after it, is the same as rounding only after. */
static bool commutes_with_rounding(struct site site, const struct node *node)
{
    const struct op *op = &node->op;
    return op->kind == OP_MAX_POOL || op->kind == OP_FLATTEN || op->kind == OP_RESHAPE ||
           *folded_flag(site, node) ||
           (op->kind == OP_ACTIVATION && (op->params.activation == ACTIVATION_RELU ||
                                          op->params.activation == ACTIVATION_RELU6));
}

/* A runtime keeps a product in integers only if a quantiser follows it at once. */
static const char *round_early(struct site site)
{
    const struct node *node = site.node;
    while (node && commutes_with_rounding(site, node))
        node = site.translation->deployment.trace.values[node->outputs[0]].reader;
    return node && node->op.kind == OP_QUANTIZE ? round_to(site, node) : site.x;
}

static const char *dequantize_rows(struct site site, struct tensor_desc desc, const void *levels,
                                   const float *steps)
{
    struct shape rows = SHAPE(desc.shape.dims[0]);
    const void *zeros = workspace_for(site, shape_count(&rows), dtype_bytes(desc.dtype));
    if (!zeros)
        return "";
    const char *values = encoder_constant(site.encoder, desc, levels);
    const char *scales =
        encoder_constant(site.encoder, (struct tensor_desc){DTYPE_F32, rows}, steps);
    const char *offsets =
        encoder_constant(site.encoder, (struct tensor_desc){desc.dtype, rows}, zeros);
    return encoder_node(site.encoder, "DequantizeLinear", OPERANDS(values, scales, offsets),
                        ATTRIBUTES(attribute_int("axis", 0)));
}

/* Gemm takes only matrices. */
static const char *linear(struct site site, const char *weights, const char *bias)
{
    int rank = site.node->op.inputs[0].shape.rank;
    if (rank == 2)
        return encoder_node(site.encoder, "Gemm", OPERANDS(site.x, weights, bias),
                            ATTRIBUTES(attribute_int("transB", 1)));
    const char *x = channels_last(site, site.x, rank);
    const char *y = binary(site, "MatMul", x, unary(site, "Transpose", weights));
    return channels_second(site, binary(site, "Add", y, bias), rank);
}

static const char *product(struct site site)
{
    struct translation *translation = site.translation;
    struct deployed_product own;
    if (deployment_product(&translation->deployment, site.node, &translation->workspace, &own,
                           &translation->failure) != STATUS_OK)
        return "";
    struct shape rows = SHAPE(own.shape.dims[0]);
    const char *weights =
        own.levels ? dequantize_rows(site, (struct tensor_desc){DTYPE_I8, own.shape}, own.levels,
                                     own.steps)
                   : encoder_constant(site.encoder, (struct tensor_desc){DTYPE_F32, own.shape},
                                      own.weights);
    const char *bias =
        own.levels
            ? dequantize_rows(site, (struct tensor_desc){DTYPE_I32, rows}, own.bias_levels,
                              own.bias_steps)
            : encoder_constant(site.encoder, (struct tensor_desc){DTYPE_F32, rows}, own.bias);
    if (own.norm)
        *folded_flag(site, own.norm) = true;
    translation->contents.parameters += shape_count(&own.shape) + shape_count(&rows);
    translation->contents.is_quantized |= own.levels != NULL;
    if (site.node->op.kind == OP_LINEAR)
        return linear(site, weights, bias);
    return encoder_node(
        site.encoder, "Conv", OPERANDS(site.x, weights, bias),
        ATTRIBUTES(WINDOW(site.node->op.params.window), attribute_int("group", own.groups)));
}

static const char *batch_norm(struct site site)
{
    static const enum norm_input vectors[] = {NORM_GAMMA, NORM_BETA, NORM_MEAN, NORM_VARIANCE};
    const char *operands[2 + COUNT_OF(vectors)] = {site.x};
    float *workspace =
        workspace_for(site, (size_t)tensor_channels(&site.node->op.outputs[0]), sizeof *workspace);
    if (!workspace || *folded_flag(site, site.node))
        return site.x;
    for (int i = 0; i < COUNT_OF(vectors); i++) {
        int count = deployment_slice(&site.translation->deployment, site.node->inputs[vectors[i]],
                                     workspace);
        operands[1 + i] = encoder_constant(
            site.encoder, (struct tensor_desc){DTYPE_F32, SHAPE(count)}, workspace);
        site.translation->contents.parameters += vectors[i] <= NORM_BETA ? (size_t)count : 0;
    }
    return encoder_node(site.encoder, "BatchNormalization", operands,
                        ATTRIBUTES(attribute_float("epsilon", site.node->op.params.norm.eps)));
}

static const char *relu6(struct site site)
{
    const char *least = encoder_scalar(site.encoder, 0), *most = encoder_scalar(site.encoder, 6);
    return encoder_node(site.encoder, "Clip", OPERANDS(site.x, least, most), NULL);
}

static const char *silu(struct site site)
{
    return binary(site, "Mul", site.x, unary(site, "Sigmoid", site.x));
}

static const char *gelu(struct site site)
{
    const char *y = unary(
        site, "Erf", binary(site, "Div", site.x, encoder_scalar(site.encoder, (float)M_SQRT2)));
    y = binary(site, "Mul", site.x, binary(site, "Add", y, encoder_scalar(site.encoder, 1)));
    return binary(site, "Mul", y, encoder_scalar(site.encoder, 0.5f));
}

static const char *hardsigmoid(struct site site)
{
    return encoder_node(site.encoder, "HardSigmoid", OPERANDS(site.x),
                        ATTRIBUTES(attribute_float("alpha", 1.0f / 6)));
}

static const char *activation(struct site site)
{
    static const struct {
        const char *type;
        const char *(*spell_out)(struct site site);
    } forms[ACTIVATION_COUNT] = {
        [ACTIVATION_RELU] = {"Relu"},
        [ACTIVATION_RELU6] = {NULL, relu6},
        [ACTIVATION_SILU] = {NULL, silu},
        [ACTIVATION_GELU] = {NULL, gelu},
        [ACTIVATION_HARDSWISH] = {"HardSwish"},
        [ACTIVATION_SIGMOID] = {"Sigmoid"},
        [ACTIVATION_HARDSIGMOID] = {NULL, hardsigmoid},
    };
    enum activation kind = site.node->op.params.activation;
    return forms[kind].spell_out ? forms[kind].spell_out(site)
                                 : unary(site, forms[kind].type, site.x);
}

static const char *max_pool(struct site site)
{
    return encoder_node(site.encoder, "MaxPool", OPERANDS(round_early(site)),
                        ATTRIBUTES(WINDOW(site.node->op.params.window)));
}

static const char *average_pool(struct site site)
{
    struct window window = site.node->op.params.window;
    const int *dims = site.node->op.inputs[0].shape.dims;
    if (window_covers(window, dims[1], dims[2]))
        return unary(site, "GlobalAveragePool", site.x);
    return encoder_node(site.encoder, "AveragePool", OPERANDS(site.x),
                        ATTRIBUTES(WINDOW(window), attribute_int("count_include_pad", 1)));
}

static const char *flatten(struct site site)
{
    return unary(site, "Flatten", round_early(site));
}

/* The batch is of any size, and pruning may have left fewer channels. In ONNX a 0 keeps a
 * dimension, and a -1 is what remains. */
static const char *reshape(struct site site)
{
    const struct shape *from = &site.node->op.inputs[0].shape,
                       *to = &site.node->op.outputs[0].shape;
    int channels = from->dims[from->rank - 1];
    if (from->dims[0] != to->dims[0]) {
        error_format(&site.translation->failure, ERR_INPUT,
                     "layer %s: a reshape across samples has no form in ONNX", site.node->label);
        return "";
    }
    if (to->rank == 2 && (channels == 1 || channels == to->dims[1]))
        return flatten(site);
    int64_t dims[SHAPE_MAX_RANK] = {0};
    for (int axis = 1; axis < to->rank; axis++)
        dims[axis] = axis + 1 < to->rank ? to->dims[axis] : -1;
    const char *x = channels_last(site, round_early(site), from->rank);
    const char *shape =
        encoder_constant(site.encoder, (struct tensor_desc){DTYPE_I64, SHAPE(to->rank)}, dims);
    return channels_second(site, binary(site, "Reshape", x, shape), to->rank);
}

static const char *add(struct site site)
{
    return binary(site, "Add", site.x, second_input(site));
}

static const char *gate(struct site site)
{
    return binary(site, "Mul", site.x, second_input(site));
}

static const char *unit_rows(struct site site)
{
    const char *norm = encoder_node(site.encoder, "ReduceL2", OPERANDS(site.x),
                                    ATTRIBUTES({"axes", ATTRIBUTE_INTS, 1, {1}}));
    const char *unit = binary(site, "Div", site.x,
                              binary(site, "Max", norm, encoder_scalar(site.encoder, 1e-12f)));
    return binary(site, "Mul", unit, encoder_scalar(site.encoder, site.node->op.params.row_length));
}

static const char *(*const translators[OP_KIND_COUNT])(struct site site) = {
    [OP_NORMALIZE] = input,
    [OP_QUANTIZE] = quantize,
    [OP_CONV] = product,
    [OP_LINEAR] = product,
    [OP_BATCH_NORM] = batch_norm,
    [OP_ACTIVATION] = activation,
    [OP_MAX_POOL] = max_pool,
    [OP_AVERAGE_POOL] = average_pool,
    [OP_FLATTEN] = flatten,
    [OP_RESHAPE] = reshape,
    [OP_ADD] = add,
    [OP_GATE] = gate,
    [OP_UNIT_ROWS] = unit_rows,
};

/* Ops on weights are left to the products that read them. */
static enum status translate(struct translation *translation, struct error *err)
{
    const struct trace *trace = &translation->deployment.trace;
    const struct graph *graph = &trace->graph;
    struct encoder *encoder = &translation->encoder;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (trace->values[node->outputs[0]].tensor)
            continue;
        if (!translators[node->op.kind])
            return error_set(err, ERR_INPUT, "layer %s: its %s has no form in ONNX", node->label,
                             op_type(node->op.kind)->name);
        encoder->layer = node->label;
        translation->names[node->outputs[0]] = translators[node->op.kind](
            (struct site){translation, encoder, node, translation->names[node->inputs[0]]});
        pool_free(&translation->workspace);
        if (translation->failure.status != STATUS_OK) {
            *err = translation->failure;
            return err->status;
        }
    }
    encoder_output(encoder, "logits", graph_desc(graph, trace->logits).shape,
                   translation->names[trace->logits]);
    if (trace->features != NO_VALUE)
        encoder_output(encoder, "features", graph_desc(graph, trace->features).shape,
                       translation->names[trace->features]);
    return STATUS_OK;
}

static void put_numbers(struct json_writer *writer, const char *key, const double *numbers,
                        int count)
{
    json_begin_array(writer, key);
    for (int i = 0; i < count; i++)
        json_put_number(writer, NULL, numbers[i]);
    json_end_array(writer);
}

static void add_metadata(struct encoder *encoder, struct onnx_options options)
{
    const struct data_spec *data = &options.model->input;
    struct text json = {0};
    json_put_strings(&(struct json_writer){&json}, NULL, options.classes, options.model->classes);
    encoder_metadata(encoder, "classes", &json);
    text_free(&json);

    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    put_numbers(&writer, "size", (const double[]){data->size.items[0], data->size.items[1]}, 2);
    json_put_string(&writer, "resize",
                    resize_names[data->resize == UNSET ? RESIZE_CROP : data->resize]);
    json_put_number(&writer, "crop_fraction", isnan(data->crop_fraction) ? 1 : data->crop_fraction);
    json_put_string(&writer, "crop_rounding", rounding_names[spec_choice(data->crop_rounding)]);
    json_put_string(&writer, "interpolation",
                    interpolation_names[spec_choice(data->interpolation)]);
    if (data->levels.count > 0)
        put_numbers(&writer, "levels",
                    (const double[]){spec_levels(data).black, spec_levels(data).white}, 2);
    else
        json_put_null(&writer, "levels");
    json_put_string(&writer, "background", background_names[spec_choice(data->background)]);
    json_put_string(&writer, "orientation", orientation_names[spec_choice(data->orientation)]);
    put_numbers(&writer, "mean", data->mean.items, data->channels);
    put_numbers(&writer, "std", data->std.items, data->channels);
    json_put_string(&writer, "channel_order", data->channels == 1 ? "L" : "RGB");
    json_put_flag(&writer, "exif_rotation", true);
    json_end_object(&writer);
    encoder_metadata(encoder, "preprocessing", &json);
    text_free(&json);
}

static enum status write_model(struct translation *translation, struct onnx_options options,
                               const char *path, struct error *err)
{
    const struct graph *graph = &translation->deployment.trace.graph;
    TRY(deployment_open(&translation->deployment, options.model, options.arena, err));
    translation->names = calloc(graph->value_count, sizeof *translation->names);
    translation->is_folded = calloc(graph->node_count, sizeof *translation->is_folded);
    if (!translation->names || !translation->is_folded)
        return error_memory(err);
    TRY(translate(translation, err));
    add_metadata(&translation->encoder, options);
    return encoder_save(&translation->encoder, model_name(options.model), path, err);
}

enum status onnx_export(struct onnx_options options, const char *path,
                        struct onnx_contents *contents, struct error *err)
{
    struct translation translation = {0};
    enum status status = write_model(&translation, options, path, err);
    *contents = translation.contents;
    free(translation.names);
    free(translation.is_folded);
    encoder_free(&translation.encoder);
    deployment_close(&translation.deployment);
    return status;
}
