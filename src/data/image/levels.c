#include "data/image/levels.h"

#include <string.h>

enum { WHITE = 255, GREY = 128, PALE = 224 };
enum { LABEL_RARITY = 10 }; /* a label covers less than one pixel in so many */

static int sample_at(const struct image *image, size_t index)
{
    uint16_t sample;
    memcpy(&sample, image->pixels + index * sizeof sample, sizeof sample);
    return sample;
}

static size_t colours_of(const struct image *image)
{
    return image->shape.channels < 3 ? 1 : 3;
}

struct extremes levels_measure(const struct image *image, int lowest)
{
    size_t channels = (size_t)image->shape.channels, colours = colours_of(image);
    int least = UINT16_MAX, most = 0, before[3] = {0};
    size_t counted = 0, saturated = 0;
    for (size_t at = 0, end = image_bytes(image->shape); at < end; at += channels) {
        if (colours < channels && sample_at(image, at + colours) == 0)
            continue;
        for (size_t c = 0; c < colours; c++) {
            int sample = sample_at(image, at + c);
            saturated += sample == UINT16_MAX;
            if (sample == UINT16_MAX)
                continue;
            if (counted > 0) {
                least = MIN(least, MAX(sample, before[c]));
                most = MAX(most, MIN(sample, before[c]));
            }
            before[c] = sample;
        }
        counted++;
    }
    if (saturated > MAX(counted / LABEL_RARITY, 1) * colours)
        most = UINT16_MAX;
    return (struct extremes){counted > 1, MIN(least, most) + lowest, MAX(least, most) + lowest};
}

/* A sensor's range is from zero to a power of two. Samples that lie far from zero, as temperatures
 * do, or below it, get their own range and an eighth of it more on each side. */
struct levels levels_choose_levels(struct extremes extremes)
{
    if (!extremes.are_known)
        return whole_levels;
    int white = WHITE, range = extremes.most - extremes.least;
    while (white < extremes.most)
        white = 2 * white + 1;
    if (extremes.least >= 0 && (white == WHITE || range >= white / 4))
        return (struct levels){0, white};
    int margin = MAX(range / 8, (WHITE + 1 - range) / 2);
    return (struct levels){MAX(extremes.least - margin, extremes.least < 0 ? INT16_MIN : 0),
                           MIN(extremes.most + margin, UINT16_MAX)};
}

struct levels levels_guess_depth(const struct image *image, int lowest)
{
    size_t channels = (size_t)image->shape.channels, colours = colours_of(image);
    int most = 0;
    for (size_t at = 0, end = image_bytes(image->shape); at < end; at += channels)
        for (size_t c = 0; c < colours; c++)
            most = MAX(most, sample_at(image, at + c) + lowest);
    return (struct levels){0, most < 1 << 8    ? WHITE
                              : most < 1 << 10 ? 1023
                              : most < 1 << 12 ? 4095
                                               : UINT16_MAX};
}

void levels_narrow(struct image *image, int lowest, struct levels levels)
{
    size_t channels = (size_t)image->shape.channels, colours = colours_of(image);
    int range = levels.white - levels.black;
    for (size_t at = 0, end = image_bytes(image->shape); at < end; at += channels) {
        for (size_t c = 0; c < colours; c++) {
            int above = sample_at(image, at + c) + lowest - levels.black;
            image->pixels[at + c] = (uint8_t)((CLAMP(above, 0, range) * WHITE + range / 2) / range);
        }
        if (colours < channels)
            image->pixels[at + colours] =
                (uint8_t)((sample_at(image, at + colours) * WHITE + UINT16_MAX / 2) / UINT16_MAX);
    }
}

/* Whether more than a quarter of what it shows is pale. */
static bool is_hidden_by_white(const struct image *image)
{
    size_t colours = colours_of(image);
    const uint8_t *end = image->pixels + image_bytes(image->shape);
    uint64_t shown = 0, pale = 0;
    for (const uint8_t *pixel = image->pixels; pixel < end; pixel += colours + 1) {
        shown += pixel[colours];
        pale += (colours == 1 ? *pixel : image_luma(pixel)) >= PALE ? pixel[colours] : 0;
    }
    return 4 * pale > shown;
}

void levels_lay_over(struct image *image, enum background background)
{
    static const int shades[] = {[BACKGROUND_AUTO] = WHITE,
                                 [BACKGROUND_WHITE] = WHITE,
                                 [BACKGROUND_GREY] = GREY,
                                 [BACKGROUND_BLACK] = 0};
    int shade =
        background == BACKGROUND_AUTO && is_hidden_by_white(image) ? GREY : shades[background];
    size_t colours = colours_of(image);
    const uint8_t *end = image->pixels + image_bytes(image->shape);
    uint8_t *to = image->pixels;
    for (const uint8_t *from = image->pixels; from < end; from += colours + 1) {
        int alpha = from[colours];
        for (size_t c = 0; c < colours; c++)
            *to++ = (uint8_t)((from[c] * alpha + shade * (255 - alpha) + 127) / 255);
    }
    image->shape.channels--;
}
