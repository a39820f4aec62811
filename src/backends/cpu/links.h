/* The inlets and outlets of a call, by way of its links to others: see struct streaming. */
#pragma once

#include "backends/cpu/internal.h"
#include "base/memory.h"

#define SLOT(index) (1U << (index)) /* an input, in a mask */

/* What an op that may be deferred, or be a tap, keeps at the start of its workspace. */
struct parked {
    struct inlet output;
    union {
        struct gate_streams gate;
        struct element_streams element;
        struct sample_norm_streams layer_norm;
    };
};

static inline size_t parked_bytes(void)
{
    return memory_align(sizeof(struct parked));
}

/* For an op that keeps nothing else there. */
size_t cpu_parked_workspace(const struct cpu_backend *cpu, const struct op *op);

struct inlet cpu_inlet(const struct call *call, int input);

/* Where the first output goes. */
struct outlet cpu_outlet(const struct cpu_backend *cpu, const struct call *call);

/* Leaves the output's recipe for its readers, or else stores it. */
void cpu_deliver(const struct cpu_backend *cpu, const struct call *call, struct inlet output);

/* The operands of the ops that can be taps. */
struct norm_streams cpu_norm_streams(const struct cpu_backend *cpu, const struct call *call);
struct element_streams *cpu_park_element(const struct call *call);
