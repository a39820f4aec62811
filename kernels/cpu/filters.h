/* A depthwise convolution's filters, or their gradient, as its kernels want them. Vectors run along
 * the channels, so these are [vectors][places][LANES]. A bias is kept as one more place. */
#pragma once

#include "kernels/cpu/lines.h"

struct filters {
    const struct window_args *args;
    float *weights;
    float *sums;   /* of the gradient, which each group of images makes apart */
    int groups;    /* 0 if no gradient is wanted */
    size_t vector; /* floats from one vector of channels to the next */
    size_t group;  /* likewise, in `sums` */
};

#define filters_packed_bytes FOR_ISA(filters_packed_bytes)
#define filters_pack FOR_ISA(filters_pack)
#define filters_place FOR_ISA(filters_place)
#define filters_begin FOR_ISA(filters_begin)
#define filters_clear FOR_ISA(filters_clear)
#define filters_finish FOR_ISA(filters_finish)

/* As struct window_kernel has them. */
size_t filters_packed_bytes(const struct window_args *args);
void filters_pack(const struct window_args *args);

struct filters filters_place(const struct window_args *args, int groups,
                             struct workspace *workspace);

/* Each does nothing if that is not wanted. The first packs the weights, the second is for each
 * share to clear its own sums, and the last gives the gradients. */
void filters_begin(const struct filters *filters);
void filters_clear(const struct filters *filters, int group, struct span channels);
void filters_finish(const struct filters *filters);

/* The first place of the vector that begins at this channel. */
static inline const float *filters_weights(const struct filters *filters, int channel)
{
    return filters->weights + (size_t)channel / LANES * filters->vector;
}

static inline float *filters_sums(const struct filters *filters, int group, int channel)
{
    return filters->sums + (size_t)group * filters->group +
           (size_t)channel / LANES * filters->vector;
}
