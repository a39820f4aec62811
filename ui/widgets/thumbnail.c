#include "ui/widgets/thumbnail.h"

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
