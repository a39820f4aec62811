/* Reading and writing the patches of stream.h. */
#pragma once

#include "kernels/cpu/team.h"
#include "kernels/cpu/vector.h"

#define inlet_read FOR_ISA(inlet_read)
#define inlet_view FOR_ISA(inlet_view)
#define outlet_write FOR_ISA(outlet_write)
#define patch_round FOR_ISA(patch_round)

/* Fills the patch's data. */
void inlet_read(const struct inlet *inlet, struct patch patch);

/* The patch as it lies in memory, if it does so as floats; otherwise it is read. The result is only
 * for reading, and has no data if the inlet is absent. */
struct patch inlet_view(const struct inlet *inlet, struct patch patch);

/* Whether a view of it needs no workspace. */
static inline bool inlet_is_direct(const struct inlet *inlet)
{
    return !inlet->make && !inlet->bf16;
}

/* Whether it holds plain floats, so that patches can be made where they are to go. */
static inline bool outlet_is_plain(const struct outlet *outlet)
{
    return !outlet->bf16 && (!outlet->tap || outlet->only_looks);
}

/* The same rows and channels, where they lie in such an outlet. */
static inline struct patch outlet_place(const struct outlet *outlet, struct patch patch)
{
    patch.stride = (size_t)outlet->channels;
    patch.data = (float *)outlet->data + patch.row * patch.stride + patch.channel;
    return patch;
}

/* Tells it that such a patch is made. */
static inline void outlet_placed(const struct outlet *outlet, struct patch patch, int share)
{
    if (outlet->tap)
        outlet->tap(outlet->job, patch, share);
}

/* May spoil the patch. */
void outlet_write(const struct outlet *outlet, struct patch patch, int share);

/* To what would be read back, after storing it as bf16. */
void patch_round(struct patch patch);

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

/* Matrices are gone through from start to end, so a pass that does little else fetches what lies a
 * chunk further on. The processor's own prefetching does not keep up. */
enum { BYTES_AHEAD = 8192 };

VECTOR_INLINE vec patch_load(struct patch patch, int row, int channel, int lanes)
{
    const float *place = patch_at(patch, row, channel);
    fetch_soon((uintptr_t)place + BYTES_AHEAD);
    return vec_load_f32(place, lanes);
}

/* A chunk is a patch that fits on the stack, and in the first-level cache with a few more. */
enum { CHUNK_FLOATS = 2048, CHUNK_MOST_CHANNELS = 128, CHUNK_MOST_ROWS = 64 };

struct chunk_workspace {
    _Alignas(64) float floats[CHUNK_FLOATS];
};

/* Moves on to the next piece of `whole`, or from a zeroed one to the first. False at the end. */
static inline bool patch_next_piece(struct patch whole, struct patch *piece, int tallest,
                                    int widest)
{
    int row = 0, channel = 0;
    if (piece->rows > 0) {
        row = (int)(piece->row - whole.row);
        channel = piece->channel - whole.channel + piece->channels;
    }
    if (channel >= whole.channels) {
        row += piece->rows;
        channel = 0;
    }
    if (row >= whole.rows)
        return false;
    *piece = (struct patch){whole.row + (size_t)row,
                            least(tallest, whole.rows - row),
                            whole.channel + channel,
                            least(widest, whole.channels - channel),
                            whole.data ? patch_at(whole, row, channel) : NULL,
                            whole.stride};
    return true;
}

static inline bool patch_next_chunk(struct patch whole, struct patch *chunk)
{
    int widest = least(whole.channels, CHUNK_MOST_CHANNELS);
    int tallest = least(CHUNK_FLOATS / round_up(widest, PATCH_GRAIN), CHUNK_MOST_ROWS);
    return patch_next_piece(whole, chunk, tallest, widest);
}

/* Only operands that have to be read into a workspace call for chunks. Long rows are quicker. */
static inline bool patch_next_part(struct patch whole, struct patch *part, bool is_direct)
{
    return is_direct ? patch_next_piece(whole, part, whole.rows, whole.channels)
                     : patch_next_chunk(whole, part);
}

/* One thread's part of a matrix, with no data yet. */
static inline struct patch patch_of_share(struct team team, size_t rows, int channels)
{
    struct share share = team_share(team, rows, 1);
    return (struct patch){share.begin, (int)(share.end - share.begin), 0, channels};
}
