/* From a batch, as its source gives it, to a model's first activations. */
#include <assert.h>

#include "model/net.h"

size_t model_input_bytes(const struct model *model, int count)
{
    return (size_t)count * tensor_bytes(&model->design.input);
}

size_t model_vector_bytes(const struct model *model, int count)
{
    return (size_t)count * (size_t)model->feature_count * sizeof(float);
}

size_t model_state_bytes(const struct model *model, int count)
{
    return (size_t)count * model->state_floats * sizeof(float);
}

static int samples(const struct net *net, int first, int count)
{
    return graph_value(net->graph, (struct value){tensor_batch_of(net->model->design.input, count),
                                                  {net->pass->inputs.batch,
                                                   model_input_bytes(net->model, first)}});
}

static int normalised_pixels(const struct net *net)
{
    const struct data_spec *data = &net->model->input;
    const struct model_inputs *inputs = &net->pass->inputs;
    union op_params params = {.normalize = {net->pass->dtype}};
    for (int c = 0; c < data->channels; c++) {
        params.normalize.scale[c] = (float)(1 / (255 * data->std.items[c]));
        params.normalize.shift[c] = (float)(-data->mean.items[c] / data->std.items[c]);
    }
    if (inputs->partners == NO_VALUE)
        return graph_apply(net->graph, "input", OP_NORMALIZE, params,
                           INPUTS(samples(net, inputs->first, inputs->count)));
    params.normalize.first_image = inputs->first;
    params.normalize.images = inputs->count;
    return graph_apply(net->graph, "input", OP_MIX, params,
                       INPUTS(samples(net, 0, inputs->total), inputs->partners, inputs->mask));
}

int net_input(const struct net *net)
{
    const struct model_inputs *inputs = &net->pass->inputs;
    if (net->model->design.input.dtype == DTYPE_U8)
        return normalised_pixels(net);
    if (inputs->partners != NO_VALUE)
        return graph_refuse(net->graph, "mix: only pixels can be mixed");
    if (model_takes_streams(net->model))
        return samples(net, inputs->first, inputs->count);
    return graph_apply(net->graph, "input", OP_CONVERT,
                       (union op_params){.convert_to = net->pass->dtype},
                       INPUTS(samples(net, inputs->first, inputs->count)));
}

/* An architecture always makes all its calls, so a part of it is what is left of the whole. */
int net_end_backbone(struct net *net, int x)
{
    const struct model_inputs *inputs = &net->pass->inputs;
    if (net->declaring)
        net->declaring->backbone_tensors = net->next_tensor;
    net->vectors = x;
    net->head_node = net->graph->node_count;
    if (net->pass->part != PART_HEAD)
        return x;
    graph_truncate(net->graph, net->first_node);
    struct home home = {inputs->batch,
                        inputs->vectors_at + model_vector_bytes(net->model, inputs->first)};
    return graph_value(net->graph, (struct value){graph_desc(net->graph, x), home});
}
