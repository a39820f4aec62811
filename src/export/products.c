/* Convolutions and linear layers, with the norms and quantisers that fold into them. */
#include "export/site.h"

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

const char *onnx_quantize(struct site site)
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
const char *onnx_round_early(struct site site)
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
    const void *zeros = site_workspace(site, shape_count(&rows), dtype_bytes(desc.dtype));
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
    if (site.node->op.inputs[0].shape.rank == 2)
        return encoder_node(site.encoder, "Gemm", OPERANDS(site.x, weights, bias),
                            ATTRIBUTES(attribute_int("transB", 1)));
    const char *y = site_binary(site, "MatMul", site.x, site_unary(site, "Transpose", weights));
    return site_binary(site, "Add", y, bias);
}

const char *onnx_product(struct site site)
{
    struct translation *translation = site.translation;
    struct deployed_product own;
    if (onnx_is_recurrence(translation->deployment.trace.values[site.node->outputs[0]].reader))
        return site.x;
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

const char *onnx_batch_norm(struct site site)
{
    static const enum norm_input vectors[] = {NORM_GAMMA, NORM_BETA, NORM_MEAN, NORM_VARIANCE};
    const char *operands[2 + COUNT_OF(vectors)] = {site.x};
    if (*folded_flag(site, site.node))
        return site.x;
    for (int i = 0; i < COUNT_OF(vectors); i++)
        operands[1 + i] = site_vector(site, (int)vectors[i]);
    return encoder_node(site.encoder, "BatchNormalization", operands,
                        ATTRIBUTES(attribute_float("epsilon", site.node->op.params.norm.eps)));
}
