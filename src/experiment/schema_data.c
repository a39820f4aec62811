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
#define PROB(usual) {"prob", FIELD_NUMBER, AT(prob), usual, "The probability that an image gets it.", RANGE(0, 1)}
#define BOX(usual_scale, usual_ratio) \
    {"scale", FIELD_NUMBER, LIST_AT(box.scale), usual_scale, "The least and the most of the image's area.", RANGE(0.001, 1), .most_items = 2}, \
    {"ratio", FIELD_NUMBER, LIST_AT(box.ratio), usual_ratio, "The least and the most width over height.", RANGE(0.01, 100), .most_items = 2}
static const struct section augment = {"augment", .kind_is_required = true,
    .kinds = (const struct kind[AUGMENT_COUNT + 1]){
    [AUGMENT_FLIP] = {"flip", "Mirrors left and right.", FIELDS(PROB("0.5"))},
    [AUGMENT_PAD_CROP] = {"pad_crop", "Pads with black, then crops back to size at a random place.", FIELDS(
        {"padding", FIELD_INTEGER, AT(padding), "4", "Pixels added on each side.", RANGE(0, 1024)})},
    [AUGMENT_RESIZED_CROP] = {"random_resized_crop", "Stretches a random box of the whole image to size, in place of `resize`. It must come first.", FIELDS(
        BOX("[0.08, 1]", "[0.75, 1.3333]"))},
    [AUGMENT_ROTATE] = {"rotate", "Turns about the centre, and fills the corners with black.", FIELDS(
        {"degrees", FIELD_NUMBER, AT(degrees), "15", "The most, either way.", RANGE(0, 180)},
        PROB("1"))},
    [AUGMENT_COLOR_JITTER] = {"color_jitter", "Changes these four, in a random order.", FIELDS(
        {"brightness", FIELD_NUMBER, AT(jitter.brightness), "0.4", "Its factor is within this of 1.", RANGE(0, 10)},
        {"contrast", FIELD_NUMBER, AT(jitter.contrast), "0.4", "Likewise.", RANGE(0, 10)},
        {"saturation", FIELD_NUMBER, AT(jitter.saturation), "0.4", "Likewise.", RANGE(0, 10)},
        {"hue", FIELD_NUMBER, AT(jitter.hue), "0", "The most that it turns, as a share of the circle.", RANGE(0, 0.5)},
        PROB("1"))},
    [AUGMENT_CUTOUT] = {"cutout", "Fills a square with the mean colour. Its centre may be anywhere.", FIELDS(
        {"size", FIELD_INTEGER, AT(side), OPEN, "Its side, in pixels. Left open, it is half the image's short side.", RANGE(1, 4096)},
        PROB("1"))},
    [AUGMENT_ERASING] = {"random_erasing", "Fills a random box inside the image with the mean colour.", FIELDS(
        BOX("[0.02, 0.33]", "[0.3, 3.3]"), PROB("0.5"))},
    [AUGMENT_RAND] = {"rand_augment", "RandAugment: changes drawn from fourteen, all of one strength.", FIELDS(
        {"ops", FIELD_INTEGER, AT(rand.ops), "2", "How many.", RANGE(1, 16)},
        {"magnitude", FIELD_NUMBER, AT(rand.magnitude), "9", "Their strength.", RANGE(0, 30)})},
    [AUGMENT_MIX] = {"augmix", "AugMix: blends the image with chains of changes to it. There is no consistency loss.", FIELDS(
        {"severity", FIELD_INTEGER, AT(mix.severity), "3", "Each change's strength is drawn from below this.", RANGE(1, 10)},
        {"width", FIELD_INTEGER, AT(mix.width), "3", "How many chains.", RANGE(1, SPEC_MOST_CHAINS)},
        {"depth", FIELD_INTEGER, AT(mix.depth), OPEN, "Changes in a chain. Left open, it is drawn from 1 to 3.", RANGE(1, 16)},
        {"alpha", FIELD_NUMBER, AT(mix.alpha), "1", "Of the Beta and the Dirichlet that weigh the blend.", RANGE(0.01, 100)})},
}};
#undef IN

#define IN data_spec
const struct section data_section = {"data", FIELDS(
    {"dataset", FIELD_CHOICE, AT(dataset), OPEN, "A data set that Stoker knows by name.",
     .choices = dataset_names, .alternative = 1, IMAGES},
    {"root", FIELD_PATH, AT(root), OPEN, "The folder of the named data set's files, if it is not a usual one.",
     .alternative = 1, IMAGES},
    {"path", FIELD_PATH, AT(path), OPEN, "A data set on disk; its format and splits are detected.",
     .alternative = 2, IMAGES},
    {"train", FIELD_PATH, AT(splits[SPLIT_TRAIN]), OPEN, "The training split: a folder of class folders, a list, a table, multi-label JSON, or an IDX or CIFAR file.",
     .alternative = 3, IMAGES},
    {"text", FIELD_PATH, AT(splits[SPLIT_TRAIN]), OPEN, "A UTF-8 file, for a model that learns to continue it.",
     .alternative = 3, TEXT},
    {"val", FIELD_PATH, AT(splits[SPLIT_VAL]), OPEN, "The split that picks the best model.", .alternative = 3},
    {"test", FIELD_PATH, AT(splits[SPLIT_TEST]), OPEN, "The split that is scored once, at the end.", .alternative = 3},
    {"fixes", FIELD_PATH, AT(fixes), OPEN, "A table of images to relabel or drop, as `stoker audit` writes it. A run keeps its own copy.",
     .is_omissible = true, IMAGES},
    {"merge", FIELD_RENAMINGS, AT(merge), OPEN, "Classes that are to become others, as in `{\"Dog\": \"dog\"}`. A new name renames a class.",
     .is_omissible = true, IMAGES},
    {"exclude", FIELD_STRING, LIST_AT(exclude), OPEN, "Files and folders to leave out, by their paths from the data's folder or by shell patterns.",
     .most_items = 50000, .is_omissible = true, IMAGES},
    {"tokens", FIELD_CHOICE, AT(tokens), OPEN, "What the text is cut into. Left open, it is `characters`.",
     .choices = token_names, TEXT},
    {"sequence_length", FIELD_INTEGER, AT(sequence_length), OPEN, "The tokens that a step takes from each stream. Left open, it is 64.",
     RANGE(1, 65536), TEXT},
    {"file", FIELD_STRING, AT(file), OPEN, "A table's column of files. Left open, it is found by its contents and heading.", IMAGES},
    {"label", FIELD_STRING, AT(label), OPEN, "A table's column of labels. Left open, it is found by its heading.", IMAGES},
    {"encoding", FIELD_STRING, AT(encoding), OPEN, "Of tables, lists and text, by its name in `iconv -l`. Left open, it is UTF-8."},
    {"separator", FIELD_STRING, AT(separator), OPEN, "The characters that part the labels in a table's cell; or `space`, or `none`.", IMAGES},
    {"prefer", FIELD_STRING, AT(prefer), OPEN, "The names, with commas, of the tables and folders to take where several would do.", IMAGES},
    {"layout", FIELD_CHOICE, AT(layout), "\"auto\"", "What gives the labels where there are both class folders and a table.",
     .choices = layout_names, IMAGES},
    {"split_by", FIELD_CHOICE, AT(split_by), "\"auto\"", "Whether a folder such as `val` is a split, where it lies among the classes, inside them or in a table's paths.",
     .choices = split_by_names, IMAGES},
    {"na", FIELD_CHOICE, AT(na), "\"auto\"", "Whether `NA`, `NULL` and the like stand for a missing label, or are classes.",
     .choices = na_names, IMAGES},
    {"spellings", FIELD_CHOICE, AT(spellings), "\"auto\"", "Whether to make one class of names such as `cat` and `CAT`.",
     .choices = merge_names, IMAGES},
    {"repeats", FIELD_CHOICE, AT(repeats), "\"auto\"", "Whether to make one sample, with all their labels, of the rows that name one image.",
     .choices = merge_names, IMAGES},
    {"formats", FIELD_CHOICE, LIST_AT(formats), OPEN, "The kinds of image file that are used. Left open, it is all of them.",
     .choices = format_names, .most_items = IMAGE_FORMATS, IMAGES},
    {"orientation", FIELD_CHOICE, AT(orientation), OPEN, "What turns an image upright: `any` tag that Pillow obeys, or with `exif_short` only the 16-bit tag of an EXIF block. Left open, it is `any`.",
     .choices = orientation_names, IMAGES},
    {"levels", FIELD_INTEGER, LIST_AT(levels), OPEN, "The values that are black and white in an image of more than 8 bits. Left open, they are measured on the training images.",
     RANGE(INT16_MIN, UINT16_MAX), .most_items = 2, IMAGES},
    {"background", FIELD_CHOICE, AT(background), OPEN, "What shows through a transparent image. Left open, it is `auto`: white, or grey behind a picture that white would hide.",
     .choices = background_names, IMAGES},
    {"size", FIELD_INTEGER, LIST_AT(size), OPEN, "Height and width, or one number for both. Left open, it follows the images.",
     RANGE(1, 4096), .most_items = 2, IMAGES},
    {"channels", FIELD_INTEGER, AT(channels), OPEN, "1 for grey or 3 for colour. Left open, it follows the images.",
     RANGE(1, 3), IMAGES},
    {"mean", FIELD_NUMBER, LIST_AT(mean), OPEN, "Taken from each channel, on the 0..1 scale. Left open, it is measured.",
     RANGE(0, 1), .most_items = 3, IMAGES},
    {"std", FIELD_NUMBER, LIST_AT(std), OPEN, "Divides each channel, on the 0..1 scale. Left open, it is measured.",
     RANGE(0.001, 1), .most_items = 3, IMAGES},
    {"resize", FIELD_CHOICE, AT(resize), OPEN, "For an image of another shape: `crop` keeps its centre, `stretch` distorts it, `pad` adds black, and `border` adds the mean colour. Left open, it is `crop`, or for re-identification `stretch`.",
     .choices = resize_names, IMAGES},
    {"crop_fraction", FIELD_NUMBER, AT(crop_fraction), OPEN, "The share of an image's short side that is kept, about its centre. Left open, it is 1.",
     RANGE(0.1, 1), IMAGES},
    {"crop_rounding", FIELD_CHOICE, AT(crop_rounding), OPEN, "With `pixel`, an image is resized to whole pixels and then cropped, as torchvision and timm do. `floor` is the same, but rounds the crop's corner down, as transformers does. Left open, it is `none`.",
     .choices = rounding_names, IMAGES},
    {"interpolation", FIELD_CHOICE, AT(interpolation), OPEN, "The filter that resizes. Left open, it is `bilinear`.",
     .choices = interpolation_names, IMAGES},
    {"val_fraction", FIELD_NUMBER, AT(val_fraction), OPEN, "Where there is no `val` split, the share of each training class, or the end of a text, that is held out as one. Left open, it is 0.1; for re-identification, where it is a share of the identities, 0.",
     FRACTION},
    {"group", FIELD_STRING, AT(group), OPEN, "Keeps related images on one side of the hold-out: a table's column, or a regular expression on the file's name.", IMAGES},
    {"split_seed", FIELD_INTEGER, AT(split_seed), "0", "Chooses the hold-out and the limits' samples.", RANGE(0, LARGEST_INTEGER), IMAGES},
    {"limit", FIELD_INTEGER, AT(limit), OPEN, "At most this many samples a split, with classes in proportion; of a text, the first.",
     RANGE(1, INT_MAX)},
    {"train_limit", FIELD_INTEGER, AT(train_limit), OPEN, "The same for the training split alone. Under the `balanced` sampler, the largest classes lose images first.",
     RANGE(1, INT_MAX)},
    {"sampler", FIELD_CHOICE, AT(sampler), "\"shuffle\"", "`shuffle` draws each image once an epoch; `balanced` draws each class equally often.",
     .choices = sampler_names, IMAGES},
    {"on_corrupt", FIELD_CHOICE, AT(on_corrupt), "\"skip\"", "Whether an image that cannot be decoded is named and done without, or ends the run.",
     .choices = corrupt_names, IMAGES},
    {"augment", FIELD_SECTION, LIST_AT(augment), "[]", "Applied to each training image, in order.",
     .section = &augment, .most_items = 64, IMAGES})};
#undef IN

/* clang-format on */

const char *schema_augment_name(enum augment_type type)
{
    return augment.kinds[type].name;
}
