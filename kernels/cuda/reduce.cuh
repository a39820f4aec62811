/* Reducing an array to one value, in a fixed order: a kernel that leaves a partial result for each
 * block, and then one block to join those. A Value has take(other), and a zeroed one adds nothing.
 */
#pragma once

#include "kernels/cuda/launch.cuh"

/* As many partial results as the workspace holds. */
template <class Value>
constexpr unsigned MOST_PARTIALS = GPU_UPDATE_WORKSPACE_BYTES / sizeof(Value);

template <class Value> static unsigned blocks_to_reduce(size_t count)
{
    return blocks_for(count, 4 * THREADS, MOST_PARTIALS<Value>);
}

/* Of values[first], values[first + stride], ... below `end`. */
template <class Value>
static __device__ Value reduce_each(const Value *values, unsigned first, unsigned stride,
                                    unsigned end)
{
    Value result = {};
    for (unsigned i = first; i < end; i += stride)
        result.take(values[i]);
    return result;
}

/* Every thread of the block must call it, once, and all get the block's result. */
template <class Value> static __device__ Value reduce_block(Value mine)
{
    constexpr unsigned SIDE = 16;
    static_assert(SIDE * SIDE == THREADS, "the threads form a square");
    __shared__ Value square[THREADS], edge[SIDE];
    square[threadIdx.x] = mine;
    __syncthreads();
    if (threadIdx.x < SIDE)
        edge[threadIdx.x] = reduce_each(square, threadIdx.x, SIDE, THREADS);
    __syncthreads();
    return reduce_each(edge, 0, 1, SIDE);
}

/* These two are for the first kernel and the second, under the same rule. */
template <class Value> static __device__ void leave_partial(Value mine, Value *partials)
{
    Value result = reduce_block(mine);
    if (threadIdx.x == 0)
        partials[blockIdx.x] = result;
}

template <class Value> static __device__ Value join_partials(const Value *partials, unsigned count)
{
    return reduce_block(reduce_each(partials, threadIdx.x, THREADS, count));
}

/* The usual Value. */
struct sums {
    double first, second;

    __device__ void take(sums other)
    {
        first += other.first;
        second += other.second;
    }
};

static inline __device__ void leave_sums(float first, float second, sums *partials)
{
    leave_partial(sums{(double)first, (double)second}, partials);
}
