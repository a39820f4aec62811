#include "backends/common/arguments.h"

struct map_args call_map_args(const struct call *call)
{
    const struct tensor_desc *y = &call->op->outputs[0];
    int x = call->op->kind == OP_ACTIVATION_BACKWARD; /* whose first input is dy */
    return (struct map_args){tensor_count(y), y->dtype == DTYPE_BF16, call->in[x], call->in[1 - x],
                             call->out[0]};
}

struct norm_statistics call_norm_statistics(const struct call *call)
{
    return (struct norm_statistics){call->out[NORM_SAVED], call->out[NORM_BATCH_MEAN],
                                    call->out[NORM_BATCH_VARIANCE]};
}

struct unit_args call_unit_args(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[0];
    bool backward = call->op->kind == OP_UNIT_ROWS_BACKWARD;
    return (struct unit_args){(int)tensor_rows(x),           tensor_channels(x),
                              call->op->params.row_length,   call->in[backward],
                              backward ? call->in[0] : NULL, call->out[0]};
}

struct map_args call_quantize_args(const struct call *call)
{
    const struct tensor_desc *x = &call->op->inputs[0];
    return (struct map_args){tensor_count(x), x->dtype == DTYPE_BF16, call->in[0], call->in[2],
                             call->out[0]};
}

struct observe_args call_observe_args(const struct call *call)
{
    return (struct observe_args){call->in[1], call->op->params.headroom, call->out[0]};
}

static struct quantize_rows_args rows_of(const struct call *call, int input)
{
    const struct tensor_desc *weights = &call->op->inputs[input];
    size_t rows = (size_t)weights->shape.dims[0];
    return (struct quantize_rows_args){rows, tensor_count(weights) / rows, call->in[input],
                                       call->in[1], call->out[0]};
}

struct quantize_rows_args call_quantize_rows_args(const struct call *call)
{
    return rows_of(call, 0);
}

struct round_bias_args call_round_bias_args(const struct call *call)
{
    return (struct round_bias_args){rows_of(call, 2), call->in[0], call->in[3],
                                    call->in[4],      call->in[5], call->op->params.norm.eps};
}

struct triplet_args call_triplet_args(const struct call *call)
{
    const int *dims = call->op->inputs[0].shape.dims;
    bool backward = call->op->kind == OP_TRIPLET_BACKWARD;
    return (struct triplet_args){call->op->params.triplet,
                                 dims[0],
                                 dims[1],
                                 call->in[0],
                                 backward ? NULL : call->in[1],
                                 backward ? call->in[1] : NULL,
                                 call->out[0],
                                 call->out[1]};
}

struct mix_args call_mix_args(const struct call *call)
{
    const struct op *op = call->op;
    const int *dims = op->outputs[0].shape.dims;
    struct mix_args args = {.first_image = op->params.normalize.first_image,
                            .images = dims[0],
                            .pixels = dims[1] * dims[2],
                            .channels = dims[3],
                            .batch = call->in[0],
                            .partners = call->in[1],
                            .mask = call->in[2],
                            .bf16 = op->outputs[0].dtype == DTYPE_BF16,
                            .y = call->out[0]};
    for (int c = 0; c < OP_MAX_PIXEL_CHANNELS; c++) {
        args.scale[c] = op->params.normalize.scale[c];
        args.shift[c] = op->params.normalize.shift[c];
    }
    return args;
}

struct loss_args call_loss_args(const struct call *call)
{
    const struct op *op = call->op;
    bool has_labels = op->inputs[LOSS_TARGETS].dtype == DTYPE_I32;
    return (struct loss_args){.params = op->params.loss,
                              .rows = (int)tensor_rows(&op->inputs[LOSS_LOGITS]),
                              .classes = tensor_channels(&op->inputs[LOSS_LOGITS]),
                              .logits = call->in[LOSS_LOGITS],
                              .scalars = call->in[LOSS_SCALARS],
                              .labels = has_labels ? call->in[LOSS_TARGETS] : NULL,
                              .hot = has_labels ? NULL : call->in[LOSS_TARGETS],
                              .partners = call->in[LOSS_PARTNERS],
                              .class_weights = call->in[LOSS_CLASS_WEIGHTS],
                              .peer = call->in[LOSS_PEER],
                              .earlier = call->in[LOSS_EARLIER],
                              .gradient = call->out[0]};
}

struct combine_args call_combine_args(const struct call *call)
{
    return (struct combine_args){tensor_count(&call->op->inputs[0]),
                                 call->op->params.combine,
                                 call->in[0],
                                 call->in[1],
                                 call->in[2],
                                 call->out[0]};
}

struct update_args call_update_args(const struct call *call)
{
    return (struct update_args){.count = tensor_count(&call->op->inputs[0]),
                                .params = call->op->params.update,
                                .gradients = call->in[0],
                                .scalars = call->in[1],
                                .report = call->in[2],
                                .verdict = call->in[3],
                                .weights = call->out[0],
                                .slots = {call->out[1], call->out[2], call->out[3]}};
}
