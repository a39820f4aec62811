/* timm's config.json names a model, whose sizes follow from the name, and `model_args` changes
 * those. */
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "experiment/described.h"
#include "weights/libraries/configs.h"
#include "weights/libraries/keys.h"

static struct json *negated(const struct json *value, const struct json *config, bool inwards)
{
    (void)config, (void)inwards;
    return json_is_flag(value) ? json_new_flag(json_is(value, JSON_FALSE)) : NULL;
}

static struct json *none_for_zero(const struct json *value, const struct json *config, bool inwards)
{
    (void)config;
    if (inwards ? json_is(value, JSON_NULL) : value->number == 0)
        return inwards ? json_new_number(0) : json_new(JSON_NULL);
    return json_copy(value);
}

static struct json *pooling(const struct json *value, const struct json *config, bool inwards)
{
    static const char *const pools[] = {[READOUT_TOKEN] = "token", [READOUT_MEAN] = "avg", NULL};
    (void)config;
    int readout = json_is(value, JSON_STRING)
                      ? string_index(inwards ? pools : readout_names, value->text)
                      : -1;
    return readout == READOUT_TOKEN || readout == READOUT_MEAN
               ? json_new_string((inwards ? readout_names : pools)[readout])
               : NULL;
}

/* clang-format off */
#define KEYS(name, ...) static const struct library_key name[] = {__VA_ARGS__, {NULL}}
#define MEAN_POOL {"global_pool", NULL, "\"avg\""}, {"output_stride", NULL, "32"}

/* These are read apart, or shape only training or the first weights. */
KEYS(common_keys,
    {"num_classes"}, {"in_chans"}, {"drop_rate"}, {"drop_path_rate"}, {"drop_block_rate"}, {"pos_drop_rate"},
    {"patch_drop_rate"}, {"proj_drop_rate"}, {"attn_drop_rate"}, {"bn_momentum"}, {"weight_init"}, {"fix_init"},
    {"head_init_scale"}, {"zero_init_last"});

KEYS(vit_keys,
    {"img_size", "image_size", .convert = key_square}, {"patch_size", "patch", .convert = key_square},
    {"embed_dim", "width"}, {"depth", "depth"}, {"num_heads", "heads"}, {"mlp_ratio", "mlp_ratio"},
    {"qkv_bias", "qkv_bias"}, {"init_values", "layer_scale", .convert = none_for_zero}, {"reg_tokens", "registers"},
    {"no_embed_class", "class_position", .convert = negated}, {"global_pool", "readout", .convert = pooling},
    {"dynamic_img_size"}, {"fc_norm"}, {"act_layer", NULL, "\"gelu\""}, {"pos_embed", NULL, "\"learn\""},
    {"class_token", NULL, "true"}, {"final_norm", NULL, "true"}, {"proj_bias", NULL, "true"},
    {"qk_norm", NULL, "false"}, {"pre_norm", NULL, "false"}, {"dynamic_img_pad", NULL, "false"});

KEYS(convnext_keys,
    {"dims", "widths"}, {"depths", "depths"}, {"patch_size", "patch"}, {"use_grn", "grn"},
    {"ls_init_value", "layer_scale", .convert = none_for_zero}, {"conv_mlp"}, MEAN_POOL,
    {"act_layer", NULL, "\"gelu\""}, {"stem_type", NULL, "\"patch\""}, {"kernel_sizes", NULL, "7"},
    {"norm_eps", NULL, "1e-6"}, {"conv_bias", NULL, "true"}, {"head_norm_first", NULL, "false"});

KEYS(resnet_keys,
    {"channels", "widths"}, {"layers", "depths"}, MEAN_POOL, {"cardinality", NULL, "1"}, {"base_width", NULL, "64"},
    {"stem_type", NULL, "\"\""}, {"avg_down", NULL, "false"});

KEYS(v3_keys, {"bn_eps", "eps"}, MEAN_POOL, {"pad_type", NULL, "\"\""});
KEYS(other_keys, {"bn_eps", NULL, "1e-5"}, MEAN_POOL, {"pad_type", NULL, "\"\""});

/* Where timm has no model of Stoker's name, the one that an export begins with. */
static const struct {
    const char *ours, *theirs;
} stand_ins[] = {
    {"vit", "vit_base_patch16_224"}, {"vit_tiny_patch32_224", "vit_tiny_patch16_224"}, {"convnext", "convnext_tiny"},
    {"resnet", "resnet50"}, {"mobilenet_v3_small", "mobilenetv3_small_100"},
    {"mobilenet_v3_large", "mobilenetv3_large_100"},
};
/* clang-format on */

static const char timms_v2[] = "mobilenetv2_100", our_v2[] = "mobilenet_v2";
static const char *const crop_modes[] = {[RESIZE_CROP] = "center",
                                         [RESIZE_STRETCH] = "squash",
                                         [RESIZE_PAD] = NULL,
                                         [RESIZE_BORDER] = "border"};

static const struct library_key *keys_of(enum family family)
{
    static const struct library_key *const tables[FAMILY_COUNT] = {
        [FAMILY_VIT] = vit_keys,
        [FAMILY_CONVNEXT] = convnext_keys,
        [FAMILY_RESNET] = resnet_keys,
        [FAMILY_MOBILENET_V3_SMALL] = v3_keys,
        [FAMILY_MOBILENET_V3_LARGE] = v3_keys,
    };
    return tables[family] ? tables[family] : other_keys;
}

/* Early files have one level for everything. */
static const struct json *preparation_in(const struct json *config)
{
    const struct json *nested = json_member(config, "pretrained_cfg");
    return nested ? nested : config;
}

bool timm_claims(const struct json *config)
{
    return json_string(config, "architecture", NULL) ||
           json_size(json_member(preparation_in(config), "input_size")) == 3;
}

static enum status copy(struct json *to, const char *key, const struct json *value,
                        struct error *err)
{
    return value && !json_is(value, JSON_NULL) ? keys_set(to, key, json_copy(value), err)
                                               : STATUS_OK;
}

/* The fallbacks are timm's. Its usual mode is left open, since re-identification has another. */
static enum status read_framing(const struct json *own, struct json *data, struct error *err)
{
    const char *mode = json_string(own, "crop_mode", crop_modes[RESIZE_CROP]);
    if (string_equal(mode, crop_modes[RESIZE_STRETCH]))
        mode = resize_names[RESIZE_STRETCH];
    bool is_added =
        (string_equal(mode, crop_modes[RESIZE_CROP]) ||
         json_add(data, "resize", json_new_string(mode))) &&
        json_add(data, "crop_fraction", json_new_number(json_number(own, "crop_pct", 0.875))) &&
        json_add(data, "crop_rounding", json_new_string("pixel")) &&
        json_add(data, "interpolation",
                 json_new_string(json_string(own, "interpolation", "bicubic")));
    return is_added ? STATUS_OK : error_memory(err);
}

static enum status read_data(const struct json *config, struct json *data, struct error *err)
{
    static const double mean[] = {0.485, 0.456, 0.406}, std[] = {0.229, 0.224, 0.225};
    const struct json *own = preparation_in(config), *arguments = json_member(config, "model_args");
    const struct json *input = json_member(own, "input_size"); /* channels, height, width */
    int shape[3] = {3, 224, 224};
    for (int i = 0; i < 3 && json_size(input) == 3; i++)
        shape[i] = json_as_int(json_item(input, i));
    TRY(keys_set(data, "size", json_new_numbers((const double[]){shape[1], shape[2]}, 2), err));
    if (json_flag(own, "fixed_input_size") && !json_flag(arguments, "dynamic_img_size"))
        TRY(copy(data, "size", json_member(arguments, "img_size"), err));
    TRY(keys_set(data, "channels", json_new_number(json_number(arguments, "in_chans", *shape)),
                 err));
    if (json_integer(data, "channels", 0) == 3) {
        TRY(keys_set(data, "mean", json_new_numbers(mean, 3), err));
        TRY(keys_set(data, "std", json_new_numbers(std, 3), err));
    }
    TRY(copy(data, "mean", json_member(own, "mean"), err));
    TRY(copy(data, "std", json_member(own, "std"), err));
    return read_framing(own, data, err);
}

static enum status read_classes(const struct json *config, struct config_reading *reading,
                                struct error *err)
{
    const struct json *own = preparation_in(config);
    const struct json *const places[] = {json_member(config, "label_names"),
                                         json_member(own, "label_names"),
                                         json_member(own, "labels")};
    for (int i = 0; i < COUNT_OF(places) && !reading->classes; i++)
        if (json_is(places[i], JSON_ARRAY) && !(reading->classes = json_copy(places[i])))
            return error_memory(err);
    double count =
        json_number(json_member(config, "model_args"), "num_classes",
                    json_number(config, "num_classes", json_number(own, "num_classes", 1000)));
    return count > 1 ? keys_set(reading->model, "classes", json_new_number(count), err) : STATUS_OK;
}

/* What a ViT's keys mean only together. */
static enum status read_vit(const struct json *config, const struct model_config *named,
                            struct json *ours, struct error *err)
{
    const struct json *own = preparation_in(config), *arguments = json_member(config, "model_args");
    const struct json *input = json_member(own, "input_size"),
                      *fc_norm = json_member(arguments, "fc_norm");
    if (!json_member(ours, "image_size") && json_flag(own, "fixed_input_size") &&
        json_size(input) == 3) {
        if (!json_equal(input->child->next, input->child->next->next))
            return keys_refuse(input, err);
        TRY(copy(ours, "image_size", input->child->next, err));
    }
    if (json_is_flag(fc_norm) &&
        !json_is(fc_norm, JSON_TRUE) == string_equal(json_string(ours, "readout", ""), "mean"))
        return keys_refuse(fc_norm, err);
    const struct json *placed = json_member(ours, "class_position");
    if (json_number(ours, "registers", named->registers) > 0 &&
        (placed ? json_is(placed, JSON_TRUE) : named->class_position))
        return error_set(err, ERR_INPUT,
                         "it has reg_tokens without no_embed_class, so its registers have "
                         "positions, which Stoker does not support");
    return STATUS_OK;
}

static enum status read_arguments(const struct json *config,
                                  const struct architecture *architecture, struct json *ours,
                                  struct error *err)
{
    const struct library_key *keys = keys_of(architecture->family);
    struct json *arguments = json_member(config, "model_args"),
                *pool = json_member(config, "global_pool");
    if (arguments && !json_is(arguments, JSON_OBJECT) && !json_is(arguments, JSON_NULL))
        return keys_refuse(arguments, err);
    for (const struct json *given = arguments ? arguments->child : NULL; given; given = given->next)
        if (!json_is(given, JSON_NULL) && !keys_have(keys, given->key) &&
            !keys_have(common_keys, given->key))
            return keys_refuse(given, err);
    if (pool && !json_member(arguments, "global_pool")) {
        struct json alone = *pool;
        alone.next = NULL;
        TRY(keys_read(keys, &(struct json){JSON_OBJECT, .child = &alone}, ours, err));
    }
    TRY(keys_read(keys, arguments, ours, err));
    return architecture->family == FAMILY_VIT ? read_vit(config, &architecture->config, ours, err)
                                              : STATUS_OK;
}

enum status timm_read(const struct json *config, struct config_reading *reading, struct error *err)
{
    TRY(read_data(config, reading->data, err));
    TRY(read_classes(config, reading, err));
    const char *tagged = json_string(config, "architecture", NULL);
    if (!tagged)
        return STATUS_OK;
    struct path name = path_format("%.*s", (int)strcspn(tagged, "."), tagged);
    const char *ours = string_equal(name.text, timms_v2) ? our_v2 : name.text;
    TRY(keys_set(reading->model, "arch", json_new_string(ours), err));
    TRY(keys_set(reading->model, "library", json_new_string("timm"), err));
    int row = architecture_find(ours);
    if (row < 0)
        return architecture_refuse(ours, err);
    TRY(keys_set(reading->model, "config", json_new(JSON_OBJECT), err));
    return read_arguments(config, &architectures[row], json_member(reading->model, "config"), err);
}

/* What model_args cannot change must be the named model's own. */
static int find_base(const struct model_spec *model, const struct model_config *config)
{
    const struct architecture *own = &architectures[model->arch];
    if (config->distilled != own->config.distilled)
        return architecture_find(config->distilled ? "deit_base_distilled_patch16_224"
                                                   : "deit_base_patch16_224");
    if (config->bottleneck != own->config.bottleneck)
        return architecture_find(config->bottleneck ? "resnet50" : "resnet18");
    for (int i = 0; i < COUNT_OF(stand_ins); i++)
        if (string_equal(stand_ins[i].ours, own->name))
            return architecture_find(stand_ins[i].theirs);
    return model->arch;
}

/* A ViT is built for one size, unless it is told otherwise. */
static bool is_dynamic(struct config_writing writing, const struct model_config *config)
{
    const int *size = writing.data->size.items;
    return config->image_size && (size[0] != config->image_size || size[1] != config->image_size);
}

static enum status write_arguments(struct config_writing writing, int base,
                                   struct json_writer *writer, struct error *err)
{
    struct model_config config = model_spec_config(writing.model);
    struct json *ours = NULL, *named = NULL;
    enum status status = described_write_config(writing.model, &ours, err);
    if (status == STATUS_OK)
        status = described_write_config(&(struct model_spec){base}, &named, err);
    json_begin_object(writer, "model_args");
    keys_write(keys_of(architectures[base].family), ours, named, writer);
    if (is_dynamic(writing, &config))
        json_put_flag(writer, "dynamic_img_size", true);
    if (writing.data->channels != 3)
        json_put_integer(writer, "in_chans", writing.data->channels);
    json_end_object(writer);
    json_free(ours);
    json_free(named);
    return status;
}

static void write_preparation(const struct data_spec *data, bool is_fixed,
                              struct json_writer *writer)
{
    const double shape[] = {data->channels, data->size.items[0], data->size.items[1]};
    json_begin_object(writer, "pretrained_cfg");
    json_put_numbers(writer, "input_size", shape, COUNT_OF(shape));
    json_put_flag(writer, "fixed_input_size", is_fixed);
    json_put_string(writer, "interpolation", interpolation_names[spec_choice(data->interpolation)]);
    json_put_number(writer, "crop_pct", isnan(data->crop_fraction) ? 1 : data->crop_fraction);
    json_put_string(writer, "crop_mode", crop_modes[spec_choice(data->resize)]);
    json_put_numbers(writer, "mean", data->mean.items, data->mean.count);
    json_put_numbers(writer, "std", data->std.items, data->std.count);
    json_end_object(writer);
}

enum status timm_write(struct config_writing writing, struct json_writer *writer,
                       struct spelling *spelling, struct error *err)
{
    enum { STAGES = 4 };
    struct model_config config = model_spec_config(writing.model);
    int base = find_base(writing.model, &config);
    const struct architecture *named = &architectures[base];
    *spelling = (struct spelling){naming_of_architecture(named, LIBRARY_TIMM)};
    if (!spelling->naming)
        return error_set(err, ERR_INPUT, "timm has no %s", named->name);
    if (config.depths.count && config.depths.count != STAGES)
        return error_set(err, ERR_INPUT, "model.config.depths: timm's have %d stages", STAGES);
    if (!crop_modes[spec_choice(writing.data->resize)])
        return error_set(err, ERR_INPUT, "data.resize: timm does not pad with black");
    json_begin_object(writer, NULL);
    json_put_string(writer, "architecture",
                    string_equal(named->name, our_v2) ? timms_v2 : named->name);
    json_put_integer(writer, "num_classes", writing.class_count);
    json_put_strings(writer, "label_names", writing.classes, writing.class_count);
    TRY(write_arguments(writing, base, writer, err));
    write_preparation(writing.data, named->family == FAMILY_VIT && !is_dynamic(writing, &config),
                      writer);
    json_end_object(writer);
    return STATUS_OK;
}
