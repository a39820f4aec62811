#include "export/deployed.h"

#include <math.h>
#include <stdlib.h>

#include "backends/ref/ref.h"

/* Sparsity may have left a few more channels unread than pruning did. */
static void choose_kept(const struct deployment *deployment, const float *arena)
{
    const struct channels *channels = &deployment->channels;
    channels_find_read(channels, arena, deployment->kept);
    for (const struct bundle *bundle = channels->bundles;
         bundle < channels->bundles + channels->bundle_count; bundle++) {
        bool *kept = deployment->kept + bundle->first;
        int count = 0;
        for (int c = 0; c < bundle->width; c++)
            count += kept[c];
        int wanted = bundle->why_whole ? bundle->width : roundup(MAX(count, 1), CHANNELS_GRAIN);
        for (int c = 0; c < bundle->width && count < wanted; c++) {
            count += !kept[c];
            kept[c] = true;
        }
    }
}

static enum status compute(struct deployment *deployment, struct backend *backend,
                           const struct node *node, struct error *err)
{
    struct call call = {&node->op};
    size_t workspace_bytes;
    TRY(backend->api->prepare(backend, &node->op, &call.prepared, &workspace_bytes, err));
    call.workspace = malloc(workspace_bytes + 1);
    call.out[0] = pool_alloc(&deployment->pool, tensor_count(&node->op.outputs[0]), sizeof(float));
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        call.in[i] = deployment->floats[node->inputs[i]];
    deployment->floats[node->outputs[0]] = call.out[0];
    enum status status = call.workspace && call.out[0] ? backend->api->run(backend, &call, 1, err)
                                                       : error_memory(err);
    backend->api->release(backend, &node->op, call.prepared);
    free(call.workspace);
    return status;
}

/* Does, once, the ops that lie between the tensors and the layers that read them. */
static enum status compute_constants(struct deployment *deployment, const float *arena,
                                     struct error *err)
{
    const struct trace *trace = &deployment->trace;
    struct backend *backend;
    enum status status = ref_open(&backend, err);
    for (size_t value = 0; value < trace->graph.value_count && status == STATUS_OK; value++) {
        const struct model_tensor *tensor = trace->values[value].tensor;
        const struct node *node = trace->values[value].producer;
        if (tensor && !node)
            deployment->floats[value] = arena + tensor->offset;
        else if (tensor && node->op.kind == OP_RESHAPE)
            deployment->floats[value] = deployment->floats[node->inputs[0]];
        else if (tensor)
            status = compute(deployment, backend, node, err);
    }
    backend_close(backend);
    return status;
}

enum status deployment_open(struct deployment *deployment, const struct model *model,
                            const float *arena, struct error *err)
{
    struct channels *channels = &deployment->channels;
    *deployment = (struct deployment){0};
    TRY(trace_model(&deployment->trace, model, err));
    TRY(channels_find(channels, &deployment->trace, err));
    deployment->kept = pool_alloc(&deployment->pool, (size_t)channels->count, sizeof(bool));
    deployment->floats =
        pool_alloc(&deployment->pool, deployment->trace.graph.value_count, sizeof(float *));
    if (!deployment->kept || !deployment->floats)
        return error_memory(err);
    choose_kept(deployment, arena);
    return compute_constants(deployment, arena, err);
}

void deployment_close(struct deployment *deployment)
{
    pool_free(&deployment->pool);
    channels_free(&deployment->channels);
    trace_free(&deployment->trace);
}

static const struct tensor_channels *axes_of(const struct deployment *deployment, int value)
{
    return &deployment->channels
                .tensors[deployment->trace.values[value].tensor - deployment->trace.model->tensors];
}

static bool keeps(const struct deployment *deployment, struct channel_axis axis, int place)
{
    return channels_keep(&deployment->channels, deployment->kept, axis, (size_t)place);
}

static int count_kept(const struct deployment *deployment, struct channel_axis axis, int places)
{
    int count = 0;
    for (int place = 0; place < places; place++)
        count += keeps(deployment, axis, place);
    return count;
}

int deployment_slice(const struct deployment *deployment, int value, float *out)
{
    int count = 0;
    for (int i = 0; i < deployment->trace.values[value].tensor->shape.dims[0]; i++)
        if (keeps(deployment, axes_of(deployment, value)->rows, i))
            out[count++] = deployment->floats[value][i];
    return count;
}

/* y = gain x + offset */
struct affine {
    double gain, offset;
};

static struct affine affine_of(const struct deployment *deployment, const struct node *norm,
                               int channel)
{
    double inputs[NORM_VARIANCE + 1] = {0};
    if (!norm)
        return (struct affine){1, 0};
    for (int i = NORM_GAMMA; i <= NORM_VARIANCE; i++)
        inputs[i] = norm->inputs[i] ? (double)deployment->floats[norm->inputs[i]][channel] : 0;
    double gain =
        inputs[NORM_GAMMA] / sqrt(inputs[NORM_VARIANCE] + (double)norm->op.params.norm.eps);
    return (struct affine){gain, inputs[NORM_BETA] - gain * inputs[NORM_MEAN]};
}

/* A norm can move ahead of a max pool unless it reverses some channel's order. */
static const struct node *find_norm(const struct deployment *deployment, const struct node *product)
{
    const struct node *reader = deployment->trace.values[product->outputs[0]].reader;
    bool is_pooled = false;
    for (; reader && reader->op.kind == OP_MAX_POOL; is_pooled = true)
        reader = deployment->trace.values[reader->outputs[0]].reader;
    if (!reader || reader->op.kind != OP_BATCH_NORM)
        return NULL;
    for (int c = 0; is_pooled && c < tensor_channels(&reader->op.outputs[0]); c++)
        if (affine_of(deployment, reader, c).gain < 0)
            return NULL;
    return reader;
}

/* That of a product's input, if its weights have been rounded; or NULL. */
static const float *input_range(const struct deployment *deployment, const struct node *product)
{
    const struct node *maker = deployment->trace.values[product->inputs[1]].producer;
    const float *range =
        maker && maker->op.kind == OP_QUANTIZE_ROWS ? deployment->floats[maker->inputs[1]] : NULL;
    return range && range_is_set(range) ? range : NULL;
}

/* The weights lie on a grid already, so this finds their levels again. Only a row whose norm has
 * all but silenced it gets a coarser one, on which its bias fits in 32 bits. */
static void find_levels(struct deployed_product *product, float input_step)
{
    const float most_bias_levels = 0x1p30f, finest = 1e-20f;
    size_t rows = (size_t)product->shape.dims[0], columns = shape_count(&product->shape) / rows;
    for (size_t row = 0; row < rows; row++) {
        const float *weights = product->weights + row * columns;
        float step =
            fmaxf(row_largest(weights, columns) / QUANTIZE_WEIGHT_STEPS,
                  fmaxf(fabsf(product->bias[row]) / input_step / most_bias_levels, finest));
        for (size_t i = 0; i < columns; i++)
            product->levels[row * columns + i] = (int8_t)lrintf(weights[i] / step);
        product->steps[row] = step;
        product->bias_steps[row] = step * input_step;
        product->bias_levels[row] = (int32_t)lrintf(product->bias[row] / product->bias_steps[row]);
    }
}

static void fill(const struct deployment *deployment, const struct node *node,
                 struct deployed_product *product)
{
    const struct model_tensor *tensor = deployment->trace.values[node->inputs[1]].tensor;
    const struct tensor_channels *axes = axes_of(deployment, node->inputs[1]);
    size_t count = model_row_floats(tensor), inputs = (size_t)tensor->shape.dims[1];
    float *weights = product->weights, *bias = product->bias;
    for (int row = 0; row < tensor->shape.dims[0]; row++) {
        if (!keeps(deployment, axes->rows, row))
            continue;
        struct affine norm = affine_of(deployment, product->norm, row);
        const float *whole = deployment->floats[node->inputs[1]] + (size_t)row * count;
        for (size_t input = 0; input < inputs; input++)
            for (size_t at = input; at < count && keeps(deployment, axes->columns, (int)input);
                 at += inputs)
                *weights++ = (float)(norm.gain * (double)whole[at]);
        double own_bias = node->inputs[2] ? (double)deployment->floats[node->inputs[2]][row] : 0;
        *bias++ = (float)(norm.gain * own_bias + norm.offset);
    }
}

enum status deployment_product(const struct deployment *deployment, const struct node *node,
                               struct pool *pool, struct deployed_product *product,
                               struct error *err)
{
    const struct model_tensor *tensor = deployment->trace.values[node->inputs[1]].tensor;
    const struct tensor_channels *axes = axes_of(deployment, node->inputs[1]);
    const float *range = input_range(deployment, node);
    struct op_product whole;
    op_product(&node->op, &whole);
    *product = (struct deployed_product){tensor->shape, whole.groups, find_norm(deployment, node)};
    int *dims = product->shape.dims;
    dims[0] = count_kept(deployment, axes->rows, dims[0]);
    dims[1] = count_kept(deployment, axes->columns, dims[1]);
    if (whole.is_depthwise)
        product->groups = dims[0];

    size_t rows = (size_t)dims[0], count = shape_count(&product->shape);
    product->weights = pool_alloc(pool, count, sizeof(float));
    product->bias = pool_alloc(pool, rows, sizeof(float));
    if (!product->weights || !product->bias)
        return error_memory(err);
    fill(deployment, node, product);
    if (!range)
        return STATUS_OK;

    product->levels = pool_alloc(pool, count, sizeof(int8_t));
    product->bias_levels = pool_alloc(pool, rows, sizeof(int32_t));
    product->steps = pool_alloc(pool, rows, sizeof(float));
    product->bias_steps = pool_alloc(pool, rows, sizeof(float));
    if (!product->levels || !product->bias_levels || !product->steps || !product->bias_steps)
        return error_memory(err);
    find_levels(product, grid_of_range(range).step);
    return STATUS_OK;
}
