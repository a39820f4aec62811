/* A model: its tensors, where each lies in an arena, and how to add its forward pass to a graph.
 * It holds no weights, and does not change once made, so any thread may read it.
 *
 * An arena is `arena_floats` floats, with zeros in the gaps between tensors. The buffers come first
 * and then the parameters, each ordered so that the less often a tensor is frozen, the nearer it
 * lies to where they meet:
 *
 *     buffers: frozen, base, open | parameters: open, base, frozen
 *
 * So whatever learns is one range. Gradients, slots and the average have the weights' offsets, but
 * hold only that range. Where the weights have a running statistic, the gradients have the batch's.
 */
#pragma once

#include "experiment/spec.h"
#include "graph/graph.h"
#include "model/kind.h"
#include "model/names.h"
#include "tensor/tensor_set.h"

struct initialiser {
    enum { FILL_CONSTANT, FILL_UNIFORM, FILL_NORMAL } kind;
    double size; /* the constant, the bound, or the deviation */
};

/* When a layer learns. As a depth, each stands for itself and those before it. */
enum tier {
    TIER_NONE,
    TIER_OPEN,   /* whenever its model does */
    TIER_BASE,   /* but for the frozen epochs: train.open_layers leaves it out */
    TIER_FROZEN, /* never: model.tune leaves it out */
    TIER_COUNT
};

enum tensor_role {
    ROLE_BACKBONE,
    ROLE_ADAPTER,   /* LoRA's: LAYER.lora_A.weight or LAYER.lora_B.weight */
    ROLE_NECK,      /* model.neck's, which learn whenever the classifier does */
    ROLE_CLASSIFIER /* of the layer that net_classifier() adds */
};

struct model_tensor {
    const char *name;
    enum tensor_kind kind;
    struct shape shape; /* PyTorch's */
    struct initialiser initialiser;
    enum tier tier;
    enum tensor_role role;
    int depth;     /* the stem's is 0, and each block's and then the head's one more */
    size_t offset; /* in floats */
};

static inline const struct tensor_traits *model_traits(const struct model_tensor *tensor)
{
    return &tensor_traits[tensor->kind];
}

/* With the gap after it. */
static inline size_t model_tensor_floats(const struct model_tensor *tensor)
{
    return memory_align(shape_count(&tensor->shape) * sizeof(float)) / sizeof(float);
}

static inline size_t model_row_floats(const struct model_tensor *tensor)
{
    return shape_count(&tensor->shape) / (size_t)tensor->shape.dims[0];
}

/* One row of the model's description. */
struct model_layer {
    const char *name, *type;
    struct shape output; /* of one sample, in PyTorch's order */
    size_t parameters;
    double flops; /* of one sample's forward pass */
};

/* What one depth of a recurrent layer holds for each stream. In a buffer of the states of some
 * streams, all of theirs for one of these lie together. */
struct model_state {
    const char *name;
    struct shape shape; /* of one stream's */
    size_t offset;      /* in floats, were there one stream */
};

struct model_range {
    size_t first, end; /* in floats */
};

/* Parameters that lie together, and that an optimizer treats alike. */
struct model_span {
    struct model_range floats;
    enum tier tier;
    int group;          /* of optimizer.groups, or UNSET */
    double rate_factor; /* from optimizer.layer_decay */
    bool always_decays, is_orthogonalised;
};

struct net;

struct model_design {
    int (*architecture)(struct net *net, int x); /* see model/net.h; NULL for the spec's */
    struct tensor_desc input; /* of one row: u8 pixels, f32 features, or a stream's i32 tokens */
};

struct model {
    struct model_design design;
    struct model_spec spec;
    struct model_config config; /* of its architecture, with nothing left open */
    struct optimizer_spec optimizer;
    struct data_spec input;
    struct name_list open_layers;
    int classes;
    float cosine_scale;  /* 0 unless it has a cosine head */
    float norm_momentum; /* the share of a batch's statistics that enters the running ones */
    bool is_quantized;
    bool gives_features;     /* it is used for those, so an export has them beside the logits */
    int feature_count;       /* of its classifier's input; 0 if it does not end in one */
    size_t feature_layers;   /* that lead up to that input */
    size_t backbone_tensors; /* that come before it, and before any neck */
    int head_depth;
    struct model_span *spans; /* of those that can learn, in the arena's order */
    int span_count;
    struct model_tensor *tensors; /* in the order of PyTorch's state_dict */
    struct model_layer *layers;
    struct model_state *states;
    size_t tensor_count, tensor_capacity, layer_count, layer_capacity, state_count, state_capacity;
    size_t state_floats; /* of one stream */
    bool reads_window;   /* a token's answer depends on the others in its row, or on its place */
    size_t parameter_count, tuned_count; /* of numbers: all, and those that are not TIER_FROZEN */
    struct model_range parameters[TIER_COUNT], buffers[TIER_COUNT]; /* to each depth */
    size_t arena_floats, largest_floats; /* the second of any one tensor, with the gap after it */
    struct pool pool;
};

/* Makes the experiment's learner number `index`. The experiment must have the form of its data
 * and its model's classes filled in, and outlive the model. The caller frees
 * *out; it is NULL on failure. */
enum status model_new(const struct experiment *experiment, int index, struct model **out,
                      struct error *err);

/* The same, for any design: that one is of the experiment's architecture, on its data. */
enum status model_new_as(struct model_design design, const struct experiment *experiment, int index,
                         struct model **out, struct error *err);
void model_free(struct model *model);

static inline const char *model_name(const struct model *model)
{
    return model_spec_name(&model->spec);
}

/* Whether a row of its batch is a stretch of a stream, with a sample and an answer at each place.
 * Otherwise it is one sample. */
static inline bool model_takes_streams(const struct model *model)
{
    return model->design.input.dtype == DTYPE_I32;
}

static inline int model_row_samples(const struct model *model)
{
    return model_takes_streams(model) ? model->design.input.shape.dims[0] : 1;
}

/* The graph's values that a pass takes its samples from. */
struct model_inputs {
    const struct buffer *batch; /* of `total` inputs */
    int first, count, total;
    int partners, mask; /* to mix them by, or NO_VALUE */
    size_t vectors_at;  /* for PART_HEAD: the byte of `batch` at which this model's begin */
};

/* A model with a classifier can be cut before that and any neck, where each sample is a vector of
 * feature_count floats. Its backbone gives those in place of logits, and its head takes them. */
enum model_part { PART_WHOLE, PART_BACKBONE, PART_HEAD };

struct model_pass {
    struct model_inputs inputs;
    enum dtype dtype;             /* of activations */
    const struct buffer *weights; /* an arena */
    /* For training; without `gradients` the pass is in evaluation mode. */
    const struct buffer *gradients;
    bool drops_statistics; /* the batch's do not go into the gradient arena */
    bool freezes_base;
    bool passes_gradient;       /* in evaluation mode: a gradient may be taken through any layer */
    const struct buffer *zeros; /* model_most_channels() floats, for that or a frozen layer */
    int scalars;                /* the graph's value of struct step_scalars */
    uint64_t seed;
    int *features; /* may be given, to get the classifier's input: f32 [count, feature_count] */
    int *layer_outputs; /* in evaluation mode it may be given, to get the value of each layer */
    const struct buffer *calibration; /* so may an arena, to get the ranges that the pass meets */
    enum model_part part;
    /* The states of all the batch's rows as the pass finds them, which it needs if the model has
     * any; and perhaps a place for those that it leaves. */
    struct home states, next_states;
};

/* Returns the logits, f32 [count, classes], or for streams [count, length, classes]. */
int model_forward(const struct model *model, const struct model_pass *pass, struct graph *graph);

size_t model_most_channels(const struct model *model);
size_t model_input_bytes(const struct model *model, int count);
size_t model_vector_bytes(const struct model *model, int count);
size_t model_state_bytes(const struct model *model, int count);

/* The last layer that has this name, or lies inside what has. Failing that, "pooled" is the one
 * that the classifier reads; and so is "embedding", or without a classifier the one before the
 * last. */
enum status model_find_layer(const struct model *model, const char *name, size_t *layer,
                             struct error *err);

/* Each writes one tensor as it lies in an arena: initialised as PyTorch would, or from PyTorch's
 * order of elements. */
void model_draw_tensor(const struct model_tensor *tensor, uint64_t seed, float *values);
void model_import_tensor(const struct model_tensor *tensor, const float *pytorchs, float *values);

/* The other way. */
void model_export_tensor(const struct model_tensor *tensor, const float *values, float *pytorchs);

double model_norm(const float *values, size_t count); /* Euclidean */
