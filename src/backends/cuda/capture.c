/* Making a CUDA graph of some calls, and timing a call as a graph would run it. */
#include <math.h>

#include "backends/cuda/internal.h"

cudaGraphExec_t cuda_capture(struct backend *backend, const struct call *calls, size_t count,
                             struct error *reason)
{
    cudaStream_t stream = cuda_of(backend)->stream;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t made = NULL;
    if (cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capturing",
                   reason) != STATUS_OK)
        return NULL;
    enum status status = backend->api->run(backend, calls, count, reason);
    cudaError_t ended = cudaStreamEndCapture(stream, &graph);
    if (status == STATUS_OK)
        status = cuda_check(ended, "capturing", reason);
    if (status == STATUS_OK)
        status =
            cuda_check(cudaGraphInstantiateWithFlags(&made, graph, 0), "building a graph", reason);
    if (graph)
        cudaGraphDestroy(graph);
    cudaGetLastError();
    return status == STATUS_OK ? made : NULL;
}

struct stopwatch {
    cudaEvent_t start, end;
    cudaGraphExec_t graph; /* which leaves out what a library spends on the host; or NULL */
};

#define TIMING(call) TRY(cuda_check(call, "timing an op", err))

static enum status take_laps(struct backend *backend, const struct call *call,
                             struct stopwatch *watch, double *seconds, struct error *err)
{
    enum { LAPS = 3 };
    struct cuda_backend *cuda = cuda_of(backend);
    TIMING(cudaEventCreateWithFlags(&watch->start, cudaEventDefault));
    TIMING(cudaEventCreateWithFlags(&watch->end, cudaEventDefault));
    TRY(backend->api->run(backend, call, 1, err));
    TRY(cuda_wait(cuda, NULL, "computing", err));
    watch->graph = cuda_capture(backend, call, 1, &(struct error){0});
    *seconds = HUGE_VAL;
    for (int lap = 0; lap < LAPS; lap++) {
        float milliseconds;
        TIMING(cudaEventRecord(watch->start, cuda->stream));
        if (watch->graph)
            TIMING(cudaGraphLaunch(watch->graph, cuda->stream));
        else
            TRY(backend->api->run(backend, call, 1, err));
        TIMING(cudaEventRecord(watch->end, cuda->stream));
        TRY(cuda_wait(cuda, watch->end, "computing", err));
        TIMING(cudaEventElapsedTime(&milliseconds, watch->start, watch->end));
        *seconds = fmin(*seconds, (double)milliseconds / 1000);
    }
    return STATUS_OK;
}

enum status cuda_time(struct backend *backend, const struct call *call, double *seconds,
                      struct error *err)
{
    struct stopwatch watch = {0};
    enum status status = take_laps(backend, call, &watch, seconds, err);
    if (watch.graph)
        cudaGraphExecDestroy(watch.graph);
    if (watch.end)
        cudaEventDestroy(watch.end);
    if (watch.start)
        cudaEventDestroy(watch.start);
    return status;
}
