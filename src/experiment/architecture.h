/* The named architectures. Each is one of a few families, which src/model builds, and the sizes to
 * build it in. An experiment's model.config may change those. */
#pragma once

#include "base/error.h"
#include "experiment/recipe.h"

enum family {
    FAMILY_RESNET,
    FAMILY_CIFAR_RESNET,
    FAMILY_WIDE_RESNET,
    FAMILY_MOBILENET_V2,
    FAMILY_MOBILENET_V3_SMALL,
    FAMILY_MOBILENET_V3_LARGE,
    FAMILY_EFFICIENTNET,
    FAMILY_EFFICIENTNET_V2,
    FAMILY_OSNET,
    FAMILY_VIT,
    FAMILY_CONVNEXT,
    FAMILY_COUNT
};

/* Each has its own names for tensors, and its own defaults. */
enum library { LIBRARY_TORCHVISION, LIBRARY_TIMM, LIBRARY_TRANSFORMERS, LIBRARY_COUNT };

/* What a ViT's classifier reads. */
enum readout { READOUT_TOKEN, READOUT_MEAN, READOUT_TOKEN_AND_MEAN };

enum { ARCHITECTURE_MOST_STAGES = 8 };

/* schema_model.c says what each member means, and architecture.c which of them a family has. */
struct model_config {
    bool enabled;
    int width, depth, patch;
    LIST_OF(int) widths, depths;
    int heads, image_size, registers;
    int readout; /* an enum readout */
    double mlp_ratio, layer_scale, eps;
    int bottleneck, qkv_bias, class_position, distilled, antialias, grn; /* flags, or UNSET */
};

struct architecture {
    const char *name;
    enum family family;
    enum library library; /* that has it under this name, or whose conventions it has */
    struct model_config config;
    double dropout; /* before the classifier of a MobileNet or EfficientNet, in torchvision */
    double widening, deepening; /* of an EfficientNet, over the B0 */
    bool has_conv_mlp;          /* timm stores its linear layers as 1x1 convolutions */
    bool is_generic;            /* it has its family's name, and stands for any sizes */
};

/* It ends in a zeroed row. */
extern const struct architecture architectures[];
extern const char *const library_names[];
extern const char *const readout_names[];

/* A row's name, from 0 and until NULL. */
const char *architecture_choice(int row);

/* A name's row, or -1; and the error for that, which gives the nearest names. */
int architecture_find(const char *name);
enum status architecture_refuse(const char *name, struct error *err);

/* The keys of model.config that a family reads, and then NULL. */
const char *const *family_keys(enum family family);

bool family_is_for_imagenet(enum family family);
