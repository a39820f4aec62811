/* Intel's AMX: eight registers, each a tile of 16 rows of 64 bytes. They are named by constants, so
 * these are macros. The compilers' own intrinsics do not all say which memory they touch. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A thread calls this before it uses any tile, and the next afterwards: oneDNN shapes them too, and
 * while they are in use the system has to save them whenever it switches threads. */
static inline void amx_begin(void)
{
    static const struct {
        _Alignas(64) uint8_t palette;
        uint8_t reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" ::"m"(shapes));
}

static inline void amx_end(void)
{
    __asm__ volatile("tilerelease");
}

#define AMX_ZERO(tile) __asm__ volatile("tilezero %%tmm" #tile ::)

/* Strides are in floats. The second is for what need not stay in the first-level cache. */
#define AMX_LOAD(tile, from, stride) \
    __asm__ volatile("tileloadd (%0,%1,4), %%tmm" #tile ::"r"(from), "r"((size_t)(stride)) \
                     : "memory")
#define AMX_STREAM(tile, from, stride) \
    __asm__ volatile("tileloaddt1 (%0,%1,4), %%tmm" #tile ::"r"(from), "r"((size_t)(stride)) \
                     : "memory")
#define AMX_STORE(tile, to, stride) \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,4)" ::"r"(to), "r"((size_t)(stride)) \
                     : "memory")

/* c += a b, where a is [16 rows][16 pairs], b is [16 pairs][16 columns], and c is floats. */
#define AMX_MULTIPLY(c, a, b) __asm__ volatile("tdpbf16ps %%tmm" #b ", %%tmm" #a ", %%tmm" #c ::)
