#include "export/encoder.h"

#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "base/protobuf.h"
#include "base/system.h"

enum { IR_VERSION = 8, OPSET = 17, LARGEST_FILE = INT32_MAX };

/* clang-format off */
/* The fields' numbers in onnx.proto, a message to a line. */
enum {
    MODEL_IR_VERSION = 1, MODEL_PRODUCER = 2, MODEL_PRODUCER_VERSION = 3, MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_METADATA = 14,
    OPSET_VERSION = 2,
    ENTRY_KEY = 1, ENTRY_VALUE = 2,
    GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12,
    NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5,
    ATTRIBUTE_NAME = 1, ATTRIBUTE_F = 2, ATTRIBUTE_I = 3, ATTRIBUTE_LIST = 8, ATTRIBUTE_TYPE = 20,
    TENSOR_DIMS = 1, TENSOR_TYPE = 2, TENSOR_NAME = 8, TENSOR_RAW_DATA = 9,
    VALUE_NAME = 1, VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2,
    SHAPE_DIM = 1,
    DIM_VALUE = 1, DIM_PARAM = 2,
};
/* clang-format on */

static const int element_types[DTYPE_COUNT] = {
    [DTYPE_F32] = 1, [DTYPE_U8] = 2, [DTYPE_I8] = 3, [DTYPE_I32] = 6, [DTYPE_I64] = 7};

static const char *new_name(struct encoder *encoder)
{
    const char *name =
        pool_string(&encoder->names, path_format("%s/%d", encoder->layer, encoder->named++).text);
    encoder->graph.failed |= !name;
    return name ? name : "";
}

static void put_attribute(struct text *out, const struct attribute *attribute)
{
    size_t start = protobuf_begin(out, NODE_ATTRIBUTE);
    protobuf_put_string(out, ATTRIBUTE_NAME, attribute->name);
    protobuf_put_integer(out, ATTRIBUTE_TYPE, attribute->type);
    if (attribute->type == ATTRIBUTE_FLOAT)
        protobuf_put_float(out, ATTRIBUTE_F, attribute->real);
    if (attribute->type == ATTRIBUTE_INT)
        protobuf_put_integer(out, ATTRIBUTE_I, attribute->ints[0]);
    for (int i = 0; i < attribute->count; i++)
        protobuf_put_integer(out, ATTRIBUTE_LIST, attribute->ints[i]);
    protobuf_end(out, start);
}

static void put_node(struct text *out, const char *type, const char *const *operands,
                     const struct attribute *attributes, const char *const *outputs, int count)
{
    size_t start = protobuf_begin(out, GRAPH_NODE);
    for (; *operands; operands++)
        protobuf_put_string(out, NODE_INPUT, *operands);
    for (int i = 0; i < count; i++)
        protobuf_put_string(out, NODE_OUTPUT, outputs[i]);
    protobuf_put_string(out, NODE_NAME, outputs[0]);
    protobuf_put_string(out, NODE_TYPE, type);
    for (; attributes && attributes->name; attributes++)
        put_attribute(out, attributes);
    protobuf_end(out, start);
}

void encoder_node_into(struct encoder *encoder, const char *type, const char *const *operands,
                       const struct attribute *attributes, const char **outputs, int count)
{
    for (int i = 0; i < count; i++)
        outputs[i] = new_name(encoder);
    put_node(&encoder->graph, type, operands, attributes, outputs, count);
}

const char *encoder_node(struct encoder *encoder, const char *type, const char *const *operands,
                         const struct attribute *attributes)
{
    const char *name;
    encoder_node_into(encoder, type, operands, attributes, &name, 1);
    return name;
}

const char *encoder_constant(struct encoder *encoder, struct tensor_desc desc, const void *data)
{
    const char *name = new_name(encoder);
    struct text *out = &encoder->graph;
    size_t start = protobuf_begin(out, GRAPH_INITIALIZER);
    for (int i = 0; i < desc.shape.rank; i++)
        protobuf_put_integer(out, TENSOR_DIMS, desc.shape.dims[i]);
    protobuf_put_integer(out, TENSOR_TYPE, element_types[desc.dtype]);
    protobuf_put_string(out, TENSOR_NAME, name);
    protobuf_put_bytes(out, TENSOR_RAW_DATA, data, tensor_bytes(&desc));
    protobuf_end(out, start);
    return name;
}

const char *encoder_scalar(struct encoder *encoder, float value)
{
    return encoder_constant(encoder, (struct tensor_desc){DTYPE_F32}, &value);
}

static void put_shape(struct text *out, struct shape shape)
{
    size_t start = protobuf_begin(out, TENSOR_TYPE_SHAPE);
    for (int i = 0; i < shape.rank; i++) {
        size_t dim = protobuf_begin(out, SHAPE_DIM);
        if (shape.dims[i] < 0)
            protobuf_put_string(out, DIM_PARAM, shape.dims[i] == ANY_BATCH ? "batch" : "time");
        else
            protobuf_put_integer(out, DIM_VALUE, shape.dims[i]);
        protobuf_end(out, dim);
    }
    protobuf_end(out, start);
}

/* An input or an output of the graph. */
static void put_port(struct text *out, int field, const char *name, struct tensor_desc desc)
{
    size_t value = protobuf_begin(out, field);
    protobuf_put_string(out, VALUE_NAME, name);
    size_t type = protobuf_begin(out, VALUE_TYPE);
    size_t tensor = protobuf_begin(out, TYPE_TENSOR);
    protobuf_put_integer(out, TENSOR_TYPE_ELEMENT, element_types[desc.dtype]);
    put_shape(out, desc.shape);
    protobuf_end(out, tensor);
    protobuf_end(out, type);
    protobuf_end(out, value);
}

void encoder_input(struct encoder *encoder, const char *name, struct tensor_desc desc)
{
    put_port(&encoder->graph, GRAPH_INPUT, name, desc);
}

void encoder_output(struct encoder *encoder, const char *name, struct shape shape)
{
    put_port(&encoder->graph, GRAPH_OUTPUT, name, (struct tensor_desc){DTYPE_F32, shape});
}

void encoder_give(struct encoder *encoder, const char *output, const char *value)
{
    put_node(&encoder->graph, "Identity", OPERANDS(value), NULL, &output, 1);
}

void encoder_metadata(struct encoder *encoder, const char *key, const struct text *value)
{
    struct text *out = &encoder->metadata;
    size_t start = protobuf_begin(out, MODEL_METADATA);
    protobuf_put_string(out, ENTRY_KEY, key);
    protobuf_put_string(out, ENTRY_VALUE, text_string(value));
    protobuf_end(out, start);
    out->failed |= value->failed;
}

static enum status save_parts(const struct text *const *parts, const char *path, struct error *err)
{
    size_t bytes = 0;
    for (const struct text *const *part = parts; *part; part++) {
        TRY(text_check(*part, err));
        bytes += (*part)->length;
    }
    if (bytes > LARGEST_FILE)
        return error_set(err, ERR_INPUT, "%s: it would take %s, and an ONNX file holds at most %s",
                         path, format_bytes((double)bytes).text, format_bytes(LARGEST_FILE).text);

    struct durable_file file;
    TRY(durable_begin_shared(&file, path, err));
    for (; *parts; parts++)
        durable_write(&file, (*parts)->data, (*parts)->length);
    return durable_commit(&file, err);
}

/* The model's fields go in the order of their numbers, as protobuf's own library writes them.
 * The format allows any, but OpenVINO recognises an ONNX file by its first few. */
enum status encoder_save(struct encoder *encoder, const char *graph_name, const char *path,
                         struct error *err)
{
    struct text head = {0}, opset = {0};
    protobuf_put_string(&encoder->graph, GRAPH_NAME, graph_name);
    protobuf_put_integer(&head, MODEL_IR_VERSION, IR_VERSION);
    protobuf_put_string(&head, MODEL_PRODUCER, "stoker");
    protobuf_put_string(&head, MODEL_PRODUCER_VERSION, system_version());
    protobuf_put_heading(&head, MODEL_GRAPH, encoder->graph.length);
    size_t start = protobuf_begin(&opset, MODEL_OPSET);
    protobuf_put_integer(&opset, OPSET_VERSION, OPSET);
    protobuf_end(&opset, start);
    const struct text *parts[] = {&head, &encoder->graph, &opset, &encoder->metadata, NULL};
    enum status status = save_parts(parts, path, err);
    text_free(&head);
    text_free(&opset);
    return status;
}

/* A file begins with its version and its producer; or if 1.0.0 wrote it, with its classes. */
bool encoder_wrote(const char *path)
{
    static const char producer[] = "\x12\x06stoker", classes[] = "\x0a\x07"
                                                                 "classes\x12";
    bool is_ours = file_has_at(path, 2, producer, sizeof producer - 1);
    for (uint64_t length_bytes = 1; length_bytes <= 4; length_bytes++)
        is_ours |= file_has_at(path, 1 + length_bytes, classes, sizeof classes - 1);
    return is_ours;
}

void encoder_free(struct encoder *encoder)
{
    text_free(&encoder->graph);
    text_free(&encoder->metadata);
    pool_free(&encoder->names);
}
