/* What architectures are written in: each call adds one layer to a graph and returns its output.
 * As with the graph, the first error sticks and later calls do nothing.
 *
 * An architecture is a function that makes the same calls every time. It runs once to declare the
 * model's tensors, and again for each graph. */
#pragma once

#include "model/model.h"

/* The tensors of some layers that are applied more than once. A zeroed one has seen none. */
struct net_sharing {
    int values[8], count, next;
};

struct net {
    const struct model *model;
    struct model *declaring; /* the same model on the first run, and NULL afterwards */
    const struct model_pass *pass;
    struct graph *graph;
    float norm_eps;
    size_t next_tensor, next_layer, next_node, next_state;
    uint64_t next_dropout;
    int next_quantizer;
    int image;        /* the value of the normalised input */
    bool has_learned; /* a layer so far learns, so a gradient may have to pass those that follow */
    enum tensor_role role; /* of the tensors that are being added, */
    int depth;             /* and their depth, which an architecture raises as it goes */
    int class_tokens;      /* that stand before the others */
    struct net_sharing *sharing;
    size_t first_node, head_node; /* where the pass begins in the graph, and where its head does */
    int vectors;                  /* the backbone's output */
};

/* net.c: what a layer is made of. */

/* Whether this pass has the layer in training mode. */
bool net_trains(const struct net *net, const char *layer);

/* The same, for dropout, which goes on among LoRA's frozen layers. */
bool net_drops(const struct net *net, const char *layer);

int net_refuse_input(struct net *net, const char *name, int x, const char *need);

/* The model's next tensor, as a value. The layer gives its own name for it, its kind, its shape and
 * its initialiser. If `in_gradients` is given, it gets the tensor's place in the gradient arena. */
int net_tensor(struct net *net, const char *layer, struct model_tensor tensor,
               struct home *in_gradients);

/* The same, for one that net_share() applies to. */
int net_parameter(struct net *net, const char *layer, struct model_tensor tensor);

/* The layers that follow use the parameters that they did the last time this was given. NULL ends
 * that. */
void net_share(struct net *net, struct net_sharing *sharing);

/* Adds the row for a layer whose output is `y`, and whose tensors are those from `first_tensor`. */
int net_describe(struct net *net, const char *name, const char *type, size_t first_tensor, int y);

struct shape net_shape(const struct net *net, int x);
struct shape net_sample_shape(const struct net *net, int x); /* as PyTorch would print it */
int net_channels(const struct net *net, int x);

/* How weights start: as PyTorch's layers do, or with a bias of zero as named architectures do. */
enum start {
    START_DEFAULT,
    START_KAIMING_FAN_OUT,
    START_SMALL_NORMAL,
    START_UNIFORM_FAN_OUT,
    START_TRANSFORMER
};

/* input.c: the batch, as activations; or tokens, which an embedding must take first. */
int net_input(const struct net *net);

/* Marks x as the backbone's output, and returns what the head is to read in its place. */
int net_end_backbone(struct net *net, int x);

/* products.c: the layers with weights, and any adapters. A linear one keeps its input's leading
 * axes. */
int net_conv(struct net *net, const char *name, int x, struct conv_spec spec, enum start start);
int net_linear(struct net *net, const char *name, int x, int outputs, bool bias, enum start start);

/* The last linear layer, after any neck. It is f32, and has no bias with a cosine head or neck. */
int net_classifier(struct net *net, const char *name, int x, int outputs, bool bias,
                   enum start start);

/* The mean of two, each of which reads one half of x. */
int net_twin_classifier(struct net *net, const char *const names[2], int x, enum start start);

/* norms.c */
int net_batch_norm(struct net *net, const char *name, int x);
int net_layer_norm(struct net *net, const char *name, int x, double eps);
int net_group_norm(struct net *net, const char *name, int x, int groups, double eps);
int net_response_norm(struct net *net, const char *name, int x);
int net_layer_scale(struct net *net, const char *name, int x, double initial);

/* tokens.c: the layers of transformers, which work on [N, T, C]. */
struct embedding {
    const char *proj; /* the name of its convolution */
    int width, patch;
    int grid; /* the side of the table of positions, or 0 for the image's own patches */
    int class_tokens, registers;
    bool class_position, antialias;
};

int net_patch_embed(struct net *net, const char *name, int x, struct embedding spec);
int net_attention(struct net *net, const char *name, int x, int heads, bool bias, bool is_causal);
int net_embedding(struct net *net, const char *name, int tokens, int width, bool has_positions);

/* The class tokens, joined into vectors; the mean of the tokens from `first` on; and both. */
int net_class_token(struct net *net, const char *name, int x);
int net_token_mean(struct net *net, const char *name, int x, int first);
int net_token_and_mean(struct net *net, const char *name, int x, int first);

/* recurrent.c: `kind` is OP_LSTM or OP_GRU. */
int net_recurrent(struct net *net, const char *name, int x, enum op_kind kind,
                  struct recurrent_spec spec);

/* primitives.c: the layers that are one op, and have no tensors. */
int net_activation(struct net *net, const char *name, int x, enum activation kind);
int net_pool(struct net *net, const char *name, int x, enum op_kind kind, struct pool_spec spec);
int net_global_pool(struct net *net, const char *name, int x);
int net_flatten(struct net *net, const char *name, int x);
int net_add(struct net *net, const char *name, int branch, int shortcut);
int net_gate(struct net *net, const char *name, int x, int gates);

/* Vectors, from those or from images of one pixel. It refuses larger ones. */
int net_vectors(struct net *net, const char *name, int x);

/* With `whole_samples` it is stochastic depth. */
int net_dropout(struct net *net, const char *name, int x, double probability, bool whole_samples);

/* The same, where it is part of another layer, and so has no row of its own. */
int net_drop(struct net *net, const char *name, int x, double probability, bool whole_samples);
int net_to_f32(struct net *net, const char *name, int x);

/* quantizers.c. In a model that is not quantised, each gives back what it is given. The weights'
 * `x` is their layer's input, which has been quantised. */
int net_quantize(struct net *net, const char *layer, int x);
int net_quantize_weights(struct net *net, const char *layer, enum tensor_kind kind, int weights,
                         int x);

/* In a model that is quantised, this refuses a layer of a type that cannot be. */
void net_refuse_quantizing(struct net *net, const char *layer, const char *type);

/* In evaluation, these round a bias as an export will: that of a product with these weights, and
 * that of a batch norm with these inputs, whose beta is the result. */
int net_round_bias(struct net *net, const char *layer, int bias, int weights);
int net_round_beta(struct net *net, const char *layer, const int inputs[OP_MAX_INPUTS]);

/* blocks.c: what several architectures share. */
struct excitation {
    int squeezed;
    enum activation inner, gate;
    enum start start;
};

int net_squeeze_excite(struct net *net, const char *name, int x, struct excitation spec);

/* Which of an architecture's blocks this is. */
struct place_in_net {
    int block, blocks;
    bool stops_short; /* timm's drop_path would be reached only by a block after the last */
};

int net_count_blocks(const struct model_config *config); /* of all its stages */

/* `usual` is torchvision's value of model.dropout, or of model.stochastic_depth. */
int net_head_dropout(struct net *net, const char *name, int x, double usual);
int net_join(struct net *net, const char *name, int branch, int shortcut, struct place_in_net place,
             double usual);

/* The architectures. */
int net_layers(struct net *net, int x);
int net_resnet(struct net *net, int x);
int net_osnet(struct net *net, int x);
int net_mobile(struct net *net, int x);
int net_vit(struct net *net, int x);
int net_convnext(struct net *net, int x);

/* layout.c: once the tensors have been declared. */
enum status model_lay_out(struct model *model, struct error *err);
