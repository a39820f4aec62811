/* Part of vector.h: memory access for AVX-512, where a mask makes a short vector free. */
#pragma once

#include <immintrin.h>

VECTOR_INLINE __mmask16 first_lanes(int count)
{
    return (__mmask16)((1U << count) - 1);
}

VECTOR_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

/* Of a finite number, to within a rounding or two: an estimate, and one step of Newton's method. */
VECTOR_INLINE vec vec_reciprocal(vec v)
{
    vec guess = _mm512_rcp14_ps(v);
    return vec_fma(guess, vec_fma(-v, guess, vec_all(1)), guess);
}

/* These two pass a NaN on. */
VECTOR_INLINE vec vec_at_least(vec v, float low)
{
    return _mm512_max_ps(vec_all(low), v);
}

VECTOR_INLINE vec vec_at_most(vec v, float high)
{
    return _mm512_min_ps(vec_all(high), v);
}

VECTOR_INLINE vec vec_larger(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

/* Of the lanes, in pairs. */
VECTOR_INLINE float vec_total(vec v)
{
    return _mm512_reduce_add_ps(v);
}

VECTOR_INLINE float vec_largest(vec v)
{
    return _mm512_reduce_max_ps(v);
}

/* The first halves of a and b, lane by lane in turn; and their second halves. */
VECTOR_INLINE void vec_interleave(vec a, vec b, vec *first, vec *second)
{
    const vec_mask lanes = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    *first = _mm512_permutex2var_ps(a, (__m512i)lanes, b);
    *second = _mm512_permutex2var_ps(a, (__m512i)(lanes + LANES / 2), b);
}

/* Four floats of each of LANES rows, as four vectors that go down the rows. */
VECTOR_INLINE void vecs_get_turned(const float *from, size_t stride, vec turned[4])
{
    vec rows[4];
    UNROLLED (i, 4) {
        const float *row = from + (size_t)i * stride;
        rows[i] =
            _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu2_m128(row + 4 * stride, row)),
                               _mm256_loadu2_m128(row + 12 * stride, row + 8 * stride), 1);
    }
    UNROLLED (half, 2) {
        vec first =
            half ? _mm512_unpackhi_ps(rows[0], rows[1]) : _mm512_unpacklo_ps(rows[0], rows[1]);
        vec second =
            half ? _mm512_unpackhi_ps(rows[2], rows[3]) : _mm512_unpacklo_ps(rows[2], rows[3]);
        turned[2 * half] = _mm512_shuffle_ps(first, second, 0x44);
        turned[2 * half + 1] = _mm512_shuffle_ps(first, second, 0xee);
    }
}

VECTOR_INLINE vec vec_load_f32(const float *from, int count)
{
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

VECTOR_INLINE void vec_store_f32(float *to, int count, vec v)
{
    _mm512_mask_storeu_ps(to, first_lanes(count), v);
}

VECTOR_INLINE vec vec_load_bf16(const uint16_t *from, int count)
{
    __m256i halves = _mm256_maskz_loadu_epi16(first_lanes(count), from);
    return (vec)((vec_bits)_mm512_cvtepu16_epi32(halves) << 16);
}

VECTOR_INLINE void vec_store_bf16(uint16_t *to, int count, vec v)
{
    __m256i halves = _mm512_cvtepi32_epi16((__m512i)vec_round_to_bf16(v));
    _mm256_mask_storeu_epi16(to, first_lanes(count), halves);
}

VECTOR_INLINE vec vec_load_u8(const uint8_t *from, int count)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), from)));
}

VECTOR_INLINE void vec_store_u8(uint8_t *to, int count, vec v)
{
    _mm_mask_storeu_epi8(to, first_lanes(count), _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(v)));
}

/* These three need AVX512_BF16, which nothing else may use; so the compiler is not told of it. They
 * take denormals for zeros. */
VECTOR_INLINE vec vec_pair_neighbours(vec first, vec second)
{
    vec pairs;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs) : "v"(first), "v"(second));
    return pairs;
}

VECTOR_INLINE vec vec_pair(vec first, vec second)
{
    const vec_bits lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vec)_mm512_permutexvar_epi16((__m512i)(lanes | (lanes + LANES) << 16),
                                         (__m512i)vec_pair_neighbours(first, second));
}

VECTOR_INLINE vec vec_accumulate_pairs(vec sum, vec a, vec b)
{
    __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
