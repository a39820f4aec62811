#include "experiment/architecture.h"

#include <stddef.h>

#include "base/strings.h"

const char *const library_names[] = {"torchvision", "timm", "transformers", NULL};
const char *const readout_names[] = {"token", "mean", "token_and_mean", NULL};

/* clang-format off */
#define LIST(...) {(const int[]){__VA_ARGS__}, (int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int))}

#define RESNET(is_bottleneck, ...) FAMILY_RESNET, LIBRARY_TORCHVISION, \
    {.width = 64, .widths = LIST(64, 128, 256, 512), .depths = LIST(__VA_ARGS__), .bottleneck = (is_bottleneck)}
#define SMALL_RESNET(first, blocks) LIBRARY_TORCHVISION, \
    {.width = 16, .widths = LIST(first, 2 * (first), 4 * (first)), .depths = LIST(blocks, blocks, blocks)}

#define VIT(channels, blocks, head_count, side, size, variant) FAMILY_VIT, LIBRARY_TIMM, \
    {.width = (channels), .depth = (blocks), .heads = (head_count), .patch = (side), .image_size = (size), \
     .mlp_ratio = 4, .eps = 1e-6, .qkv_bias = true, .antialias = true, variant}
#define PLAIN .class_position = true
#define DISTILLED .class_position = true, .distilled = true
#define DEIT3 .layer_scale = 1e-6
#define DINOV2 .class_position = true, .layer_scale = 1e-5
#define DINOV2_REG4 .registers = 4, .layer_scale = 1e-5

#define CONVNEXT(first, few, many, variant) FAMILY_CONVNEXT, LIBRARY_TIMM, \
    {.patch = 4, .widths = LIST(first, 2 * (first), 4 * (first), 8 * (first)), .depths = LIST(few, few, many, few), \
     .eps = 1e-6, variant}
#define V1 .layer_scale = 1e-6
#define V2 .grn = true

const struct architecture architectures[] = {
    {"resnet", RESNET(true, 3, 4, 6, 3), .is_generic = true},
    {"resnet18", RESNET(false, 2, 2, 2, 2)},
    {"resnet34", RESNET(false, 3, 4, 6, 3)},
    {"resnet50", RESNET(true, 3, 4, 6, 3)},
    {"resnet101", RESNET(true, 3, 4, 23, 3)},
    {"resnet152", RESNET(true, 3, 8, 36, 3)},
    {"resnet20", FAMILY_CIFAR_RESNET, SMALL_RESNET(16, 3)},
    {"resnet56", FAMILY_CIFAR_RESNET, SMALL_RESNET(16, 9)},
    {"wrn16_4", FAMILY_WIDE_RESNET, SMALL_RESNET(64, 2)},
    {"wrn28_10", FAMILY_WIDE_RESNET, SMALL_RESNET(160, 4)},
    {"mobilenet_v2", FAMILY_MOBILENET_V2, .dropout = 0.2},
    {"mobilenet_v3_small", FAMILY_MOBILENET_V3_SMALL, .config.eps = 1e-3, .dropout = 0.2},
    {"mobilenet_v3_large", FAMILY_MOBILENET_V3_LARGE, .config.eps = 1e-3, .dropout = 0.2},
    {"mobilenetv3_small_100", FAMILY_MOBILENET_V3_SMALL, LIBRARY_TIMM, .config.eps = 1e-5},
    {"mobilenetv3_large_100", FAMILY_MOBILENET_V3_LARGE, LIBRARY_TIMM, .config.eps = 1e-5},
    {"efficientnet_b0", FAMILY_EFFICIENTNET, .dropout = 0.2},
    {"efficientnet_b1", FAMILY_EFFICIENTNET, .dropout = 0.2, .widening = 1.0, .deepening = 1.1},
    {"efficientnet_b2", FAMILY_EFFICIENTNET, .dropout = 0.3, .widening = 1.1, .deepening = 1.2},
    {"efficientnet_b3", FAMILY_EFFICIENTNET, .dropout = 0.3, .widening = 1.2, .deepening = 1.4},
    {"efficientnet_b4", FAMILY_EFFICIENTNET, .dropout = 0.4, .widening = 1.4, .deepening = 1.8},
    {"efficientnet_v2_s", FAMILY_EFFICIENTNET_V2, .dropout = 0.2},
    {"osnet_x0_25", FAMILY_OSNET, .config.width = 16},
    {"osnet_x1_0", FAMILY_OSNET, .config.width = 64},
    {"vit", VIT(768, 12, 12, 16, 224, PLAIN), .is_generic = true},
    {"vit_tiny_patch16_224", VIT(192, 12, 3, 16, 224, PLAIN)},
    {"vit_tiny_patch32_224", VIT(192, 12, 3, 32, 224, PLAIN)},
    {"vit_small_patch16_224", VIT(384, 12, 6, 16, 224, PLAIN)},
    {"vit_small_patch32_224", VIT(384, 12, 6, 32, 224, PLAIN)},
    {"vit_base_patch16_224", VIT(768, 12, 12, 16, 224, PLAIN)},
    {"vit_base_patch32_224", VIT(768, 12, 12, 32, 224, PLAIN)},
    {"vit_large_patch16_224", VIT(1024, 24, 16, 16, 224, PLAIN)},
    {"vit_large_patch32_224", VIT(1024, 24, 16, 32, 224, PLAIN)},
    {"vit_tiny_patch16_384", VIT(192, 12, 3, 16, 384, PLAIN)},
    {"vit_small_patch16_384", VIT(384, 12, 6, 16, 384, PLAIN)},
    {"vit_base_patch16_384", VIT(768, 12, 12, 16, 384, PLAIN)},
    {"vit_large_patch16_384", VIT(1024, 24, 16, 16, 384, PLAIN)},
    {"deit_tiny_patch16_224", VIT(192, 12, 3, 16, 224, PLAIN)},
    {"deit_small_patch16_224", VIT(384, 12, 6, 16, 224, PLAIN)},
    {"deit_base_patch16_224", VIT(768, 12, 12, 16, 224, PLAIN)},
    {"deit_base_patch16_384", VIT(768, 12, 12, 16, 384, PLAIN)},
    {"deit_tiny_distilled_patch16_224", VIT(192, 12, 3, 16, 224, DISTILLED)},
    {"deit_small_distilled_patch16_224", VIT(384, 12, 6, 16, 224, DISTILLED)},
    {"deit_base_distilled_patch16_224", VIT(768, 12, 12, 16, 224, DISTILLED)},
    {"deit_base_distilled_patch16_384", VIT(768, 12, 12, 16, 384, DISTILLED)},
    {"deit3_small_patch16_224", VIT(384, 12, 6, 16, 224, DEIT3)},
    {"deit3_medium_patch16_224", VIT(512, 12, 8, 16, 224, DEIT3)},
    {"deit3_base_patch16_224", VIT(768, 12, 12, 16, 224, DEIT3)},
    {"deit3_large_patch16_224", VIT(1024, 24, 16, 16, 224, DEIT3)},
    {"vit_small_patch14_dinov2", VIT(384, 12, 6, 14, 518, DINOV2)},
    {"vit_base_patch14_dinov2", VIT(768, 12, 12, 14, 518, DINOV2)},
    {"vit_large_patch14_dinov2", VIT(1024, 24, 16, 14, 518, DINOV2)},
    {"vit_small_patch14_reg4_dinov2", VIT(384, 12, 6, 14, 518, DINOV2_REG4)},
    {"vit_base_patch14_reg4_dinov2", VIT(768, 12, 12, 14, 518, DINOV2_REG4)},
    {"vit_large_patch14_reg4_dinov2", VIT(1024, 24, 16, 14, 518, DINOV2_REG4)},
    {"convnext", CONVNEXT(96, 3, 9, V1), .is_generic = true},
    {"convnext_atto", CONVNEXT(40, 2, 6, V1), .has_conv_mlp = true},
    {"convnext_femto", CONVNEXT(48, 2, 6, V1), .has_conv_mlp = true},
    {"convnext_pico", CONVNEXT(64, 2, 6, V1), .has_conv_mlp = true},
    {"convnext_nano", CONVNEXT(80, 2, 8, V1), .has_conv_mlp = true},
    {"convnext_tiny", CONVNEXT(96, 3, 9, V1)},
    {"convnext_small", CONVNEXT(96, 3, 27, V1)},
    {"convnext_base", CONVNEXT(128, 3, 27, V1)},
    {"convnext_large", CONVNEXT(192, 3, 27, V1)},
    {"convnextv2_atto", CONVNEXT(40, 2, 6, V2), .has_conv_mlp = true},
    {"convnextv2_femto", CONVNEXT(48, 2, 6, V2), .has_conv_mlp = true},
    {"convnextv2_pico", CONVNEXT(64, 2, 6, V2), .has_conv_mlp = true},
    {"convnextv2_nano", CONVNEXT(80, 2, 8, V2), .has_conv_mlp = true},
    {"convnextv2_tiny", CONVNEXT(96, 3, 9, V2)},
    {"convnextv2_small", CONVNEXT(96, 3, 27, V2)},
    {"convnextv2_base", CONVNEXT(128, 3, 27, V2)},
    {"convnextv2_large", CONVNEXT(192, 3, 27, V2)},
    {"convnextv2_huge", CONVNEXT(352, 3, 27, V2)},
    {NULL},
};
/* clang-format on */

const char *architecture_choice(int row)
{
    return architectures[row].name;
}

int architecture_find(const char *name)
{
    for (int row = 0; architectures[row].name; row++)
        if (string_equal(architectures[row].name, name))
            return row;
    return -1;
}

/* A family's own name is part of so many that it would always be among them. */
enum status architecture_refuse(const char *name, struct error *err)
{
    const char *names[4] = {NULL};
    for (int i = 0; i + 1 < COUNT_OF(names); i++) {
        struct nearest nearest = {name};
        for (const struct architecture *row = architectures; row->name; row++)
            if (!row->is_generic && string_index(names, row->name) < 0)
                nearest_offer(&nearest, row->name);
        names[i] = nearest.best;
    }
    return error_set(err, ERR_INPUT,
                     "unknown architecture \"%.60s\"; the nearest are \"%s\", \"%s\" and \"%s\"",
                     name, names[0], names[1], names[2]);
}

const char *const *family_keys(enum family family)
{
    static const char *const keys[FAMILY_COUNT][16] = {
        [FAMILY_RESNET] = {"width", "widths", "depths", "bottleneck"},
        [FAMILY_MOBILENET_V3_SMALL] = {"eps"},
        [FAMILY_MOBILENET_V3_LARGE] = {"eps"},
        [FAMILY_VIT] = {"width", "depth", "heads", "patch", "image_size", "registers", "readout",
                        "mlp_ratio", "layer_scale", "eps", "qkv_bias", "class_position",
                        "distilled", "antialias"},
        [FAMILY_CONVNEXT] = {"widths", "depths", "patch", "layer_scale", "eps", "grn"},
    };
    return keys[family];
}

bool family_is_for_imagenet(enum family family)
{
    return family != FAMILY_CIFAR_RESNET && family != FAMILY_WIDE_RESNET;
}
