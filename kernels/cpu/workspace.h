/* Laying out a workspace. */
#pragma once

#include "kernels/cpu/vector.h"

/* Room for a row of whole vectors. Rows a large power of two apart would all compete for a few of
 * a cache's sets. */
static inline size_t row_stride(size_t floats)
{
    floats = (floats + LANES - 1) / LANES * LANES;
    return floats % 128 == 0 ? floats + PATCH_GRAIN : floats;
}

/* Hands out a workspace. One with no `base` gives NULL, and only counts the bytes. */
struct workspace {
    char *base;
    size_t used;
};

static inline void *workspace_take(struct workspace *workspace, size_t count, size_t item_bytes)
{
    size_t at = workspace->used;
    workspace->used += (count * item_bytes + 63) / 64 * 64;
    return workspace->base ? workspace->base + at : NULL;
}

static inline float *workspace_floats(struct workspace *workspace, size_t count)
{
    return workspace_take(workspace, count, sizeof(float));
}
