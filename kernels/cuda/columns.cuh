/* Walking a [rows, columns] matrix, and summing two things down each of its columns.
 *
 * A block takes a tile of columns, and every gridDim.x-th band of rows. A thread keeps to one pack
 * of columns, so their constants and sums stay in its registers, and a warp reads memory that lies
 * together. Each block leaves its sums in the workspace, which is [gridDim.x, 2, columns], and a
 * second kernel adds those up. */
#pragma once

#include "kernels/cuda/pack.cuh"

struct tiling {
    unsigned rows, columns;
    unsigned lanes; /* the packs across a tile: a power of two */
    dim3 grid;
};

static inline tiling tiling_of(gpu_matrix shape)
{
    /* Enough blocks to keep the largest GPU's memory busy, and few enough to add up quickly. */
    constexpr unsigned MOST_LANES = 32, MOST_BLOCKS = 512, LEAST_ROWS_A_THREAD = 4;
    unsigned columns = (unsigned)shape.columns, packs = columns / pack_width(shape.type, columns);
    unsigned lanes = 1;
    while (lanes < packs && lanes < MOST_LANES)
        lanes *= 2;
    unsigned tiles = blocks_for(packs, lanes), band = THREADS / lanes;
    dim3 grid(blocks_for(shape.rows, band * LEAST_ROWS_A_THREAD, blocks_for(MOST_BLOCKS, tiles)),
              tiles);
    return {(unsigned)shape.rows, columns, lanes, grid};
}

/* This thread's packs are first, first + stride, ... below end. One that is past the last column
 * has none, and takes its constants from the first. */
struct walk {
    unsigned column, first, stride, end;
};

/* As one of so many `blocks` down the matrix. */
template <class Pack>
static __device__ walk walk_of(const tiling &tiles, unsigned block, unsigned blocks)
{
    unsigned packs = tiles.columns / Pack::width, band = THREADS / tiles.lanes;
    unsigned column = blockIdx.y * tiles.lanes + threadIdx.x % tiles.lanes;
    if (column >= packs)
        return {0, 0, 1, 0};
    return {column, (block * band + threadIdx.x / tiles.lanes) * packs + column,
            blocks * band * packs, tiles.rows * packs};
}

template <class Pack> static __device__ walk walk_of(const tiling &tiles)
{
    return walk_of<Pack>(tiles, blockIdx.x, gridDim.x);
}

/* Every thread of the block must call it. */
template <class Pack>
static __device__ void leave_partials(const tiling &tiles, const Pack &first, const Pack &second,
                                      float *partials)
{
    constexpr unsigned WIDTH = Pack::width;
    __shared__ float sums[THREADS * 2 * WIDTH];
    for (unsigned k = 0; k < WIDTH; k++) {
        sums[(threadIdx.x * WIDTH + k) * 2] = first.at[k];
        sums[(threadIdx.x * WIDTH + k) * 2 + 1] = second.at[k];
    }
    __syncthreads();

    unsigned across = tiles.lanes * WIDTH * 2;
    for (unsigned slot = threadIdx.x; slot < across; slot += THREADS) {
        unsigned column = blockIdx.y * tiles.lanes * WIDTH + slot / 2;
        float sum = 0;
        for (unsigned at = slot; at < THREADS * 2 * WIDTH; at += across)
            sum += sums[at];
        if (column < tiles.columns)
            partials[(blockIdx.x * 2 + slot % 2) * tiles.columns + column] = sum;
    }
}

constexpr unsigned TOTALS_A_BLOCK = 8;

struct totals {
    bool is_mine; /* one thread gets each column's */
    unsigned column;
    double first, second;
};

/* For the second kernel, of blocks_for(columns, TOTALS_A_BLOCK). Every thread must call it. */
static inline __device__ totals add_partials(const tiling &tiles, const float *partials)
{
    constexpr unsigned HELPERS = THREADS / TOTALS_A_BLOCK;
    __shared__ double firsts[THREADS], seconds[THREADS];
    unsigned column = blockIdx.x * TOTALS_A_BLOCK + threadIdx.x % TOTALS_A_BLOCK;
    unsigned helper = threadIdx.x / TOTALS_A_BLOCK;
    totals result = {helper == 0 && column < tiles.columns, column, 0, 0};
    for (unsigned block = helper; block < tiles.grid.x && column < tiles.columns;
         block += HELPERS) {
        result.first += (double)partials[block * 2 * tiles.columns + column];
        result.second += (double)partials[(block * 2 + 1) * tiles.columns + column];
    }
    firsts[threadIdx.x] = result.first;
    seconds[threadIdx.x] = result.second;
    __syncthreads();

    for (helper = 1; result.is_mine && helper < HELPERS; helper++) {
        result.first += firsts[helper * TOTALS_A_BLOCK + threadIdx.x];
        result.second += seconds[helper * TOTALS_A_BLOCK + threadIdx.x];
    }
    return result;
}

/* matrix.cu: launches a second kernel that only stores the totals. `seconds` may be NULL. */
void finish_columns(cudaStream_t stream, const tiling &tiles, const float *partials, float *firsts,
                    float *seconds);
