/* Random changes to one training image, in place. */
#pragma once

#include "base/random.h"
#include "data/image/transforms.h"
#include "experiment/spec.h"

/* An image, and what the augmentations need beside it. One thread's; a zeroed one is empty. */
struct augment_tools {
    struct canvas canvas; /* the caller sets its pixels */
    uint8_t mean[3];      /* the colour that normalises to zero */
    uint8_t *original;
    float *sums;
};

/* `data` must leave nothing open. Call augment_tools_free() whatever the result. */
enum status augment_tools_init(struct augment_tools *tools, struct image_shape shape,
                               const struct data_spec *data, struct error *err);
void augment_tools_free(struct augment_tools *tools);

/* A random_resized_crop does nothing here, since it is part of the image's framing. */
void augment_apply(const struct augment_spec *spec, struct random *random,
                   const struct augment_tools *tools);

/* Whether one that has a `prob` is applied: the first thing that it asks of its stream. */
bool augment_happens(const struct augment_spec *spec, struct random *random);

void augment_mirror(struct canvas canvas);

/* The position of the random_resized_crop in the list, or UNSET. */
int augment_find_crop(const struct data_spec *data);

/* policies.c: the augmentations that draw from a table of others. */
void augment_rand(const struct augment_spec *spec, struct random *random,
                  const struct augment_tools *tools);
void augment_mix(const struct augment_spec *spec, struct random *random,
                 const struct augment_tools *tools);
