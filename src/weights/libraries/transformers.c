/* transformers' config.json gives a type of model, and every size. Like the library, this passes
 * over keys that the type does not have. */
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "experiment/described.h"
#include "weights/libraries/configs.h"
#include "weights/libraries/keys.h"

static struct json *times_width(const struct json *value, const struct json *config, bool inwards)
{
    double width = fmax(json_number(config, "width", 1), 1), number = value->number;
    return json_is(value, JSON_NUMBER)
               ? json_new_number(inwards ? number / width : floor(number * width + 1e-6))
               : NULL;
}

static struct json *whole(const struct json *value, const struct json *config, bool inwards)
{
    (void)config;
    return inwards || json_is_integer(value) ? json_copy(value) : NULL;
}

static struct json *block_type(const struct json *value, const struct json *config, bool inwards)
{
    static const char *const types[] = {"basic", "bottleneck", NULL};
    (void)config;
    if (!inwards)
        return json_new_string(types[json_is(value, JSON_TRUE) != 0]);
    int type = json_is(value, JSON_STRING) ? string_index(types, value->text) : -1;
    return type < 0 ? NULL : json_new_flag(type);
}

/* transformers counts the channels that leave a bottleneck, and Stoker those within it. */
static struct json *stage_widths(const struct json *value, const struct json *config, bool inwards)
{
    double factor = !json_flag(config, "bottleneck") ? 1 : inwards ? 0.25 : 4;
    struct json *widths = json_copy(value);
    for (struct json *width = widths ? widths->child : NULL; width; width = width->next)
        width->number *= factor;
    return widths;
}

/* clang-format off */
#define KEYS(name, ...) static const struct library_key name[] = {__VA_ARGS__, {NULL}}
#define EPS(usual) {"layer_norm_eps", "eps", usual, .is_real = true}
#define GELU {"hidden_act", NULL, "\"gelu\""}
#define ENCODER(patch) \
    {"hidden_size", "width", "768"}, {"num_hidden_layers", "depth", "12"}, {"num_attention_heads", "heads", "12"}, \
    {"image_size", "image_size", "224", key_square}, {"patch_size", "patch", patch, key_square}, \
    {"qkv_bias", "qkv_bias", "true"}, GELU, {"pruned_heads", NULL, "{}"}
#define DINOV2(patch) \
    ENCODER(patch), EPS("1e-6"), {"mlp_ratio", "mlp_ratio", "4", whole}, {"use_swiglu_ffn", NULL, "false"}
#define CONVNEXT \
    {"hidden_sizes", "widths", "[96, 192, 384, 768]"}, {"depths", "depths", "[3, 3, 9, 3]"}, \
    {"patch_size", "patch", "4", key_square}, EPS("1e-12"), GELU

KEYS(common_keys, {"quantization_config", NULL, "{}"}, {"auto_map", NULL, "{}"});
KEYS(vit_keys, ENCODER("16"), EPS("1e-12"), {"intermediate_size", "mlp_ratio", "3072", times_width});
KEYS(dinov2_keys, DINOV2("14"));
KEYS(registers_keys, DINOV2("16"), {"num_register_tokens", "registers", "4"});
KEYS(convnext_keys, CONVNEXT, {"layer_scale_init_value", "layer_scale", "1e-6", .is_real = true});
KEYS(convnextv2_keys, CONVNEXT);
KEYS(resnet_keys,
    {"embedding_size", "width", "64"}, {"layer_type", "bottleneck", "\"bottleneck\"", block_type},
    {"hidden_sizes", "widths", "[256, 512, 1024, 2048]", stage_widths}, {"depths", "depths", "[3, 4, 6, 3]"},
    {"hidden_act", NULL, "\"relu\""}, {"downsample_in_first_stage", NULL, "false"},
    {"downsample_in_bottleneck", NULL, "false"});

#define CROPPED "\"image_mean\": [0.485, 0.456, 0.406], \"image_std\": [0.229, 0.224, 0.225], \"crop_pct\": 0.875"

static const struct type {
    const char *name, *classifier; /* the second is the class that Stoker follows */
    const char *arch;              /* that has all that the keys and the naming do not say */
    const struct library_key *keys;
    const char *processor;         /* its kind */
} types[] = {
    {"vit", "ViTForImageClassification", "vit", vit_keys, "ViT"},
    {"deit", "DeiTForImageClassificationWithTeacher", "deit_base_distilled_patch16_224", vit_keys, "DeiT"},
    {"dinov2", "Dinov2ForImageClassification", "vit_base_patch14_dinov2", dinov2_keys, "Bit"},
    {"dinov2_with_registers", "Dinov2WithRegistersForImageClassification", "vit_base_patch14_reg4_dinov2", registers_keys, "Bit"},
    {"convnext", "ConvNextForImageClassification", "convnext", convnext_keys, "ConvNext"},
    {"convnextv2", "ConvNextV2ForImageClassification", "convnextv2_tiny", convnextv2_keys, "ConvNext"},
    {"resnet", "ResNetForImageClassification", "resnet", resnet_keys, "ConvNext"},
};
/* clang-format on */

static const char multi_label[] = "multi_label_classification";

bool transformers_claims(const struct json *config)
{
    return json_string(config, "model_type", NULL) != NULL;
}

static const struct type *find_type(const char *name)
{
    for (int i = 0; i < COUNT_OF(types); i++)
        if (string_equal(types[i].name, name))
            return &types[i];
    return NULL;
}

static enum status refuse_type(const char *name, struct error *err)
{
    struct text known = {0};
    for (int i = 0; i < COUNT_OF(types); i++)
        text_add_item(&known, ", ", types[i].name);
    error_format(err, ERR_INPUT,
                 "unknown model_type \"%.60s\"; the supported types of transformers are %s", name,
                 text_string(&known));
    text_free(&known);
    return ERR_INPUT;
}

static const struct naming *naming_of(const struct type *type)
{
    return naming_find(architectures[architecture_find(type->arch)].family, LIBRARY_TRANSFORMERS,
                       type->name);
}

/* LABEL_0 and so on are what the library calls classes that have no names. */
static enum status read_names(const struct json *labels, struct json **classes, struct error *err)
{
    struct pool pool = {0};
    int count = json_size(labels), named = 0;
    const char **names = pool_alloc(&pool, (size_t)count + 1, sizeof *names);
    enum status status = names ? STATUS_OK : error_memory(err);
    for (const struct json *label = labels->child; label && status == STATUS_OK;
         label = label->next) {
        int64_t id;
        if (!string_to_integer(label->key, &id) || id < 0 || id >= count || names[id] ||
            !json_is(label, JSON_STRING))
            status =
                error_set(err, ERR_INPUT, "its id2label does not name classes 0 to %d", count - 1);
        else
            named += !string_after(names[id] = label->text, "LABEL_");
    }
    if (status == STATUS_OK && named && !(*classes = json_new_strings(names, count)))
        status = error_memory(err);
    pool_free(&pool);
    return status;
}

static enum status read_classes(const struct json *config, const struct type *type,
                                struct config_reading *reading, struct error *err)
{
    const struct json *labels = json_member(config, "id2label"),
                      *classes = json_member(config, "architectures");
    const char *class = json_as_string(json_item(classes, 0));
    if (class && !string_equal(class, type->classifier))
        return strstr(class, "ForImageClassification") ? keys_refuse(classes, err) : STATUS_OK;
    double count = json_is(labels, JSON_OBJECT) ? json_size(labels)
                                                : json_number(config, "num_labels", class ? 2 : 0);
    reading->is_multi_label = string_equal(json_string(config, "problem_type", ""), multi_label);
    if (count < 2)
        return STATUS_OK;
    TRY(keys_set(reading->model, "classes", json_new_number(count), err));
    return json_is(labels, JSON_OBJECT) ? read_names(labels, &reading->classes, err) : STATUS_OK;
}

/* As the type's best known models have it. DINOv2's table is for larger images than it is given. */
static enum status guess_data(const struct json *config, const struct type *type, int channels,
                              struct json *data, struct error *err)
{
    enum { USUAL = 224 };
    int64_t side = json_integer(config, "image_size", USUAL);
    if (string_after(type->name, "dinov2") && side > USUAL &&
        USUAL % MAX(json_integer(config, "patch_size", 1), 1) == 0)
        side = USUAL;
    bool is_vit = string_equal(type->name, "vit");
    struct json *usual = json_from(
        path_format("{\"size\": %lld%s}", (long long)side, is_vit ? "" : ", " CROPPED).text);
    enum status status =
        usual ? processor_read(usual, is_vit ? "ViT" : "ConvNext", channels, data, err)
              : error_memory(err);
    json_free(usual);
    return status;
}

enum status transformers_read(const struct json *config, const struct json *processor,
                              struct config_reading *reading, struct error *err)
{
    const char *name = json_string(config, "model_type", "");
    const struct type *type = find_type(name);
    if (!type)
        return refuse_type(name, err);
    struct json *model = reading->model;
    TRY(keys_set(model, "arch", json_new_string(type->arch), err));
    TRY(keys_set(model, "library", json_new_string("transformers"), err));
    TRY(keys_set(model, "config", json_from(path_format("{%s}", naming_of(type)->conventions).text),
                 err));
    TRY(read_classes(config, type, reading, err));
    TRY(keys_read(common_keys, config, NULL, err));
    TRY(keys_read(type->keys, config, json_member(model, "config"), err));

    int channels = (int)CLAMP(json_integer(config, "num_channels", 3), 0, INT16_MAX);
    reading->guesses_data = json_size(processor) == 0;
    if (reading->guesses_data)
        return guess_data(config, type, channels, reading->data, err);
    if (processor_read(processor, type->processor, channels, reading->data, err) != STATUS_OK)
        return error_prefix(err, "its preprocessor_config.json");
    return STATUS_OK;
}

static const struct type *type_of(enum family family, const struct model_config *config)
{
    if (family == FAMILY_VIT && config->layer_scale > 0)
        return find_type(config->registers ? "dinov2_with_registers" : "dinov2");
    if (family == FAMILY_VIT)
        return find_type(config->distilled ? "deit" : "vit");
    if (family == FAMILY_CONVNEXT)
        return find_type(config->grn ? "convnextv2" : "convnext");
    return family == FAMILY_RESNET ? find_type("resnet") : NULL;
}

static void write_classes(struct config_writing writing, struct json_writer *writer)
{
    json_put_string(writer, "problem_type",
                    writing.is_multi_label ? multi_label : "single_label_classification");
    json_begin_object(writer, "id2label");
    for (int i = 0; i < writing.class_count; i++)
        json_put_string(writer, path_format("%d", i).text, writing.classes[i]);
    json_end_object(writer);
}

enum status transformers_write(struct config_writing writing, struct json_writer *writer,
                               struct spelling *spelling, struct error *err)
{
    struct model_config config = model_spec_config(writing.model);
    const struct type *type = type_of(architectures[writing.model->arch].family, &config);
    const int *size = writing.data->size.items;
    if (!type)
        return error_set(err, ERR_INPUT, "Stoker writes no %s for transformers",
                         model_spec_name(writing.model));
    if (type->keys == vit_keys && size[0] != size[1])
        return error_set(err, ERR_INPUT,
                         "data.size: Stoker writes only a square ViT for transformers");
    *spelling = (struct spelling){naming_of(type), true};
    struct json *ours;
    TRY(described_write_config(writing.model, &ours, err));
    json_begin_object(writer, NULL);
    json_put_strings(writer, "architectures", &type->classifier, 1);
    json_put_string(writer, "model_type", type->name);
    json_put_integer(writer, "num_channels", writing.data->channels);
    if (naming_of(type)->family == FAMILY_CONVNEXT)
        json_put_integer(writer, "num_stages", config.depths.count);
    keys_write(type->keys, ours, NULL, writer);
    write_classes(writing, writer);
    json_end_object(writer);
    json_free(ours);
    return STATUS_OK;
}
