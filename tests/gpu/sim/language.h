/* Goes before each file of kernels/cuda, and makes it C++. */
#pragma once

#include "tests/gpu/sim/sim.h"

/* NOLINTBEGIN(*-reserved-*): these are CUDA's names */
#undef __shared__
#define __shared__ static /* one block runs at a time */
#define __syncthreads() sim::barrier()
/* NOLINTEND(*-reserved-*) */

extern uint3 threadIdx, blockIdx;
extern dim3 gridDim;

/* The arguments are copied now, as they are for a real launch or capture. */
#define LAUNCH(kernel, grid, block, stream, ...) \
    sim::launch(grid, block, stream, [=] { kernel(__VA_ARGS__); })
