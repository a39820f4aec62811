/* The keys of `model`. */
#include "experiment/schema_rows.h"

/* clang-format off */

#define IN layer_spec
static const struct field pool_fields[] = {
    {"kernel", FIELD_INTEGER, AT(pool.kernel), "2", "The size of the square pooling window.", RANGE(1, 4096)},
    {"stride", FIELD_INTEGER, AT(pool.stride), OPEN, "The stride. The default is the kernel size.", RANGE(1, 4096)},
    {"padding", FIELD_INTEGER, AT(pool.padding), "0", "The padding on each side.", RANGE(0, 2048)},
    {NULL},
};

static const struct field sample_dropout_fields[] = {
    {"prob", FIELD_NUMBER, AT(dropout_prob), "0.1", "The probability that a sample is zeroed.", RANGE(0, 0.999)},
    {NULL},
};

static const struct field recurrent_fields[] = {
    {"out", FIELD_INTEGER, AT(recurrent.out), REQUIRED, "The hidden size.", RANGE(1, 16384)},
    {"depth", FIELD_INTEGER, AT(recurrent.depth), "1", "The number of stacked layers (`num_layers` in PyTorch).", RANGE(1, 64)},
    {"dropout", FIELD_NUMBER, AT(recurrent.dropout), "0", "The dropout probability between stacked layers. It is not applied after the last one.", RANGE(0, 0.999)},
    {NULL},
};

#define NORM_EPS {"eps", FIELD_NUMBER, AT(norm.eps), "1e-5", "Added to the variance for numerical stability.", RANGE(1e-30, 1)}

static const struct section layer = {"layer", FIELDS(
    {"name", FIELD_STRING, AT(name), OPEN, "The prefix of the layer's parameter names, which may contain dots. The default is the layer's index."}),
    .kind_is_required = true, .kinds = (const struct kind[LAYER_COUNT + 1]){
    [LAYER_CONV] = {"conv", "A two-dimensional convolution.", FIELDS(
        {"out", FIELD_INTEGER, AT(conv.out), REQUIRED, "The number of output channels.", RANGE(1, 65536)},
        {"kernel", FIELD_INTEGER, AT(conv.kernel), "3", "The size of the square kernel.", RANGE(1, 64)},
        {"stride", FIELD_INTEGER, AT(conv.stride), "1", "The stride.", RANGE(1, 64)},
        {"padding", FIELD_INTEGER, AT(conv.padding), OPEN, "The zero padding on each side. The default is half of the kernel size.", RANGE(0, 63)},
        {"bias", FIELD_FLAG, AT(conv.bias), "false", "Adds a learnable bias."},
        {"groups", FIELD_INTEGER, AT(conv.groups), "1", "The number of groups in a grouped convolution. One group per channel makes it depthwise.", RANGE(1, 65536)})},
    [LAYER_LINEAR] = {"linear", "A fully connected layer, which is applied to a vector or to each token.", FIELDS(
        {"out", FIELD_INTEGER, AT(linear.out), OPEN, "The number of output features. The default is the number of classes.", RANGE(1, 1 << 20)},
        {"bias", FIELD_FLAG, AT(linear.bias), "true", "Adds a learnable bias."})},
    [LAYER_BATCH_NORM] = {"batch_norm", "Batch normalisation, with eps 1e-5 and momentum 0.1."},
    [LAYER_RELU] = {"relu", "max(x, 0)."},
    [LAYER_RELU6] = {"relu6", "min(max(x, 0), 6)."},
    [LAYER_SILU] = {"silu", "x sigmoid(x)."},
    [LAYER_GELU] = {"gelu", "x times the normal distribution function of x."},
    [LAYER_HARDSWISH] = {"hardswish", "x relu6(x + 3) / 6."},
    [LAYER_SIGMOID] = {"sigmoid", "1 / (1 + exp(-x))."},
    [LAYER_HARDSIGMOID] = {"hardsigmoid", "relu6(x + 3) / 6."},
    [LAYER_MAX_POOL] = {"max_pool", "Max pooling, with a window of at most 16 by 16.", pool_fields},
    [LAYER_AVG_POOL] = {"avg_pool", "Average pooling. Padding counts as zeros.", pool_fields},
    [LAYER_GLOBAL_AVG_POOL] = {"global_avg_pool", "The mean of each channel over the whole image, or over all the tokens."},
    [LAYER_FLATTEN] = {"flatten", "Makes each image a vector, in channel, row, column order; or joins a sample's tokens."},
    [LAYER_DROPOUT] = {"dropout", "In training, zeroes values at random and scales up the rest.", FIELDS(
        {"prob", FIELD_NUMBER, AT(dropout_prob), "0.5", "The probability that a value is zeroed.", RANGE(0, 0.999)})},
    [LAYER_STOCHASTIC_DEPTH] = {"stochastic_depth", "Stochastic depth: in training, zeroes whole samples at random. Put it last in a `residual` branch.", sample_dropout_fields},
    [LAYER_SQUEEZE_EXCITE] = {"squeeze_excite", "A squeeze-and-excitation block: scales each channel by a gate that is computed by global average pooling, `fc1`, ReLU, `fc2` and a sigmoid.", FIELDS(
        {"reduction", FIELD_INTEGER, AT(reduction), "4", "The reduction ratio: the input channels divided by the hidden channels between `fc1` and `fc2`.", RANGE(1, 65536)})},
    [LAYER_RESIDUAL] = {"residual", "A residual block, which adds its input to the output of its layers.", FIELDS(
        {"layers", FIELD_SECTION, LIST_AT(layers), REQUIRED, "The layers of the residual branch. Their names are prefixed with the block's name and a dot.",
         .section = &layer, .most_items = 1000})},
    [LAYER_LAYER_NORM] = {"layer_norm", "Layer normalisation, over the channels of each pixel, token or vector.", FIELDS(NORM_EPS)},
    [LAYER_GROUP_NORM] = {"group_norm", "Group normalisation, over each group of channels in a sample.", FIELDS(
        {"groups", FIELD_INTEGER, AT(norm.groups), "32", "The number of groups, which must divide the number of channels.", RANGE(1, 65536)}, NORM_EPS)},
    [LAYER_PATCH_EMBED] = {"patch_embed", "A ViT's patch embedding: turns each image patch into a token with the convolution `proj`, and adds the learned position embedding `pos_embed`.", FIELDS(
        {"out", FIELD_INTEGER, AT(embed.out), REQUIRED, "The embedding dimension.", RANGE(1, 65536)},
        {"patch", FIELD_INTEGER, AT(embed.patch), "16", "The patch size, which must divide the image's height and width.", RANGE(1, 64)},
        {"class_token", FIELD_FLAG, AT(embed.class_token), "false", "Prepends a learned class token, `cls_token`."})},
    [LAYER_ATTENTION] = {"attention", "Self-attention among tokens, between the linear layers `qkv` and `proj`.", FIELDS(
        {"heads", FIELD_INTEGER, AT(attention.heads), "1", "The number of attention heads, which must divide the number of channels.", RANGE(1, 65536)},
        {"bias", FIELD_FLAG, AT(attention.bias), "true", "Gives `qkv` a bias."},
        {"causal", FIELD_FLAG, AT(attention.is_causal), "false", "Causal attention: a token attends only to itself and to earlier tokens. A model of text requires this."})},
    [LAYER_LAYER_SCALE] = {"layer_scale", "Multiplies each channel by a learned value, `gamma`.", FIELDS(
        {"init", FIELD_NUMBER, AT(initial_scale), "1e-5", "The initial value of `gamma`.", RANGE(-1000, 1000)})},
    [LAYER_DROP_PATH] = {"drop_path", "timm's name for `stochastic_depth`.", sample_dropout_fields},
    [LAYER_CLASS_TOKEN] = {"class_token", "Selects the class token, and outputs it as a vector."},
    [LAYER_EMBEDDING] = {"embedding", "PyTorch's `nn.Embedding`: a learned vector for each token. A model of text begins with it.", FIELDS(
        {"out", FIELD_INTEGER, AT(embedding.out), REQUIRED, "The embedding dimension.", RANGE(1, 65536)},
        {"positions", FIELD_FLAG, AT(embedding.positions), "false", "Adds a learned position embedding, `pos_embed`. Attention needs this to know the order of the tokens."})},
    [LAYER_LSTM] = {"lstm", "PyTorch's `nn.LSTM`.", recurrent_fields},
    [LAYER_GRU] = {"gru", "PyTorch's `nn.GRU`.", recurrent_fields},
}};
#undef IN

#define IN model_config
const struct section config_section = {"config", FIELDS(
    {"width", FIELD_INTEGER, AT(width), OPEN, "The embedding dimension of a ViT, or the number of channels in a ResNet's stem.", RANGE(1, 65536)},
    {"depth", FIELD_INTEGER, AT(depth), OPEN, "The number of blocks in a ViT.", RANGE(1, 200)},
    {"widths", FIELD_INTEGER, LIST_AT(widths), OPEN, "The number of channels in each stage of a ResNet or ConvNeXt. A bottleneck block outputs four times as many.",
     RANGE(1, 65536), .most_items = ARCHITECTURE_MOST_STAGES},
    {"depths", FIELD_INTEGER, LIST_AT(depths), OPEN, "The number of blocks in each stage.", RANGE(1, 200), .most_items = ARCHITECTURE_MOST_STAGES},
    {"bottleneck", FIELD_FLAG, AT(bottleneck), OPEN, "Gives a ResNet bottleneck blocks, which have three convolutions instead of two."},
    {"patch", FIELD_INTEGER, AT(patch), OPEN, "The patch size of a ViT, or of a ConvNeXt's stem.", RANGE(1, 64)},
    {"heads", FIELD_INTEGER, AT(heads), OPEN, "The number of attention heads in a ViT.", RANGE(1, 65536)},
    {"mlp_ratio", FIELD_NUMBER, AT(mlp_ratio), OPEN, "The hidden size of a ViT's MLP, divided by its width.", POSITIVE(64)},
    {"qkv_bias", FIELD_FLAG, AT(qkv_bias), OPEN, "A ViT's queries, keys and values have a bias."},
    {"image_size", FIELD_INTEGER, AT(image_size), OPEN, "The image size that a ViT's position embeddings were made for. For any other `data.size`, they are interpolated.", RANGE(1, 8192)},
    {"antialias", FIELD_FLAG, AT(antialias), OPEN, "Uses antialiasing in the bicubic interpolation of position embeddings."},
    {"class_position", FIELD_FLAG, AT(class_position), OPEN, "The position embeddings include one for the class token."},
    {"registers", FIELD_INTEGER, AT(registers), OPEN, "The number of register tokens, which follow the class token and have no position embedding.", RANGE(0, 1024)},
    {"distilled", FIELD_FLAG, AT(distilled), OPEN, "Adds DeiT's distillation token and its classifier. The logits are the mean of the two classifiers' outputs."},
    {"readout", FIELD_CHOICE, AT(readout), OPEN, "The input of a ViT's classifier: the class token; the mean of the patch tokens, normalised by `fc_norm`; or both concatenated, after `norm`.", .choices = readout_names},
    {"layer_scale", FIELD_NUMBER, AT(layer_scale), OPEN, "The initial value of LayerScale in a ViT or ConvNeXt. 0 turns LayerScale off.", RANGE(0, 1000)},
    {"grn", FIELD_FLAG, AT(grn), OPEN, "A ConvNeXt's blocks have V2's global response normalisation."},
    {"eps", FIELD_NUMBER, AT(eps), OPEN, "The epsilon of all of a ViT's layer norms, of a ConvNeXt's last layer norm, or of a MobileNet V3's batch norms.", RANGE(1e-30, 1)}),
    .switchable = true};
#undef IN

#define IN lora_spec
const struct section lora_section = {"lora", FIELDS(
    {"rank", FIELD_INTEGER, AT(rank), "8", "The rank of the LoRA update that is learned for each layer.", RANGE(1, 1024)},
    {"alpha", FIELD_NUMBER, AT(alpha), "16", "The LoRA update is multiplied by alpha / rank.", POSITIVE(1e6)},
    {"layers", FIELD_STRING, LIST_AT(layers), "[]", "The layers to adapt, named as in `train.open_layers`. If the list is empty, every linear layer and ungrouped convolution is adapted, except the first layer and the classifier.", .most_items = 100}),
    .switchable = true};
#undef IN

const char *const tune_names[] = {"all", "head", "lora", NULL};

#define IN model_spec
const struct section model_section = {"model", FIELDS(
    {"arch", FIELD_CHOICE, AT(arch), OPEN, "The name of an architecture, such as `resnet18`. If neither this nor `layers` is set, it is read from `weights`.",
     .choice = architecture_choice, .alternative = 1, IMAGES},
    {"layers", FIELD_SECTION, LIST_AT(layers), OPEN, "A custom model, as a list of layers.",
     .section = &layer, .most_items = 1000, .alternative = 2},
    {"weights", FIELD_PATH, AT(weights), OPEN, "Pretrained weights to start from: a safetensors or .pth file, a checkpoint or a run. Give a path, or an `https://` or `hf://` address. Options such as `?partial=true` may follow."},
    {"config", FIELD_SECTION, AT(config), "false", "Changes the dimensions of a ResNet, ViT or ConvNeXt. A key that is not set comes from `weights`, or else from `arch`.", .section = &config_section, IMAGES},
    {"library", FIELD_CHOICE, AT(library), OPEN, "The library whose defaults `arch` follows, and whose format an exported folder has. The default is the library that the weights came from, or else the one that the name in `arch` belongs to.",
     .choices = library_names, IMAGES},
    {"tune", FIELD_CHOICE, AT(tune), "\"all\"", "Which parameters are trained. `all` trains the whole model. `head` trains only the classifier (a linear probe), and keeps the rest in evaluation mode. `lora` trains the classifier and LoRA adapters.",
     .choices = tune_names},
    {"lora", FIELD_SECTION, AT(lora), "false", "The LoRA settings. To use LoRA, set `tune` to `lora`.", .section = &lora_section},
    {"classes", FIELD_INTEGER, AT(classes), OPEN, "The number of outputs. The default is the number of classes in the data.",
     RANGE(2, SPEC_MOST_CLASSES)},
    {"last_stride", FIELD_INTEGER, AT(last_stride), "2", "The stride of a ResNet's fourth stage.", RANGE(1, 2), IMAGES},
    {"neck", FIELD_FLAG, AT(neck), "false", "BNNeck: adds a batch norm, `neck`, before the classifier of `arch`, and removes the classifier's bias.", IMAGES},
    {"dropout", FIELD_NUMBER, AT(dropout), OPEN, "The dropout probability before the classifier of `arch`. The default is that of `library`.", RANGE(0, 0.999), IMAGES},
    {"stochastic_depth", FIELD_NUMBER, AT(stochastic_depth), OPEN, "Stochastic depth: the probability of skipping a block of `arch` increases with depth, towards this value. The default is that of `library`.",
     RANGE(0, 0.999), IMAGES},
    {"drop_path", FIELD_NUMBER, AT(drop_path), OPEN, "Stochastic depth as timm defines it (`drop_path_rate`): the last block is skipped with exactly this probability, except in an EfficientNet or MobileNet.",
     RANGE(0, 0.999), IMAGES})};
#undef IN

/* clang-format on */

const char *schema_layer_name(enum layer_type type)
{
    return layer.kinds[type].name;
}
