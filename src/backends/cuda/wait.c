/* Waiting for the GPU. A sum whose network has failed never ends, and neither would a wait for it
 * in CUDA; so with peers the host polls, and asks NCCL in between.
 *
 * After such a fault nothing is released, since freeing memory waits for the GPU too, and so may
 * NCCL's own abort. The process is about to end, and the driver then clears up. */
#include <time.h>

#include "backends/cuda/internal.h"

/* NCCL hears nothing of a peer that has frozen. Naps are counted, and not the clock, so that a job
 * may be suspended for any time. */
enum { NAPS_A_SECOND = 10000, MOST_MINUTES = 10 };

static enum status poll_for(struct cuda_backend *cuda, cudaEvent_t event, const char *doing,
                            struct error *err)
{
    for (int naps = 0; naps < MOST_MINUTES * 60 * NAPS_A_SECOND; naps++) {
        cudaError_t result = event ? cudaEventQuery(event) : cudaStreamQuery(cuda->stream);
        if (result != cudaErrorNotReady)
            return cuda_check(result, doing, err);
        if (nccl_check_health(cuda->nccl, &cuda->stuck) != STATUS_OK)
            return (*err = cuda->stuck).status;
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / NAPS_A_SECOND}, NULL);
    }
    error_format(&cuda->stuck, ERR_BACKEND,
                 "the other ranks' GPUs have not answered for over %d minutes; NCCL_DEBUG=WARN may "
                 "say why",
                 MOST_MINUTES);
    return (*err = cuda->stuck).status;
}

enum status cuda_wait(struct cuda_backend *cuda, cudaEvent_t event, const char *doing,
                      struct error *err)
{
    if (cuda->stuck.status != STATUS_OK)
        return (*err = cuda->stuck).status;
    if (cuda->nccl)
        return poll_for(cuda, event, doing, err);
    return cuda_check(event ? cudaEventSynchronize(event) : cudaStreamSynchronize(cuda->stream),
                      doing, err);
}

bool cuda_drain(struct cuda_backend *cuda)
{
    cuda_wait(cuda, NULL, "closing", &(struct error){0});
    return cuda->stuck.status == STATUS_OK;
}
