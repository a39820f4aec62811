/* Resampling, as Pillow's resize defines it: a kernel that widens with the scale, along one axis
 * and then the other, in fixed point. Every instruction set gives the same pixels. */
#pragma once

#include "data/image/image.h"

struct filter_axis {
    struct axis_span from; /* of the image, which becomes: */
    int outputs;
    int first, end; /* no input outside these is read */
};

struct filter {
    enum interpolation interpolation;
    struct filter_axis down, across;
    bool goes_down_first; /* which matters only since the first pass rounds to bytes */
};

/* The rows of `to` are `to_stride` bytes apart. It uses tools->spare and tools->taps. */
enum status filter_resize(const struct image *image, struct filter filter,
                          struct image_tools *tools, uint8_t *to, size_t to_stride,
                          struct error *err);
