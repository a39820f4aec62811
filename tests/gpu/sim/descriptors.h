/* What the backend has told cuDNN, as planning.cpp overhears it. */
#pragma once

#include <cudnn.h>

#include <vector>

#include "tests/gpu/sim/sim.h"

struct cudnnContext {
    cudaStream_t stream;
};

namespace sim
{

using integers = std::vector<int64_t>;

/* Integers and enums as they were given, and addresses; alpha and beta must be 1 and 0. Empty if
 * the attribute was not set. */
integers attribute(cudnnBackendDescriptor_t of, cudnnBackendAttributeName_t name);

/* An attribute that is one descriptor, or null. */
cudnnBackendDescriptor_t part(cudnnBackendDescriptor_t of, cudnnBackendAttributeName_t name);

/* Of four dimensions. One that is never stored has no array. */
struct tensor {
    char *array;
    type of;
    integers dims, strides;

    int64_t index(int64_t n, int64_t c, int64_t y, int64_t x) const
    {
        return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];
    }

    size_t elements() const
    {
        return (size_t)index(dims[0] - 1, dims[1] - 1, dims[2] - 1, dims[3] - 1) + 1;
    }

    size_t bytes() const
    {
        return elements() * bytes_of(of);
    }

    std::vector<double> read() const
    {
        std::vector<double> values(elements());
        for (size_t i = 0; i < values.size(); i++)
            values[i] = sim::load(array, of, (int64_t)i);
        return values;
    }
};

tensor tensor_of(cudnnBackendDescriptor_t described, cudnnBackendDescriptor_t addresses);

/* What carries out a graph of one operation, and of several. */
work convolution(cudnnBackendDescriptor_t operation, cudnnBackendDescriptor_t addresses,
                 int64_t engine, bool on_tensor_cores);
work fusion(const std::vector<cudnnBackendDescriptor_t> &operations,
            cudnnBackendDescriptor_t addresses);

} // namespace sim
