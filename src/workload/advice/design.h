/* The kinds of recipe that `stoker init` chooses among. docs/init.md has the measurements. */
#pragma once

#include <stdbool.h>

enum stock_id { STOCK_DINOV2, STOCK_RESNET, STOCK_COUNT };

struct stock_weights {
    const char *name, *address;
    double bytes;
};

enum design_id {
    DESIGN_PROBE,
    DESIGN_TUNED_VIT,
    DESIGN_TUNED_RESNET,
    DESIGN_LARGE, /* these three are from scratch */
    DESIGN_WIDE,
    DESIGN_SMALL,
    DESIGN_COUNT
};

enum { DESIGN_MOST_SIDES = 6 };

struct design {
    const char *method; /* for programs */
    const char *words;  /* for people */
    const char *arch;   /* which the weights are for, if there are any */
    double parameters;  /* that learn */
    const struct stock_weights *weights;
    int patch; /* of a ViT, which must divide the sides */
    bool is_probe;

    /* Largest first, and then 0. With none, images keep their size. */
    int sides[DESIGN_MOST_SIDES];
    /* Of a probe at each side: the share of images that it gets wrong, over that at the first. */
    double errors[DESIGN_MOST_SIDES];

    int fewest_images, fewest_epochs; /* for it to be worth choosing */
    int most_epochs, wanted_steps;    /* beyond either, more time is not used */

    const char *optimizer;
    double rate, rate_power; /* for a batch of 64, and the power of the batch that it goes by */
    double decay;
    int decayed_images;    /* if it is not 0, the decay falls as the root of any more */
    const char *more_keys; /* of the optimizer; or NULL */
};

extern const struct stock_weights stock[STOCK_COUNT];
extern const struct design designs[DESIGN_COUNT];
