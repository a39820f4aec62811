#include "model/channels.h"

#include <string.h>

/* While the graph is read, a bundle goes by the first value that has it, and bundles that prove to
 * be one are joined in a forest. */
struct survey {
    const struct trace *trace;
    struct channels *channels;
    struct site {
        struct channel_axis axis; /* of the value */
        int parent, number;       /* these and the next, of the bundle that it may stand for */
        const char *why_whole;
    } * sites;
};

static struct site *root_of(const struct survey *survey, struct channel_axis axis)
{
    int value = axis.bundle;
    while (survey->sites[value].parent != NO_VALUE)
        value = survey->sites[value].parent;
    return &survey->sites[value];
}

static void keep_whole(const struct survey *survey, struct channel_axis axis, const char *why)
{
    struct site *root = root_of(survey, axis);
    root->why_whole = root->why_whole ? root->why_whole : why;
}

static void join(const struct survey *survey, struct channel_axis a, struct channel_axis b)
{
    struct site *first = MIN(root_of(survey, a), root_of(survey, b));
    struct site *later = MAX(root_of(survey, a), root_of(survey, b));
    if (a.spread != b.spread) {
        keep_whole(survey, a, "it is added to a flattened image");
        keep_whole(survey, b, "it is added to a flattened image");
    } else if (first != later) {
        later->parent = (int)(first - survey->sites);
        keep_whole(survey, a, later->why_whole);
    }
}

static struct tensor_channels *tensor_of(const struct survey *survey, int value)
{
    const struct model_tensor *tensor = survey->trace->values[value].tensor;
    return tensor ? &survey->channels->tensors[tensor - survey->trace->model->tensors] : NULL;
}

/* A tensor that several layers share ties their channels together. */
static void bind(const struct survey *survey, struct channel_axis *own, struct channel_axis axis)
{
    if (own->spread > 0)
        join(survey, *own, axis);
    *own = axis;
}

static void bind_rows(const struct survey *survey, const struct node *node,
                      struct channel_axis axis)
{
    for (int i = 1; i < OP_MAX_INPUTS; i++) {
        const struct model_tensor *tensor = survey->trace->values[node->inputs[i]].tensor;
        if (tensor && model_traits(tensor)->follows_channels)
            bind(survey, &tensor_of(survey, node->inputs[i])->rows, axis);
    }
}

static struct channel_axis follow_product(const struct survey *survey, const struct node *node,
                                          struct channel_axis x)
{
    struct tensor_channels *weights = tensor_of(survey, node->inputs[1]);
    struct channel_axis y = {node->outputs[0], 1};
    struct op_product product;
    op_product(&node->op, &product);
    if (product.groups == 1) {
        bind(survey, &weights->columns, x);
    } else if (product.is_depthwise) {
        y = x;
    } else {
        keep_whole(survey, x, "a grouped convolution reads it");
        keep_whole(survey, y, "it is a grouped convolution");
    }
    weights->flops += 2 * (double)tensor_rows(&product.y);
    bind_rows(survey, node, y);
    return y;
}

static struct channel_axis follow_image(const struct survey *survey, const struct node *node,
                                        struct channel_axis x)
{
    x = (struct channel_axis){node->outputs[0], 1};
    keep_whole(survey, x, "it is added to the image");
    return x;
}

static struct channel_axis follow_embedding(const struct survey *survey, const struct node *node,
                                            struct channel_axis x)
{
    x = (struct channel_axis){node->outputs[0], 1};
    keep_whole(survey, x, "it is added to an embedding");
    return x;
}

/* Each channel is worked out from itself alone, and from its rows of any tensors. */
static struct channel_axis follow_each(const struct survey *survey, const struct node *node,
                                       struct channel_axis x)
{
    bind_rows(survey, node, x);
    return x;
}

static struct channel_axis follow_pair(const struct survey *survey, const struct node *node,
                                       struct channel_axis x)
{
    if (tensor_of(survey, node->inputs[1]))
        keep_whole(survey, x, "a learned table is joined to it");
    else
        join(survey, x, survey->sites[node->inputs[1]].axis);
    return x;
}

static struct channel_axis follow_flatten(const struct survey *survey, const struct node *node,
                                          struct channel_axis x)
{
    (void)survey;
    return (struct channel_axis){x.bundle, tensor_channels(&node->op.outputs[0]) /
                                               tensor_channels(&node->op.inputs[0])};
}

/* With one channel, a reshape only spreads that. */
static struct channel_axis follow_reshape(const struct survey *survey, const struct node *node,
                                          struct channel_axis x)
{
    int before = tensor_channels(&node->op.inputs[0]);
    if (before == tensor_channels(&node->op.outputs[0]))
        return x;
    if (before == 1)
        return follow_flatten(survey, node, x);
    struct channel_axis y = {node->outputs[0], 1};
    keep_whole(survey, x, "a reshape regroups its channels");
    keep_whole(survey, y, "a reshape regroups its channels");
    return y;
}

static struct channel_axis follow_sample_norm(const struct survey *survey, const struct node *node,
                                              struct channel_axis x)
{
    (void)node;
    keep_whole(survey, x, "a norm takes its channels together");
    return x;
}

static struct channel_axis follow_attention(const struct survey *survey, const struct node *node,
                                            struct channel_axis x)
{
    struct channel_axis y = {node->outputs[0], 1};
    keep_whole(survey, x, "attention reads it");
    keep_whole(survey, y, "attention gives it");
    return y;
}

static struct channel_axis follow_recurrence(const struct survey *survey, const struct node *node,
                                             struct channel_axis gates)
{
    struct tensor_channels *weights = tensor_of(survey, node->inputs[RECURRENCE_WEIGHTS]);
    struct channel_axis y = {node->outputs[0], 1};
    keep_whole(survey, gates, "it gives a recurrent layer's gates");
    keep_whole(survey, y, "it is added to a recurrent layer's state");
    bind(survey, &weights->columns, y);
    bind_rows(survey, node, gates);
    weights->flops += 2 * (double)tensor_rows(&node->op.outputs[0]);
    return y;
}

static struct channel_axis follow_unit_rows(const struct survey *survey, const struct node *node,
                                            struct channel_axis x)
{
    (void)node;
    keep_whole(survey, x, "the cosine head reads it");
    return x;
}

/* Each gives the axis of a node's output, from that of its first input. */
static struct channel_axis (*const rules[OP_KIND_COUNT])(const struct survey *survey,
                                                         const struct node *node,
                                                         struct channel_axis x) = {
    [OP_NORMALIZE] = follow_image,
    [OP_EMBEDDING] = follow_embedding,
    [OP_CONV] = follow_product,
    [OP_LINEAR] = follow_product,
    [OP_BATCH_NORM] = follow_each,
    [OP_LAYER_NORM] = follow_sample_norm,
    [OP_GROUP_NORM] = follow_sample_norm,
    [OP_RESPONSE_NORM] = follow_sample_norm,
    [OP_ATTENTION] = follow_attention,
    [OP_LSTM] = follow_recurrence,
    [OP_GRU] = follow_recurrence,
    [OP_SCALE] = follow_each,
    [OP_SLICE] = follow_each,
    [OP_PAD] = follow_each,
    [OP_COMBINE] = follow_each,
    [OP_ACTIVATION] = follow_each,
    [OP_QUANTIZE] = follow_each,
    [OP_MAX_POOL] = follow_each,
    [OP_AVERAGE_POOL] = follow_each,
    [OP_ADD] = follow_pair,
    [OP_GATE] = follow_pair,
    [OP_FLATTEN] = follow_flatten,
    [OP_RESHAPE] = follow_reshape,
    [OP_UNIT_ROWS] = follow_unit_rows,
};

static enum status follow(const struct survey *survey, const struct node *node, struct error *err)
{
    if (!rules[node->op.kind])
        return error_set(err, ERR_INPUT, "layer %s: channels cannot be followed through its %s",
                         node->label, op_type(node->op.kind)->name);
    survey->sites[node->outputs[0]].axis =
        rules[node->op.kind](survey, node, survey->sites[node->inputs[0]].axis);
    return STATUS_OK;
}

static void gather(const struct survey *survey)
{
    struct channels *channels = survey->channels;
    const struct graph *graph = &survey->trace->graph;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        struct site *site = &survey->sites[node->outputs[0]];
        if (site->axis.bundle != node->outputs[0] || site->parent != NO_VALUE)
            continue;
        struct bundle bundle = {channels->count, tensor_channels(&node->op.outputs[0]),
                                site->why_whole};

        if (!bundle.why_whole && bundle.width <= CHANNELS_GRAIN)
            bundle.why_whole = "it has no more than 8 filters";
        channels->count += bundle.width;
        channels->bundles[site->number = channels->bundle_count++] = bundle;
    }
    for (size_t i = 0; i < channels->model->tensor_count; i++) {
        struct tensor_channels *tensor = &channels->tensors[i];
        tensor->rows.bundle = root_of(survey, tensor->rows)->number;
        tensor->columns.bundle = root_of(survey, tensor->columns)->number;
    }
}

enum status channels_find(struct channels *channels, const struct trace *trace, struct error *err)
{
    const struct graph *graph = &trace->graph;
    struct pool *pool = &channels->pool;
    *channels = (struct channels){trace->model};
    channels->tensors = pool_alloc(pool, trace->model->tensor_count, sizeof *channels->tensors);
    channels->bundles = pool_alloc(pool, graph->node_count, sizeof *channels->bundles);
    struct survey survey = {trace, channels,
                            pool_alloc(pool, graph->value_count, sizeof *survey.sites)};
    if (!channels->tensors || !channels->bundles || !survey.sites)
        return error_memory(err);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (!trace->values[node->outputs[0]].tensor)
            TRY(follow(&survey, node, err));
    keep_whole(&survey, survey.sites[trace->logits].axis, "it gives the logits");
    if (trace->features != NO_VALUE)
        keep_whole(&survey, survey.sites[trace->features].axis, "it gives the features");
    gather(&survey);
    return STATUS_OK;
}

void channels_free(struct channels *channels)
{
    pool_free(&channels->pool);
    *channels = (struct channels){0};
}

bool channels_keep_element(const struct channels *channels, const bool *kept, size_t tensor,
                           size_t index)
{
    const struct model_tensor *own = &channels->model->tensors[tensor];
    const struct tensor_channels *axes = &channels->tensors[tensor];
    return channels_keep(channels, kept, axes->rows, index / model_row_floats(own)) &&
           (axes->columns.spread == 0 ||
            channels_keep(channels, kept, axes->columns, index % (size_t)own->shape.dims[1]));
}

void channels_find_read(const struct channels *channels, const float *arena, bool *is_read)
{
    memset(is_read, 0, (size_t)channels->count * sizeof *is_read);
    for (size_t t = 0; t < channels->model->tensor_count; t++) {
        const struct model_tensor *tensor = &channels->model->tensors[t];
        struct channel_axis columns = channels->tensors[t].columns;
        for (size_t i = 0, count = columns.spread ? shape_count(&tensor->shape) : 0; i < count; i++)
            is_read[channels_at(channels, columns, i % (size_t)tensor->shape.dims[1])] |=
                arena[tensor->offset + i] != 0;
    }
}
