/* The keys of `model`. */
#include "experiment/schema_rows.h"

/* clang-format off */

#define IN layer_spec
static const struct field pool_fields[] = {
    {"kernel", FIELD_INTEGER, AT(pool.kernel), "2", "The window's side.", RANGE(1, 4096)},
    {"stride", FIELD_INTEGER, AT(pool.stride), OPEN, "Left open, it is the kernel.", RANGE(1, 4096)},
    {"padding", FIELD_INTEGER, AT(pool.padding), "0", "Added on each side.", RANGE(0, 2048)},
    {NULL},
};

static const struct field sample_dropout_fields[] = {
    {"prob", FIELD_NUMBER, AT(dropout_prob), "0.1", "The probability that a sample is zeroed.", RANGE(0, 0.999)},
    {NULL},
};

static const struct field recurrent_fields[] = {
    {"out", FIELD_INTEGER, AT(recurrent.out), REQUIRED, "The hidden state's channels.", RANGE(1, 16384)},
    {"depth", FIELD_INTEGER, AT(recurrent.depth), "1", "How many are stacked, as `num_layers` says in PyTorch.", RANGE(1, 64)},
    {"dropout", FIELD_NUMBER, AT(recurrent.dropout), "0", "Between those, and so not after the last.", RANGE(0, 0.999)},
    {NULL},
};

#define NORM_EPS {"eps", FIELD_NUMBER, AT(norm.eps), "1e-5", "Added to the variance.", RANGE(1e-30, 1)}

static const struct section layer = {"layer", FIELDS(
    {"name", FIELD_STRING, AT(name), OPEN, "Begins its tensors' names, and may contain dots. Left open, it is the layer's index."}),
    .kind_is_required = true, .kinds = (const struct kind[LAYER_COUNT + 1]){
    [LAYER_CONV] = {"conv", "A two-dimensional convolution.", FIELDS(
        {"out", FIELD_INTEGER, AT(conv.out), REQUIRED, "Output channels.", RANGE(1, 65536)},
        {"kernel", FIELD_INTEGER, AT(conv.kernel), "3", "The filter's side.", RANGE(1, 64)},
        {"stride", FIELD_INTEGER, AT(conv.stride), "1", "The step between outputs.", RANGE(1, 64)},
        {"padding", FIELD_INTEGER, AT(conv.padding), OPEN, "Zeros added on each side. Left open, it is half the kernel.", RANGE(0, 63)},
        {"bias", FIELD_FLAG, AT(conv.bias), "false", "Adds a learned value to each channel."},
        {"groups", FIELD_INTEGER, AT(conv.groups), "1", "Splits the channels into separate convolutions. One a channel is depthwise.", RANGE(1, 65536)})},
    [LAYER_LINEAR] = {"linear", "A fully connected layer, of vectors or of each token.", FIELDS(
        {"out", FIELD_INTEGER, AT(linear.out), OPEN, "Outputs. Left open, there is one a class.", RANGE(1, 1 << 20)},
        {"bias", FIELD_FLAG, AT(linear.bias), "true", "Adds a learned value to each output."})},
    [LAYER_BATCH_NORM] = {"batch_norm", "Batch normalisation, with eps 1e-5 and momentum 0.1."},
    [LAYER_RELU] = {"relu", "max(x, 0)."},
    [LAYER_RELU6] = {"relu6", "min(max(x, 0), 6)."},
    [LAYER_SILU] = {"silu", "x sigmoid(x)."},
    [LAYER_GELU] = {"gelu", "x times the normal distribution function of x."},
    [LAYER_HARDSWISH] = {"hardswish", "x relu6(x + 3) / 6."},
    [LAYER_SIGMOID] = {"sigmoid", "1 / (1 + exp(-x))."},
    [LAYER_HARDSIGMOID] = {"hardsigmoid", "relu6(x + 3) / 6."},
    [LAYER_MAX_POOL] = {"max_pool", "The largest value in each window, of at most 16 by 16.", pool_fields},
    [LAYER_AVG_POOL] = {"avg_pool", "The mean of each window; padding counts as zeros.", pool_fields},
    [LAYER_GLOBAL_AVG_POOL] = {"global_avg_pool", "The mean of each channel over the whole image, or over all the tokens."},
    [LAYER_FLATTEN] = {"flatten", "Makes each image a vector, in channel, row, column order; or joins a sample's tokens."},
    [LAYER_DROPOUT] = {"dropout", "In training, zeroes values at random and scales up the rest.", FIELDS(
        {"prob", FIELD_NUMBER, AT(dropout_prob), "0.5", "The probability that a value is zeroed.", RANGE(0, 0.999)})},
    [LAYER_STOCHASTIC_DEPTH] = {"stochastic_depth", "Dropout of whole samples, for the end of a residual's layers.", sample_dropout_fields},
    [LAYER_SQUEEZE_EXCITE] = {"squeeze_excite", "Gates each channel by the image's means, through `fc1`, ReLU, `fc2` and a sigmoid.", FIELDS(
        {"reduction", FIELD_INTEGER, AT(reduction), "4", "The channels over those between `fc1` and `fc2`.", RANGE(1, 65536)})},
    [LAYER_RESIDUAL] = {"residual", "Adds its input to the output of its layers.", FIELDS(
        {"layers", FIELD_SECTION, LIST_AT(layers), REQUIRED, "The branch. Its layers' names follow the residual's and a dot.",
         .section = &layer, .most_items = 1000})},
    [LAYER_LAYER_NORM] = {"layer_norm", "Standardises the channels of each pixel, token or vector.", FIELDS(NORM_EPS)},
    [LAYER_GROUP_NORM] = {"group_norm", "Standardises each group of channels over a whole sample.", FIELDS(
        {"groups", FIELD_INTEGER, AT(norm.groups), "32", "It must divide the channels.", RANGE(1, 65536)}, NORM_EPS)},
    [LAYER_PATCH_EMBED] = {"patch_embed", "Makes each patch of an image a token, by the convolution `proj`, and adds its learned position from `pos_embed`.", FIELDS(
        {"out", FIELD_INTEGER, AT(embed.out), REQUIRED, "A token's channels.", RANGE(1, 65536)},
        {"patch", FIELD_INTEGER, AT(embed.patch), "16", "A patch's side, which must divide the image's.", RANGE(1, 64)},
        {"class_token", FIELD_FLAG, AT(embed.class_token), "false", "Puts a learned token, `cls_token`, first."})},
    [LAYER_ATTENTION] = {"attention", "Self-attention among tokens, between the linear layers `qkv` and `proj`.", FIELDS(
        {"heads", FIELD_INTEGER, AT(attention.heads), "1", "It must divide the channels.", RANGE(1, 65536)},
        {"bias", FIELD_FLAG, AT(attention.bias), "true", "Gives `qkv` a bias."},
        {"causal", FIELD_FLAG, AT(attention.is_causal), "false", "A token attends only to itself and to those before it, as it must in text."})},
    [LAYER_LAYER_SCALE] = {"layer_scale", "Multiplies each channel by a learned value, `gamma`.", FIELDS(
        {"init", FIELD_NUMBER, AT(initial_scale), "1e-5", "What those start at.", RANGE(-1000, 1000)})},
    [LAYER_DROP_PATH] = {"drop_path", "timm's name for `stochastic_depth`.", sample_dropout_fields},
    [LAYER_CLASS_TOKEN] = {"class_token", "Takes the class token from among the tokens, as a vector."},
    [LAYER_EMBEDDING] = {"embedding", "PyTorch's `nn.Embedding`: a learned vector for each token. A model of text begins with it.", FIELDS(
        {"out", FIELD_INTEGER, AT(embedding.out), REQUIRED, "A token's channels.", RANGE(1, 65536)},
        {"positions", FIELD_FLAG, AT(embedding.positions), "false", "Adds a learned vector, from `pos_embed`, for each place in the sequence. Attention needs that to know the tokens' order."})},
    [LAYER_LSTM] = {"lstm", "PyTorch's `nn.LSTM`.", recurrent_fields},
    [LAYER_GRU] = {"gru", "PyTorch's `nn.GRU`.", recurrent_fields},
}};
#undef IN

#define IN model_config
const struct section config_section = {"config", FIELDS(
    {"width", FIELD_INTEGER, AT(width), OPEN, "The channels of a ViT's tokens, or of a ResNet's stem.", RANGE(1, 65536)},
    {"depth", FIELD_INTEGER, AT(depth), OPEN, "A ViT's blocks.", RANGE(1, 200)},
    {"widths", FIELD_INTEGER, LIST_AT(widths), OPEN, "The channels of each stage of a ResNet or ConvNeXt. A bottleneck gives out four times as many.",
     RANGE(1, 65536), .most_items = ARCHITECTURE_MOST_STAGES},
    {"depths", FIELD_INTEGER, LIST_AT(depths), OPEN, "The blocks of each stage.", RANGE(1, 200), .most_items = ARCHITECTURE_MOST_STAGES},
    {"bottleneck", FIELD_FLAG, AT(bottleneck), OPEN, "A ResNet's blocks have three convolutions, not two."},
    {"patch", FIELD_INTEGER, AT(patch), OPEN, "The side of the patches that a ViT or ConvNeXt begins with.", RANGE(1, 64)},
    {"heads", FIELD_INTEGER, AT(heads), OPEN, "Of a ViT's attention.", RANGE(1, 65536)},
    {"mlp_ratio", FIELD_NUMBER, AT(mlp_ratio), OPEN, "The hidden channels of a ViT's MLP, over its width.", POSITIVE(64)},
    {"qkv_bias", FIELD_FLAG, AT(qkv_bias), OPEN, "A ViT's queries, keys and values have a bias."},
    {"image_size", FIELD_INTEGER, AT(image_size), OPEN, "The side of the images that a ViT's table of positions is for. At any other `data.size` the table is resized as it is used.", RANGE(1, 8192)},
    {"antialias", FIELD_FLAG, AT(antialias), OPEN, "That resizing, which is bicubic, is antialiased."},
    {"class_position", FIELD_FLAG, AT(class_position), OPEN, "The table has a position for the class token too."},
    {"registers", FIELD_INTEGER, AT(registers), OPEN, "Tokens that follow the class token, and have no position.", RANGE(0, 1024)},
    {"distilled", FIELD_FLAG, AT(distilled), OPEN, "It has DeiT's second class token and classifier. The logits are the mean of the two."},
    {"readout", FIELD_CHOICE, AT(readout), OPEN, "What a ViT's classifier reads: the class token; the patches' mean, normalised by `fc_norm`; or the two joined, after `norm`.", .choices = readout_names},
    {"layer_scale", FIELD_NUMBER, AT(layer_scale), OPEN, "What the layer scales of a ViT or ConvNeXt start at. With 0 there are none.", RANGE(0, 1000)},
    {"grn", FIELD_FLAG, AT(grn), OPEN, "A ConvNeXt's blocks have V2's global response normalisation."},
    {"eps", FIELD_NUMBER, AT(eps), OPEN, "Of all of a ViT's layer norms, of a ConvNeXt's last, or of a MobileNet V3's batch norms.", RANGE(1e-30, 1)}),
    .switchable = true};
#undef IN

#define IN lora_spec
const struct section lora_section = {"lora", FIELDS(
    {"rank", FIELD_INTEGER, AT(rank), "8", "Of the change that is learned for each layer.", RANGE(1, 1024)},
    {"alpha", FIELD_NUMBER, AT(alpha), "16", "That change is multiplied by alpha / rank.", POSITIVE(1e6)},
    {"layers", FIELD_STRING, LIST_AT(layers), "[]", "The layers to adapt, named as in `train.open_layers`. With none, it is every linear layer and ungrouped convolution but the first and the classifier.", .most_items = 100}),
    .switchable = true};
#undef IN

const char *const tune_names[] = {"all", "head", "lora", NULL};

#define IN model_spec
const struct section model_section = {"model", FIELDS(
    {"arch", FIELD_CHOICE, AT(arch), OPEN, "A named architecture. Left open with no `layers`, it is what `weights` say that they are.",
     .choice = architecture_choice, .alternative = 1, IMAGES},
    {"layers", FIELD_SECTION, LIST_AT(layers), OPEN, "The model, layer by layer.",
     .section = &layer, .most_items = 1000, .alternative = 2},
    {"weights", FIELD_PATH, AT(weights), OPEN, "To start from: a safetensors or .pth file, a checkpoint or a run, by path or by `https://` or `hf://`, with perhaps a query."},
    {"config", FIELD_SECTION, AT(config), "false", "Changes the sizes of a ResNet, ViT or ConvNeXt. What is left open is as the `weights` have it, or else the `arch`'s own.", .section = &config_section, IMAGES},
    {"library", FIELD_CHOICE, AT(library), OPEN, "Whose defaults an `arch` has, and whom an exported folder is for. Left open, it is the one that the weights came from, or else the one that named the `arch`.",
     .choices = library_names, IMAGES},
    {"tune", FIELD_CHOICE, AT(tune), "\"all\"", "What learns. With `head` only the classifier does, and the rest stays in evaluation mode. With `lora` low-rank adapters learn too.",
     .choices = tune_names},
    {"lora", FIELD_SECTION, AT(lora), "false", "The adapters. `tune` turns them on.", .section = &lora_section},
    {"classes", FIELD_INTEGER, AT(classes), OPEN, "Outputs, where the data's count of classes is not wanted.",
     RANGE(2, SPEC_MOST_CLASSES)},
    {"last_stride", FIELD_INTEGER, AT(last_stride), "2", "Of the fourth stage of a ResNet.", RANGE(1, 2), IMAGES},
    {"neck", FIELD_FLAG, AT(neck), "false", "Puts a batch norm, `neck`, before an `arch`'s classifier, which loses its bias.", IMAGES},
    {"dropout", FIELD_NUMBER, AT(dropout), OPEN, "Before an `arch`'s classifier. Left open, it is the `library`'s.", RANGE(0, 0.999), IMAGES},
    {"stochastic_depth", FIELD_NUMBER, AT(stochastic_depth), OPEN, "The probability of skipping an `arch`'s block rises to this with depth. Left open, it is the `library`'s.",
     RANGE(0, 0.999), IMAGES},
    {"drop_path", FIELD_NUMBER, AT(drop_path), OPEN, "The same, as timm has it: except in an EfficientNet or MobileNet, the last block has all of this probability.",
     RANGE(0, 0.999), IMAGES})};
#undef IN

/* clang-format on */

const char *schema_layer_name(enum layer_type type)
{
    return layer.kinds[type].name;
}
