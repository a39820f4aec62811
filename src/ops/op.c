#include "ops/op.h"

#include <limits.h>

const char *const activation_names[ACTIVATION_COUNT] = {
    [ACTIVATION_NONE] = "none",       [ACTIVATION_RELU] = "relu",
    [ACTIVATION_RELU6] = "relu6",     [ACTIVATION_SILU] = "silu",
    [ACTIVATION_GELU] = "gelu",       [ACTIVATION_HARDSWISH] = "hardswish",
    [ACTIVATION_SIGMOID] = "sigmoid", [ACTIVATION_HARDSIGMOID] = "hardsigmoid",
};

static enum status infer_same(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] = op->inputs[0];
    return STATUS_OK;
}

static enum status infer_normalize(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] = (struct tensor_desc){op->params.normalize.dtype, op->inputs[0].shape};
    return STATUS_OK;
}

static enum status infer_mix(struct op *op, struct error *err)
{
    infer_normalize(op, err);
    op->outputs[0].shape.dims[0] = op->params.normalize.images;
    return STATUS_OK;
}

static enum status infer_length(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] = (struct tensor_desc){DTYPE_F32, SHAPE(1)};
    return STATUS_OK;
}

static enum status infer_range(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] = (struct tensor_desc){DTYPE_F32, SHAPE(2)};
    return STATUS_OK;
}

static enum status infer_triplet(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] =
        (struct tensor_desc){DTYPE_F32, SHAPE(op->inputs[0].shape.dims[0], PICK_WIDTH)};
    return STATUS_OK;
}

static enum status infer_convert(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] = (struct tensor_desc){op->params.convert_to, op->inputs[0].shape};
    return STATUS_OK;
}

static enum status infer_reshape(struct op *op, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[0];
    if (shape_count(&op->params.reshape_to) != tensor_count(x))
        return error_set(err, ERR_INPUT, "%s cannot become %s", shape_format(&x->shape).text,
                         shape_format(&op->params.reshape_to).text);
    op->outputs[0] = (struct tensor_desc){x->dtype, op->params.reshape_to};
    return STATUS_OK;
}

static enum status infer_flatten(struct op *op, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[0];
    size_t features = tensor_count(x) / (size_t)x->shape.dims[0];
    if (features > INT_MAX)
        return error_set(err, ERR_INPUT, "%zu features are more than the limit of %d", features,
                         INT_MAX);
    op->outputs[0] = (struct tensor_desc){x->dtype, SHAPE(x->shape.dims[0], (int)features)};
    return STATUS_OK;
}

static enum status infer_slice(struct op *op, struct error *err)
{
    infer_same(op, err);
    op->outputs[0].shape.dims[1] =
        op->kind == OP_SLICE ? op->params.slice.count : op->params.slice.whole;
    return STATUS_OK;
}

static enum status infer_repeat(struct op *op, struct error *err)
{
    (void)err;
    op->outputs[0] = (struct tensor_desc){op->params.repeat.dtype, op->inputs[0].shape};
    op->outputs[0].shape.dims[0] = op->params.repeat.samples;
    return STATUS_OK;
}

static enum status infer_resize(struct op *op, struct error *err)
{
    infer_same(op, err);
    op->outputs[0].shape.dims[1] = op->params.resize.height;
    op->outputs[0].shape.dims[2] = op->params.resize.width;
    return STATUS_OK;
}

static enum status infer_window(struct op *op, int channels, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[0];
    struct window window = op->params.window;
    int height = window_outputs(x->shape.dims[1], window.height, window.stride, window.padding);
    int width = window_outputs(x->shape.dims[2], window.width, window.stride, window.padding);
    if (height < 1 || width < 1)
        return error_set(err, ERR_INPUT, "a %dx%d kernel does not fit its %dx%d input",
                         window.height, window.width, x->shape.dims[1], x->shape.dims[2]);
    op->outputs[0] =
        (struct tensor_desc){x->dtype, SHAPE(x->shape.dims[0], height, width, channels)};
    return STATUS_OK;
}

static enum status infer_conv(struct op *op, struct error *err)
{
    if (op->params.window.padding >= op->params.window.height)
        return error_set(err, ERR_INPUT, "padding %d must be less than the kernel, %d",
                         op->params.window.padding, op->params.window.height);
    return infer_window(op, op->inputs[1].shape.dims[0], err);
}

static enum status infer_pool(struct op *op, struct error *err)
{
    if (2 * op->params.window.padding > op->params.window.height)
        return error_set(err, ERR_INPUT, "padding %d is more than half of the kernel, %d",
                         op->params.window.padding, op->params.window.height);
    return infer_window(op, tensor_channels(&op->inputs[0]), err);
}

static enum status infer_max_pool(struct op *op, struct error *err)
{
    if (op->params.window.height * op->params.window.width > UINT8_MAX + 1)
        return error_set(err, ERR_INPUT, "the kernel may be at most 16");
    TRY(infer_pool(op, err));
    op->outputs[1] = (struct tensor_desc){DTYPE_U8, op->outputs[0].shape};
    return STATUS_OK;
}

static enum status check_rows(size_t rows, struct error *err)
{
    if (rows > INT_MAX)
        return error_set(err, ERR_INPUT, "%zu rows are more than the limit of %d", rows, INT_MAX);
    return STATUS_OK;
}

static enum status infer_linear(struct op *op, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[0];
    TRY(check_rows(tensor_rows(x), err));
    op->outputs[0] = *x;
    op->outputs[0].shape.dims[x->shape.rank - 1] = op->inputs[1].shape.dims[0];
    return STATUS_OK;
}

static enum status infer_batch_norm(struct op *op, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[NORM_X];
    op->outputs[NORM_Y] = *x;
    if (op_has(&op->inputs[NORM_MEAN]))
        return STATUS_OK;
    if (tensor_rows(x) < 2)
        return error_set(err, ERR_INPUT,
                         "batch norm needs more than one value per channel; raise "
                         "train.batch_size, or lower train.accumulate");
    op->outputs[NORM_SAVED] = (struct tensor_desc){DTYPE_F32, SHAPE(2, tensor_channels(x))};
    op->outputs[NORM_BATCH_MEAN] = op->inputs[NORM_GAMMA];
    op->outputs[NORM_BATCH_VARIANCE] = op->inputs[NORM_GAMMA];
    return STATUS_OK;
}

static enum status infer_standardised(struct op *op, size_t count, struct error *err)
{
    TRY(check_rows(count, err));
    op->outputs[NORM_Y] = op->inputs[NORM_X];
    op->outputs[NORM_SAVED] = (struct tensor_desc){DTYPE_F32, SHAPE((int)count, 2)};
    return STATUS_OK;
}

static enum status infer_layer_norm(struct op *op, struct error *err)
{
    return infer_standardised(op, tensor_rows(&op->inputs[NORM_X]), err);
}

static enum status infer_group_norm(struct op *op, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[NORM_X];
    int groups = op->params.norm.groups;
    if (tensor_channels(x) % groups != 0)
        return error_set(err, ERR_INPUT, "%d channels cannot form %d groups", tensor_channels(x),
                         groups);
    return infer_standardised(op, (size_t)x->shape.dims[0] * (size_t)groups, err);
}

static enum status infer_response_norm(struct op *op, struct error *err)
{
    const struct tensor_desc *x = &op->inputs[NORM_X];
    op->outputs[NORM_SAVED] =
        (struct tensor_desc){DTYPE_F32, SHAPE(x->shape.dims[0], tensor_channels(x))};
    return infer_same(op, err);
}

static enum status infer_attention(struct op *op, struct error *err)
{
    const struct tensor_desc *qkv = &op->inputs[ATTENTION_QKV];
    const int *dims = qkv->shape.dims, heads = op->params.attention.heads, width = dims[2] / 3;
    if (width % heads != 0)
        return error_set(err, ERR_INPUT, "%d channels cannot form %d heads", width, heads);
    if (width / heads > OP_MAX_HEAD_CHANNELS)
        return error_set(err, ERR_INPUT, "a head of %d channels is past the limit of %d; add heads",
                         width / heads, OP_MAX_HEAD_CHANNELS);
    op->outputs[0] = (struct tensor_desc){qkv->dtype, SHAPE(dims[0], dims[1], width)};
    op->outputs[1] = (struct tensor_desc){DTYPE_F32, SHAPE(dims[0], heads, dims[1])};
    return STATUS_OK;
}

static enum status infer_embedding(struct op *op, struct error *err)
{
    const int *dims = op->inputs[0].shape.dims;
    op->outputs[0] = (struct tensor_desc){op->params.convert_to,
                                          SHAPE(dims[0], dims[1], tensor_channels(&op->inputs[1]))};
    return check_rows(tensor_count(&op->inputs[0]), err);
}

static enum status infer_recurrence(struct op *op, struct error *err)
{
    const struct tensor_desc *gates = &op->inputs[RECURRENCE_GATES];
    const int *dims = gates->shape.dims, width = tensor_channels(&op->inputs[RECURRENCE_STATE]);
    op->outputs[RECURRENCE_Y] = (struct tensor_desc){gates->dtype, SHAPE(dims[0], dims[1], width)};
    op->outputs[RECURRENCE_NEXT] = op->inputs[RECURRENCE_STATE];
    if (op->params.saves) {
        op->outputs[RECURRENCE_BEFORE] = op->outputs[RECURRENCE_Y];
        op->outputs[RECURRENCE_SAVED] =
            (struct tensor_desc){DTYPE_F32, SHAPE(dims[0], dims[1], CELL_SAVED * width)};
    }
    return check_rows(tensor_rows(gates), err);
}

/* clang-format off */
#define IN(index) {OPERAND_INPUT, index}
#define OUT(index) {OPERAND_OUTPUT, index}
#define DY {OPERAND_GRADIENT, 0}
#define EARLIER(index) {OPERAND_EARLIER, index}
#define LIKE(index) {OPERAND_LIKE, index}
#define RECURRENCE_STEPS(kind, hidden_share, ...) .step_count = 2, { \
    {kind, {DY, IN(RECURRENCE_WEIGHTS), OUT(RECURRENCE_SAVED)}, {__VA_ARGS__}}, \
    {OP_LINEAR_BACKWARD_WEIGHTS, {EARLIER(hidden_share), OUT(RECURRENCE_BEFORE)}, \
     {IN(RECURRENCE_WEIGHTS), IN(RECURRENCE_BIAS)}}}
#define SAMPLE_NORM_STEP(kind) .step_count = 1, { \
    {kind, {IN(NORM_X), IN(NORM_GAMMA), OUT(NORM_SAVED), DY}, \
     {IN(NORM_X), IN(NORM_GAMMA), IN(NORM_BETA)}}}

static const struct op_type types[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {"normalize", infer_normalize},
    [OP_MIX] = {"mix", infer_mix},
    [OP_EMBEDDING] = {"embedding", infer_embedding, .step_count = 1, {
        {OP_EMBEDDING_BACKWARD, {DY, IN(0)}, {IN(1)}}}},
    [OP_CONVERT] = {"convert", infer_convert, .step_count = 1, {
        {OP_CONVERT, {DY}, {IN(0)}}}},
    [OP_RESHAPE] = {"reshape", infer_reshape, .step_count = 1, {
        {OP_RESHAPE, {DY}, {IN(0)}}}},
    [OP_FLATTEN] = {"flatten", infer_flatten, .step_count = 1, {
        {OP_UNFLATTEN, {DY}, {IN(0)}}}},
    [OP_SLICE] = {"slice", infer_slice, .step_count = 1, {
        {OP_PAD, {DY}, {IN(0)}}}},
    [OP_PAD] = {"pad", infer_slice, .step_count = 1, {
        {OP_SLICE, {DY}, {IN(0)}}}},
    [OP_REPEAT] = {"repeat", infer_repeat, .step_count = 1, {
        {OP_REPEAT_BACKWARD, {DY}, {IN(0)}}}},
    [OP_RESIZE] = {"resize", infer_resize, .step_count = 1, {
        {OP_RESIZE_BACKWARD, {DY}, {IN(0)}}}},
    [OP_ADD] = {"add", infer_same, .passes_gradient = true},
    [OP_SCALE] = {"scale", infer_same, .step_count = 2, {
        {OP_SCALE_BACKWARD, {DY, IN(0)}, {IN(1)}},
        {OP_SCALE, {DY, IN(1)}, {IN(0)}}}},
    /* Only a multiple of x alone is ever differentiated. */
    [OP_COMBINE] = {"combine", infer_same, .step_count = 1, {
        {OP_COMBINE, {DY}, {IN(0)}}}},
    [OP_ACTIVATION] = {"activation", infer_same, .step_count = 1, {
        {OP_ACTIVATION_BACKWARD, {DY, IN(0)}, {IN(0)}}}},
    [OP_DROPOUT] = {"dropout", infer_same, .step_count = 1, {
        {OP_DROPOUT, {DY, IN(1)}, {IN(0)}}}},
    [OP_GATE] = {"gate", infer_same, .step_count = 2, {
        {OP_GATE_BACKWARD, {DY, IN(0)}, {IN(1)}},
        {OP_GATE, {DY, IN(1)}, {IN(0)}}}},
    [OP_UNIT_ROWS] = {"unit_rows", infer_same, .step_count = 1, {
        {OP_UNIT_ROWS_BACKWARD, {DY, IN(0)}, {IN(0)}}}},
    [OP_QUANTIZE] = {"quantize", infer_same, .step_count = 1, {
        {OP_QUANTIZE_BACKWARD, {IN(0), IN(1), DY}, {IN(0)}}}},
    /* No weight is off its row's grid, so the whole gradient is copied through. */
    [OP_QUANTIZE_ROWS] = {"quantize_rows", infer_same, .step_count = 1, {
        {OP_CONVERT, {DY}, {IN(0)}}}},
    /* Weights first: x is dead after that pass, so dx can take its memory. */
    [OP_CONV] = {"conv", infer_conv, .step_count = 2, {
        {OP_CONV_BACKWARD_WEIGHTS, {DY, IN(0)}, {IN(1), IN(2)}},
        {OP_CONV_BACKWARD_DATA, {DY, IN(1)}, {IN(0)}}}},
    [OP_LINEAR] = {"linear", infer_linear, .step_count = 2, {
        {OP_LINEAR_BACKWARD_WEIGHTS, {DY, IN(0)}, {IN(1), IN(2)}},
        {OP_LINEAR_BACKWARD_DATA, {DY, IN(1)}, {IN(0)}}}},
    [OP_BATCH_NORM] = {"batch_norm", infer_batch_norm, .step_count = 1, {
        {OP_BATCH_NORM_BACKWARD,
         {IN(NORM_X), IN(NORM_GAMMA), IN(NORM_BETA), IN(NORM_RESIDUAL), OUT(NORM_SAVED), DY},
         {IN(NORM_X), IN(NORM_GAMMA), IN(NORM_BETA), IN(NORM_RESIDUAL)}}}},
    [OP_FROZEN_NORM] = {"frozen_norm", infer_batch_norm, .step_count = 1, {
        {OP_BATCH_NORM,
         {DY, IN(NORM_GAMMA), IN(NORM_ZEROS), {OPERAND_NONE}, IN(NORM_ZEROS), IN(NORM_VARIANCE)},
         {IN(NORM_X)}}}},
    [OP_LAYER_NORM] = {"layer_norm", infer_layer_norm, SAMPLE_NORM_STEP(OP_LAYER_NORM_BACKWARD)},
    [OP_GROUP_NORM] = {"group_norm", infer_group_norm, SAMPLE_NORM_STEP(OP_GROUP_NORM_BACKWARD)},
    [OP_RESPONSE_NORM] = {"response_norm", infer_response_norm,
                          SAMPLE_NORM_STEP(OP_RESPONSE_NORM_BACKWARD)},
    [OP_ATTENTION] = {"attention", infer_attention, .step_count = 1, {
        {OP_ATTENTION_BACKWARD, {IN(0), OUT(0), OUT(1), DY}, {IN(0)}}}},
    [OP_LSTM] = {"lstm", infer_recurrence,
        RECURRENCE_STEPS(OP_LSTM_BACKWARD, 0, IN(RECURRENCE_GATES))},
    [OP_GRU] = {"gru", infer_recurrence,
        RECURRENCE_STEPS(OP_GRU_BACKWARD, 1, IN(RECURRENCE_GATES), LIKE(RECURRENCE_GATES))},
    [OP_MAX_POOL] = {"max_pool", infer_max_pool, .step_count = 1, {
        {OP_MAX_POOL_BACKWARD, {DY, OUT(1)}, {IN(0)}}}},
    [OP_AVERAGE_POOL] = {"average_pool", infer_pool, .step_count = 1, {
        {OP_AVERAGE_POOL_BACKWARD, {DY}, {IN(0)}}}},

    [OP_UNFLATTEN] = {"unflatten"},
    [OP_EMBEDDING_BACKWARD] = {"embedding_backward"},
    [OP_LSTM_BACKWARD] = {"lstm_backward"},
    [OP_GRU_BACKWARD] = {"gru_backward"},
    [OP_REPEAT_BACKWARD] = {"repeat_backward"},
    [OP_RESIZE_BACKWARD] = {"resize_backward"},
    [OP_SCALE_BACKWARD] = {"scale_backward"},
    [OP_LAYER_NORM_BACKWARD] = {"layer_norm_backward"},
    [OP_GROUP_NORM_BACKWARD] = {"group_norm_backward"},
    [OP_RESPONSE_NORM_BACKWARD] = {"response_norm_backward"},
    [OP_ATTENTION_BACKWARD] = {"attention_backward"},
    [OP_ACTIVATION_BACKWARD] = {"activation_backward"},
    [OP_CONV_BACKWARD_DATA] = {"conv_backward_data"},
    [OP_CONV_BACKWARD_WEIGHTS] = {"conv_backward_weights"},
    [OP_LINEAR_BACKWARD_DATA] = {"linear_backward_data"},
    [OP_LINEAR_BACKWARD_WEIGHTS] = {"linear_backward_weights"},
    [OP_BATCH_NORM_BACKWARD] = {"batch_norm_backward"},
    [OP_MAX_POOL_BACKWARD] = {"max_pool_backward"},
    [OP_AVERAGE_POOL_BACKWARD] = {"average_pool_backward"},
    [OP_GATE_BACKWARD] = {"gate_backward"},
    [OP_UNIT_ROWS_BACKWARD] = {"unit_rows_backward"},
    [OP_QUANTIZE_BACKWARD] = {"quantize_backward"},
    [OP_ROUND_BIAS] = {"round_bias", infer_same},
    [OP_OBSERVE] = {"observe", infer_range},
    [OP_LOSS] = {"loss"},
    [OP_TRIPLET] = {"triplet", infer_triplet},
    [OP_TRIPLET_BACKWARD] = {"triplet_backward"},
    [OP_ALL_REDUCE] = {"all_reduce"},
    [OP_GUARD] = {"guard"},
    [OP_LENGTH] = {"length", infer_length},
    [OP_MASK] = {"mask", infer_same},
    [OP_UPDATE] = {"update"},
    [OP_BLEND] = {"blend"},
    [OP_CARRY] = {"carry"},
};
/* clang-format on */

const struct op_type *op_type(enum op_kind kind)
{
    return &types[kind];
}

static struct shape as_matrix(const struct tensor_desc *desc)
{
    return SHAPE((int)tensor_rows(desc), tensor_channels(desc));
}

bool op_product(const struct op *op, struct op_product *product)
{
    const struct tensor_desc *in = op->inputs, *out = op->outputs;
    switch (op->kind) {
    case OP_CONV:
    case OP_LINEAR:
        *product = (struct op_product){in[0], in[1], in[2], out[0], PASS_FORWARD};
        break;
    case OP_CONV_BACKWARD_DATA:
    case OP_LINEAR_BACKWARD_DATA:
        *product = (struct op_product){
            out[0], in[1], out[2], in[0], PASS_BACKWARD_DATA, .is_merged = op_has(&in[2])};
        break;
    case OP_CONV_BACKWARD_WEIGHTS:
    case OP_LINEAR_BACKWARD_WEIGHTS:
        *product = (struct op_product){in[1], out[0], out[1], in[0], PASS_BACKWARD_WEIGHTS};
        break;
    default:
        return false;
    }
    product->is_conv = op->kind == OP_CONV || op->kind == OP_CONV_BACKWARD_DATA ||
                       op->kind == OP_CONV_BACKWARD_WEIGHTS;
    if (!product->is_conv) {
        product->x.shape = as_matrix(&product->x);
        product->y.shape = as_matrix(&product->y);
    }
    product->groups = tensor_channels(&product->x) / tensor_channels(&product->weights);
    product->is_depthwise = product->groups > 1 &&
                            product->groups == tensor_channels(&product->x) &&
                            product->groups == tensor_channels(&product->y);
    return true;
}

/* Two products forwards, and four backwards; the scores that are made again do not count. */
static double attention_flops(const struct op *op)
{
    const struct tensor_desc *qkv = &op->inputs[ATTENTION_QKV];
    double tokens = qkv->shape.dims[1];
    double keys = op->params.attention.is_causal ? (tokens + 1) / 2 : tokens;
    return (op->kind == OP_ATTENTION ? 4 : 8) * (double)tensor_count(qkv) / 3 * keys;
}

double op_flops(const struct op *op)
{
    if (op->kind == OP_ATTENTION || op->kind == OP_ATTENTION_BACKWARD)
        return attention_flops(op);
    if (op->kind >= OP_LSTM && op->kind <= OP_GRU_BACKWARD)
        return 2 * (double)tensor_rows(&op->inputs[0]) *
               (double)tensor_count(&op->inputs[RECURRENCE_WEIGHTS]);
    struct op_product product;
    if (!op_product(op, &product))
        return 0;
    return (product.is_merged ? 4.0 : 2.0) * (double)tensor_rows(&product.y) *
           (double)tensor_count(&product.weights);
}
