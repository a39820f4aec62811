/* The ops that take an operator or two. */
#include <math.h>

#include "export/site.h"

const char *onnx_input(struct site site)
{
    const int *dims = site.node->op.outputs[0].shape.dims;
    encoder_input(site.encoder, "input",
                  (struct tensor_desc){DTYPE_F32, SHAPE(ANY_BATCH, dims[3], dims[1], dims[2])});
    return "input";
}

const char *onnx_embedding(struct site site)
{
    encoder_input(site.encoder, "tokens",
                  (struct tensor_desc){DTYPE_I64, SHAPE(ANY_BATCH, ANY_TIME)});
    return site_binary(site, "Gather", site_input(site, 1), "tokens");
}

static const char *relu6(struct site site)
{
    const char *least = encoder_scalar(site.encoder, 0), *most = encoder_scalar(site.encoder, 6);
    return encoder_node(site.encoder, "Clip", OPERANDS(site.x, least, most), NULL);
}

static const char *silu(struct site site)
{
    return site_binary(site, "Mul", site.x, site_unary(site, "Sigmoid", site.x));
}

static const char *gelu(struct site site)
{
    const char *y =
        site_unary(site, "Erf",
                   site_binary(site, "Div", site.x, encoder_scalar(site.encoder, (float)M_SQRT2)));
    y = site_binary(site, "Mul", site.x,
                    site_binary(site, "Add", y, encoder_scalar(site.encoder, 1)));
    return site_binary(site, "Mul", y, encoder_scalar(site.encoder, 0.5f));
}

static const char *hardsigmoid(struct site site)
{
    return encoder_node(site.encoder, "HardSigmoid", OPERANDS(site.x),
                        ATTRIBUTES(attribute_float("alpha", 1.0f / 6)));
}

const char *onnx_activation(struct site site)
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
                                 : site_unary(site, forms[kind].type, site.x);
}

const char *onnx_max_pool(struct site site)
{
    return encoder_node(site.encoder, "MaxPool", OPERANDS(onnx_round_early(site)),
                        ATTRIBUTES(WINDOW(site.node->op.params.window)));
}

const char *onnx_average_pool(struct site site)
{
    struct window window = site.node->op.params.window;
    const int *dims = site.node->op.inputs[0].shape.dims;
    if (window_covers(window, dims[1], dims[2]))
        return site_unary(site, "GlobalAveragePool", site.x);
    return encoder_node(site.encoder, "AveragePool", OPERANDS(site.x),
                        ATTRIBUTES(WINDOW(window), attribute_int("count_include_pad", 1)));
}

const char *onnx_flatten(struct site site)
{
    return site_unary(site, "Flatten", onnx_round_early(site));
}

/* The batch is of any size, and pruning may have left fewer channels. */
const char *onnx_reshape(struct site site)
{
    struct shape to = site.node->op.outputs[0].shape;
    if (site.node->op.inputs[0].shape.dims[0] != to.dims[0]) {
        error_format(&site.translation->failure, ERR_INPUT,
                     "layer %s: a reshape across samples has no form in ONNX", site.node->label);
        return "";
    }
    to.dims[0] = 0;
    to.dims[to.rank - 1] = -1;
    const char *x = onnx_round_early(site);
    return site_binary(site, "Reshape", x, site_integers(site, to));
}

const char *onnx_slice(struct site site)
{
    const union op_params *params = &site.node->op.params;
    return site_slice(site, site.x, 1, params->slice.first,
                      site_integers(site, SHAPE(params->slice.first + params->slice.count)));
}

const char *onnx_pad(struct site site)
{
    const union op_params *params = &site.node->op.params;
    int before = params->slice.first, after = params->slice.whole - before - params->slice.count;
    return site_binary(site, "Pad", site.x, site_integers(site, SHAPE(0, before, 0, 0, after, 0)));
}

const char *onnx_scale(struct site site)
{
    return site_binary(site, "Mul", site.x, site_vector(site, 1));
}

const char *onnx_multiple(struct site site)
{
    return site_binary(site, "Mul", site.x,
                       encoder_scalar(site.encoder, site.node->op.params.combine.a));
}

/* Tokens may be fewer than the positions that a table has for them. */
const char *onnx_add(struct site site)
{
    const char *other = site_input(site, 1);
    if (site_is_in_stream(site) && site.translation->deployment.floats[site.node->inputs[1]])
        other = site_slice(
            site, other, 1, 0,
            encoder_node(site.encoder, "Shape", OPERANDS(site.x),
                         ATTRIBUTES(attribute_int("start", 1), attribute_int("end", 2))));
    return site_binary(site, "Add", site.x, other);
}

const char *onnx_gate(struct site site)
{
    return site_binary(site, "Mul", site.x, site_input(site, 1));
}

const char *onnx_unit_rows(struct site site)
{
    const char *norm = encoder_node(site.encoder, "ReduceL2", OPERANDS(site.x),
                                    ATTRIBUTES({"axes", ATTRIBUTE_INTS, 1, {1}}));
    const char *unit = site_binary(
        site, "Div", site.x, site_binary(site, "Max", norm, encoder_scalar(site.encoder, 1e-12f)));
    return site_binary(site, "Mul", unit,
                       encoder_scalar(site.encoder, site.node->op.params.row_length));
}
