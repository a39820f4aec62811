#include "data/image/transforms.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEVELS = 256 };

static size_t pixel_count(struct canvas canvas)
{
    return (size_t)canvas.shape.height * (size_t)canvas.shape.width;
}

/* Moves `count` items of `item_bytes` by `places`. */
static void slide(uint8_t *items, int count, size_t item_bytes, int places)
{
    size_t gap = (size_t)MIN(abs(places), count) * item_bytes;
    size_t kept = (size_t)count * item_bytes - gap;
    memmove(places > 0 ? items + gap : items, places > 0 ? items : items + gap, kept);
    memset(places > 0 ? items : items + kept, 0, gap);
}

void transform_slide(struct canvas canvas, int down, int right)
{
    struct image_shape shape = canvas.shape;
    size_t row_bytes = (size_t)shape.width * (size_t)shape.channels;
    slide(canvas.pixels, shape.height, row_bytes, down);
    for (size_t y = 0; y < (size_t)shape.height; y++)
        slide(canvas.pixels + y * row_bytes, shape.width, (size_t)shape.channels, right);
}

static void slide_x(struct canvas canvas, double share)
{
    transform_slide(canvas, 0, (int)(share * canvas.shape.width));
}

static void slide_y(struct canvas canvas, double share)
{
    transform_slide(canvas, (int)(share * canvas.shape.height), 0);
}

static const uint8_t *source_pixel(struct canvas canvas, int y, int x)
{
    static const uint8_t black[3];
    if (y < 0 || y >= canvas.shape.height || x < 0 || x >= canvas.shape.width)
        return black;
    return canvas.scratch + (size_t)(y * canvas.shape.width + x) * (size_t)canvas.shape.channels;
}

/* The pixel at (x, y) from the centre comes from (xx x + xy y, yx x + yy y). */
static void warp(struct canvas canvas, double xx, double xy, double yx, double yy)
{
    struct image_shape shape = canvas.shape;
    double centre_x = (shape.width - 1) / 2.0, centre_y = (shape.height - 1) / 2.0;
    uint8_t *out = canvas.pixels;
    memcpy(canvas.scratch, canvas.pixels, image_bytes(shape));
    for (int row = 0; row < shape.height; row++) {
        for (int column = 0; column < shape.width; column++) {
            double x = centre_x + xx * (column - centre_x) + xy * (row - centre_y);
            double y = centre_y + yx * (column - centre_x) + yy * (row - centre_y);
            /* Further out all is black, and from here truncating is the floor. */
            x = MAX(x + 2, 0);
            y = MAX(y + 2, 0);
            int left = (int)x - 2, top = (int)y - 2;
            float right = (float)(x - (int)x), lower = (float)(y - (int)y);
            const uint8_t *a = source_pixel(canvas, top, left);
            const uint8_t *b = source_pixel(canvas, top, left + 1);
            const uint8_t *c = source_pixel(canvas, top + 1, left);
            const uint8_t *d = source_pixel(canvas, top + 1, left + 1);
            for (int i = 0; i < shape.channels; i++) {
                float above = (float)a[i] + right * (float)(b[i] - a[i]);
                float below = (float)c[i] + right * (float)(d[i] - c[i]);
                *out++ = (uint8_t)(above + lower * (below - above) + 0.5f);
            }
        }
    }
}

static void shear_x(struct canvas canvas, double slope)
{
    warp(canvas, 1, slope, 0, 1);
}

static void shear_y(struct canvas canvas, double slope)
{
    warp(canvas, 1, 0, slope, 1);
}

static void rotate(struct canvas canvas, double degrees)
{
    double angle = degrees * M_PI / 180;
    warp(canvas, cos(angle), -sin(angle), sin(angle), cos(angle));
}

/* Gives each channel the table of levels that `fill` makes from its histogram. */
static void map_levels(struct canvas canvas,
                       void (*fill)(uint8_t table[LEVELS], const int histogram[LEVELS]))
{
    size_t bytes = image_bytes(canvas.shape), step = (size_t)canvas.shape.channels;
    for (size_t channel = 0; channel < step; channel++) {
        int histogram[LEVELS] = {0};
        uint8_t table[LEVELS];
        for (size_t i = channel; i < bytes; i += step)
            histogram[canvas.pixels[i]]++;
        for (int level = 0; level < LEVELS; level++)
            table[level] = (uint8_t)level;
        fill(table, histogram);
        for (size_t i = channel; i < bytes; i += step)
            canvas.pixels[i] = table[canvas.pixels[i]];
    }
}

static void fill_stretched(uint8_t table[LEVELS], const int histogram[LEVELS])
{
    int low = 0, high = LEVELS - 1;
    while (low < high && histogram[low] == 0)
        low++;
    while (high > low && histogram[high] == 0)
        high--;
    for (int level = low; level <= high && low < high; level++)
        table[level] = (uint8_t)((level - low) * 255 / (high - low));
}

/* The brightest level that occurs does not count towards the size of a step. */
static void fill_equalized(uint8_t table[LEVELS], const int histogram[LEVELS])
{
    int total = 0, last = 0;
    for (int level = 0; level < LEVELS; level++) {
        total += histogram[level];
        last = histogram[level] ? histogram[level] : last;
    }
    int step = (total - last) / 255;
    for (int level = 0, below = step / 2; step > 0 && level < LEVELS; below += histogram[level++])
        table[level] = (uint8_t)MIN(below / step, 255);
}

static void autocontrast(struct canvas canvas, double amount)
{
    (void)amount;
    map_levels(canvas, fill_stretched);
}

static void equalize(struct canvas canvas, double amount)
{
    (void)amount;
    map_levels(canvas, fill_equalized);
}

static void posterize(struct canvas canvas, double bits)
{
    uint8_t kept = (uint8_t)(0xff00 >> lround(bits));
    for (size_t i = 0, bytes = image_bytes(canvas.shape); i < bytes; i++)
        canvas.pixels[i] &= kept;
}

static void solarize(struct canvas canvas, double threshold)
{
    int first = (int)ceil(threshold);
    for (size_t i = 0, bytes = image_bytes(canvas.shape); i < bytes; i++)
        canvas.pixels[i] ^= canvas.pixels[i] >= first ? 255 : 0;
}

/* Moves each pixel away from the scratch's, by a factor of 1 plus `amount`. */
static void extrapolate(struct canvas canvas, double amount)
{
    float factor = (float)(1 + amount);
    for (size_t i = 0, bytes = image_bytes(canvas.shape); i < bytes; i++) {
        int value = (int)((float)canvas.scratch[i] +
                          factor * (float)(canvas.pixels[i] - canvas.scratch[i]));
        canvas.pixels[i] = (uint8_t)CLAMP(value, 0, 255);
    }
}

static void brightness(struct canvas canvas, double amount)
{
    memset(canvas.scratch, 0, image_bytes(canvas.shape));
    extrapolate(canvas, amount);
}

static void saturation(struct canvas canvas, double amount)
{
    if (canvas.shape.channels == 1)
        return;
    for (size_t i = 0, count = pixel_count(canvas); i < count; i++)
        memset(canvas.scratch + 3 * i, image_luma(canvas.pixels + 3 * i), 3);
    extrapolate(canvas, amount);
}

static void contrast(struct canvas canvas, double amount)
{
    size_t count = pixel_count(canvas), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += canvas.shape.channels == 1 ? canvas.pixels[i] : image_luma(canvas.pixels + 3 * i);
    memset(canvas.scratch, (int)((double)sum / (double)count + 0.5), image_bytes(canvas.shape));
    extrapolate(canvas, amount);
}

/* Away from a blur that weighs a pixel five times each neighbour, and spares the edge. */
static void sharpness(struct canvas canvas, double amount)
{
    ptrdiff_t step = canvas.shape.channels, row = step * canvas.shape.width;
    memcpy(canvas.scratch, canvas.pixels, image_bytes(canvas.shape));
    for (ptrdiff_t y = 1; y < canvas.shape.height - 1; y++) {
        for (ptrdiff_t at = y * row + step; at < (y + 1) * row - step; at++) {
            const uint8_t *pixel = canvas.pixels + at;
            int sum = 4 * *pixel;
            for (ptrdiff_t up = -row; up <= row; up += row)
                sum += pixel[up - step] + pixel[up] + pixel[up + step];
            canvas.scratch[at] = (uint8_t)((sum + 6) / 13);
        }
    }
    extrapolate(canvas, amount);
}

/* Hue is taken in sixths of the circle. The highest and the lowest channel keep their values. */
static void hue(struct canvas canvas, double share)
{
    for (size_t i = 0, count = pixel_count(canvas); canvas.shape.channels == 3 && i < count; i++) {
        uint8_t *rgb = canvas.pixels + 3 * i;
        int high = MAX(rgb[0], MAX(rgb[1], rgb[2])), low = MIN(rgb[0], MIN(rgb[1], rgb[2]));
        if (high == low)
            continue;
        int lead = rgb[0] == high ? 0 : rgb[1] == high ? 1 : 2;
        float range = (float)(high - low);
        float angle = (float)(2 * lead + 6 + 6 * share) +
                      (float)(rgb[(lead + 1) % 3] - rgb[(lead + 2) % 3]) / range;
        for (int c = 0; c < 3; c++) {
            float along = angle + (float)(5 - 2 * c);
            along -= 6 * (float)(int)(along / 6);
            float fall = MIN(along, 4 - along);
            rgb[c] = (uint8_t)((float)high - range * CLAMP(fall, 0.0f, 1.0f) + 0.5f);
        }
    }
}

static void (*const retouches[RETOUCH_COUNT])(struct canvas canvas, double amount) = {
    [RETOUCH_SHEAR_X] = shear_x,       [RETOUCH_SHEAR_Y] = shear_y,
    [RETOUCH_SLIDE_X] = slide_x,       [RETOUCH_SLIDE_Y] = slide_y,
    [RETOUCH_ROTATE] = rotate,         [RETOUCH_POSTERIZE] = posterize,
    [RETOUCH_SOLARIZE] = solarize,     [RETOUCH_AUTOCONTRAST] = autocontrast,
    [RETOUCH_EQUALIZE] = equalize,     [RETOUCH_BRIGHTNESS] = brightness,
    [RETOUCH_SATURATION] = saturation, [RETOUCH_CONTRAST] = contrast,
    [RETOUCH_SHARPNESS] = sharpness,   [RETOUCH_HUE] = hue,
};

void retouch(struct canvas canvas, enum retouch kind, double amount)
{
    if (retouches[kind])
        retouches[kind](canvas, amount);
}
