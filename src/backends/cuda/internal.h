/* The CUDA backend: cuDNN for convolutions and attention, cuBLASLt for linear and recurrent layers,
 * kernels/cuda for everything else. It is a module of its own, which workload/gpu.c loads. Shared
 * among its files. */
#pragma once

#include <cublasLt.h>
#include <cudnn.h>

#include "backends/cuda/problem.h"
#include "ops/backend.h"

enum { CUDA_TENSOR_ALIGNMENT = 16, CUDA_WORKSPACE_ALIGNMENT = 256 };
enum { CUBLAS_WORKSPACE_BYTES = 32 << 20 };

struct cuda_backend {
    struct backend base;  /* first, so that a `struct backend *` leads here */
    cudaStream_t stream;  /* all work but the next */
    cudaStream_t inbound; /* brings a routine's inputs over while an earlier pass computes */
    cudaUUID_t uuid;
    int capability; /* 90 for 9.0 */
    int multiprocessors;
    cudnnHandle_t cudnn;
    cublasLtHandle_t cublas;
    void *cublas_workspace;
    bool has_told_of_no_graph;
    struct error stuck; /* once set, the GPU waits for ever on a peer, and must be left alone */
    struct attention *attentions; /* a list of each shape that has been prepared */
    struct nvml *nvml;            /* or NULL */
    struct nccl *nccl;            /* NULL unless it has peers */
    enum status (*load_nccl)(void **library, struct error *err);
};

static inline struct cuda_backend *cuda_of(struct backend *backend)
{
    return (struct cuda_backend *)backend;
}

static inline enum gpu_type cuda_type(enum dtype dtype)
{
    return dtype == DTYPE_BF16 ? GPU_BF16 : dtype == DTYPE_F16 ? GPU_F16 : GPU_F32;
}

static inline struct arithmetic cuda_arithmetic(const struct cuda_backend *cuda, enum dtype dtype)
{
    return (struct arithmetic){cuda_type(dtype), dtype == DTYPE_F32 && cuda->base.uses_tf32};
}

/* A call's workspace is less aligned than the libraries want, so it has that much to spare. */
static inline char *cuda_align_workspace(void *workspace)
{
    return (char *)workspace + -(uintptr_t)workspace % CUDA_WORKSPACE_ALIGNMENT;
}

/* Of workspace, so that what follows the matrix is aligned too. */
static inline size_t cuda_room_for(struct gpu_matrix matrix)
{
    size_t bytes = matrix.rows * (size_t)matrix.columns * gpu_type_bytes(matrix.type);
    return roundup(bytes, (size_t)CUDA_WORKSPACE_ALIGNMENT);
}

/* The libraries have one kind of address for what they read and what they write. */
static inline char *cuda_address(const void *input)
{
    return (char *)(uintptr_t)input;
}

/* check.c. `doing` finishes the sentence "CUDA failed while ...". */
enum status cuda_check(cudaError_t result, const char *doing, struct error *err);
enum status cudnn_check(cudnnStatus_t result, struct error *err);
enum status cublas_check(cublasStatus_t result, struct error *err);

/* Fails if the kernels cannot index a tensor of this shape. */
enum status cuda_check_size(const struct shape *shape, struct error *err);

/* wait.c: until the event has happened; or given NULL, until the stream has done all its work. */
enum status cuda_wait(struct cuda_backend *cuda, cudaEvent_t event, const char *doing,
                      struct error *err);

/* The same for the stream, before something is released. False if that would never return. */
bool cuda_drain(struct cuda_backend *cuda);

/* Reads how much memory is free, into `available_bytes`. */
enum status cuda_measure_memory(struct cuda_backend *cuda, struct error *err);

/* capture.c. Capturing gives NULL, and the reason, if the calls can only be run one by one. They
 * must have been run before, since a first run may load code and allocate. */
cudaGraphExec_t cuda_capture(struct backend *backend, const struct call *calls, size_t count,
                             struct error *reason);
enum status cuda_time(struct backend *backend, const struct call *call, double *seconds,
                      struct error *err);

extern const struct memory_api cuda_memory;
extern const struct routine_api cuda_routines;

/* product.c. Writes y, which a forward linear op that can add may do with a `residual` added. */
enum status cuda_product_run(const struct cuda_backend *cuda, const struct call *call,
                             const void *residual, void *y, struct error *err);
bool cuda_product_can_add(const struct op *op);
bool cuda_product_wants_halves(const struct op *op);
size_t cuda_product_packed_bytes(const struct backend *backend, const struct call *call);
enum status cuda_product_pack(struct backend *backend, const struct call *call, struct error *err);

/* attention.c: its plans are the backend's. */
void cuda_attention_free_all(struct cuda_backend *cuda);

/* nccl.c */
enum status nccl_join(struct backend *backend, struct error *err);
enum status nccl_sum(const struct cuda_backend *cuda, const struct call *call, struct error *err);
enum status nccl_check_health(const struct nccl *nccl, struct error *err);
void nccl_leave(struct nccl *nccl);

/* nvml.c: NULL where NVML is absent, or does not know the device. */
struct nvml *nvml_open(int device);
void nvml_read(const struct nvml *nvml, struct gpu_usage *usage);
void nvml_name_driver(const struct nvml *nvml, char *name, size_t size); /* if it can */
void nvml_close(struct nvml *nvml);
