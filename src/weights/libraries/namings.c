/* Stoker's own names are timm's for a ViT or ConvNeXt, and torchvision's for the rest. */
#include "weights/libraries/naming.h"

/* clang-format off */
#define RULES(name, ...) static const struct naming_rule name[] = {__VA_ARGS__, {NULL}}

RULES(torchvision_vit,
    {"cls_token", "class_token"}, {"pos_embed", "encoder.pos_embedding"}, {"patch_embed.proj", "conv_proj"},
    {"blocks.#", "encoder.layers.encoder_layer_#"}, {"norm1", "ln_1"}, {"norm2", "ln_2"},
    {"attn.qkv.weight", "self_attention.in_proj_weight"}, {"attn.qkv.bias", "self_attention.in_proj_bias"},
    {"attn.proj", "self_attention.out_proj"}, {"fc1", "0"}, {"fc2", "3"},
    {"norm", "encoder.ln"}, {"head", "heads.head"});

RULES(torchvision_convnext,
    {"stem", "features.0"}, {"stages.#.downsample", "features.#", 2}, {"stages.#.blocks", "features.#", 2, 1},
    {"conv_dw", "block.0"}, {"norm", "block.2"}, {"mlp.fc1", "block.3"}, {"mlp.fc2", "block.5"},
    {"gamma", "layer_scale"}, {"head.norm", "classifier.0"}, {"head.fc", "classifier.2"});

RULES(timm_conv_mlp,
    {"mlp.fc#", "mlp.fc#", .padding = PADDING_AS_FILTER});

/* An inverted residual block. timm names the first stage's apart, since it does not widen. */
RULES(timm_block,
    {"block.0.0", "conv_pw"}, {"block.0.1", "bn1"}, {"block.1.0", "conv_dw"}, {"block.1.1", "bn2"},
    {"block.#.fc1", "se.conv_reduce"}, {"block.#.fc2", "se.conv_expand"},
    {"block.#.0", "conv_pwl"}, {"block.#.1", "bn3"});

RULES(timm_efficientnet,
    {"features.0.0", "conv_stem"}, {"features.0.1", "bn1"},
    {"features.1.#.block.0.0", "blocks.0.#.conv_dw"}, {"features.1.#.block.0.1", "blocks.0.#.bn1"},
    {"features.1.#.block.2.0", "blocks.0.#.conv_pw"}, {"features.1.#.block.2.1", "blocks.0.#.bn2"},
    {"features.8.0", "conv_head"}, {"features.8.1", "bn2"}, {"features.#", "blocks.#", .plus = -1},
    {"classifier.1", "classifier"});

RULES(timm_v3,
    {"features.0.0", "conv_stem"}, {"features.0.1", "bn1"},
    {"features.1.block.0.0", "blocks.0.0.conv_dw"}, {"features.1.block.0.1", "blocks.0.0.bn1"},
    {"features.1.block.#.0", "blocks.0.0.conv_pw"}, {"features.1.block.#.1", "blocks.0.0.bn2"},
    {"features.1", "blocks.0.0"}, {"features.2", "blocks.1.0"}, {"features.3", "blocks.1.1"},
    {"features.4", "blocks.2.0"}, {"features.5", "blocks.2.1"}, {"features.6", "blocks.2.2"},
    {"features.7", "blocks.3.0"}, {"features.8", "blocks.3.1"},
    {"classifier.0", "conv_head", .padding = PADDING_AS_FILTER}, {"classifier.3", "classifier"});

RULES(timm_v3_small,
    {"features.9", "blocks.4.0"}, {"features.10", "blocks.4.1"}, {"features.11", "blocks.4.2"},
    {"features.12.0", "blocks.5.0.conv"}, {"features.12.1", "blocks.5.0.bn1"});

RULES(timm_v3_large,
    {"features.9", "blocks.3.2"}, {"features.10", "blocks.3.3"}, {"features.11", "blocks.4.0"},
    {"features.12", "blocks.4.1"}, {"features.13", "blocks.5.0"}, {"features.14", "blocks.5.1"},
    {"features.15", "blocks.5.2"}, {"features.16.0", "blocks.6.0.conv"}, {"features.16.1", "blocks.6.0.bn1"});

RULES(timm_v2,
    {"features.0.0", "conv_stem"}, {"features.0.1", "bn1"},
    {"features.1.conv.0.0", "blocks.0.0.conv_dw"}, {"features.1.conv.0.1", "blocks.0.0.bn1"},
    {"features.1.conv.1", "blocks.0.0.conv_pw"}, {"features.1.conv.2", "blocks.0.0.bn2"},
    {"features.2", "blocks.1.0"}, {"features.3", "blocks.1.1"}, {"features.4", "blocks.2.0"},
    {"features.5", "blocks.2.1"}, {"features.6", "blocks.2.2"}, {"features.7", "blocks.3.0"},
    {"features.8", "blocks.3.1"}, {"features.9", "blocks.3.2"}, {"features.10", "blocks.3.3"},
    {"features.11", "blocks.4.0"}, {"features.12", "blocks.4.1"}, {"features.13", "blocks.4.2"},
    {"features.14", "blocks.5.0"}, {"features.15", "blocks.5.1"}, {"features.16", "blocks.5.2"},
    {"features.17", "blocks.6.0"}, {"features.18.0", "conv_head"}, {"features.18.1", "bn2"},
    {"conv.0.0", "conv_pw"}, {"conv.0.1", "bn1"}, {"conv.1.0", "conv_dw"}, {"conv.1.1", "bn2"},
    {"conv.2", "conv_pwl"}, {"conv.3", "bn3"}, {"classifier.1", "classifier"});

/* From here on they are transformers'. Its files have one spelling, and since version 5 its models
 * have another in memory, which a saved state_dict() keeps. */
RULES(tokens,
    {"cls_token", "@embeddings.cls_token"}, {"pos_embed", "@embeddings.position_embeddings"},
    {"patch_embed.proj", "@embeddings.patch_embeddings.projection"}, {"blocks.#", "@encoder.layer.#"},
    {"attn.qkv", "attention.attention.{query,key,value}"}, {"attn.proj", "attention.output.dense"},
    {"norm", "@layernorm"}, {"head", "classifier"});

#define SPLIT_ATTENTION {"attn.qkv", "attention.{q,k,v}_proj"}, {"attn.proj", "attention.o_proj"}
#define VIT_NORMS {"norm1", "layernorm_before"}, {"norm2", "layernorm_after"}

RULES(vit_in_file, VIT_NORMS, {"mlp.fc1", "intermediate.dense"}, {"mlp.fc2", "output.dense"});
RULES(vit_in_memory, VIT_NORMS, SPLIT_ATTENTION, {"blocks.#", "@layers.#"});
RULES(deit,
    {"dist_token", "@embeddings.distillation_token"}, {"head", "cls_classifier"},
    {"head_dist", "distillation_classifier"});

#define DINOV2_PARTS {"ls#.gamma", "layer_scale#.lambda1"}, {"mask_token", "@embeddings.mask_token"}

RULES(dinov2_in_file, DINOV2_PARTS);
RULES(dinov2_in_memory, DINOV2_PARTS, SPLIT_ATTENTION);
RULES(registers, {"reg_token", "@embeddings.register_tokens"});

RULES(convnext,
    {"stem.0", "@embeddings.patch_embeddings"}, {"stem.1", "@embeddings.layernorm"},
    {"stages.#", "@encoder.stages.#"}, {"downsample", "downsampling_layer"}, {"blocks", "layers"},
    {"conv_dw", "dwconv"}, {"norm", "layernorm"}, {"mlp.fc#", "pwconv#"}, {"gamma", "layer_scale_parameter"},
    {"head.norm", "@layernorm"}, {"head.fc", "classifier"});
RULES(grn, {"mlp.grn", "grn", .padding = PADDING_AS_PIXEL});

RULES(resnet,
    {"layer#", "@encoder.stages.#.layers", .plus = -1},
    {"#.conv1", "#.layer.0.convolution"}, {"#.bn1", "#.layer.0.normalization"},
    {"conv1", "@embedder.embedder.convolution"}, {"bn1", "@embedder.embedder.normalization"},
    {"conv#", "layer.#.convolution", .plus = -1}, {"bn#", "layer.#.normalization", .plus = -1},
    {"downsample.0", "shortcut.convolution"}, {"downsample.1", "shortcut.normalization"},
    {"fc", "classifier.1"});

#define AS_VIT "\"eps\": 1e-12, \"antialias\": false"
#define AS_DINOV2(antialias) \
    "\"eps\": 1e-6, \"readout\": \"token_and_mean\", \"class_position\": true, \"antialias\": " antialias

const struct naming namings[] = {
    {FAMILY_VIT, LIBRARY_TIMM, NULL, {NULL}, ""},
    {FAMILY_VIT, LIBRARY_TORCHVISION, NULL, {torchvision_vit}, ""},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "vit", {vit_in_file, tokens}, AS_VIT},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "vit", {vit_in_memory, tokens}, AS_VIT},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "deit", {deit, vit_in_file, tokens}, AS_VIT},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "deit", {deit, vit_in_memory, tokens}, AS_VIT},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "dinov2", {dinov2_in_file, tokens}, AS_DINOV2("false")},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "dinov2", {dinov2_in_memory, tokens}, AS_DINOV2("false")},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "dinov2_with_registers", {registers, dinov2_in_file, tokens}, AS_DINOV2("true")},
    {FAMILY_VIT, LIBRARY_TRANSFORMERS, "dinov2_with_registers", {registers, dinov2_in_memory, tokens}, AS_DINOV2("true")},
    {FAMILY_CONVNEXT, LIBRARY_TIMM, NULL, {NULL}, ""},
    {FAMILY_CONVNEXT, LIBRARY_TORCHVISION, NULL, {torchvision_convnext}, ""},
    {FAMILY_CONVNEXT, LIBRARY_TRANSFORMERS, "convnext", {convnext}, "\"eps\": 1e-12"},
    {FAMILY_CONVNEXT, LIBRARY_TRANSFORMERS, "convnextv2", {grn, convnext}, "\"eps\": 1e-12"},
    {FAMILY_RESNET, LIBRARY_TORCHVISION, NULL, {NULL}, ""},
    {FAMILY_RESNET, LIBRARY_TIMM, NULL, {NULL}, ""},
    {FAMILY_RESNET, LIBRARY_TRANSFORMERS, "resnet", {resnet}, ""},
    {FAMILY_EFFICIENTNET, LIBRARY_TORCHVISION, NULL, {NULL}, ""},
    {FAMILY_EFFICIENTNET, LIBRARY_TIMM, NULL, {timm_efficientnet, timm_block}, ""},
    {FAMILY_MOBILENET_V2, LIBRARY_TORCHVISION, NULL, {NULL}, ""},
    {FAMILY_MOBILENET_V2, LIBRARY_TIMM, NULL, {timm_v2}, ""},
    {FAMILY_MOBILENET_V3_SMALL, LIBRARY_TORCHVISION, NULL, {NULL}, "\"eps\": 1e-3"},
    {FAMILY_MOBILENET_V3_SMALL, LIBRARY_TIMM, NULL, {timm_v3_small, timm_v3, timm_block}, "\"eps\": 1e-5"},
    {FAMILY_MOBILENET_V3_LARGE, LIBRARY_TORCHVISION, NULL, {NULL}, "\"eps\": 1e-3"},
    {FAMILY_MOBILENET_V3_LARGE, LIBRARY_TIMM, NULL, {timm_v3_large, timm_v3, timm_block}, "\"eps\": 1e-5"},
    {0},
};

const struct naming naming_of_conv_mlp = {FAMILY_CONVNEXT, LIBRARY_TIMM, NULL, {timm_conv_mlp}, ""};

const char *const *naming_landmarks(enum family family)
{
    static const char *const vit[] = {
        "cls_token", "dist_token", "reg_token", "pos_embed", "blocks.0.norm1.weight", "blocks.0.attn.qkv.weight",
        "blocks.0.attn.proj.weight", "blocks.0.ls1.gamma", "blocks.0.mlp.fc1.weight", NULL};
    static const char *const convnexts[] = {
        "stem.0.weight", "stages.0.blocks.0.conv_dw.weight", "stages.0.blocks.0.mlp.grn.weight", NULL};
    static const char *const others[] = {
        "conv1.weight", "layer1.0.conv1.weight", "features.0.0.weight", "features.0.1.weight", NULL};
    return family == FAMILY_VIT ? vit : family == FAMILY_CONVNEXT ? convnexts : others;
}
/* clang-format on */
