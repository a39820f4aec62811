/* One op of a model's trace, on its way to being some of ONNX's operators.
 *
 * ONNX's windows want channels second, as PyTorch has them, and its matrix products want them last.
 * A value stays as its operator left it, and is transposed only for a reader that needs that. */
#pragma once

#include "export/deployed.h"
#include "export/encoder.h"
#include "export/onnx.h"

struct translation {
    struct deployment deployment;
    struct encoder encoder;
    struct translated {
        const char *name;
        bool has_channels_last;
    } * values;                          /* of the trace */
    bool *is_folded;                     /* of its nodes */
    const char *next_state[LSTM_STATES]; /* of a recurrent layer's depths so far */
    struct onnx_contents contents;
    struct pool workspace; /* for one node */
    struct error failure;
};

/* `x` names the node's first input, and a translator returns the name of its output. */
struct site {
    struct translation *translation;
    struct encoder *encoder;
    const struct node *node;
    bool has_channels_last; /* its inputs and its output alike */
    const char *x;
};

/* The name of one of the node's inputs, which may be a tensor or a table. */
const char *site_input(struct site site, int input);

/* The same for a tensor with a value for each channel, of which pruning may have left fewer. */
const char *site_vector(struct site site, int input);

/* Then the graph's caller chooses how many tokens there are, and keeps any state. */
static inline bool site_is_in_stream(struct site site)
{
    return model_takes_streams(site.translation->deployment.trace.model);
}

void *site_workspace(struct site site, size_t count, size_t each);
const char *site_unary(struct site site, const char *type, const char *x);
const char *site_binary(struct site site, const char *type, const char *x, const char *other);

/* A constant list. In a shape, 0 keeps a dimension, and -1 is what remains. */
const char *site_integers(struct site site, struct shape list);

/* An operator whose one attribute is a list. */
const char *site_with(struct site site, const char *type, const char *x, const char *name,
                      struct shape list);

/* `end` is a list of one. */
const char *site_slice(struct site site, const char *x, int axis, int first, const char *end);

static inline struct attribute kernel_of(struct window window)
{
    return (struct attribute){"kernel_shape", ATTRIBUTE_INTS, 2, {window.height, window.width}};
}

static inline struct attribute strides_of(struct window window)
{
    return (struct attribute){"strides", ATTRIBUTE_INTS, 2, {window.stride, window.stride}};
}

static inline struct attribute pads_of(struct window window)
{
    int pad = window.padding;
    return (struct attribute){"pads", ATTRIBUTE_INTS, 4, {pad, pad, pad, pad}};
}

#define WINDOW(window) kernel_of(window), strides_of(window), pads_of(window)

/* products.c */
const char *onnx_product(struct site site);
const char *onnx_batch_norm(struct site site);
const char *onnx_quantize(struct site site);
const char *onnx_round_early(struct site site); /* gives x, rounded if a later quantiser may be */

/* operators.c */
const char *onnx_input(struct site site);
const char *onnx_embedding(struct site site);
const char *onnx_activation(struct site site);
const char *onnx_max_pool(struct site site);
const char *onnx_average_pool(struct site site);
const char *onnx_flatten(struct site site);
const char *onnx_reshape(struct site site);
const char *onnx_slice(struct site site);
const char *onnx_pad(struct site site);
const char *onnx_add(struct site site);
const char *onnx_gate(struct site site);
const char *onnx_scale(struct site site);
const char *onnx_multiple(struct site site);
const char *onnx_unit_rows(struct site site);

/* transformer.c */
const char *onnx_layer_norm(struct site site);
const char *onnx_group_norm(struct site site);
const char *onnx_response_norm(struct site site);
const char *onnx_attention(struct site site);

/* recurrent.c */
const char *onnx_recurrence(struct site site);
bool onnx_is_recurrence(const struct node *node); /* which may be NULL */
