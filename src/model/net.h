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
    size_t next_tensor, next_layer;
    uint64_t next_dropout;
    int next_quantizer;
    int image;        /* the value of the normalised input */
    bool has_learned; /* a layer so far learns, so a gradient may have to pass those that follow */
    bool is_at_head;  /* the classifier itself is being added */
    struct net_sharing *sharing;
};

/* net.c: what a layer is made of. */

/* Whether this pass has the layer in training mode. */
bool net_trains(const struct net *net, const char *layer);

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

/* How weights start: as PyTorch's layers do, or as torchvision's models do, with a bias of zero. */
enum start { START_DEFAULT, START_KAIMING_FAN_OUT, START_SMALL_NORMAL, START_UNIFORM_FAN_OUT };

/* input.c: the batch, as activations. */
int net_input(const struct net *net);

/* primitives.c: the layers that are one op. A linear one keeps its input's leading axes. */
int net_conv(struct net *net, const char *name, int x, struct conv_spec spec, enum start start);
int net_linear(struct net *net, const char *name, int x, int outputs, bool bias, enum start start);
int net_batch_norm(struct net *net, const char *name, int x);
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

/* The last linear layer, after any neck. It is f32, and has no bias with a cosine head or neck. */
int net_classifier(struct net *net, const char *name, int x, int outputs, bool bias,
                   enum start start);

int net_to_f32(struct net *net, const char *name, int x);

/* quantizers.c. In a model that is not quantised, each gives back what it is given. The weights'
 * `x` is their layer's input, which has been quantised. */
int net_quantize(struct net *net, const char *layer, int x);
int net_quantize_weights(struct net *net, const char *layer, enum tensor_kind kind, int weights,
                         int x);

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

/* `usual` is the architecture's own value of model.dropout, or of model.stochastic_depth. `depth`
 * is how far through the blocks this one is, from 0 to 1. */
int net_head_dropout(struct net *net, const char *name, int x, double usual);
int net_join(struct net *net, const char *name, int branch, int shortcut, double depth,
             double usual);

/* The architectures. */
int net_layers(struct net *net, int x);
int net_resnet(struct net *net, int x);
int net_osnet(struct net *net, int x);
int net_mobile(struct net *net, int x);

/* layout.c: once the tensors have been declared. */
enum status model_lay_out(struct model *model, struct error *err);
