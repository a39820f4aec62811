#include "ui/widgets/thumbnail.h"

#include <stdlib.h>
#include <string.h>

enum { DIGITS = 6, LONGEST_SIDE = 1024 };

struct source {
    const char *hex;
    int width, height;
};

static struct source source_of(const cJSON *picture)
{
    struct source source = {json_string(picture, "rgb", ""),
                            (int)CLAMP(json_integer(picture, "width", 1), 1, LONGEST_SIDE)};
    source.height = (int)MIN(strlen(source.hex) / DIGITS / (size_t)source.width, LONGEST_SIDE);
    return source;
}

double thumbnail_aspect(const cJSON *picture)
{
    struct source source = source_of(picture);
    return source.height ? (double)source.width / source.height : 1;
}

static int digit_of(char letter)
{
    return (letter > '9' ? letter - 'a' + 10 : letter - '0') & 15;
}

/* The mean of one of so many equal patches. */
static struct rgb sample(const struct image *image, int x, int across, int y, int down)
{
    struct image_shape source = image->shape;
    int left = x * source.width / across, right = MAX((x + 1) * source.width / across, left + 1);
    int top = y * source.height / down, bottom = MAX((y + 1) * source.height / down, top + 1);
    int sums[3] = {0}, count = (right - left) * (bottom - top);
    for (int row = top; row < bottom; row++) {
        const uint8_t *levels = image->pixels + (ptrdiff_t)3 * (row * source.width + left);
        for (int level = 0; level < 3 * (right - left); level++)
            sums[level % 3] += levels[level];
    }
    return (struct rgb){(uint8_t)(sums[0] / count), (uint8_t)(sums[1] / count),
                        (uint8_t)(sums[2] / count)};
}

void thumbnail_draw_image(struct area area, const struct image *image)
{
    static const char inks[] = " .:-=+*#%@";
    int width = area.rect.width, height = area.rect.height;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            struct pen pen = {area, x, y};
            struct rgb whole = sample(image, x, width, y, height);
            if (area.theme->has_pictures)
                pen_half_block(&pen, sample(image, x, width, 2 * y, 2 * height),
                               sample(image, x, width, 2 * y + 1, 2 * height));
            else
                pen_printf(
                    &pen, STYLE_PLAIN, "%c",
                    inks[(whole.red + 2 * whole.green + whole.blue) * (COUNT_OF(inks) - 1) / 1024]);
        }
    }
}

struct image thumbnail_read(const cJSON *picture)
{
    struct source source = source_of(picture);
    struct image image = {{source.height, source.width, 3}};
    if (source.height == 0 || !(image.pixels = calloc(image_bytes(image.shape), 1)))
        return image;
    for (size_t i = 0; i < image_bytes(image.shape); i++)
        image.pixels[i] =
            (uint8_t)(16 * digit_of(source.hex[2 * i]) + digit_of(source.hex[2 * i + 1]));
    return image;
}

void thumbnail_draw(struct area area, const cJSON *picture)
{
    struct image image = thumbnail_read(picture);
    if (image.pixels)
        thumbnail_draw_image(area, &image);
    free(image.pixels);
}
