/* A vector of floats as wide as the instruction set allows. C's arithmetic and comparisons work on
 * it lane by lane; this header adds the rest, so that each kernel is written once. */
#pragma once

#include <string.h>

#include "kernels/cpu/isa.h"
#include "kernels/math/bf16.h"

#if defined(KERNELS_AVX512)
#define LANES 16
#elif defined(KERNELS_AVX2)
#define LANES 8
#else
#define LANES 4
#endif

#define VECTOR_INLINE static inline __attribute__((always_inline))

/* A loop whose count is a small constant once inlined, so that arrays can live in registers. */
#define UNROLLED(index, count) \
    _Pragma("GCC unroll 20") for (int(index) = 0; (index) < (count); (index)++)

typedef float vec __attribute__((vector_size(LANES * 4)));
typedef int32_t vec_mask __attribute__((vector_size(LANES * 4))); /* what comparisons give */
typedef uint32_t vec_bits __attribute__((vector_size(LANES * 4)));

/* How a vector lies in memory. Lanes past `count` load as zero and are not stored. */
struct access {
    int count;
    bool bf16;
};

VECTOR_INLINE struct access vec_access(size_t remaining, bool bf16)
{
    return (struct access){remaining < LANES ? (int)remaining : LANES, bf16};
}

VECTOR_INLINE vec vec_all(float value)
{
    return value - (vec){0};
}

/* For bits that are not a float's, which arithmetic might change. */
VECTOR_INLINE vec vec_all_bits(const float *from)
{
    uint32_t bits;
    memcpy(&bits, from, sizeof bits);
    return (vec)(bits | (vec_bits){0});
}

/* A whole vector, at any address. The type tells the compiler that only floats change. */
typedef float vec_in_memory __attribute__((vector_size(LANES * 4), aligned(4)));

VECTOR_INLINE vec vec_get(const float *from)
{
    return *(const vec_in_memory *)from;
}

VECTOR_INLINE void vec_put(float *to, vec v)
{
    *(vec_in_memory *)to = v;
}

VECTOR_INLINE vec vec_select(vec_mask mask, vec yes, vec no)
{
    return (vec)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}

/* Zero elsewhere. */
VECTOR_INLINE vec vec_where(vec_mask mask, vec v)
{
    return (vec)(mask & (vec_mask)v);
}

/* Those that a load of `count` fills. */
VECTOR_INLINE vec_mask vec_first_lanes(int count)
{
    vec_mask lanes;
    UNROLLED (lane, LANES)
        lanes[lane] = lane;
    return lanes < count;
}

VECTOR_INLINE vec_mask vec_is_nan(vec v)
{
    return v != v; /* NOLINT(misc-redundant-expression) */
}

/* bf16_from_float(), in the low half of each lane. */
VECTOR_INLINE vec_bits vec_round_to_bf16(vec v)
{
    vec_bits bits = (vec_bits)v, rounded = bits + 0x7fff + ((bits >> 16) & 1);
    return (vec_bits)vec_select(vec_is_nan(v), vec_all(NAN), (vec)rounded) >> 16;
}

/* What would be read back, after storing it as bf16. */
VECTOR_INLINE vec vec_as_bf16(vec v)
{
    return (vec)(vec_round_to_bf16(v) << 16);
}

#if defined(KERNELS_AVX512)
#include "kernels/cpu/vector_avx512.h"
#else
#include "kernels/cpu/vector_narrow.h"
#endif

/* sum + a b, in the sum's own register and in the order written. Where a loop needs nearly all
 * the registers, a compiler that is free to choose ends by keeping some of its sums in memory. */
VECTOR_INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

VECTOR_INLINE vec vec_load(const void *array, size_t index, struct access access)
{
    return access.bf16 ? vec_load_bf16((const uint16_t *)array + index, access.count)
                       : vec_load_f32((const float *)array + index, access.count);
}

VECTOR_INLINE void vec_store(void *array, size_t index, struct access access, vec v)
{
    if (access.bf16)
        vec_store_bf16((uint16_t *)array + index, access.count, v);
    else
        vec_store_f32((float *)array + index, access.count, v);
}

/* Each round moves one bit of an element's row into its column, and one the other way. */
VECTOR_INLINE void vecs_transpose(vec square[LANES])
{
    UNROLLED (round, __builtin_ctz(LANES)) {
        vec mixed[LANES];
        UNROLLED (i, LANES / 2)
            vec_interleave(square[i], square[i + LANES / 2], &mixed[2 * i], &mixed[2 * i + 1]);
        UNROLLED (i, LANES)
            square[i] = mixed[i];
    }
}

VECTOR_INLINE double vec_sum(vec v)
{
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += (double)v[lane];
    return sum;
}

VECTOR_INLINE void vec_add_to_doubles(double *sums, vec v)
{
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++)
        sums[lane] += (double)v[lane];
}
