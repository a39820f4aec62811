/* A picture in half blocks, two pixels to a cell; or where there are not the colours for that, in
 * characters of more and less ink. */
#pragma once

#include "data/image/image.h"
#include "ui/paint.h"

/* Fills the area with an RGB image. */
void thumbnail_draw_image(struct area area, const struct image *image);
