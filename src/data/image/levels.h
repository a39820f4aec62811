/* From what a codec gives, deep or transparent, to plain eight-bit pixels, in place. `lowest` is as
 * in struct decoding. */
#pragma once

#include "data/image/image.h"

/* Of a deep image. What is wholly transparent does not count, nor does a lone hot or dead pixel,
 * nor a burnt-in label at the very top of the range, which stays white under any levels. */
struct extremes levels_measure(const struct image *image, int lowest);

/* Levels that hold the extremes, with room for images that were not measured. */
struct levels levels_choose_levels(struct extremes extremes);

/* For an image on its own: the range of 8, 10 or 12 bits if its colours fit in that, and else
 * of 16. */
struct levels levels_guess_depth(const struct image *image, int lowest);

/* Makes a deep image's samples bytes. What lies beyond the levels is black or white. */
void levels_narrow(struct image *image, int lowest, struct levels levels);

/* Takes away the last channel, which is alpha. */
void levels_lay_over(struct image *image, enum background background);
