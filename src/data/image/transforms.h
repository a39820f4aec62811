/* Changes to an image in place, as Pillow and torchvision define them. Nothing here is random. */
#pragma once

#include "data/image/image.h"

struct canvas {
    struct image_shape shape;
    uint8_t *pixels;
    uint8_t *scratch; /* as large */
};

enum retouch {
    RETOUCH_NOTHING,
    /* About the centre, bilinear, with black for what comes from outside. */
    RETOUCH_SHEAR_X, /* by this slope */
    RETOUCH_SHEAR_Y,
    RETOUCH_SLIDE_X, /* by this share of the side, in whole pixels */
    RETOUCH_SLIDE_Y,
    RETOUCH_ROTATE,    /* by these degrees, anticlockwise */
    RETOUCH_POSTERIZE, /* to so many bits */
    RETOUCH_SOLARIZE,  /* from this level up */
    RETOUCH_AUTOCONTRAST,
    RETOUCH_EQUALIZE,
    /* By a factor of 1 plus this. */
    RETOUCH_BRIGHTNESS,
    RETOUCH_SATURATION,
    RETOUCH_CONTRAST,
    RETOUCH_SHARPNESS,
    RETOUCH_HUE, /* by this share of the circle */
    RETOUCH_COUNT
};

void retouch(struct canvas canvas, enum retouch kind, double amount);

/* Moves the picture by whole pixels, and blackens what it leaves. */
void transform_slide(struct canvas canvas, int down, int right);
