/* Each op of a model's trace, as ONNX's operators. */
#include "export/onnx.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_writer.h"
#include "export/site.h"

static const struct translator {
    const char *(*translate)(struct site site);
    enum { CHANNELS_SECOND, CHANNELS_LAST, CHANNELS_ANYWHERE } wants;
} translators[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {onnx_input},
    [OP_EMBEDDING] = {onnx_embedding, CHANNELS_LAST},
    [OP_QUANTIZE] = {onnx_quantize, CHANNELS_ANYWHERE},
    [OP_CONV] = {onnx_product},
    [OP_LINEAR] = {onnx_product, CHANNELS_LAST},
    [OP_BATCH_NORM] = {onnx_batch_norm},
    [OP_LAYER_NORM] = {onnx_layer_norm, CHANNELS_LAST},
    [OP_GROUP_NORM] = {onnx_group_norm, CHANNELS_LAST},
    [OP_RESPONSE_NORM] = {onnx_response_norm, CHANNELS_LAST},
    [OP_ATTENTION] = {onnx_attention, CHANNELS_LAST},
    [OP_LSTM] = {onnx_recurrence, CHANNELS_LAST},
    [OP_GRU] = {onnx_recurrence, CHANNELS_LAST},
    [OP_ACTIVATION] = {onnx_activation, CHANNELS_ANYWHERE},
    [OP_MAX_POOL] = {onnx_max_pool},
    [OP_AVERAGE_POOL] = {onnx_average_pool},
    [OP_FLATTEN] = {onnx_flatten},
    [OP_RESHAPE] = {onnx_reshape, CHANNELS_LAST},
    [OP_SLICE] = {onnx_slice, CHANNELS_LAST},
    [OP_PAD] = {onnx_pad, CHANNELS_LAST},
    [OP_ADD] = {onnx_add, CHANNELS_ANYWHERE},
    [OP_GATE] = {onnx_gate},
    [OP_SCALE] = {onnx_scale, CHANNELS_LAST},
    [OP_COMBINE] = {onnx_multiple, CHANNELS_ANYWHERE},
    [OP_UNIT_ROWS] = {onnx_unit_rows},
};

/* Making vectors of one pixel, or of one channel, needs no transposing. */
static const struct translator *translator_of(const struct op *op)
{
    const struct tensor_desc *x = &op->inputs[0], *y = &op->outputs[0];
    bool flattens = op->kind == OP_RESHAPE && x->shape.rank == 4 && y->shape.rank == 2 &&
                    x->shape.dims[0] == y->shape.dims[0] &&
                    (tensor_channels(x) == 1 || tensor_channels(x) == tensor_channels(y));
    return &translators[flattens ? OP_FLATTEN : op->kind];
}

static enum status translate_node(struct translation *translation, const struct node *node,
                                  struct error *err)
{
    const struct translator *translator = translator_of(&node->op);
    if (!translator->translate)
        return error_set(err, ERR_INPUT, "layer %s: its %s has no form in ONNX", node->label,
                         op_type(node->op.kind)->name);
    struct site site = {translation, &translation->encoder, node,
                        translator->wants == CHANNELS_ANYWHERE
                            ? translation->values[node->inputs[0]].has_channels_last
                            : translator->wants == CHANNELS_LAST};
    translation->encoder.layer = node->label;
    site.x = site_input(site, 0);
    translation->values[node->outputs[0]] =
        (struct translated){translator->translate(site), site.has_channels_last};
    pool_free(&translation->workspace);
    if (translation->failure.status != STATUS_OK)
        *err = translation->failure;
    return translation->failure.status;
}

/* An output has a row for each sample, or for each token of each. */
static void declare_output(struct translation *translation, const char *name, int value)
{
    struct shape shape = graph_desc(&translation->deployment.trace.graph, value).shape;
    for (int axis = 0; axis < shape.rank - 1; axis++)
        shape.dims[axis] = axis == 0 ? ANY_BATCH : ANY_TIME;
    encoder_output(&translation->encoder, name, shape);
}

/* Ops on tensors alone have been done already. */
static enum status translate(struct translation *translation, struct error *err)
{
    const struct trace *trace = &translation->deployment.trace;
    const struct graph *graph = &trace->graph;
    const char *const names[] = {"logits", "features"};
    const int outputs[] = {trace->logits, trace->features};
    int count = trace->features == NO_VALUE ? 1 : 2;
    for (int i = 0; i < count; i++)
        declare_output(translation, names[i], outputs[i]);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (!trace->values[node->outputs[0]].tensor)
            TRY(translate_node(translation, node, err));
    for (int i = 0; i < count; i++)
        encoder_give(&translation->encoder, names[i], translation->values[outputs[i]].name);
    return STATUS_OK;
}

static void describe_images(struct json_writer *writer, const struct data_spec *data)
{
    json_put_numbers(writer, "size", (const double[]){data->size.items[0], data->size.items[1]}, 2);
    json_put_string(writer, "resize",
                    resize_names[data->resize == UNSET ? RESIZE_CROP : data->resize]);
    json_put_number(writer, "crop_fraction", isnan(data->crop_fraction) ? 1 : data->crop_fraction);
    json_put_string(writer, "crop_rounding", rounding_names[spec_choice(data->crop_rounding)]);
    json_put_string(writer, "interpolation", interpolation_names[spec_choice(data->interpolation)]);
    if (data->levels.count > 0)
        json_put_numbers(writer, "levels",
                         (const double[]){spec_levels(data).black, spec_levels(data).white}, 2);
    else
        json_put_null(writer, "levels");
    json_put_string(writer, "background", background_names[spec_choice(data->background)]);
    json_put_string(writer, "orientation", orientation_names[spec_choice(data->orientation)]);
    json_put_numbers(writer, "mean", data->mean.items, data->channels);
    json_put_numbers(writer, "std", data->std.items, data->channels);
    json_put_string(writer, "channel_order", data->channels == 1 ? "L" : "RGB");
    json_put_flag(writer, "exif_rotation", true);
}

static void describe_text(struct json_writer *writer, const struct data_spec *data)
{
    json_put_string(writer, "tokens", token_names[spec_choice(data->tokens)]);
    json_put_integer(writer, "sequence_length", data->sequence_length);
}

static void add_metadata(struct encoder *encoder, struct onnx_options options)
{
    static void (*const describe[MEDIUM_COUNT])(struct json_writer *, const struct data_spec *) = {
        [MEDIUM_IMAGES] = describe_images, [MEDIUM_TEXT] = describe_text};
    const struct data_spec *data = &options.model->input;
    struct text json = {0};
    json_put_strings(&(struct json_writer){&json}, NULL, options.classes, options.model->classes);
    encoder_metadata(encoder, "classes", &json);
    text_free(&json);

    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    describe[data->medium](&writer, data);
    json_end_object(&writer);
    encoder_metadata(encoder, "preprocessing", &json);
    text_free(&json);
}

static enum status write_model(struct translation *translation, struct onnx_options options,
                               const char *path, struct error *err)
{
    const struct graph *graph = &translation->deployment.trace.graph;
    TRY(deployment_open(&translation->deployment, options.model, options.arena, err));
    translation->values = calloc(graph->value_count, sizeof *translation->values);
    translation->is_folded = calloc(graph->node_count, sizeof *translation->is_folded);
    if (!translation->values || !translation->is_folded)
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
    free(translation.values);
    free(translation.is_folded);
    encoder_free(&translation.encoder);
    deployment_close(&translation.deployment);
    return status;
}
