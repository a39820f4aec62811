/* A pack is the neighbouring elements that one thread works on: 16 bytes of them, moved by one
 * instruction, where the sizes allow, and otherwise a single one. Kernels are templates over it.
 * Loops over a pack have a fixed length, so they unroll, and it lives in registers. */
#pragma once

#define CUDA_NO_HALF /* which would be a global name */
#include <cuda_fp16.h>

#include "kernels/cuda/launch.cuh"
#include "kernels/math/bf16.h"

template <class Element, unsigned Width> struct alignas(sizeof(Element) * Width) bundle {
    Element at[Width];
};

/* Indices count bundles, here and for packs. */
template <class Element, unsigned Width>
static __device__ bundle<Element, Width> load_bundle(const void *array, unsigned index)
{
    return static_cast<const bundle<Element, Width> *>(array)[index];
}

template <class Element, unsigned Width>
static __device__ void store_bundle(void *array, unsigned index, bundle<Element, Width> value)
{
    static_cast<bundle<Element, Width> *>(array)[index] = value;
}

struct bf16 {
    uint16_t bits;
};

struct f16 {
    uint16_t bits;
};

static inline __device__ float widen(float value)
{
    return value;
}

static inline __device__ float widen(bf16 value)
{
    return bf16_to_float(value.bits);
}

static inline __device__ float widen(f16 value)
{
    return __half2float(__half_raw{value.bits});
}

static inline __device__ void narrow(float value, float *to)
{
    *to = value;
}

static inline __device__ void narrow(float value, bf16 *to)
{
    to->bits = bf16_from_float(value);
}

static inline __device__ void narrow(float value, f16 *to)
{
    to->bits = __half_raw(__float2half_rn(value)).x;
}

static inline __device__ float load_one(const void *array, gpu_type type, unsigned index)
{
    return type == GPU_F32    ? static_cast<const float *>(array)[index]
           : type == GPU_BF16 ? widen(static_cast<const bf16 *>(array)[index])
                              : widen(static_cast<const f16 *>(array)[index]);
}

static inline __device__ void store_one(void *array, gpu_type type, unsigned index, float value)
{
    if (type == GPU_F32)
        narrow(value, static_cast<float *>(array) + index);
    else if (type == GPU_BF16)
        narrow(value, static_cast<bf16 *>(array) + index);
    else
        narrow(value, static_cast<f16 *>(array) + index);
}

template <class Element, unsigned Width> struct pack {
    static constexpr unsigned width = Width;
    float at[Width];

    static __device__ pack load(const void *array, unsigned index)
    {
        bundle<Element, Width> stored = load_bundle<Element, Width>(array, index);
        pack result;
        for (unsigned k = 0; k < Width; k++)
            result.at[k] = widen(stored.at[k]);
        return result;
    }

    /* From an array that is f32 whatever the activations are, such as a value for each channel. */
    static __device__ pack load_f32(const float *array, unsigned index)
    {
        pack result;
        for (unsigned k = 0; k < Width; k++)
            result.at[k] = array[index * Width + k];
        return result;
    }

    __device__ void store(void *array, unsigned index) const
    {
        bundle<Element, Width> stored;
        for (unsigned k = 0; k < Width; k++)
            narrow(at[k], &stored.at[k]);
        store_bundle(array, index, stored);
    }

    __device__ void store_f32(float *array, unsigned index) const
    {
        for (unsigned k = 0; k < Width; k++)
            array[index * Width + k] = at[k];
    }

    __device__ void add(const pack &other)
    {
        for (unsigned k = 0; k < Width; k++)
            at[k] += other.at[k];
    }

    __device__ void multiply(const pack &other)
    {
        for (unsigned k = 0; k < Width; k++)
            at[k] *= other.at[k];
    }

    /* The usual kinds are picked once for the pack, and not again for each element. */
    __device__ void activate(activation kind)
    {
        if (kind == ACTIVATION_RELU)
            for (unsigned k = 0; k < Width; k++)
                at[k] = activation_value(ACTIVATION_RELU, at[k]);
        else if (kind != ACTIVATION_NONE)
            for (unsigned k = 0; k < Width; k++)
                at[k] = activation_value(kind, at[k]);
    }

    __device__ void scale_by_slope(activation kind, const pack &x)
    {
        if (kind == ACTIVATION_RELU)
            for (unsigned k = 0; k < Width; k++)
                at[k] *= activation_slope(ACTIVATION_RELU, x.at[k]);
        else if (kind != ACTIVATION_NONE)
            for (unsigned k = 0; k < Width; k++)
                at[k] *= activation_slope(kind, x.at[k]);
    }
};

/* The widest pack that divides `run` elements. */
static inline unsigned pack_width(gpu_type type, size_t run)
{
    unsigned widest = type == GPU_F32 ? 4 : 8;
    return run % widest == 0 ? widest : 1;
}

/* Enough for a thread to take each pack of the matrix's rows. */
static inline unsigned blocks_for_packs(gpu_matrix shape)
{
    size_t columns = (size_t)shape.columns;
    return blocks_for(shape.rows * columns / pack_width(shape.type, columns));
}

/* The instance of `kernel` for that type of element, and for that pack. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a template's name can have none */
#define FOR_ELEMENT(kernel, type) \
    ((type) == GPU_F32 ? kernel<float> : (type) == GPU_BF16 ? kernel<bf16> : kernel<f16>)
#define FOR_WIDTHS(kernel, type, of_floats, of_halves) \
    ((type) == GPU_F32    ? kernel<pack<float, of_floats>> \
     : (type) == GPU_BF16 ? kernel<pack<bf16, of_halves>> \
                          : kernel<pack<f16, of_halves>>)
#define FOR_PACK(kernel, type, run) \
    (pack_width(type, run) > 1 ? FOR_WIDTHS(kernel, type, 4, 8) : FOR_WIDTHS(kernel, type, 1, 1))
/* NOLINTEND(bugprone-macro-parentheses) */
