/* The instruction set that a file is being compiled for, as the compiler's flags give it. All the
 * builds are linked into one program, so each external name goes through FOR_ISA(). */
#pragma once

#include "kernels/cpu/kernels.h"

#if defined(KERNELS_AVX512)
#define ISA_NAME "avx512"
#define FOR_ISA(name) name##_avx512
#elif defined(KERNELS_AVX2)
#define ISA_NAME "avx2"
#define FOR_ISA(name) name##_avx2
#else
#define ISA_NAME "portable"
#define FOR_ISA(name) name##_portable
#endif

extern const struct map_kernels FOR_ISA(map_kernels);
extern const struct norm_kernels FOR_ISA(norm_kernels);
extern const struct gate_kernels FOR_ISA(gate_kernels);
extern const struct element_kernels FOR_ISA(element_kernels);
extern const struct arrange_kernels FOR_ISA(arrange_kernels);
extern const struct layer_norm_kernels FOR_ISA(layer_norm_kernels);
extern const struct sample_norm_kernels FOR_ISA(sample_norm_kernels);
extern const struct attention_kernel FOR_ISA(attention_kernel);
extern const struct recurrence_kernel FOR_ISA(recurrence_kernel);
extern const struct window_kernel FOR_ISA(dense_kernel), FOR_ISA(depthwise_kernel),
    FOR_ISA(wide_depthwise_kernel), FOR_ISA(max_pool_kernel), FOR_ISA(average_pool_kernel);
extern const struct loss_kernels FOR_ISA(loss_kernels);
extern const struct update_kernels FOR_ISA(update_kernels);
extern const struct quantize_kernels FOR_ISA(quantize_kernels);
void FOR_ISA(stream_store)(const struct inlet *inlet, const struct outlet *outlet, size_t rows);
void FOR_ISA(exercise)(const float *values, size_t count, enum multiplier multiplier,
                       struct sums *partials);
