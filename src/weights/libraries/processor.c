/* transformers' preprocessor_config.json, as its processors that use Pillow follow it. */
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "weights/libraries/configs.h"
#include "weights/libraries/keys.h"

enum { BILINEAR = 2, BICUBIC = 3, LEAST_STRETCHED = 384 };

static const char *const filters[] = {"nearest", "lanczos", "bilinear",
                                      "bicubic", "box",     "hamming"};

/* clang-format off */
static const struct kind {
    const char *name;
    int side, crop, filter;
    bool is_square;    /* one number for its size is of both sides, not the shorter */
    bool has_crop_pct; /* its size is the crop's; and from LEAST_STRETCHED on it does not crop */
    double mean[3], std[3];
} kinds[] = {
    {"ViT", 224, 0, BILINEAR, true, false, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    {"DeiT", 256, 224, BICUBIC, true, false, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    {"Bit", 224, 224, BICUBIC, false, false, {0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711}},
    {"ConvNext", 384, 0, BICUBIC, false, true, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
};
/* clang-format on */

/* Height and width, or with `is_shorter` the shorter side twice. */
struct sides {
    double of[2];
    bool is_shorter;
};

static bool is_on(const struct json *processor, const char *key, bool usual)
{
    const struct json *flag = json_member(processor, key);
    return json_is_flag(flag) ? json_is(flag, JSON_TRUE) : usual;
}

/* Of a key's members, those that are not in use may be null. */
static int count_given(const struct json *object)
{
    int count = 0;
    for (const struct json *member = object->child; member; member = member->next)
        count += !json_is(member, JSON_NULL);
    return count;
}

static bool is_side(double pixels)
{
    return pixels >= 1 && pixels <= INT16_MAX && pixels == floor(pixels);
}

static enum status read_sides(const struct json *size, int usual, bool is_square,
                              struct sides *sides, struct error *err)
{
    double side = json_is(size, JSON_NUMBER) ? size->number : usual;
    double shorter = json_number(size, "shortest_edge", 0);
    *sides = (struct sides){{side, side}, !is_square};
    if (!size || json_is(size, JSON_NULL))
        return STATUS_OK;
    if (json_is(size, JSON_ARRAY) && count_given(size) == 2)
        *sides = (struct sides){{size->child->number, size->child->next->number}};
    else if (json_is(size, JSON_OBJECT) && count_given(size) == 2)
        *sides = (struct sides){{json_number(size, "height", 0), json_number(size, "width", 0)}};
    else if (!json_is(size, JSON_NUMBER))
        *sides = (struct sides){{shorter, shorter}, true};
    return is_side(sides->of[0]) && is_side(sides->of[1]) ? STATUS_OK : keys_refuse(size, err);
}

/* Framing gets the resized sides back from the crop's by a division, which it rounds down. */
static enum status put_framing(struct sides resized, struct sides crop, struct json *data,
                               struct error *err)
{
    double fraction = fmin(crop.of[0] / resized.of[0], crop.of[1] / resized.of[1]);
    while (floor(crop.of[0] / fraction) < resized.of[0] ||
           floor(crop.of[1] / fraction) < resized.of[1])
        fraction = nextafter(fraction, 0);
    if (crop.is_shorter || fraction > 1 || floor(crop.of[0] / fraction) != resized.of[0] ||
        floor(crop.of[1] / fraction) != resized.of[1])
        return error_set(err, ERR_INPUT,
                         "Stoker does not support its size and crop_size: the crop must be a fixed "
                         "size, within the resized image and in proportion to it");
    TRY(keys_set(data, "size", json_new_numbers(crop.of, 2), err));
    if (!resized.is_shorter) /* the usual mode is left open: re-identification has another */
        TRY(keys_set(data, "resize", json_new_string("stretch"), err));
    TRY(keys_set(data, "crop_fraction", json_new_number(fraction), err));
    return keys_set(data, "crop_rounding", json_new_string("floor"), err);
}

static enum status read_framing(const struct json *processor, const struct kind *kind,
                                struct json *data, struct error *err)
{
    static const struct library_key fixed[] = {
        {"do_resize", NULL, "true"}, {"do_pad", NULL, "false"}, {NULL}};
    const struct json *share = json_member(processor, "crop_pct");
    struct sides resized, crop;
    TRY(keys_read(fixed, processor, NULL, err));
    TRY(read_sides(json_member(processor, "size"), kind->side, kind->is_square, &resized, err));
    crop = resized;
    if (kind->has_crop_pct) {
        double fraction = json_number(processor, "crop_pct", 0.875);
        if (!(fraction >= 0.1))
            return keys_refuse(share, err);
        crop.is_shorter = false;
        resized.is_shorter = resized.of[0] < LEAST_STRETCHED;
        if (resized.is_shorter)
            resized.of[0] = resized.of[1] = floor(resized.of[0] / fraction);
    }
    if (is_on(processor, "do_center_crop", kind->crop > 0))
        TRY(read_sides(json_member(processor, "crop_size"), MAX(kind->crop, 1), true, &crop, err));
    return put_framing(resized, crop, data, err);
}

/* Stoker divides pixels by 255, so any other factor goes into the mean and the deviation. */
static enum status read_colours(const struct json *processor, const char *key,
                                const double usual[3], double plain, int channels,
                                struct json *data, struct error *err)
{
    const struct json *given = json_member(processor, path_format("image_%s", key).text);
    double factor = is_on(processor, "do_rescale", true)
                        ? 255 * json_number(processor, "rescale_factor", 1.0 / 255)
                        : 255;
    double values[3];
    for (int c = 0; c < 3; c++) {
        const struct json *value = json_is(given, JSON_ARRAY) ? json_item(given, c) : given;
        values[c] = !is_on(processor, "do_normalize", true) ? plain
                    : json_is(value, JSON_NUMBER)           ? value->number
                                                            : usual[c];
        values[c] /= fabs(factor - 1) < 1e-6 ? 1 : factor;
    }
    return keys_set(data, key, json_new_numbers(values, CLAMP(channels, 1, 3)), err);
}

enum status processor_read(const struct json *processor, const char *usual_kind, int channels,
                           struct json *data, struct error *err)
{
    static const char *const endings[] = {
        "", "ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor", NULL};
    const char *name = json_string(processor, "image_processor_type",
                                   json_string(processor, "feature_extractor_type", usual_kind));
    const struct kind *kind = NULL;
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (string_after(name, kinds[i].name) &&
            string_index(endings, name + strlen(kinds[i].name)) >= 0)
            kind = &kinds[i];
    if (!kind)
        return error_set(err, ERR_INPUT, "it is a %.60s, which Stoker does not support", name);
    int64_t filter = json_integer(processor, "resample", kind->filter);
    if (filter < 0 || filter >= COUNT_OF(filters))
        return keys_refuse(json_member(processor, "resample"), err);
    TRY(read_framing(processor, kind, data, err));
    TRY(keys_set(data, "interpolation", json_new_string(filters[filter]), err));
    TRY(keys_set(data, "channels", json_new_number(channels), err));
    TRY(read_colours(processor, "mean", kind->mean, 0, channels, data, err));
    return read_colours(processor, "std", kind->std, 1, channels, data, err);
}

static void put_sides(struct json_writer *writer, const char *key, struct sides sides)
{
    json_begin_object(writer, key);
    json_flatten(writer);
    json_put_number(writer, sides.is_shorter ? "shortest_edge" : "height", sides.of[0]);
    if (!sides.is_shorter)
        json_put_number(writer, "width", sides.of[1]);
    json_end_object(writer);
}

enum status processor_write(const struct data_spec *data, struct json_writer *writer,
                            struct error *err)
{
    int mode = spec_choice(data->resize);
    double fraction = isnan(data->crop_fraction) ? 1 : data->crop_fraction;
    struct sides crop = {{data->size.items[0], data->size.items[1]}};
    struct sides resized = {{floor(crop.of[0] / fraction), floor(crop.of[1] / fraction)},
                            mode == RESIZE_CROP};
    if (mode != RESIZE_CROP && mode != RESIZE_STRETCH)
        return error_set(err, ERR_INPUT, "data.resize: transformers' processors do not %s",
                         mode == RESIZE_PAD ? "pad" : "add a border");
    if (resized.is_shorter && crop.of[0] != crop.of[1])
        return error_set(err, ERR_INPUT,
                         "data.size: transformers' processors crop only to a square");
    json_begin_object(writer, NULL);
    json_put_string(writer, "image_processor_type",
                    resized.is_shorter ? "BitImageProcessor" : "DeiTImageProcessor");
    json_put_flag(writer, "do_convert_rgb", data->channels == 3);
    put_sides(writer, "size", resized);
    put_sides(writer, "crop_size", crop);
    json_put_integer(writer, "resample",
                     data->interpolation == INTERPOLATION_BICUBIC ? BICUBIC : BILINEAR);
    json_put_numbers(writer, "image_mean", data->mean.items, data->mean.count);
    json_put_numbers(writer, "image_std", data->std.items, data->std.count);
    json_end_object(writer);
    return STATUS_OK;
}
