#include "data/image/framing.h"

#include <math.h>
#include <string.h>

#include "data/image/filter.h"

enum { TRIES = 10, MOST_REDUCTION = 8, SMALL_PIXELS = 500000 };

/* The filter is left at least this much to do, so that it hides the decoder's cruder one. */
static const double reducing_gap = 2;

struct framing framing_of(const struct data_spec *spec)
{
    struct framing framing = {{spec->size.items[0], spec->size.items[1], spec->channels},
                              (enum resize_mode)spec_choice(spec->resize),
                              isnan(spec->crop_fraction) ? 1 : spec->crop_fraction,
                              .rounding = (enum crop_rounding)spec_choice(spec->crop_rounding),
                              .interpolation = (enum interpolation)spec_choice(spec->interpolation),
                              .rendering = rendering_of(spec)};
    for (int c = 0; framing.mode == RESIZE_BORDER && c < spec->mean.count; c++)
        framing.fill[c] = (uint8_t)rint(255 * spec->mean.items[c]);
    return framing;
}

void framing_hash(const struct framing *framing, struct hash *hash)
{
    const struct rendering *rendering = &framing->rendering;
    const int64_t choices[] = {framing->shape.height,   framing->shape.width,
                               framing->shape.channels, framing->mode,
                               framing->rounding,       framing->interpolation,
                               rendering->orientation,  rendering->levels.black,
                               rendering->levels.white, rendering->background};
    hash_add(hash, choices, sizeof choices);
    hash_add(hash, &framing->crop_fraction, sizeof framing->crop_fraction);
    hash_add(hash, framing->fill, sizeof framing->fill);
}

bool box_draw(struct random *random, struct image_shape within, const double area[2],
              const double ratio[2], struct box *box)
{
    for (int tries = 0; tries < TRIES; tries++) {
        double pixels =
            (double)within.height * within.width * random_uniform(random, area[0], area[1]);
        double aspect = exp(random_uniform(random, log(ratio[0]), log(ratio[1])));
        int width = (int)lround(sqrt(pixels * aspect)), height = (int)lround(sqrt(pixels / aspect));
        if (width < 1 || width > within.width || height < 1 || height > within.height)
            continue;
        int top = random_below(random, within.height - height + 1);
        *box = (struct box){top, random_below(random, within.width - width + 1), height, width};
        return true;
    }
    return false;
}

struct box framing_box(const struct framing *framing, struct image_shape shape)
{
    struct box box = {0, 0, shape.height, shape.width};
    struct random random = framing->random;
    if (!framing->random_crop)
        return box;
    const double *ratio = framing->random_crop->box.ratio.items;
    if (box_draw(&random, shape, framing->random_crop->box.scale.items, ratio, &box))
        return box;
    /* The largest in the middle whose ratio is allowed. */
    box.height = CLAMP((int)lround(shape.width / ratio[0]), 1, shape.height);
    box.width = CLAMP((int)lround(shape.height * ratio[1]), 1, shape.width);
    box.top = (shape.height - box.height) / 2;
    box.left = (shape.width - box.width) / 2;
    return box;
}

/* By short side against long, so that it need not know which way up the image is. Whole pixels
 * are for agreeing with other programs, which decode it all. */
int framing_reduction(const struct framing *framing, int height, int width)
{
    if (framing->rounding != ROUNDING_NONE && !framing->random_crop)
        return 1;
    double gap = framing->random_crop
                     ? fmax(reducing_gap, 1 / sqrt(framing->random_crop->box.scale.items[0]))
                     : reducing_gap / framing->crop_fraction;
    double needed = gap * MAX(framing->shape.height, framing->shape.width);
    int reduction = 1;
    while ((int64_t)height * width > SMALL_PIXELS && reduction < MOST_REDUCTION &&
           MIN(height, width) >= 2 * reduction * needed)
        reduction *= 2;
    return reduction;
}

static struct axis_span middle(struct axis_span whole, double length)
{
    return (struct axis_span){whole.start + (whole.length - length) / 2, length};
}

static bool pads(const struct framing *framing)
{
    return framing->mode == RESIZE_PAD || framing->mode == RESIZE_BORDER;
}

/* Of an axis that is resized to `resized` pixels, the middle `wanted`. */
static void keep_middle(struct filter_axis *axis, double resized, int wanted,
                        double (*round_corner)(double))
{
    double scale = axis->from.length / resized;
    axis->outputs = (int)fmin(resized, wanted);
    axis->from = (struct axis_span){round_corner((resized - axis->outputs) / 2) * scale,
                                    axis->outputs * scale};
}

/* The sizes are rounded as timm rounds them, and for a square as torchvision does. The order of the
 * passes is Pillow 13's. */
static void place_on_pixels(const struct framing *framing, struct filter *filter)
{
    struct image_shape to = framing->shape;
    double own_height = filter->down.from.length, own_width = filter->across.from.length;
    double height = floor(to.height / framing->crop_fraction);
    double width = floor(to.width / framing->crop_fraction);
    if (framing->mode == RESIZE_CROP && height == width) {
        height = floor(height * own_height / fmin(own_height, own_width));
        width = floor(width * own_width / fmin(own_height, own_width));
    } else if (framing->mode != RESIZE_STRETCH) {
        double scale = (pads(framing) ? fmax : fmin)(own_height / height, own_width / width);
        height = fmax(rint(own_height / scale), 1);
        width = fmax(rint(own_width / scale), 1);
    }
    double (*round_corner)(double) = framing->rounding == ROUNDING_FLOOR ? floor : rint;
    keep_middle(&filter->down, height, to.height, round_corner);
    keep_middle(&filter->across, width, to.width, round_corner);
    filter->goes_down_first = own_height - height > fmax(2 * (own_width - width), 0);
}

static void place_exactly(const struct framing *framing, const struct image *image,
                          struct filter *filter)
{
    struct image_shape to = framing->shape;
    double height = image->down.length * framing->crop_fraction;
    double width = image->across.length * framing->crop_fraction;
    if (framing->mode == RESIZE_CROP) {
        double scale = fmin(height / to.height, width / to.width);
        height = to.height * scale;
        width = to.width * scale;
    } else if (pads(framing)) {
        double scale = fmax(height / to.height, width / to.width);
        filter->down.outputs = MAX((int)rint(height / scale), 1);
        filter->across.outputs = MAX((int)rint(width / scale), 1);
    }
    filter->down.from = middle(image->down, height);
    filter->across.from = middle(image->across, width);
}

static struct filter place(const struct framing *framing, const struct image *image)
{
    struct image_shape to = framing->shape;
    struct box box = framing_box(framing, image->shape);
    struct filter filter = {framing->interpolation,
                            {{box.top, box.height}, to.height, box.top, box.top + box.height},
                            {{box.left, box.width}, to.width, box.left, box.left + box.width}};
    if (!framing->random_crop && framing->rounding != ROUNDING_NONE)
        place_on_pixels(framing, &filter);
    else if (!framing->random_crop)
        place_exactly(framing, image, &filter);
    return filter;
}

static bool is_unchanged(struct filter_axis axis, int inputs, int outputs)
{
    return axis.from.start == 0 && axis.from.length == inputs && inputs == outputs &&
           axis.outputs == outputs;
}

/* Into the framing's height and width, and the image's own channels. It fills only the `box`. */
static enum status resize(const struct framing *framing, const struct image *image,
                          struct image_tools *tools, uint8_t *out, struct box *box,
                          struct error *err)
{
    struct image_shape to = {framing->shape.height, framing->shape.width, image->shape.channels};
    struct filter filter = place(framing, image);
    struct filter_axis down = filter.down, across = filter.across;
    double (*round_margin)(double) = framing->rounding == ROUNDING_NONE ? rint : floor;
    *box = (struct box){(int)round_margin((to.height - down.outputs) / 2.0),
                        (int)round_margin((to.width - across.outputs) / 2.0), down.outputs,
                        across.outputs};
    if (is_unchanged(down, image->shape.height, to.height) &&
        is_unchanged(across, image->shape.width, to.width)) {
        memcpy(out, image->pixels, image_bytes(to));
        return STATUS_OK;
    }
    size_t row_bytes = (size_t)to.width * (size_t)to.channels;
    return filter_resize(image, filter, tools,
                         out + (size_t)box->top * row_bytes +
                             (size_t)box->left * (size_t)to.channels,
                         row_bytes, err);
}

static void fill_around(const struct framing *framing, struct box box, uint8_t *out)
{
    size_t channels = (size_t)framing->shape.channels;
    for (int y = 0; y < framing->shape.height; y++)
        for (int x = 0; x < framing->shape.width; x++, out += channels)
            if (y < box.top || y >= box.top + box.height || x < box.left ||
                x >= box.left + box.width)
                memcpy(out, framing->fill, channels);
}

static enum status make_grey(const struct image *image, struct box box, struct image *grey,
                             struct error *err)
{
    TRY(image_reshape(grey, (struct image_shape){image->shape.height, image->shape.width, 1}, err));
    grey->down = image->down;
    grey->across = image->across;
    size_t width = (size_t)image->shape.width;
    for (size_t i = (size_t)box.top * width; i < (size_t)(box.top + box.height) * width; i++)
        grey->pixels[i] = image_luma(image->pixels + 3 * i);
    return STATUS_OK;
}

enum status framing_apply(const struct framing *framing, const struct image *image,
                          struct image_tools *tools, uint8_t *out, struct error *err)
{
    if (image->shape.channels > framing->shape.channels) {
        TRY(make_grey(image, framing_box(framing, image->shape), &tools->grey, err));
        image = &tools->grey;
    }
    struct box box;
    TRY(resize(framing, image, tools, out, &box, err));
    /* In place, so from the end. */
    size_t count = (size_t)framing->shape.height * (size_t)framing->shape.width;
    for (size_t i = count; image->shape.channels < framing->shape.channels && i-- > 0;)
        memset(out + 3 * i, out[i], 3);
    if (box.height < framing->shape.height || box.width < framing->shape.width)
        fill_around(framing, box, out);
    return STATUS_OK;
}
