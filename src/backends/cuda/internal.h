/* The CUDA backend: cuDNN for convolutions, cuBLAS for linear layers, kernels/cuda for everything
 * else. It is a module of its own, which workload/gpu.c loads. Shared among its files. */
#pragma once

#include <cublas_v2.h>
#include <cudnn.h>

#include "kernels/cuda/kernels.h"
#include "ops/backend.h"

/* What the libraries want of a workspace; tensors need only 16. */
enum { CUDA_WORKSPACE_ALIGNMENT = 256 };

struct cuda_backend {
    struct backend base;  /* first, so that a `struct backend *` leads here */
    cudaStream_t stream;  /* all work but the next */
    cudaStream_t inbound; /* brings a routine's inputs over while an earlier pass computes */
    cudaUUID_t uuid;
    cudnnHandle_t cudnn;
    cublasHandle_t cublas;
    void *cublas_workspace;
    struct nvml *nvml; /* or NULL */
    struct nccl *nccl; /* NULL unless it has peers */
};

static inline struct cuda_backend *cuda_of(struct backend *backend)
{
    return (struct cuda_backend *)backend;
}

/* check.c. `doing` finishes the sentence "CUDA failed while ...". */
enum status cuda_check(cudaError_t result, const char *doing, struct error *err);
enum status cudnn_check(cudnnStatus_t result, struct error *err);
enum status cublas_check(cublasStatus_t result, struct error *err);

/* Fails if the kernels cannot index a tensor of this shape. */
enum status cuda_check_size(const struct shape *shape, struct error *err);

extern const struct memory_api cuda_memory;
extern const struct routine_api cuda_routines;

/* ops.c: an op that kernels/cuda computes. `run` is NULL for the others. */
struct cuda_op {
    void (*run)(cudaStream_t stream, const struct call *call);
    size_t (*workspace_bytes)(const struct op *op); /* or NULL */
};

const struct cuda_op *cuda_op(enum op_kind kind);

/* product.c: a convolution or linear op, in any pass. */
struct cuda_product;

enum status cuda_product_new(const struct cuda_backend *cuda, const struct op *op,
                             struct cuda_product **out, size_t *workspace_bytes, struct error *err);
enum status cuda_product_run(const struct cuda_backend *cuda, const struct call *call,
                             struct error *err);
void cuda_product_free(struct cuda_product *product);

/* nccl.c */
enum status nccl_join(struct backend *backend, struct error *err);
enum status nccl_sum(const struct cuda_backend *cuda, const struct call *call, struct error *err);
void nccl_leave(struct nccl *nccl);

/* nvml.c: NULL where NVML is absent, or does not know the device. */
struct nvml *nvml_open(int device);
void nvml_read(const struct nvml *nvml, struct gpu_usage *usage);
void nvml_close(struct nvml *nvml);
