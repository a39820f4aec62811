/* A routine is a captured CUDA graph, and two lanes that feed it in turn. Calls that cannot be
 * captured are run one by one in its place, to the same bits.
 *
 * A graph's addresses are frozen, so a pass's inputs cannot go straight to them while the pass
 * before may be reading. They cross from pinned memory to their lane's dock on the inbound stream,
 * and take the last, short hop in their turn. A lane is used again only after it was collected. */
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/internal.h"
#include "base/memory.h"

struct lane {
    char *pinned; /* the inputs, then the output */
    struct buffer dock;
    cudaEvent_t docked, finished;
};

struct replay {
    cudaGraphExec_t graph; /* or NULL */
    size_t offsets[ROUTINE_MOST_INPUTS], input_bytes;
    struct lane lanes[ROUTINE_GPU_DEPTH];
    size_t submitted, collected;
};

static enum status open_lane(const struct routine *routine, size_t input_bytes, struct lane *lane,
                             struct error *err)
{
    void *pinned = NULL;
    lane->dock.bytes = input_bytes;
    TRY(buffer_allocate(routine->backend, &lane->dock, err));
    TRY(cuda_check(cudaMallocHost(&pinned, input_bytes + routine->ports.output->bytes),
                   "pinning memory", err));
    lane->pinned = memset(pinned, 0, input_bytes);
    TRY(cuda_check(cudaEventCreateWithFlags(&lane->docked, cudaEventDisableTiming),
                   "making an event", err));
    /* The host sleeps on this one, and leaves its core to the loader. */
    return cuda_check(
        cudaEventCreateWithFlags(&lane->finished, cudaEventDisableTiming | cudaEventBlockingSync),
        "making an event", err);
}

static enum status warm_up(const struct routine *routine, struct error *err)
{
    struct backend *backend = routine->backend;
    TRY(backend->api->run(backend, routine->calls, routine->call_count, err));
    return cuda_wait(cuda_of(backend), NULL, "warming up", err);
}

static void tell_of_no_graph(struct cuda_backend *cuda, const struct error *reason)
{
    if (!cuda->has_told_of_no_graph)
        progress_note(&cuda->base.progress,
                      "the GPU's kernels are launched one by one, which is slower and gives the "
                      "same results, since no CUDA graph could be made: %s",
                      reason->message);
    cuda->has_told_of_no_graph = true;
}

static enum status open_routine(struct routine *routine, struct error *err)
{
    struct replay *replay = routine->own = calloc(1, sizeof *replay);
    if (!replay)
        return error_memory(err);
    for (int i = 0; i < routine->ports.input_count; i++) {
        replay->offsets[i] = replay->input_bytes;
        replay->input_bytes += memory_align(routine->ports.inputs[i]->bytes);
    }
    for (int i = 0; i < ROUTINE_GPU_DEPTH; i++)
        TRY(open_lane(routine, replay->input_bytes, &replay->lanes[i], err));
    struct error cause;
    if (warm_up(routine, &cause) != STATUS_OK)
        return error_set(err, cause.status, "%s; to do without this GPU, use --device cpu",
                         cause.message);
    replay->graph = cuda_capture(routine->backend, routine->calls, routine->call_count, &cause);
    if (!replay->graph)
        tell_of_no_graph(cuda_of(routine->backend), &cause);
    return STATUS_OK;
}

static void close_routine(struct routine *routine)
{
    struct replay *replay = routine->own;
    if (!replay || !cuda_drain(cuda_of(routine->backend))) {
        free(replay);
        return;
    }
    cudaStreamSynchronize(cuda_of(routine->backend)->inbound);
    for (struct lane *lane = replay->lanes; lane < replay->lanes + ROUTINE_GPU_DEPTH; lane++) {
        buffer_release(routine->backend, &lane->dock);
        cudaFreeHost(lane->pinned);
        if (lane->docked)
            cudaEventDestroy(lane->docked);
        if (lane->finished)
            cudaEventDestroy(lane->finished);
    }
    if (replay->graph)
        cudaGraphExecDestroy(replay->graph);
    free(replay);
}

#define QUEUE(call) TRY(cuda_check(call, "queueing a step", err))

static enum status queue(struct routine *routine, const void *const *inputs, struct error *err)
{
    const struct cuda_backend *cuda = cuda_of(routine->backend);
    const struct routine_ports *ports = &routine->ports;
    struct replay *replay = routine->own;
    const struct lane *lane = &replay->lanes[replay->submitted++ % ROUTINE_GPU_DEPTH];

    for (int i = 0; i < ports->input_count; i++)
        memcpy(lane->pinned + replay->offsets[i], inputs[i], ports->inputs[i]->bytes);
    QUEUE(cudaMemcpyAsync(lane->dock.data, lane->pinned, replay->input_bytes,
                          cudaMemcpyHostToDevice, cuda->inbound));
    QUEUE(cudaEventRecord(lane->docked, cuda->inbound));

    QUEUE(cudaStreamWaitEvent(cuda->stream, lane->docked, 0));
    for (int i = 0; i < ports->input_count; i++)
        QUEUE(cudaMemcpyAsync(ports->inputs[i]->data, lane->dock.data + replay->offsets[i],
                              ports->inputs[i]->bytes, cudaMemcpyDeviceToDevice, cuda->stream));
    if (!replay->graph && cuda->nccl) /* or a launch might block behind a sum that never ends */
        TRY(cuda_wait(cuda_of(routine->backend), NULL, "computing a step", err));
    if (replay->graph)
        QUEUE(cudaGraphLaunch(replay->graph, cuda->stream));
    else
        TRY(routine->backend->api->run(routine->backend, routine->calls, routine->call_count, err));
    QUEUE(cudaMemcpyAsync(lane->pinned + replay->input_bytes, ports->output->data,
                          ports->output->bytes, cudaMemcpyDeviceToHost, cuda->stream));
    QUEUE(cudaEventRecord(lane->finished, cuda->stream));
    return STATUS_OK;
}

/* A pass that is half queued cannot be tried again, whatever the cause. */
static enum status submit(struct routine *routine, const void *const *inputs, struct error *err)
{
    return queue(routine, inputs, err) == STATUS_OK ? STATUS_OK : (err->status = ERR_BACKEND);
}

static enum status collect(struct routine *routine, void *output, struct error *err)
{
    struct replay *replay = routine->own;
    const struct lane *lane = &replay->lanes[replay->collected++ % ROUTINE_GPU_DEPTH];
    TRY(cuda_wait(cuda_of(routine->backend), lane->finished, "computing a step", err));
    memcpy(output, lane->pinned + replay->input_bytes, routine->ports.output->bytes);
    return STATUS_OK;
}

const struct routine_api cuda_routines = {open_routine, close_routine, submit, collect};
