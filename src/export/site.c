#include "export/site.h"

void *site_workspace(struct site site, size_t count, size_t each)
{
    void *workspace = pool_alloc(&site.translation->workspace, count, each);
    if (!workspace)
        error_memory(&site.translation->failure);
    return workspace;
}

const char *site_unary(struct site site, const char *type, const char *x)
{
    return encoder_node(site.encoder, type, OPERANDS(x), NULL);
}

const char *site_binary(struct site site, const char *type, const char *x, const char *other)
{
    return encoder_node(site.encoder, type, OPERANDS(x, other), NULL);
}

const char *site_integers(struct site site, struct shape list)
{
    int64_t items[SHAPE_MAX_RANK];
    for (int i = 0; i < list.rank; i++)
        items[i] = list.dims[i];
    return encoder_constant(site.encoder, (struct tensor_desc){DTYPE_I64, SHAPE(list.rank)}, items);
}

const char *site_with(struct site site, const char *type, const char *x, const char *name,
                      struct shape list)
{
    struct attribute attribute = {name, ATTRIBUTE_INTS, list.rank};
    for (int i = 0; i < list.rank; i++)
        attribute.ints[i] = list.dims[i];
    return encoder_node(site.encoder, type, OPERANDS(x), ATTRIBUTES(attribute));
}

const char *site_slice(struct site site, const char *x, int axis, int first, const char *end)
{
    const char *start = site_integers(site, SHAPE(first));
    return encoder_node(site.encoder, "Slice",
                        OPERANDS(x, start, end, site_integers(site, SHAPE(axis))), NULL);
}

static const char *arrange(struct site site, struct translated x, int rank)
{
    if (x.has_channels_last == site.has_channels_last || rank <= 2)
        return x.name;
    struct attribute order = {"perm", ATTRIBUTE_INTS, rank};
    for (int axis = 1; axis < rank; axis++)
        order.ints[axis] = site.has_channels_last ? axis % (rank - 1) + 1
                           : axis > 1             ? axis - 1
                                                  : rank - 1;
    return encoder_node(site.encoder, "Transpose", OPERANDS(x.name), ATTRIBUTES(order));
}

const char *site_input(struct site site, int input)
{
    struct translation *translation = site.translation;
    const struct tensor_desc *desc = &site.node->op.inputs[input];
    struct translated x = translation->values[site.node->inputs[input]];
    const float *table = translation->deployment.floats[site.node->inputs[input]];
    if (table) {
        translation->contents.parameters += tensor_count(desc);
        x = (struct translated){encoder_constant(site.encoder, *desc, table), true};
    }
    return x.name ? arrange(site, x, desc->shape.rank) : NULL;
}

const char *site_vector(struct site site, int input)
{
    const struct deployment *deployment = &site.translation->deployment;
    int value = site.node->inputs[input];
    float *kept = site_workspace(site, tensor_count(&site.node->op.inputs[input]), sizeof *kept);
    if (!kept)
        return "";
    int count = deployment_slice(deployment, value, kept);
    if (!model_traits(deployment->trace.values[value].tensor)->is_buffer)
        site.translation->contents.parameters += (size_t)count;
    return encoder_constant(site.encoder, (struct tensor_desc){DTYPE_F32, SHAPE(count)}, kept);
}
