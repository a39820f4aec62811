/* How an image of any size becomes one of the model's. */
#pragma once

#include "base/hash.h"
#include "base/random.h"
#include "data/image/image.h"
#include "experiment/spec.h"

struct framing {
    struct image_shape shape;
    enum resize_mode mode;
    double crop_fraction;
    /* Given a random_resized_crop, that takes their place. The stream is copied, never advanced, so
     * one framing always makes one choice. */
    const struct augment_spec *random_crop;
    struct random random;
    enum crop_rounding rounding;
    enum interpolation interpolation;
    uint8_t fill[3]; /* where the picture does not reach */
    struct rendering rendering;
};

/* For evaluation. The spec must give the size and the channels. */
struct framing framing_of(const struct data_spec *spec);

/* Adds all that decides the pixels, of one for evaluation. */
void framing_hash(const struct framing *framing, struct hash *hash);

struct box {
    int top, left, height, width;
};

/* A box of a random area and a random width over height, or false if ten tries do not fit. */
bool box_draw(struct random *random, struct image_shape within, const double area[2],
              const double ratio[2], struct box *box);

/* By how much an image may shrink as it is decoded, at no cost to the result: 1, 2, 4 or 8. It does
 * not depend on the stream. */
int framing_reduction(const struct framing *framing, int height, int width);

/* The pixels that framing_apply() will read. */
struct box framing_box(const struct framing *framing, struct image_shape shape);

/* `image` may be tools->decoded, and survives. */
enum status framing_apply(const struct framing *framing, const struct image *image,
                          struct image_tools *tools, uint8_t *out, struct error *err);
