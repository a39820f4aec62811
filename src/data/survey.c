/* Chooses what an experiment leaves open, by looking at evenly spaced training images. */
#include <math.h>
#include <stdlib.h>

#include "base/format.h"
#include "data/image/levels.h"
#include "data/opening.h"

enum { SHAPE_SAMPLES = 32, COLOUR_SAMPLES = 256, LARGEST_SIDE = 224 };

static const char activity[] = "looking at the images";

static int spaced(int i, int wanted, int count)
{
    return (int)((int64_t)i * count / wanted);
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Small images of one size keep it. Others become squares of their median short side, at most. A
 * corrupt image is left to whoever needs it, unless all are. */
static enum status usual_shape(const struct split *train, struct rendering rendering,
                               struct image_tools *tools, const struct progress *progress,
                               struct image_shape *usual, struct error *err)
{
    struct framing smallest = {{1, 1, 3}, RESIZE_CROP, 1, .rendering = rendering};
    /* Only files can differ from one another. */
    int wanted = train->source->root ? MIN(train->count, SHAPE_SAMPLES) : 1;
    int sides[SHAPE_SAMPLES], count = 0, channels = 1;
    bool all_alike = true;
    for (int i = 0; i < wanted; i++) {
        TRY(progress_report(progress, activity, i, wanted, err));
        enum status status =
            source_read(train->source, &train->samples[spaced(i, wanted, train->count)], &smallest,
                        true, tools, err);
        if (status == ERR_CORRUPT)
            continue;
        TRY(status);
        struct image_shape shape = tools->stored;
        all_alike &= count == 0 || (shape.height == usual->height && shape.width == usual->width);
        sides[count++] = MIN(MIN(shape.height, shape.width), LARGEST_SIDE);
        channels = MAX(channels, shape.channels);
        *usual = shape;
    }
    if (count == 0)
        return error_prefix(err, "none of the %d images tried can be decoded", wanted);
    qsort(sides, (size_t)count, sizeof *sides, by_value);
    if (!all_alike || MAX(usual->height, usual->width) > LARGEST_SIDE)
        usual->height = usual->width = sides[count / 2];
    usual->channels = channels;
    return STATUS_OK;
}

static struct extremes find_extremes(const struct dataset *dataset, const struct split *split)
{
    struct extremes all = {0};
    for (int i = 0; i < split->count; i++) {
        struct extremes own = dataset_digest(dataset, split, i)->extremes;
        if (own.are_known)
            all = all.are_known
                      ? (struct extremes){true, MIN(all.least, own.least), MAX(all.most, own.most)}
                      : own;
    }
    return all;
}

/* The weights' own levels stand if they hold the extremes. But the whole range may only mean that
 * the weights never met a deep image, which shows in a std too large for values between those. */
static bool suits_weights(const struct data_spec *spec, struct extremes extremes)
{
    struct levels theirs = spec->levels_of_weights;
    int range = theirs.white - theirs.black;
    if (range <= 0 || !extremes.are_known)
        return range > 0 && range < UINT16_MAX;
    if (range == UINT16_MAX && spec->std.count > 0 &&
        2 * spec->std.items[0] * range > extremes.most - extremes.least)
        return false;
    return theirs.black <= extremes.least && extremes.most <= theirs.white;
}

/* One pair for all the images, so that a brighter one stays brighter. */
static enum status choose_levels(const struct dataset *dataset, struct dataset_options options,
                                 struct error *err)
{
    struct data_spec *spec = options.spec;
    /* A model that has begun with none goes on so. */
    if (options.purpose || options.saved_split)
        return STATUS_OK;
    struct extremes extremes = find_extremes(dataset, &dataset->splits[SPLIT_TRAIN]);
    if (!extremes.are_known && !suits_weights(spec, extremes))
        return STATUS_OK;
    struct levels levels =
        suits_weights(spec, extremes) ? spec->levels_of_weights : levels_choose_levels(extremes);
    if (extremes.are_known)
        progress_note(
            options.progress,
            "images of more than 8 bits have values from %d to %d, so data.levels is [%d, %d]",
            extremes.least, extremes.most, levels.black, levels.white);
    int *items = pool_alloc(options.pool, 2, sizeof *items);
    if (!items)
        return error_memory(err);
    items[0] = levels.black;
    items[1] = levels.white;
    spec->levels.items = items;
    spec->levels.count = 2;
    return STATUS_OK;
}

/* A run records even what has a fixed default, so that it outlasts a change of that. */
static void settle_choices(struct data_spec *spec)
{
    static const int all_formats[IMAGE_FORMATS] = {IMAGE_PNG, IMAGE_JPEG, IMAGE_WEBP,
                                                   IMAGE_BMP, IMAGE_TIFF, IMAGE_GIF};
    if (spec->formats.count == 0) {
        spec->formats.items = all_formats;
        spec->formats.count = IMAGE_FORMATS;
    }
    spec->orientation = spec_choice(spec->orientation);
    spec->background = spec_choice(spec->background);
    spec->resize = spec_choice(spec->resize);
    spec->interpolation = spec_choice(spec->interpolation);
    spec->crop_rounding = spec_choice(spec->crop_rounding);
    spec->crop_fraction = isnan(spec->crop_fraction) ? 1 : spec->crop_fraction;
}

struct moments {
    double count, sum[3], squares[3];
};

static enum status measure(const struct dataset *dataset, struct image_tools *tools,
                           const struct progress *progress, struct moments *moments,
                           struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct image_shape shape = dataset->framing.shape;
    size_t bytes = image_bytes(shape), channels = (size_t)shape.channels;
    uint8_t *pixels = malloc(bytes);
    enum status status = pixels ? STATUS_OK : error_memory(err);
    for (int i = 0, count = MIN(train->count, COLOUR_SAMPLES); i < count && status == STATUS_OK;
         i++) {
        status = progress_report(progress, activity, i, count, err);
        if (status == STATUS_OK)
            status = dataset_read(dataset, train, spaced(i, count, train->count), &dataset->framing,
                                  tools, pixels, err);
        for (size_t at = 0; status == STATUS_OK && at < bytes; at++) {
            moments->sum[at % channels] += pixels[at];
            moments->squares[at % channels] += pixels[at] * pixels[at];
        }
        if (status == STATUS_OK)
            moments->count += (double)shape.height * shape.width;
        else if (status == ERR_CORRUPT && (moments->count > 0 || i + 1 < count))
            status = STATUS_OK;
    }
    free(pixels);
    return status;
}

static double to_four_places(double value)
{
    return round(value * 1e4) / 1e4;
}

static enum status choose_normalisation(const struct dataset *dataset, struct data_spec *spec,
                                        struct pool *pool, struct image_tools *tools,
                                        const struct progress *progress, struct error *err)
{
    int channels = spec->channels;
    if (spec->mean.count > 1 && spec->mean.count != channels)
        return error_set(err, ERR_INPUT, "data.mean: it has %d values for %s", spec->mean.count,
                         format_plural(channels, "channel").text);
    if (spec->std.count > 1 && spec->std.count != channels)
        return error_set(err, ERR_INPUT, "data.std: it has %d values for %s", spec->std.count,
                         format_plural(channels, "channel").text);
    struct moments moments = {0};
    if (spec->mean.count == 0 || spec->std.count == 0)
        TRY(measure(dataset, tools, progress, &moments, err));

    double *mean = pool_alloc(pool, (size_t)channels, sizeof *mean);
    double *std = pool_alloc(pool, (size_t)channels, sizeof *std);
    if (!mean || !std)
        return error_memory(err);
    for (int c = 0; c < channels; c++) {
        double average = moments.sum[c] / fmax(moments.count, 1);
        double variance = moments.squares[c] / fmax(moments.count, 1) - average * average;
        mean[c] = spec->mean.count ? spec->mean.items[c % spec->mean.count]
                                   : to_four_places(average / 255);
        std[c] = spec->std.count ? spec->std.items[c % spec->std.count]
                                 : fmax(to_four_places(sqrt(fmax(variance, 0)) / 255), 0.01);
    }
    spec->mean.items = mean;
    spec->std.items = std;
    spec->mean.count = spec->std.count = channels;
    return STATUS_OK;
}

static enum status choose_shape(struct dataset *dataset, struct data_spec *spec, struct pool *pool,
                                struct image_tools *tools, const struct progress *progress,
                                struct error *err)
{
    if (spec->size.count == 0 || spec->channels == UNSET)
        TRY(usual_shape(&dataset->splits[SPLIT_TRAIN], rendering_of(spec), tools, progress,
                        &dataset->usual_shape, err));
    struct image_shape shape = dataset->usual_shape;
    if (spec->size.count > 0) {
        shape.height = spec->size.items[0];
        shape.width = spec->size.items[spec->size.count - 1];
    }
    if (spec->channels != UNSET)
        shape.channels = spec->channels;
    else if (spec->mean.count == 3 || spec->std.count == 3)
        shape.channels = 3;

    int *size = pool_alloc(pool, 2, sizeof *size);
    if (!size)
        return error_memory(err);
    size[0] = shape.height;
    size[1] = shape.width;
    spec->size.items = size;
    spec->size.count = 2;
    spec->channels = shape.channels;
    dataset->framing = framing_of(spec);
    return STATUS_OK;
}

enum status dataset_survey(struct dataset *dataset, struct dataset_options options,
                           struct error *err)
{
    struct image_tools tools = {0};
    settle_choices(options.spec);
    enum status status =
        options.spec->levels.count ? STATUS_OK : choose_levels(dataset, options, err);
    if (status == STATUS_OK)
        status = choose_shape(dataset, options.spec, options.pool, &tools, options.progress, err);
    if (status == STATUS_OK)
        status = choose_normalisation(dataset, options.spec, options.pool, &tools, options.progress,
                                      err);
    if (status == STATUS_OK) /* again, since a border takes the mean's colour */
        dataset->framing = framing_of(options.spec);
    image_tools_free(&tools);
    return status;
}
