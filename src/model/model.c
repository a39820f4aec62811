#include "model/model.h"

#include <stdlib.h>

#include "base/format.h"
#include "base/strings.h"
#include "model/net.h"

static const size_t most_parameters = 2000000000;
static const float usual_norm_eps = 1e-5f, usual_norm_momentum = 0.1f;

static int (*const builders[FAMILY_COUNT])(struct net *net, int x) = {
    [FAMILY_RESNET] = net_resnet,
    [FAMILY_CIFAR_RESNET] = net_resnet,
    [FAMILY_WIDE_RESNET] = net_resnet,
    [FAMILY_MOBILENET_V2] = net_mobile,
    [FAMILY_MOBILENET_V3_SMALL] = net_mobile,
    [FAMILY_MOBILENET_V3_LARGE] = net_mobile,
    [FAMILY_EFFICIENTNET] = net_mobile,
    [FAMILY_EFFICIENTNET_V2] = net_mobile,
    [FAMILY_OSNET] = net_osnet,
    [FAMILY_VIT] = net_vit,
    [FAMILY_CONVNEXT] = net_convnext,
};

static int build(struct net *net)
{
    int classes = net->model->classes;
    net->first_node = net->graph->node_count;
    net->has_learned = net->pass->passes_gradient;
    net->image = net_input(net);
    int y = net->model->design.architecture(net, net->image);
    struct tensor_desc desc = graph_desc(net->graph, y);
    if (graph_failed(net->graph))
        return NO_VALUE;
    if (net->pass->part == PART_BACKBONE) {
        graph_truncate(net->graph, net->head_node);
        return net->vectors;
    }
    if (tensor_rows(&desc) !=
            (size_t)net->pass->inputs.count * (size_t)model_row_samples(net->model) ||
        tensor_channels(&desc) != classes) {
        const struct model_layer *last = &net->model->layers[net->model->layer_count - 1];
        return graph_refuse(
            net->graph,
            "the last layer gives %s, not one value for each of %d classes: end with a "
            "linear layer that has no \"out\", or set model.classes",
            shape_format(&last->output).text, classes);
    }
    return net_to_f32(net, "logits", graph_flatten(net->graph, "logits", y));
}

int model_forward(const struct model *model, const struct model_pass *pass, struct graph *graph)
{
    return build(&(struct net){model, NULL, pass, graph, usual_norm_eps});
}

size_t model_most_channels(const struct model *model)
{
    size_t most = 1;
    for (size_t i = 0; i < model->tensor_count; i++)
        most = MAX(most, (size_t)model->tensors[i].shape.dims[0]);
    return most;
}

static enum status declare(struct model *model, struct error *err)
{
    struct graph graph = {0};
    build(&(struct net){model, model, &(struct model_pass){{.count = 1}, DTYPE_F32}, &graph,
                        usual_norm_eps});
    enum status status = graph_check(&graph, err);
    graph_free(&graph);
    TRY(status);

    TRY(model_lay_out(model, err));
    if (model->tuned_count == 0)
        return error_set(err, ERR_INPUT, "no layer has anything to learn");
    if (model->arena_floats > most_parameters)
        return error_set(err, ERR_INPUT, "%s parameters are more than the limit of %s",
                         format_count((int64_t)model->parameter_count).text,
                         format_count((int64_t)most_parameters).text);
    return STATUS_OK;
}

enum status model_new(const struct experiment *experiment, int index, struct model **out,
                      struct error *err)
{
    const struct data_spec *data = &experiment->data;
    struct model_design design = {NULL, {DTYPE_I32, SHAPE(data->sequence_length)}};
    if (media[data->medium].has_pixels)
        design.input = (struct tensor_desc){
            DTYPE_U8, SHAPE(data->size.items[0], data->size.items[1], data->channels)};
    return model_new_as(design, experiment, index, out, err);
}

enum status model_new_as(struct model_design design, const struct experiment *experiment, int index,
                         struct model **out, struct error *err)
{
    struct learner_spec learner = experiment_learner(experiment, index);
    int classes = experiment->model.classes, arch = learner.model.arch;
    *out = NULL;
    if (!design.architecture && arch == UNSET && learner.model.layers.count == 0)
        return error_set(err, ERR_INPUT, "it has neither \"arch\" nor \"layers\"");
    if (!design.architecture)
        design.architecture = arch == UNSET ? net_layers : builders[architectures[arch].family];
    *out = malloc(sizeof **out);
    if (!*out)
        return error_memory(err);
    **out = (struct model){
        .design = design,
        .spec = learner.model,
        .config = arch == UNSET ? (struct model_config){0} : model_spec_config(&learner.model),
        .optimizer = learner.optimizer,
        .input = experiment->data,
        .open_layers = experiment->train.open_layers,
        .classes = classes,
        .cosine_scale = loss_cosine_scale(&learner.loss, classes),
        .norm_momentum = usual_norm_momentum,
        .is_quantized = index == 0 && experiment_compression(experiment, COMPRESSION_QUANTIZATION),
        .gives_features = experiment->reid.enabled,
    };
    enum status status = declare(*out, err);
    if (status != STATUS_OK) {
        model_free(*out);
        *out = NULL;
    }
    return status;
}

void model_free(struct model *model)
{
    if (!model)
        return;
    free(model->tensors);
    free(model->layers);
    free(model->states);
    pool_free(&model->pool);
    free(model);
}

enum status model_find_layer(const struct model *model, const char *name, size_t *layer,
                             struct error *err)
{
    struct nearest nearest = {name};
    for (*layer = model->layer_count; (*layer)-- > 0;) {
        if (model_name_matches(name, model->layers[*layer].name))
            return STATUS_OK;
        nearest_offer(&nearest, model->layers[*layer].name);
    }
    *layer = model->feature_layers ? model->feature_layers - 1 : MAX(model->layer_count, 2) - 2;
    if (string_equal(name, "embedding") || (model->feature_layers && string_equal(name, "pooled")))
        return STATUS_OK;
    if (string_equal(name, "pooled"))
        return error_set(err, ERR_INPUT,
                         "\"pooled\" is what a last, linear layer reads from the layer before it, "
                         "and this model does not end so");
    return error_set(err, ERR_INPUT,
                     "the model has no layer \"%s\"; the nearest is \"%s\", and the one before the "
                     "last is \"%s\", which \"embedding\" also names",
                     name, nearest.best, model->layers[*layer].name);
}
