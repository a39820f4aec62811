/* The CPU backend: kernels/cpu, and oneDNN for convolutions in groups and some on AMX.
 * The thread that opens it becomes the only one that may enter OpenMP or oneDNN, but by
 * plain_product.h. */
#pragma once

#include "kernels/cpu/kernels.h"
#include "ops/backend.h"

/* The kernels that this processor can run, best first, then NULL. They keep within oneDNN's
 * ONEDNN_MAX_CPU_ISA, so that one variable limits the whole backend. */
const struct cpu_kernels *cpu_usable_kernels(int rank);

bool cpu_has_bf16(void); /* as struct backend has it */

/* The caller closes *out; it is NULL on failure. */
enum status cpu_open(int threads, const struct cpu_kernels *kernels, struct backend **out,
                     struct error *err);
