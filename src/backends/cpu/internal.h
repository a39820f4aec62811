/* Shared among the CPU backend's files. */
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include "backends/cpu/cpu.h"

struct cpu_backend {
    struct backend base; /* first, so that a `struct backend *` leads here */
    const struct cpu_kernels *kernels;
    struct sums *partials; /* one a thread */
    dnnl_engine_t engine;
    dnnl_stream_t stream;
};

extern const struct memory_api cpu_memory;

/* An op that kernels/cpu computes. */
struct cpu_op {
    void (*run)(const struct cpu_backend *cpu, const struct call *call);
    size_t (*workspace_bytes)(const struct cpu_backend *cpu, const struct op *op); /* or NULL */
    struct streaming streaming;
};

/* For any other op, these have no `run`. The first includes the others. */
struct cpu_op cpu_op(const struct cpu_backend *cpu, const struct op *op);
struct cpu_op cpu_sequence_op(const struct op *op);
struct cpu_op cpu_streamed_op(const struct cpu_backend *cpu, const struct op *op);

/* As in struct backend_api, for the products that kernels/cpu computes. */
size_t cpu_packed_bytes(const struct cpu_backend *cpu, const struct op *op);
void cpu_pack(const struct cpu_backend *cpu, const struct call *call);

/* Two of the families that stream. */
struct cpu_op cpu_element_op(const struct op *op);
struct cpu_op cpu_sample_norm_op(const struct op *op);

/* A convolution, in any pass, prepared on oneDNN. */
struct cpu_product;

enum status cpu_product_new(const struct cpu_backend *cpu, const struct op *op,
                            struct cpu_product **out, size_t *workspace_bytes, struct error *err);
size_t cpu_product_packed_bytes(const struct cpu_product *product);
enum status cpu_product_pack(const struct cpu_backend *cpu, const struct call *call,
                             struct error *err);
enum status cpu_product_run(const struct cpu_backend *cpu, const struct call *call,
                            struct error *err);
void cpu_product_free(struct cpu_product *product);
