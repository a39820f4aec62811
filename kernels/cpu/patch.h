/* Reading and writing the patches of stream.h. */
#pragma once

#include "kernels/cpu/team.h"
#include "kernels/cpu/vector.h"

#define inlet_read FOR_ISA(inlet_read)
#define inlet_view FOR_ISA(inlet_view)
#define outlet_write FOR_ISA(outlet_write)

/* Fills the patch's data. */
void inlet_read(const struct inlet *inlet, struct patch patch);

/* The patch as it lies in memory, if it does so as floats; otherwise it is read. The result is only
 * for reading, and has no data if the inlet is absent. */
struct patch inlet_view(const struct inlet *inlet, struct patch patch);

/* Whether it holds plain floats, so that patches can be made where they are to go. */
static inline bool outlet_is_plain(const struct outlet *outlet)
{
    return !outlet->bf16 && !outlet->tap;
}

/* The same rows and channels, where they lie in such an outlet. */
static inline struct patch outlet_place(const struct outlet *outlet, struct patch patch)
{
    patch.stride = (size_t)outlet->channels;
    patch.data = (float *)outlet->data + patch.row * patch.stride + patch.channel;
    return patch;
}

/* May spoil the patch. */
void outlet_write(const struct outlet *outlet, struct patch patch, int share);

/* The same rows and channels, packed into `workspace`. */
static inline struct patch patch_in(struct patch patch, float *workspace)
{
    patch.data = workspace;
    patch.stride = (size_t)round_up(patch.channels, LANES);
    return patch;
}

VECTOR_INLINE float *patch_at(struct patch patch, int row, int channel)
{
    return patch.data + (size_t)row * patch.stride + (size_t)channel;
}

/* Its rows from `first`, and before `end`. */
static inline struct patch patch_rows(struct patch patch, int first, int end)
{
    return (struct patch){patch.row + (size_t)first, end - first, patch.channel, patch.channels,
                          patch_at(patch, first, 0), patch.stride};
}

/* With the matrix cut into runs of `rows`, such as its samples: where the one that holds the
 * patch's row `first` ends, or else the patch does. */
static inline int patch_run_end(struct patch patch, int first, size_t rows)
{
    size_t end = ((patch.row + (size_t)first) / rows + 1) * rows - patch.row;
    return end < (size_t)patch.rows ? (int)end : patch.rows;
}

/* Into the second-level cache. Any address will do. */
VECTOR_INLINE void fetch_soon(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* For walking down a patch's columns, which the processor's own prefetching does not follow well.
 * Matrices are gone through from start to end, so what lies a chunk further on is fetched too. */
VECTOR_INLINE vec patch_load(struct patch patch, int row, int channel, int lanes)
{
    enum { BYTES_AHEAD = 8192 };
    const float *place = patch_at(patch, row, channel);
    fetch_soon((uintptr_t)place + BYTES_AHEAD);
    return vec_load_f32(place, lanes);
}

/* A chunk is a patch that fits on the stack, and in the first-level cache with a few more. */
enum { CHUNK_FLOATS = 2048, CHUNK_MOST_CHANNELS = 128, CHUNK_MOST_ROWS = 64 };

struct chunk_workspace {
    _Alignas(64) float floats[CHUNK_FLOATS];
};

/* Moves on to the next chunk of `whole`, or from a zeroed one to the first. False at the end. */
static inline bool patch_next_chunk(struct patch whole, struct patch *chunk)
{
    int widest = least(whole.channels, CHUNK_MOST_CHANNELS);
    int tallest = least(CHUNK_FLOATS / round_up(widest, PATCH_GRAIN), CHUNK_MOST_ROWS);
    int row = 0, channel = 0;
    if (chunk->rows > 0) {
        row = (int)(chunk->row - whole.row);
        channel = chunk->channel - whole.channel + widest;
    }
    if (channel >= whole.channels) {
        row += tallest;
        channel = 0;
    }
    if (row >= whole.rows)
        return false;
    *chunk = (struct patch){whole.row + (size_t)row,
                            least(tallest, whole.rows - row),
                            whole.channel + channel,
                            least(widest, whole.channels - channel),
                            whole.data ? patch_at(whole, row, channel) : NULL,
                            whole.stride};
    return true;
}

/* One thread's part of a matrix, with no data yet. */
static inline struct patch patch_of_share(struct team team, size_t rows, int channels)
{
    struct share share = team_share(team, rows, 1);
    return (struct patch){share.begin, (int)(share.end - share.begin), 0, channels};
}
