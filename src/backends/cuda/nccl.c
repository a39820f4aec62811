/* Sums among several processes' GPUs. NCCL is loaded only for that, and these few declarations,
 * which have held since its 2.4, spare the build its header.
 *
 * Sums go down a stream of their own, so that an early one works beside the ops that follow it. */
#include <stdlib.h>

#include "backends/cuda/internal.h"
#include "base/library.h"
#include "base/strings.h"

enum { NCCL_SUCCESS = 0, NCCL_FLOAT = 7, NCCL_SUM = 0, FIRST_THAT_CAPTURES = 20900 };

struct nccl_id {
    char bytes[128];
};

struct nccl {
    int (*get_version)(int *version);
    int (*get_id)(struct nccl_id *id);
    int (*start)(void **group, int count, struct nccl_id id, int rank);
    int (*all_reduce)(const void *from, void *to, size_t count, int type, int op, void *group,
                      cudaStream_t stream);
    int (*get_fault)(void *group, int *result);
    int (*abort)(void *group);
    const char *(*describe)(int result);
    struct nccl_id id;
    void *group;
    cudaStream_t stream;
    cudaEvent_t ready, summed;
};

static enum status check(const struct nccl *nccl, int result, struct error *err)
{
    return result == NCCL_SUCCESS
               ? STATUS_OK
               : error_set(err, ERR_BACKEND, "NCCL failed: %s; NCCL_DEBUG=WARN says more",
                           nccl->describe(result));
}

/* Its kernels go first, or they would wait behind the backward pass that they are to overlap. */
static enum status open_stream(struct nccl *nccl, struct error *err)
{
    int lowest, highest;
    TRY(cuda_check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "starting", err));
    TRY(cuda_check(cudaStreamCreateWithPriority(&nccl->stream, cudaStreamNonBlocking, highest),
                   "starting", err));
    TRY(cuda_check(cudaEventCreateWithFlags(&nccl->ready, cudaEventDisableTiming), "starting",
                   err));
    return cuda_check(cudaEventCreateWithFlags(&nccl->summed, cudaEventDisableTiming), "starting",
                      err);
}

static enum status load(struct cuda_backend *cuda, struct error *err)
{
    void *library;
    int version = 0;
    TRY(cuda->load_nccl(&library, err));
    struct nccl *nccl = cuda->nccl = calloc(1, sizeof *nccl);
    if (!nccl)
        return error_memory(err);
    if (!library_find(library, "ncclGetVersion", &nccl->get_version) ||
        !library_find(library, "ncclGetUniqueId", &nccl->get_id) ||
        !library_find(library, "ncclCommInitRank", &nccl->start) ||
        !library_find(library, "ncclAllReduce", &nccl->all_reduce) ||
        !library_find(library, "ncclCommGetAsyncError", &nccl->get_fault) ||
        !library_find(library, "ncclCommAbort", &nccl->abort) ||
        !library_find(library, "ncclGetErrorString", &nccl->describe))
        return error_set(err, ERR_INPUT, "several GPUs need NCCL 2.9 or later: %s", dlerror());
    TRY(check(nccl, nccl->get_version(&version), err));
    if (version < FIRST_THAT_CAPTURES)
        return error_set(err, ERR_INPUT, "several GPUs need NCCL 2.9 or later");
    TRY(open_stream(nccl, err));
    /* Another version may sum in another order. */
    string_append(cuda->base.libraries, sizeof cuda->base.libraries, ", NCCL %d", version);
    return cuda->base.peers.rank == 0 ? check(nccl, nccl->get_id(&nccl->id), err) : STATUS_OK;
}

/* NCCL may hang if two ranks have one GPU. Numbers do not tell, since a launcher may show each rank
 * only its own. The ranks learn each other's UUIDs by a sum, to which each adds its own row. */
static enum status check_own_gpu(const struct cuda_backend *cuda, struct error *err)
{
    enum { BYTES = sizeof cuda->uuid.bytes };
    const struct backend_peers *peers = &cuda->base.peers;
    float(*rows)[BYTES] = calloc((size_t)peers->count, sizeof *rows);
    enum status status = peers->agree(rows ? STATUS_OK : error_memory(err), err);
    if (status == STATUS_OK && rows) {
        for (int i = 0; i < BYTES; i++)
            rows[peers->rank][i] = cuda->uuid.bytes[i];
        peers->sum(*rows, (size_t)peers->count * BYTES);
        for (int rank = 0; rank < peers->rank && status == STATUS_OK; rank++) {
            int same = 0;
            for (int i = 0; i < BYTES; i++)
                same += rows[rank][i] == rows[peers->rank][i];
            if (same == BYTES)
                status = error_set(err, ERR_INPUT,
                                   "it has the same GPU as rank %d; start no more processes on a "
                                   "machine than it has GPUs, or use --device cpu",
                                   rank);
        }
        status = peers->agree(status, err);
    }
    free(rows);
    return status;
}

#define QUEUE(call) TRY(cuda_check(call, "queueing a sum", err))

static enum status sum(const struct cuda_backend *cuda, void *values, size_t count, bool is_early,
                       struct error *err)
{
    const struct nccl *nccl = cuda->nccl;
    QUEUE(cudaEventRecord(nccl->ready, cuda->stream));
    QUEUE(cudaStreamWaitEvent(nccl->stream, nccl->ready, 0));
    TRY(check(
        nccl,
        nccl->all_reduce(values, values, count, NCCL_FLOAT, NCCL_SUM, nccl->group, nccl->stream),
        err));
    if (is_early)
        return STATUS_OK;
    QUEUE(cudaEventRecord(nccl->summed, nccl->stream));
    QUEUE(cudaStreamWaitEvent(cuda->stream, nccl->summed, 0));
    return STATUS_OK;
}

/* NCCL connects, and allocates, for each of its methods as it first uses that; and the size of a
 * sum decides the method. cuBLAS's workspace serves as something to add up. */
static enum status warm_up(struct cuda_backend *cuda, struct error *err)
{
    for (size_t count = CUBLAS_WORKSPACE_BYTES / sizeof(float); count > 0; count /= 64)
        TRY(sum(cuda, cuda->cublas_workspace, count, false, err));
    return STATUS_OK;
}

enum status nccl_join(struct backend *backend, struct error *err)
{
    struct cuda_backend *cuda = cuda_of(backend);
    const struct backend_peers *peers = &backend->peers;
    TRY(check_own_gpu(cuda, err));
    TRY(peers->agree(load(cuda, err), err));
    struct nccl *nccl = cuda->nccl;
    peers->broadcast(&nccl->id, sizeof nccl->id);
    TRY(peers->agree(
        check(nccl, nccl->start(&nccl->group, peers->count, nccl->id, peers->rank), err), err));
    return peers->agree(warm_up(cuda, err), err);
}

enum status nccl_sum(const struct cuda_backend *cuda, const struct call *call, struct error *err)
{
    return cuda->nccl ? sum(cuda, call->out[0], tensor_count(&call->op->outputs[0]),
                            call->op->params.is_early, err)
                      : STATUS_OK;
}

enum status nccl_check_health(const struct nccl *nccl, struct error *err)
{
    int fault = NCCL_SUCCESS;
    if (nccl->group)
        TRY(check(nccl, nccl->get_fault(nccl->group, &fault), err));
    return check(nccl, fault, err);
}

/* Unlike destroying, aborting does not wait for ranks that may be gone. It does wait until every
 * graph that captured a sum is destroyed, so the routines must be closed first. */
void nccl_leave(struct nccl *nccl)
{
    if (!nccl)
        return;
    if (nccl->group)
        nccl->abort(nccl->group);
    if (nccl->summed)
        cudaEventDestroy(nccl->summed);
    if (nccl->ready)
        cudaEventDestroy(nccl->ready);
    if (nccl->stream)
        cudaStreamDestroy(nccl->stream);
    free(nccl);
}
