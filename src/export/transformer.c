/* Attention, and the norms that take each sample by itself. All have their channels last. */
#include <math.h>

#include "export/site.h"

static const char *reshape(struct site site, const char *x, struct shape shape)
{
    shape.dims[0] = 0;
    return site_binary(site, "Reshape", x, site_integers(site, shape));
}

static const char *plus_eps(struct site site, const char *x)
{
    return site_binary(site, "Add", x, encoder_scalar(site.encoder, site.node->op.params.norm.eps));
}

static const char *affine(struct site site, const char *x)
{
    x = site_binary(site, "Mul", x, site_vector(site, NORM_GAMMA));
    return site_binary(site, "Add", x, site_vector(site, NORM_BETA));
}

const char *onnx_layer_norm(struct site site)
{
    const char *gamma = site_vector(site, NORM_GAMMA), *beta = site_vector(site, NORM_BETA);
    return encoder_node(site.encoder, "LayerNormalization", OPERANDS(site.x, gamma, beta),
                        ATTRIBUTES(attribute_float("epsilon", site.node->op.params.norm.eps)));
}

const char *onnx_group_norm(struct site site)
{
    const struct tensor_desc *own = &site.node->op.inputs[NORM_X];
    int groups = site.node->op.params.norm.groups;
    const char *x = reshape(site, site.x, SHAPE(0, -1, groups, tensor_channels(own) / groups));
    x = site_binary(site, "Sub", x, site_with(site, "ReduceMean", x, "axes", SHAPE(1, 3)));
    const char *variance =
        site_with(site, "ReduceMean", site_binary(site, "Mul", x, x), "axes", SHAPE(1, 3));
    x = site_binary(site, "Div", x, site_unary(site, "Sqrt", plus_eps(site, variance)));
    return affine(site, reshape(site, x, own->shape));
}

const char *onnx_response_norm(struct site site)
{
    const char *lengths = site_with(site, "ReduceL2", site.x, "axes", SHAPE(1, 2));
    const char *mean = site_with(site, "ReduceMean", lengths, "axes", SHAPE(3));
    const char *shares = site_binary(site, "Div", lengths, plus_eps(site, mean));
    return site_binary(site, "Add", site.x, affine(site, site_binary(site, "Mul", site.x, shares)));
}

static const char *index_of(struct site site, int64_t index)
{
    return encoder_constant(site.encoder, (struct tensor_desc){DTYPE_I64}, &index);
}

/* Of [3, N, heads, T, channels]. */
static const char *part(struct site site, const char *qkv, int index)
{
    return site_binary(site, "Gather", qkv, index_of(site, index));
}

/* Of [N, heads, T, T]. */
static const char *hide_later_keys(struct site site, const char *scores)
{
    const char *square = encoder_node(site.encoder, "Shape", OPERANDS(scores),
                                      ATTRIBUTES(attribute_int("start", 2)));
    const char *all = site_binary(site, "Expand", encoder_scalar(site.encoder, -INFINITY), square);
    return site_binary(site, "Add", scores, site_binary(site, "Trilu", all, index_of(site, 1)));
}

const char *onnx_attention(struct site site)
{
    int width = tensor_channels(&site.node->op.outputs[0]);
    int heads = site.node->op.params.attention.heads, channels = width / heads;
    const char *qkv = reshape(site, site.x, SHAPE(0, 0, 3, heads, channels));
    qkv = site_with(site, "Transpose", qkv, "perm", SHAPE(2, 0, 3, 1, 4));
    const char *queries = part(site, qkv, 0);
    const char *keys = site_with(site, "Transpose", part(site, qkv, 1), "perm", SHAPE(0, 1, 3, 2));
    const char *values = part(site, qkv, 2);
    queries =
        site_binary(site, "Mul", queries, encoder_scalar(site.encoder, 1 / sqrtf((float)channels)));
    const char *scores = site_binary(site, "MatMul", queries, keys);
    if (site.node->op.params.attention.is_causal)
        scores = hide_later_keys(site, scores);
    const char *y = site_binary(site, "MatMul", site_unary(site, "Softmax", scores), values);
    return reshape(site, site_with(site, "Transpose", y, "perm", SHAPE(0, 2, 1, 3)),
                   SHAPE(0, 0, width));
}
