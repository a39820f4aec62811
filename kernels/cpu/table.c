#include "kernels/cpu/isa.h"

#define KERNELS \
    &FOR_ISA(map_kernels), &FOR_ISA(norm_kernels), &FOR_ISA(gate_kernels), \
        &FOR_ISA(element_kernels), &FOR_ISA(arrange_kernels), &FOR_ISA(layer_norm_kernels), \
        &FOR_ISA(sample_norm_kernels), &FOR_ISA(attention_kernel), &FOR_ISA(recurrence_kernel), \
        &FOR_ISA(dense_kernel), &FOR_ISA(depthwise_kernel), &FOR_ISA(wide_depthwise_kernel), \
        &FOR_ISA(max_pool_kernel), &FOR_ISA(average_pool_kernel), &FOR_ISA(loss_kernels), \
        &FOR_ISA(update_kernels), &FOR_ISA(quantize_kernels), FOR_ISA(stream_store), \
        FOR_ISA(exercise)

const struct cpu_kernels FOR_ISA(cpu_kernels) = {ISA_NAME, MULTIPLIER_FLOATS, KERNELS};

#ifdef KERNELS_AVX512
const struct cpu_kernels cpu_kernels_avx512_bf16 = {"avx512_bf16", MULTIPLIER_PAIRS, KERNELS};
const struct cpu_kernels cpu_kernels_amx = {"amx", MULTIPLIER_AMX, KERNELS};
#endif
