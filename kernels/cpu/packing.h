/* A dense convolution's weights, or their gradient, as its products want them: a plane after a
 * plane, and in each a panel after a panel. For products in bf16 the weights are the second operand
 * of pairs.h. */
#pragma once

#include "kernels/cpu/dense.h"
#include "kernels/cpu/pairs.h"

/* Forwards a plane is [terms, out channels], and backwards [out channels, terms]. */
struct packing {
    const struct window_args *args;
    const struct method *method;
    struct span in, out;
    int terms;
    int panels;
    size_t row, panel, plane; /* strides */
    size_t floats;            /* of the gradient */
    size_t weight_floats;
};

#define packing_of FOR_ISA(packing_of)
#define packing_fill FOR_ISA(packing_fill)
#define packing_collect FOR_ISA(packing_collect)

struct packing packing_of(const struct window_args *args, const struct method *method,
                          struct span in, struct span out);

/* Each does this thread's share. The second, which is only for backwards, sums `count` gradients
 * that lie `stride` floats apart into args->dweights, and spoils them. */
void packing_fill(const struct packing *packing, float *packed, struct team team);
void packing_collect(const struct packing *packing, float *packed, int count, size_t stride,
                     struct team team);

static inline struct panels packing_plane(const struct packing *packing, float *packed, int plane)
{
    return (struct panels){packed + (size_t)plane * packing->plane, packing->row, packing->panel};
}
