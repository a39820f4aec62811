/* The schema's rows for the data. */
#include "experiment/schema_rows.h"

/* clang-format off */

const char *const dataset_names[] = {"fashion-mnist", "mnist", "cifar10", "cifar100", "shapes", NULL};
const char *const split_names[] = {"train", "val", "test", NULL};
const char *const layout_names[] = {"auto", "folders", "table", NULL};
const char *const split_by_names[] = {"auto", "folder", "none", NULL};
const char *const na_names[] = {"auto", "missing", "class", NULL};
const char *const merge_names[] = {"auto", "merge", "keep", NULL};
const char *const orientation_names[] = {"any", "exif_short", NULL};
const char *const background_names[] = {"auto", "white", "grey", "black", NULL};
const char *const resize_names[] = {"crop", "stretch", "pad", "border", NULL};
const char *const interpolation_names[] = {"bilinear", "bicubic", NULL};
const char *const rounding_names[] = {"none", "pixel", "floor", NULL};
const char *const format_names[] = {"png", "jpeg", "webp", "bmp", "tiff", "gif", NULL};
const char *const token_names[] = {"characters", "bytes", "words", NULL};
static const char *const sampler_names[] = {"shuffle", "balanced", NULL};
static const char *const corrupt_names[] = {"skip", "error", NULL};

#define IN augment_spec
#define PROB(usual) {"prob", FIELD_NUMBER, AT(prob), usual, "The probability of applying this augmentation to an image.", RANGE(0, 1)}
#define BOX(usual_scale, usual_ratio) \
    {"scale", FIELD_NUMBER, LIST_AT(box.scale), usual_scale, "The minimum and maximum area of the box, as fractions of the image's area.", RANGE(0.001, 1), .most_items = 2}, \
    {"ratio", FIELD_NUMBER, LIST_AT(box.ratio), usual_ratio, "The minimum and maximum aspect ratio of the box (width / height).", RANGE(0.01, 100), .most_items = 2}
static const struct section augment = {"augment", .kind_is_required = true,
    .kinds = (const struct kind[AUGMENT_COUNT + 1]){
    [AUGMENT_FLIP] = {"flip", "Flips the image horizontally.", FIELDS(PROB("0.5"))},
    [AUGMENT_PAD_CROP] = {"pad_crop", "Pads with black, then crops back to size at a random place.", FIELDS(
        {"padding", FIELD_INTEGER, AT(padding), "4", "Pixels added on each side.", RANGE(0, 1024)})},
    [AUGMENT_RESIZED_CROP] = {"random_resized_crop", "Crops a random box from the original image and resizes it to `data.size`, instead of applying `data.resize`. It must be the first augmentation.", FIELDS(
        BOX("[0.08, 1]", "[0.75, 1.3333]"))},
    [AUGMENT_ROTATE] = {"rotate", "Rotates the image about its centre, and fills the corners with black.", FIELDS(
        {"degrees", FIELD_NUMBER, AT(degrees), "15", "The maximum angle, in either direction.", RANGE(0, 180)},
        PROB("1"))},
    [AUGMENT_COLOR_JITTER] = {"color_jitter", "Randomly changes brightness, contrast, saturation and hue, in a random order.", FIELDS(
        {"brightness", FIELD_NUMBER, AT(jitter.brightness), "0.4", "Brightness is multiplied by a random factor between 1 - this and 1 + this.", RANGE(0, 10)},
        {"contrast", FIELD_NUMBER, AT(jitter.contrast), "0.4", "Contrast is scaled by a random factor between 1 - this and 1 + this.", RANGE(0, 10)},
        {"saturation", FIELD_NUMBER, AT(jitter.saturation), "0.4", "Saturation is scaled by a random factor between 1 - this and 1 + this.", RANGE(0, 10)},
        {"hue", FIELD_NUMBER, AT(jitter.hue), "0", "The maximum shift of hue, as a fraction of the colour circle.", RANGE(0, 0.5)},
        PROB("1"))},
    [AUGMENT_CUTOUT] = {"cutout", "Fills a square with the mean colour. Its centre may be anywhere.", FIELDS(
        {"size", FIELD_INTEGER, AT(side), OPEN, "The side of the square, in pixels. The default is half of the image's shorter side.", RANGE(1, 4096)},
        PROB("1"))},
    [AUGMENT_ERASING] = {"random_erasing", "Fills a random box inside the image with the mean colour.", FIELDS(
        BOX("[0.02, 0.33]", "[0.3, 3.3]"), PROB("0.5"))},
    [AUGMENT_RAND] = {"rand_augment", "RandAugment: applies operations that are chosen at random from fourteen, all with the same magnitude.", FIELDS(
        {"ops", FIELD_INTEGER, AT(rand.ops), "2", "The number of operations that are applied to each image.", RANGE(1, 16)},
        {"magnitude", FIELD_NUMBER, AT(rand.magnitude), "9", "The magnitude of the operations.", RANGE(0, 30)})},
    [AUGMENT_MIX] = {"augmix", "AugMix: blends the image with augmented copies of itself, each made by a chain of operations. There is no consistency loss.", FIELDS(
        {"severity", FIELD_INTEGER, AT(mix.severity), "3", "The upper limit of each operation's random magnitude.", RANGE(1, 10)},
        {"width", FIELD_INTEGER, AT(mix.width), "3", "The number of augmentation chains.", RANGE(1, SPEC_MOST_CHAINS)},
        {"depth", FIELD_INTEGER, AT(mix.depth), OPEN, "The number of operations in a chain. By default it is random, from 1 to 3.", RANGE(1, 16)},
        {"alpha", FIELD_NUMBER, AT(mix.alpha), "1", "The parameter of the Beta and Dirichlet distributions that the mixing weights are drawn from.", RANGE(0.01, 100)})},
}};
#undef IN

#define IN data_spec
const struct section data_section = {"data", FIELDS(
    {"dataset", FIELD_CHOICE, AT(dataset), OPEN, "A data set that Stoker knows by name.",
     .choices = dataset_names, .alternative = 1, IMAGES},
    {"root", FIELD_PATH, AT(root), OPEN, "The folder that holds the files of `dataset`, if they are not in a standard location.",
     .alternative = 1, IMAGES},
    {"path", FIELD_PATH, AT(path), OPEN, "A data set on disk; its format and splits are detected.",
     .alternative = 2, IMAGES},
    {"train", FIELD_PATH, AT(splits[SPLIT_TRAIN]), OPEN, "The training set: a folder of class folders, a list, a table, multi-label JSON, or an IDX or CIFAR file.",
     .alternative = 3, IMAGES},
    {"text", FIELD_PATH, AT(splits[SPLIT_TRAIN]), OPEN, "A UTF-8 text file to train a language model on.",
     .alternative = 3, TEXT},
    {"val", FIELD_PATH, AT(splits[SPLIT_VAL]), OPEN, "The validation set, which is used to choose the best model.", .alternative = 3},
    {"test", FIELD_PATH, AT(splits[SPLIT_TEST]), OPEN, "The test set, which is evaluated once, at the end of training.", .alternative = 3},
    {"fixes", FIELD_PATH, AT(fixes), OPEN, "A table of images to relabel or drop, as `stoker audit` writes it. A run keeps its own copy.",
     .is_omissible = true, IMAGES},
    {"merge", FIELD_RENAMINGS, AT(merge), OPEN, "Merges classes into others, as in `{\"Dog\": \"dog\"}`. If the target is not an existing class, the class is renamed.",
     .is_omissible = true, IMAGES},
    {"exclude", FIELD_STRING, LIST_AT(exclude), OPEN, "Files and folders to leave out, by their paths from the data's folder or by shell patterns.",
     .most_items = 50000, .is_omissible = true, IMAGES},
    {"tokens", FIELD_CHOICE, AT(tokens), OPEN, "How the text is tokenised. The default is `characters`.",
     .choices = token_names, TEXT},
    {"sequence_length", FIELD_INTEGER, AT(sequence_length), OPEN, "The number of tokens in each training sequence. The default is 64.",
     RANGE(1, 65536), TEXT},
    {"file", FIELD_STRING, AT(file), OPEN, "The column of a label table (such as a CSV file) that holds the file names. By default it is detected from its contents and heading.", IMAGES},
    {"label", FIELD_STRING, AT(label), OPEN, "The column of a label table that holds the labels. By default it is detected from its heading.", IMAGES},
    {"encoding", FIELD_STRING, AT(encoding), OPEN, "The character encoding of tables, lists and text, as `iconv -l` names it. The default is UTF-8."},
    {"separator", FIELD_STRING, AT(separator), OPEN, "The characters that separate several labels in one cell of a table, or the word `space` or `none`.", IMAGES},
    {"prefer", FIELD_STRING, AT(prefer), OPEN, "The tables or folders to use when several could match, as names separated by commas.", IMAGES},
    {"layout", FIELD_CHOICE, AT(layout), "\"auto\"", "Whether the labels come from the class folders or from a table, when the data has both.",
     .choices = layout_names, IMAGES},
    {"split_by", FIELD_CHOICE, AT(split_by), "\"auto\"", "Whether a folder with a name such as `val` is treated as a split when it is beside the class folders, inside them, or in a table's paths.",
     .choices = split_by_names, IMAGES},
    {"na", FIELD_CHOICE, AT(na), "\"auto\"", "Whether `NA`, `NULL` and the like stand for a missing label, or are classes.",
     .choices = na_names, IMAGES},
    {"spellings", FIELD_CHOICE, AT(spellings), "\"auto\"", "Whether class names that are spelt nearly alike, such as `cat` and `CAT`, are merged into one class.",
     .choices = merge_names, IMAGES},
    {"repeats", FIELD_CHOICE, AT(repeats), "\"auto\"", "Whether rows that name the same image are merged into one sample with all of their labels.",
     .choices = merge_names, IMAGES},
    {"formats", FIELD_CHOICE, LIST_AT(formats), OPEN, "The image file formats to use. By default all are used.",
     .choices = format_names, .most_items = IMAGE_FORMATS, IMAGES},
    {"orientation", FIELD_CHOICE, AT(orientation), OPEN, "Which orientation tags are used to rotate an image upright. The default, `any`, uses every tag that Pillow uses. `exif_short` uses only the 16-bit tag of an EXIF block.",
     .choices = orientation_names, IMAGES},
    {"levels", FIELD_INTEGER, LIST_AT(levels), OPEN, "The pixel values that map to black and white, in images of more than 8 bits. By default they are measured on the training images.",
     RANGE(INT16_MIN, UINT16_MAX), .most_items = 2, IMAGES},
    {"background", FIELD_CHOICE, AT(background), OPEN, "The background colour for transparent images. The default, `auto`, is white, or grey if white would hide the picture.",
     .choices = background_names, IMAGES},
    {"size", FIELD_INTEGER, LIST_AT(size), OPEN, "The input size in pixels: height and width, or one number for both. By default it is chosen from the images.",
     RANGE(1, 4096), .most_items = 2, IMAGES},
    {"channels", FIELD_INTEGER, AT(channels), OPEN, "The number of input channels: 1 for greyscale or 3 for colour. By default it is chosen from the images.",
     RANGE(1, 3), IMAGES},
    {"mean", FIELD_NUMBER, LIST_AT(mean), OPEN, "The mean of each channel for input normalisation, on a scale of 0 to 1. By default it is measured on the data.",
     RANGE(0, 1), .most_items = 3, IMAGES},
    {"std", FIELD_NUMBER, LIST_AT(std), OPEN, "The standard deviation of each channel for input normalisation, on a scale of 0 to 1. By default it is measured on the data.",
     RANGE(0.001, 1), .most_items = 3, IMAGES},
    {"resize", FIELD_CHOICE, AT(resize), OPEN, "How an image with another aspect ratio is fitted to `size`: `crop` takes a centre crop, `stretch` distorts it, `pad` pads with black, and `border` pads with the mean colour. The default is `crop`, or `stretch` for re-identification.",
     .choices = resize_names, IMAGES},
    {"crop_fraction", FIELD_NUMBER, AT(crop_fraction), OPEN, "The fraction of an image's shorter side that the centre crop keeps (`crop_pct` in timm). The default is 1.",
     RANGE(0.1, 1), IMAGES},
    {"crop_rounding", FIELD_CHOICE, AT(crop_rounding), OPEN, "With `pixel`, an image is resized to whole pixels and then cropped, as torchvision and timm do. `floor` is the same, but rounds the crop's corner down, as transformers does. The default is `none`.",
     .choices = rounding_names, IMAGES},
    {"interpolation", FIELD_CHOICE, AT(interpolation), OPEN, "The interpolation that is used to resize images. The default is `bilinear`.",
     .choices = interpolation_names, IMAGES},
    {"val_fraction", FIELD_NUMBER, AT(val_fraction), OPEN, "If there is no `val` split, this fraction of each training class (or of the text, from its end) becomes the validation set. The default is 0.1. For re-identification it is a fraction of the identities, and the default is 0.",
     FRACTION},
    {"group", FIELD_STRING, AT(group), OPEN, "Keeps related images together, either all in the training set or all in the validation set. Give a table's column, or a regular expression on the file name.", IMAGES},
    {"split_seed", FIELD_INTEGER, AT(split_seed), "0", "The random seed for choosing the validation set, and the subsets for `limit` and `train_limit`.", RANGE(0, LARGEST_INTEGER), IMAGES},
    {"limit", FIELD_INTEGER, AT(limit), OPEN, "Uses at most this many samples of each split, keeping the class proportions. For text, it uses the beginning.",
     RANGE(1, INT_MAX)},
    {"train_limit", FIELD_INTEGER, AT(train_limit), OPEN, "Like `limit`, but only for the training set. With the `balanced` sampler, the largest classes lose images first.",
     RANGE(1, INT_MAX)},
    {"sampler", FIELD_CHOICE, AT(sampler), "\"shuffle\"", "`shuffle` draws each image once per epoch; `balanced` draws each class equally often.",
     .choices = sampler_names, IMAGES},
    {"on_corrupt", FIELD_CHOICE, AT(on_corrupt), "\"skip\"", "What to do with an image that cannot be decoded: `skip` reports it and continues, and `error` ends the run.",
     .choices = corrupt_names, IMAGES},
    {"augment", FIELD_SECTION, LIST_AT(augment), "[]", "The data augmentations, which are applied to each training image in this order.",
     .section = &augment, .most_items = 64, IMAGES})};
#undef IN

/* clang-format on */

const char *schema_augment_name(enum augment_type type)
{
    return augment.kinds[type].name;
}
