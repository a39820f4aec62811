/* Which of a model's channels can be removed, and what goes with each.
 *
 * A bundle is the channels that some layers share: a convolution's, with those of the norms and
 * depthwise convolutions after it, and of whatever a sum or a gate joins to them. A channel is a
 * row of the tensors that make it, and columns of the weights that read it. Channels are numbered
 * through all the bundles, so a choice of them is an array of flags. */
#pragma once

#include "model/trace.h"

enum { CHANNELS_GRAIN = 8 }; /* a bundle that loses any keeps a multiple of this */

struct bundle {
    int first, width;      /* of its channels */
    const char *why_whole; /* NULL if it can lose channels */
};

/* How one axis of a tensor or a value maps onto channels. */
struct channel_axis {
    int bundle;
    int spread; /* places to a channel, which flattening makes more than one; 0 for no such axis */
};

struct tensor_channels {
    struct channel_axis rows, columns;
    double flops; /* for each of its weights, in one row's forward pass */
};

/* A zeroed one is empty. */
struct channels {
    const struct model *model;
    struct tensor_channels *tensors; /* one for each of the model's */
    struct bundle *bundles;
    int bundle_count, count;
    struct pool pool;
};

/* Borrows the model, and refuses one with an op that it has no rule for. Call channels_free()
 * whatever the result. */
enum status channels_find(struct channels *channels, const struct trace *trace, struct error *err);
void channels_free(struct channels *channels);

/* The channel of a place along an axis that there is. */
static inline int channels_at(const struct channels *channels, struct channel_axis axis,
                              size_t place)
{
    return channels->bundles[axis.bundle].first + (int)(place / (size_t)axis.spread);
}

static inline bool channels_keep(const struct channels *channels, const bool *kept,
                                 struct channel_axis axis, size_t place)
{
    return axis.spread == 0 || kept[channels_at(channels, axis, place)];
}

/* Whether element `index` of a tensor, as it lies in an arena, belongs to kept channels only. */
bool channels_keep_element(const struct channels *channels, const bool *kept, size_t tensor,
                           size_t index);

/* Marks the channels that a weight other than zero reads, and clears the rest. Removing those that
 * are clear, from bundles that can lose any, changes no output. */
void channels_find_read(const struct channels *channels, const float *arena, bool *is_read);
