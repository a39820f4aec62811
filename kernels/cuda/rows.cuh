/* Working on a matrix row by row. A row is shared among neighbouring threads, its lanes, which are
 * a power of two; so a block takes a band of rows at a time. */
#pragma once

#include "kernels/cuda/reduce.cuh"

static inline unsigned lanes_for(int columns, unsigned most = THREADS)
{
    constexpr unsigned COLUMNS_A_LANE = 8;
    unsigned lanes = 1;
    while (lanes < most && lanes * COLUMNS_A_LANE < (unsigned)columns)
        lanes *= 2;
    return lanes;
}

static inline unsigned blocks_for_rows(int rows, unsigned lanes)
{
    return blocks_for((size_t)rows, THREADS / lanes, MOST_PARTIALS<sums>);
}

/* A thread's share of a row: the columns first, first + lanes, ... below end. One that is past the
 * last row goes through the motions on row 0, with no columns. */
struct row_share {
    int row, first, lanes, end;

    /* True for one thread of each row. */
    __device__ bool leads() const
    {
        return first == 0 && end > 0;
    }

    /* Every thread of the block must call it, and all of a row's get the same. */
    template <class Value> __device__ Value join(Value mine) const
    {
        __shared__ Value values[THREADS];
        values[threadIdx.x] = mine;
        __syncthreads();
        for (int half = lanes / 2; half > 0; half /= 2) {
            if (first < half)
                values[threadIdx.x].take(values[threadIdx.x + (unsigned)half]);
            __syncthreads();
        }
        Value all = values[threadIdx.x - (unsigned)first];
        __syncthreads();
        return all;
    }
};

/* Calls visit(row_share) equally often in all threads of a block, which is one of so many. */
template <class Visit>
static __device__ void each_row(int rows, int columns, unsigned lanes, unsigned block,
                                unsigned blocks, Visit visit)
{
    unsigned band = THREADS / lanes;
    for (unsigned first = block * band; first < (unsigned)rows; first += blocks * band) {
        int row = (int)(first + threadIdx.x / lanes);
        visit(row_share{row < rows ? row : 0, (int)(threadIdx.x % lanes), (int)lanes,
                        row < rows ? columns : 0});
    }
}

/* The usual Value for a row. */
struct row_sums {
    float first, second;

    __device__ void take(row_sums other)
    {
        first += other.first;
        second += other.second;
    }
};
