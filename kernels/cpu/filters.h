/* A depthwise convolution's filters, or their gradient, as its kernels want them. Vectors run along
 * the channels, so these are [vectors][places][LANES]. A bias is kept as one more place. */
#pragma once

#include "kernels/cpu/lines.h"

struct filters {
    float *weights;
    float *sums;   /* of the gradient, which each share makes apart */
    size_t vector; /* floats from one vector of channels to the next */
    size_t share;  /* likewise, in `sums` */
};

#define filters_place FOR_ISA(filters_place)
#define filters_begin FOR_ISA(filters_begin)
#define filters_finish FOR_ISA(filters_finish)

struct filters filters_place(const struct window_args *args, struct workspace *workspace);

/* Arranges the weights and clears the sums, as far as they are wanted. */
void filters_begin(const struct filters *filters, const struct window_args *args);

/* Gives the gradients, if they are wanted. */
void filters_finish(const struct filters *filters, const struct window_args *args);

/* Where a channel's first place is. */
static inline size_t filters_at(const struct filters *filters, int channel)
{
    return (size_t)channel / LANES * filters->vector + (size_t)channel % LANES;
}
