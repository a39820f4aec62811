/* A coarse map of what mattered in a picture, and how it is drawn over that. */
#pragma once

#include "data/image/image.h"

struct heat_map {
    int height, width;
    float *values; /* from 0 to 1, a row after another */
};

bool heat_is_blank(const struct heat_map *map);

/* The map is stretched over the whole of an RGB image. Hotter is lighter, whatever the hue. */
void heat_draw(const struct heat_map *map, struct image *image);
