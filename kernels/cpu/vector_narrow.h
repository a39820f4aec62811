/* Part of vector.h: memory access for AVX2 and portable C, which have no masks for small types. */
#pragma once

#ifdef KERNELS_AVX2
#include <immintrin.h>
#endif

typedef uint16_t vec_u16 __attribute__((vector_size(LANES * 2)));
typedef uint8_t vec_u8 __attribute__((vector_size(LANES)));

/* A whole vector's size is a constant, which the compiler turns into one move. */
VECTOR_INLINE void copy_lanes(void *to, const void *from, int count, size_t lane_bytes)
{
    if (__builtin_expect(count == LANES, 1))
        memcpy(to, from, LANES * lane_bytes);
    else
        memcpy(to, from, (size_t)count * lane_bytes);
}

VECTOR_INLINE vec vec_fma(vec a, vec b, vec c)
{
#ifdef KERNELS_AVX2
    return _mm256_fmadd_ps(a, b, c);
#else
    return a * b + c;
#endif
}

/* AVX2's estimate is not the same on every maker's processors. */
VECTOR_INLINE vec vec_reciprocal(vec v)
{
    return 1 / v;
}

/* These two pass a NaN on. */
VECTOR_INLINE vec vec_at_least(vec v, float low)
{
#ifdef KERNELS_AVX2
    return _mm256_max_ps(vec_all(low), v);
#else
    return vec_select(v < low, vec_all(low), v);
#endif
}

VECTOR_INLINE vec vec_at_most(vec v, float high)
{
#ifdef KERNELS_AVX2
    return _mm256_min_ps(vec_all(high), v);
#else
    return vec_select(v > high, vec_all(high), v);
#endif
}

VECTOR_INLINE vec vec_larger(vec a, vec b)
{
#ifdef KERNELS_AVX2
    return _mm256_max_ps(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

/* Of the lanes, in pairs. */
VECTOR_INLINE float vec_total(vec v)
{
#ifdef KERNELS_AVX2
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
#else
    return (v[0] + v[2]) + (v[1] + v[3]);
#endif
}

VECTOR_INLINE float vec_largest(vec v)
{
#ifdef KERNELS_AVX2
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return half[0] > half[1] ? half[0] : half[1];
#else
    return fmaxf(fmaxf(v[0], v[1]), fmaxf(v[2], v[3]));
#endif
}

/* The first halves of a and b, lane by lane in turn; and their second halves. */
VECTOR_INLINE void vec_interleave(vec a, vec b, vec *first, vec *second)
{
#ifdef KERNELS_AVX2
    vec low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    *first = _mm256_permute2f128_ps(low, high, 0x20);
    *second = _mm256_permute2f128_ps(low, high, 0x31);
#else
    *first = (vec){a[0], b[0], a[1], b[1]};
    *second = (vec){a[2], b[2], a[3], b[3]};
#endif
}

/* Four floats of each of LANES rows, as four vectors that go down the rows. */
VECTOR_INLINE void vecs_get_turned(const float *from, size_t stride, vec turned[4])
{
#ifdef KERNELS_AVX2
    vec rows[4];
    UNROLLED (i, 4)
        rows[i] = _mm256_loadu2_m128(from + (size_t)(i + 4) * stride, from + (size_t)i * stride);
    UNROLLED (half, 2) {
        vec first =
            half ? _mm256_unpackhi_ps(rows[0], rows[1]) : _mm256_unpacklo_ps(rows[0], rows[1]);
        vec second =
            half ? _mm256_unpackhi_ps(rows[2], rows[3]) : _mm256_unpacklo_ps(rows[2], rows[3]);
        turned[2 * half] = _mm256_shuffle_ps(first, second, 0x44);
        turned[2 * half + 1] = _mm256_shuffle_ps(first, second, 0xee);
    }
#else
    UNROLLED (i, 4)
        turned[i] = (vec){from[i], from[stride + (size_t)i], from[2 * stride + (size_t)i],
                          from[3 * stride + (size_t)i]};
#endif
}

VECTOR_INLINE vec vec_load_f32(const float *from, int count)
{
#ifdef KERNELS_AVX2
    if (count == LANES)
        return vec_get(from);
    return _mm256_maskload_ps(from, (__m256i)((vec_mask){0, 1, 2, 3, 4, 5, 6, 7} < count));
#else
    vec v = {0};
    copy_lanes(&v, from, count, sizeof *from);
    return v;
#endif
}

VECTOR_INLINE void vec_store_f32(float *to, int count, vec v)
{
#ifdef KERNELS_AVX2
    if (count == LANES)
        vec_put(to, v);
    else
        _mm256_maskstore_ps(to, (__m256i)((vec_mask){0, 1, 2, 3, 4, 5, 6, 7} < count), v);
#else
    copy_lanes(to, &v, count, sizeof *to);
#endif
}

VECTOR_INLINE vec vec_load_bf16(const uint16_t *from, int count)
{
    vec_u16 halves = {0};
    copy_lanes(&halves, from, count, sizeof *from);
    return (vec)(__builtin_convertvector(halves, vec_bits) << 16);
}

VECTOR_INLINE void vec_store_bf16(uint16_t *to, int count, vec v)
{
    vec_u16 halves = __builtin_convertvector(vec_round_to_bf16(v), vec_u16);
    copy_lanes(to, &halves, count, sizeof *to);
}

VECTOR_INLINE vec vec_load_u8(const uint8_t *from, int count)
{
    vec_u8 bytes = {0};
    copy_lanes(&bytes, from, count, sizeof *from);
#ifdef KERNELS_AVX2
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)bytes)));
#else
    return __builtin_convertvector(__builtin_convertvector(bytes, vec_mask), vec);
#endif
}

VECTOR_INLINE void vec_store_u8(uint8_t *to, int count, vec v)
{
#ifdef KERNELS_AVX2
    __m256i words = _mm256_cvttps_epi32(v);
    __m128i halves =
        _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    vec_u8 bytes = (vec_u8)_mm_cvtsi128_si64(_mm_packus_epi16(halves, halves));
#else
    vec_u8 bytes = __builtin_convertvector(__builtin_convertvector(v, vec_mask), vec_u8);
#endif
    copy_lanes(to, &bytes, count, sizeof *to);
}

/* Pairs of bf16, each in a float's place, with the first in the low half. The first function pairs
 * each value with the next, and the second with its fellow in the other vector. Only AVX-512 is the
 * faster for them; here they let any processor test what is built on them. */
VECTOR_INLINE vec vec_pair_neighbours(vec first, vec second)
{
    uint16_t halves[2 * LANES];
    vec pairs;
    vec_store_bf16(halves, LANES, first);
    vec_store_bf16(halves + LANES, LANES, second);
    memcpy(&pairs, halves, sizeof pairs);
    return pairs;
}

VECTOR_INLINE vec vec_pair(vec first, vec second)
{
    return (vec)(vec_round_to_bf16(first) | vec_round_to_bf16(second) << 16);
}

VECTOR_INLINE vec vec_accumulate_pairs(vec sum, vec a, vec b)
{
    sum = vec_fma((vec)((vec_bits)a & 0xffff0000), (vec)((vec_bits)b & 0xffff0000), sum);
    return vec_fma((vec)((vec_bits)a << 16), (vec)((vec_bits)b << 16), sum);
}
