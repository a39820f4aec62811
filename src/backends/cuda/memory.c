/* Device memory. Copies go down the backend's stream, so they come after all work before them. */
#include "backends/cuda/internal.h"
#include "base/format.h"

/* For what CUDA allocates unasked: the code of each kernel on its first run, and graphs. */
static const size_t reserve_bytes = 400000000;

enum status cuda_measure_memory(struct cuda_backend *cuda, struct error *err)
{
    size_t free_bytes, total_bytes;
    TRY(cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes), "measuring its memory", err));
    cuda->base.available_bytes = free_bytes - MIN(free_bytes, reserve_bytes);
    return STATUS_OK;
}

static void deallocate(struct backend *backend, void *memory)
{
    if (cuda_drain(cuda_of(backend)))
        cudaFree(memory);
}

static enum status allocate(struct backend *backend, size_t bytes, void **out, struct error *err)
{
    struct cuda_backend *cuda = cuda_of(backend);
    TRY(cuda_wait(cuda, NULL, "allocating", err));
    cudaError_t result = cudaMalloc(out, bytes);
    if (result == cudaErrorMemoryAllocation) {
        cudaGetLastError();
        return error_set(err, ERR_MEMORY,
                         "the GPU is out of memory: cannot allocate %s; end what else is using it, "
                         "lower train.batch_size, or use --device cpu",
                         format_bytes((double)bytes).text);
    }
    TRY(cuda_check(result, "allocating", err));
    /* Waiting keeps another stream's first copy from coming before this. */
    enum status status =
        cuda_check(cudaMemsetAsync(*out, 0, bytes, cuda->stream), "clearing memory", err);
    if (status == STATUS_OK)
        status = cuda_wait(cuda, NULL, "clearing memory", err);
    if (status != STATUS_OK) {
        deallocate(backend, *out);
        *out = NULL;
    }
    return status;
}

/* A copy with pageable memory would itself wait for the stream, and not as cuda_wait() does. */
static enum status copy(struct backend *backend, void *to, const void *from, size_t bytes,
                        enum cudaMemcpyKind kind, struct error *err)
{
    struct cuda_backend *cuda = cuda_of(backend);
    TRY(cuda_wait(cuda, NULL, "computing", err));
    TRY(cuda_check(cudaMemcpyAsync(to, from, bytes, kind, cuda->stream), "copying", err));
    return cuda_check(cudaStreamSynchronize(cuda->stream), "copying", err);
}

static enum status upload(struct backend *backend, void *to, const void *from, size_t bytes,
                          struct error *err)
{
    return copy(backend, to, from, bytes, cudaMemcpyHostToDevice, err);
}

static enum status download(struct backend *backend, void *to, const void *from, size_t bytes,
                            struct error *err)
{
    return copy(backend, to, from, bytes, cudaMemcpyDeviceToHost, err);
}

static enum status fill(struct backend *backend, void *to, int byte, size_t bytes,
                        struct error *err)
{
    return cuda_check(cudaMemsetAsync(to, byte, bytes, cuda_of(backend)->stream), "filling memory",
                      err);
}

const struct memory_api cuda_memory = {allocate, deallocate, upload, download, fill};
