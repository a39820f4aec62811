#include "data/augment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "data/image/framing.h"

enum status augment_tools_init(struct augment_tools *tools, struct image_shape shape,
                               const struct data_spec *data, struct error *err)
{
    size_t bytes = image_bytes(shape);
    *tools = (struct augment_tools){
        {shape, NULL, malloc(bytes)}, {0}, malloc(bytes), malloc(bytes * sizeof(float))};
    for (int c = 0; c < data->mean.count; c++)
        tools->mean[c] = (uint8_t)lround(255 * data->mean.items[c]);
    return tools->canvas.scratch && tools->original && tools->sums ? STATUS_OK : error_memory(err);
}

void augment_tools_free(struct augment_tools *tools)
{
    free(tools->canvas.scratch);
    free(tools->original);
    free(tools->sums);
    *tools = (struct augment_tools){0};
}

bool augment_happens(const struct augment_spec *spec, struct random *random)
{
    return random_uniform(random, 0, 1) < spec->prob;
}

void augment_mirror(struct canvas canvas)
{
    size_t width = (size_t)canvas.shape.width, row_bytes = width * (size_t)canvas.shape.channels;
    for (uint8_t *row = canvas.pixels; row < canvas.pixels + image_bytes(canvas.shape);
         row += row_bytes) {
        memcpy(canvas.scratch, row, row_bytes);
        for (size_t x = 0; canvas.shape.channels == 1 && x < width; x++)
            row[x] = canvas.scratch[width - 1 - x];
        for (size_t x = 0; canvas.shape.channels == 3 && x < width; x++)
            memcpy(row + 3 * x, canvas.scratch + 3 * (width - 1 - x), 3);
    }
}

static void flip(const struct augment_spec *spec, struct random *random,
                 const struct augment_tools *tools)
{
    if (augment_happens(spec, random))
        augment_mirror(tools->canvas);
}

/* Padding and cropping back to size is a shift of up to the padding along each axis. */
static void pad_crop(const struct augment_spec *spec, struct random *random,
                     const struct augment_tools *tools)
{
    int down = random_below(random, 2 * spec->padding + 1) - spec->padding;
    int right = random_below(random, 2 * spec->padding + 1) - spec->padding;
    transform_slide(tools->canvas, down, right);
}

static void rotate(const struct augment_spec *spec, struct random *random,
                   const struct augment_tools *tools)
{
    if (augment_happens(spec, random))
        retouch(tools->canvas, RETOUCH_ROTATE,
                random_uniform(random, -spec->degrees, spec->degrees));
}

static void color_jitter(const struct augment_spec *spec, struct random *random,
                         const struct augment_tools *tools)
{
    struct change {
        enum retouch kind;
        double most;
    } changes[] = {{RETOUCH_BRIGHTNESS, spec->jitter.brightness},
                   {RETOUCH_CONTRAST, spec->jitter.contrast},
                   {RETOUCH_SATURATION, spec->jitter.saturation},
                   {RETOUCH_HUE, spec->jitter.hue}};
    if (!augment_happens(spec, random))
        return;
    for (int left = COUNT_OF(changes); left > 0; left--) { /* in a random order */
        struct change *change = &changes[random_below(random, left)];
        if (change->most > 0)
            retouch(tools->canvas, change->kind,
                    random_uniform(random, -MIN(change->most, 1), change->most));
        *change = changes[left - 1];
    }
}

/* The box may reach outside. */
static void erase(const struct augment_tools *tools, struct box box)
{
    struct image_shape shape = tools->canvas.shape;
    size_t channels = (size_t)shape.channels;
    for (int y = MAX(box.top, 0); y < MIN(box.top + box.height, shape.height); y++)
        for (int x = MAX(box.left, 0); x < MIN(box.left + box.width, shape.width); x++)
            memcpy(tools->canvas.pixels + (size_t)(y * shape.width + x) * channels, tools->mean,
                   channels);
}

static void cutout(const struct augment_spec *spec, struct random *random,
                   const struct augment_tools *tools)
{
    struct image_shape shape = tools->canvas.shape;
    int side = spec->side == UNSET ? MIN(shape.height, shape.width) / 2 : spec->side;
    if (!augment_happens(spec, random))
        return;
    int top = random_below(random, shape.height) - side / 2;
    erase(tools, (struct box){top, random_below(random, shape.width) - side / 2, side, side});
}

static void random_erasing(const struct augment_spec *spec, struct random *random,
                           const struct augment_tools *tools)
{
    struct box box;
    if (augment_happens(spec, random) &&
        box_draw(random, tools->canvas.shape, spec->box.scale.items, spec->box.ratio.items, &box))
        erase(tools, box);
}

static void (*const augmentations[AUGMENT_COUNT])(const struct augment_spec *spec,
                                                  struct random *random,
                                                  const struct augment_tools *tools) = {
    [AUGMENT_FLIP] = flip,         [AUGMENT_PAD_CROP] = pad_crop,
    [AUGMENT_ROTATE] = rotate,     [AUGMENT_COLOR_JITTER] = color_jitter,
    [AUGMENT_CUTOUT] = cutout,     [AUGMENT_ERASING] = random_erasing,
    [AUGMENT_RAND] = augment_rand, [AUGMENT_MIX] = augment_mix,
};

void augment_apply(const struct augment_spec *spec, struct random *random,
                   const struct augment_tools *tools)
{
    if (augmentations[spec->type])
        augmentations[spec->type](spec, random, tools);
}

int augment_find_crop(const struct data_spec *data)
{
    for (int i = 0; i < data->augment.count; i++)
        if (data->augment.items[i].type == AUGMENT_RESIZED_CROP)
            return i;
    return UNSET;
}
