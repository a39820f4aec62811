/* The ops: what each computes, its operands, its shape rule and its gradient rule. How one is
 * computed is a backend's business.
 *
 * Activations have their channels last, as [N, H, W, C] images, [N, T, C] tokens and [N, C] vectors
 * do, and are f32 or a half: bf16 or f16. Parameters, their gradients and statistics are f32;
 * filters are [O, KH, KW, I], and where I is less than the input's channels the convolution is in
 * groups. Given halves, a convolution or linear op rounds its weights to that type and accumulates
 * in f32; a backend may round the bias, and the weights' gradient, too. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "kernels/math/arguments.h"
#include "kernels/math/cell.h"
#include "tensor/tensor.h"

/* Operands are listed as inputs -> outputs. [x] may be absent, and *x is read as well as written.
 * `scalars` and `report` are the records of kernels/math/step.h. */
enum op_kind {
    OP_NORMALIZE,           /* u8 pixels -> y */
    OP_MIX,                 /* a whole batch of them, i32 partners, f32 mask -> y of some images */
    OP_EMBEDDING,           /* i32 [N, T], a table of [V, C] -> y, the rows that they number */
    OP_EMBEDDING_BACKWARD,  /* dy, those numbers -> the table's gradient */
    OP_CONVERT,             /* x -> y of another type */
    OP_RESHAPE,             /* x -> y, the same memory; no backend sees it: see graph/alias.h */
    OP_FLATTEN,             /* images -> vectors in channel, row, column order */
    OP_UNFLATTEN,           /* the inverse */
    OP_SLICE,               /* tokens -> some of each sample's: see `slice` */
    OP_PAD,                 /* those -> all, with zeros for the rest */
    OP_REPEAT,              /* f32 x of one sample -> y of many: see `repeat` */
    OP_REPEAT_BACKWARD,     /* dy -> dx, the sum of its samples */
    OP_RESIZE,              /* f32 images -> y, as in kernels/math/resize.h */
    OP_RESIZE_BACKWARD,     /* dy -> dx */
    OP_ADD,                 /* a, b -> y */
    OP_SCALE,               /* x, gamma with a value for each channel -> y, their product */
    OP_SCALE_BACKWARD,      /* dy, x -> dgamma */
    OP_ACTIVATION,          /* x -> y */
    OP_ACTIVATION_BACKWARD, /* dy, x -> dx */
    OP_DROPOUT,             /* x, scalars -> y */
    OP_GATE,                /* x, a value for each image and channel -> y, their product */
    OP_GATE_BACKWARD,       /* dy, x -> the gradient of those values */
    OP_UNIT_ROWS,           /* f32 x -> y, whose rows have one length */
    OP_UNIT_ROWS_BACKWARD,  /* dy, x -> dx */
    OP_QUANTIZE,            /* x, range -> y, as in kernels/math/quantize.h */
    OP_QUANTIZE_BACKWARD,   /* x, range, dy -> dx */
    OP_QUANTIZE_ROWS,       /* w, a range that says whether to -> w, rounded row by row */
    OP_ROUND_BIAS,          /* b or beta, range, w, [gamma, mean, variance] -> the first, moved */
    OP_OBSERVE,             /* x, [range] -> the range of x */
    OP_CONV,                /* x, w, [b] -> y */
    OP_CONV_BACKWARD_DATA,  /* dy, w -> dx; see also struct op_product */
    OP_CONV_BACKWARD_WEIGHTS,   /* dy, x -> dw, [db] */
    OP_LINEAR,                  /* x of [..., I], w of [O, I], [b] -> y of [..., O] */
    OP_LINEAR_BACKWARD_DATA,    /* dy, w -> dx */
    OP_LINEAR_BACKWARD_WEIGHTS, /* dy, x -> dw, [db] */
    OP_BATCH_NORM,              /* see enum norm_input */
    OP_BATCH_NORM_BACKWARD,     /* see enum norm_backward_input */
    OP_FROZEN_NORM, /* batch norm by MEAN and VARIANCE that a gradient can pass: see NORM_ZEROS */
    OP_LAYER_NORM,  /* see enum sample_norm_input, for this and the next five */
    OP_LAYER_NORM_BACKWARD,
    OP_GROUP_NORM,
    OP_GROUP_NORM_BACKWARD,
    OP_RESPONSE_NORM,
    OP_RESPONSE_NORM_BACKWARD,
    OP_ATTENTION, /* see enum attention_input */
    OP_ATTENTION_BACKWARD,
    OP_LSTM, /* see enum recurrence_input, for this and the next three */
    OP_LSTM_BACKWARD,
    OP_GRU,
    OP_GRU_BACKWARD,
    OP_MAX_POOL,              /* x -> y, u8 place of the first maximum within its window */
    OP_MAX_POOL_BACKWARD,     /* dy, places -> dx */
    OP_AVERAGE_POOL,          /* x -> y; padding counts as zeros */
    OP_AVERAGE_POOL_BACKWARD, /* dy -> dx */
    OP_LOSS,                  /* see enum loss_input -> dlogits, [*report] */
    OP_TRIPLET,               /* f32 features, i32 labels -> picks, as in kernels/math/triplet.h */
    OP_TRIPLET_BACKWARD,      /* features, picks -> their gradient, [*report] */
    OP_ALL_REDUCE,            /* -> *f32 values, summed over the backend's peers */
    OP_GUARD,                 /* gradients, batch statistics -> *report, *the main model's report */
    OP_LENGTH,                /* f32 x, [factors] -> the norm of their product */
    OP_COMBINE,               /* f32 x, [w], [norm] -> y, which may lie where x or w does */
    OP_MASK,   /* f32 x, mask -> x where the mask is not zero, which may lie where x does */
    OP_UPDATE, /* gradients, update scalars, report, the main one -> *weights, [*3 slots] */
    OP_BLEND,  /* values, scalars -> *average, *report */
    OP_CARRY,  /* f32 x, scalars, report -> *state: x, or zeros if the step ends its streams */
    OP_KIND_COUNT
};

/* y = activation(gamma (x - mean) / sqrt(variance + eps) + beta + [residual]).
 * Given MEAN and VARIANCE it uses them, and has only the output Y. Otherwise it uses the batch's
 * mean and biased variance, and gives SAVED (mean and 1/deviation, [2, C]) for the backward pass,
 * and the mean and unbiased variance for the running statistics. A frozen norm has no residual or
 * activation, and is given ZEROS, one a channel, to stand for beta and the mean on the way back. */
enum norm_input {
    NORM_X,
    NORM_GAMMA,
    NORM_BETA,
    NORM_RESIDUAL,
    NORM_MEAN,
    NORM_VARIANCE,
    NORM_ZEROS
};
enum norm_output { NORM_Y, NORM_SAVED, NORM_BATCH_MEAN, NORM_BATCH_VARIANCE };

/* The first four inputs are the forward op's, and the outputs are their gradients, in order.
 * The gradient that arrives is DY + [MORE_DY]. */
enum norm_backward_input { NORM_BACK_SAVED = NORM_RESIDUAL + 1, NORM_BACK_DY, NORM_BACK_MORE_DY };

/* The norms that take each sample by itself: NORM_X, NORM_GAMMA, NORM_BETA -> NORM_Y, NORM_SAVED.
 *
 * A layer norm standardises each row of channels, and a group norm each of a sample's groups of
 * channels; then y = gamma x + beta. They save a mean and 1/deviation for each, as [count, 2].
 *
 * A response norm is ConvNeXt V2's GRN. It saves the length of each channel of each sample, as
 * [N, C], and y = x + beta + gamma x length / (the mean of the sample's lengths + eps).
 *
 * Backwards they take these, and give the gradients of the three inputs. */
enum sample_norm_input { SAMPLE_NORM_SAVED = NORM_GAMMA + 1, SAMPLE_NORM_DY };

/* QKV is [N, T, 3 C]: a token's queries, keys and values, each of which is its heads' in turn. For
 * each head, y = softmax(q k / sqrt(C / heads)) v, and y is [N, T, C]. The second output has the
 * logarithm of each softmax's denominator, f32 [N, heads, T], so that no scores need be kept.
 * If it is causal, a query meets no key of a later token. Backwards it takes all four, and gives
 * the gradient of QKV. */
enum attention_input { ATTENTION_QKV, ATTENTION_Y, ATTENTION_SUMS, ATTENTION_DY };

/* The part of a recurrent layer that goes a token at a time, by the rules of kernels/math/cell.h.
 *
 * GATES is [N, T, G H]: the input's share of each of the G gates, which a linear op has made. The
 * hidden state's share is h WEIGHTS^T + BIAS, from [G H, H] and [G H]. STATE is f32 [N, S, H]: h,
 * and for an LSTM then c. Y is [N, T, H], and NEXT is the state after the last token. No gradient
 * passes through either state, and they are never rounded, but as the factor of a product.
 *
 * For training it also gives BEFORE, like Y but with the h that each token met, and SAVED, which is
 * f32 [N, T, CELL_SAVED H]. Backwards it takes dy, WEIGHTS and SAVED, and gives the gradient of
 * GATES. That of the hidden state's share is the same in an LSTM, and a GRU gives it second. From
 * that and BEFORE, a linear op's backward pass makes the gradients of WEIGHTS and BIAS. */
enum recurrence_input { RECURRENCE_GATES, RECURRENCE_WEIGHTS, RECURRENCE_BIAS, RECURRENCE_STATE };
enum recurrence_output { RECURRENCE_Y, RECURRENCE_NEXT, RECURRENCE_BEFORE, RECURRENCE_SAVED };
enum recurrence_backward_input { RECURRENCE_DY, RECURRENCE_BACK_SAVED = RECURRENCE_WEIGHTS + 1 };

/* As in struct loss_args. TARGETS are i32 labels, or u8 [batch, classes]. A KL has the last two. */
enum loss_input {
    LOSS_LOGITS,
    LOSS_TARGETS,
    LOSS_SCALARS,
    LOSS_PARTNERS,
    LOSS_CLASS_WEIGHTS,
    LOSS_PEER,
    LOSS_EARLIER
};

enum { OP_MAX_INPUTS = 7, OP_MAX_OUTPUTS = 4, OP_MAX_PIXEL_CHANNELS = 3 };
enum { OP_MAX_HEAD_CHANNELS = 256 };

/* A backward op has its forward op's parameters. */
union op_params {
    struct {
        enum dtype dtype;
        float scale[OP_MAX_PIXEL_CHANNELS], shift[OP_MAX_PIXEL_CHANNELS];
        int first_image, images; /* for mixing */
    } normalize;
    enum dtype convert_to; /* also of an embedding */
    struct shape reshape_to;
    struct {
        int first, count, whole; /* tokens */
    } slice;
    struct {
        int samples;
        enum dtype dtype;
    } repeat;
    struct resize_params resize;
    struct {
        int heads;
        bool is_causal;
    } attention;
    bool saves; /* a recurrence does, for its backward pass */
    enum activation activation;
    struct dropout_params dropout;
    float row_length;
    float headroom;       /* of an observed range */
    struct window window; /* convolution and pooling */
    struct {
        float eps;
        enum activation activation; /* of a batch norm */
        int groups;                 /* of a group norm */
    } norm;
    struct loss_params loss;
    struct triplet_params triplet;
    float clip_norm;
    /* A sum over the peers may then go on beside the ops that follow, which must leave its values
     * alone, until the next sum that is not early has run. */
    bool is_early;
    struct combine_params combine;
    struct update_params update;
    /* average += rate (values - average). This, an update and a carry do nothing once halted. */
    struct {
        float rate;
        bool at_ema_rate;      /* the step's, in place of `rate` */
        bool reports_distance; /* of the new average from the values */
    } blend;
};

struct op {
    enum op_kind kind;
    union op_params params;
    struct tensor_desc inputs[OP_MAX_INPUTS], outputs[OP_MAX_OUTPUTS];
};

/* A gradient rule is data: the ops to run, where their inputs come from, and which of the forward
 * op's inputs each output is the gradient of. Only output 0 of an op has a gradient.
 *
 * The first step may hand its outputs on to the second, which knows them as EARLIER. One that is
 * made only for that is LIKE one of the inputs. */
struct gradient_operand {
    enum {
        OPERAND_NONE,
        OPERAND_INPUT,
        OPERAND_OUTPUT,
        OPERAND_GRADIENT,
        OPERAND_EARLIER,
        OPERAND_LIKE
    } role;
    int index;
};

struct gradient_step {
    enum op_kind kind;
    struct gradient_operand inputs[OP_MAX_INPUTS];
    struct gradient_operand gradient_of[OP_MAX_OUTPUTS];
};

struct op_type {
    const char *name;
    /* Fills in the outputs from the inputs and parameters. NULL where the outputs are given: for
     * backward ops and those that update state. */
    enum status (*infer)(struct op *op, struct error *err);
    bool passes_gradient; /* every input's gradient is the output's */
    int step_count;
    struct gradient_step steps[2];
};

const struct op_type *op_type(enum op_kind kind);

static inline bool op_has(const struct tensor_desc *operand)
{
    return operand->dtype != DTYPE_NONE;
}

extern const char *const activation_names[ACTIVATION_COUNT];

/* Multiplications and additions of an op that is mostly matrix products, in any pass; else 0. */
double op_flops(const struct op *op);

enum op_pass { PASS_FORWARD, PASS_BACKWARD_DATA, PASS_BACKWARD_WEIGHTS };

/* The tensors of a convolution or linear op by their part in the forward pass, whichever pass the
 * op is. `bias` is absent where the pass has none. A linear op's x and y are matrices here, with a
 * row for each place along their leading axes. */
struct op_product {
    struct tensor_desc x, weights, bias, y;
    enum op_pass pass;
    bool is_conv;
    bool is_merged; /* both backward passes, for a backend that asks: dy, w, x -> dx, dw, [db] */
    int groups;
    bool is_depthwise; /* there are several, each of one channel in and one out */
};

/* False if the op is no such product. */
bool op_product(const struct op *op, struct op_product *product);
