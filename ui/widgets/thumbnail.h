/* A picture in half blocks, two pixels to a cell; or where there are not the colours for that, in
 * characters of more and less ink. */
#pragma once

#include "base/json.h"
#include "data/image/image.h"
#include "ui/paint.h"

/* Of a `picture` of eval/review.h, which may be NULL: its width over its height, or 1. */
double thumbnail_aspect(const cJSON *picture);

/* In RGB. The caller frees its pixels, which are NULL if there are none or memory ran out. */
struct image thumbnail_read(const cJSON *picture);

/* Fills the area. */
void thumbnail_draw(struct area area, const cJSON *picture);

/* The same, of an RGB image. */
void thumbnail_draw_image(struct area area, const struct image *image);
