/* How one batch is to be mixed. The backend does the mixing; this only draws the plan. */
#pragma once

#include "base/random.h"
#include "data/image/image.h"
#include "experiment/recipe.h"

/* A zeroed one is empty. The mask and the partners lie together, in that order, as the backend
 * takes them. */
struct mix_plan {
    struct image_shape shape;
    int batch_size;
    double draw;       /* it is used if this is below mix.prob, which may change meanwhile */
    float lambda;      /* the mask's mean */
    float *mask;       /* each pixel's share of its own image */
    int32_t *partners; /* a permutation of the batch */
    float *work;
};

size_t mix_plan_bytes(struct image_shape shape, int batch_size);

/* It starts as the plan that mixes nothing. Call mix_plan_free() whatever the result. */
enum status mix_plan_init(struct mix_plan *plan, struct image_shape shape, int batch_size,
                          struct error *err);
void mix_plan_free(struct mix_plan *plan);

/* Allocates nothing. */
void mix_plan_draw(struct mix_plan *plan, const struct mix_spec *spec, struct random *random);
