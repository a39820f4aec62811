#include "data/preview.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IMAGES = 32, MOST_COLUMNS = 8, GAP = 4, GROUND = 48, SHORTEST_SIDE = 96 };

int preview_count(const struct batch *batch)
{
    return MIN(batch->count, MOST_IMAGES);
}

int preview_columns(const struct batch *batch)
{
    return MIN(batch->count, MOST_COLUMNS);
}

static void write_pixel(const struct batch *batch, struct image_shape shape,
                        const struct mix_plan *mix, int item, int pixel, uint8_t *rgb)
{
    const uint8_t *pixels = batch->inputs;
    size_t within = (size_t)pixel * (size_t)shape.channels;
    const uint8_t *own = pixels + (size_t)item * image_bytes(shape) + within;
    const uint8_t *other =
        mix ? pixels + (size_t)mix->partners[item] * image_bytes(shape) + within : own;
    double share = mix ? (double)mix->mask[pixel] : 1;
    for (int c = 0; c < 3; c++)
        rgb[c] = (uint8_t)lround(share * own[c % shape.channels] +
                                 (1 - share) * other[c % shape.channels]);
}

/* Small images are enlarged by repeating their pixels. */
enum status preview_write(const char *path, const struct batch *batch, struct image_shape shape,
                          const struct mix_plan *mix, struct error *err)
{
    int zoom = howmany(SHORTEST_SIDE, MAX(shape.height, shape.width));
    int columns = preview_columns(batch);
    int height = zoom * shape.height, width = zoom * shape.width;
    int rows = howmany(preview_count(batch), columns);
    struct image sheet = {0};
    if (image_reshape(
            &sheet,
            (struct image_shape){rows * (height + GAP) + GAP, columns * (width + GAP) + GAP, 3},
            err) != STATUS_OK)
        return error_prefix(err, "%s", path);
    memset(sheet.pixels, GROUND, image_bytes(sheet.shape));
    for (int item = 0; item < preview_count(batch); item++) {
        int top = GAP + item / columns * (height + GAP);
        int left = GAP + item % columns * (width + GAP);
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                write_pixel(batch, shape, mix, item, y / zoom * shape.width + x / zoom,
                            sheet.pixels + 3 * (size_t)((top + y) * sheet.shape.width + left + x));
    }
    enum status status = image_write_png(path, &sheet, err);
    free(sheet.pixels);
    return status;
}
