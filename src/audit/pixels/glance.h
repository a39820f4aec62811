/* All that is kept of an image's pixels, from one reading of it. */
#pragma once

#include "audit/pixels/alignment.h"
#include "audit/subject.h"

enum { GLANCE_SIDE = 32, GLANCE_TINT_SIDE = 8, GLANCE_TINTS = 2 };

/* Too little of any of these is a fault. They are measured at the size of a usual image. */
enum measure { MEASURE_CONTRAST, MEASURE_SIZE, MEASURE_LIGHT, MEASURE_SHARPNESS, MEASURES };

struct glance {
    uint8_t levels[GLANCE_SIDE * GLANCE_SIDE];
    /* How much bluer than that it is, and how much redder, in halves of a level from 128. */
    uint8_t tints[GLANCE_TINTS][GLANCE_TINT_SIDE * GLANCE_TINT_SIDE];
    float measures[MEASURES];
    int height, width; /* its own; 0 if it cannot be read */
    int file_bytes;    /* 0 if it is no file */
};

/* `glances` has a zeroed one for each image. */
enum status glances_take(const struct subject *subject, struct glance *glances, struct error *err);

/* Reads the image again, for a square of its levels with this side. */
enum status glance_again(const struct subject *subject, int image, int side,
                         struct image_tools *tools, uint8_t *levels, struct error *err);

static inline struct square glance_square(const struct glance *glance)
{
    return (struct square){glance->levels, GLANCE_SIDE};
}
