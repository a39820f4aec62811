#include "backends/common/host.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/memory.h"

enum status host_reserve(size_t bytes, void **out, struct error *err)
{
    *out = memory_aligned(bytes);
    if (!*out)
        return error_set(err, ERR_MEMORY, "out of memory: cannot allocate %s",
                         format_bytes((double)bytes).text);
    return STATUS_OK;
}

static enum status allocate(struct backend *backend, size_t bytes, void **out, struct error *err)
{
    (void)backend;
    TRY(host_reserve(bytes, out, err));
    memset(*out, 0, bytes);
    return STATUS_OK;
}

void host_deallocate(struct backend *backend, void *memory)
{
    (void)backend;
    free(memory);
}

static enum status copy(struct backend *backend, void *to, const void *from, size_t bytes,
                        struct error *err)
{
    (void)backend;
    (void)err;
    memcpy(to, from, bytes);
    return STATUS_OK;
}

enum status host_fill(struct backend *backend, void *to, int byte, size_t bytes, struct error *err)
{
    (void)backend;
    (void)err;
    memset(to, byte, bytes);
    return STATUS_OK;
}

const struct memory_api host_memory = {allocate, host_deallocate, copy, copy, host_fill};

void host_all_reduce(const struct backend *backend, const struct call *call)
{
    if (backend->peers.sum)
        backend->peers.sum(call->out[0], tensor_count(&call->op->outputs[0]));
}

static enum status open_routine(struct routine *routine, struct error *err)
{
    (void)routine;
    (void)err;
    return STATUS_OK;
}

static void close_routine(struct routine *routine)
{
    (void)routine;
}

static enum status run_calls(const struct routine *routine, struct error *err)
{
    struct backend *backend = routine->backend;
    double start = clock_seconds();
    for (size_t i = 0; i < routine->call_count; i++) {
        TRY(backend->api->run(backend, &routine->calls[i], 1, err));
        double end = clock_seconds();
        routine->seconds[i] += end - start;
        start = end;
    }
    return STATUS_OK;
}

static enum status submit(struct routine *routine, const void *const *inputs, struct error *err)
{
    struct backend *backend = routine->backend;
    for (int i = 0; i < routine->ports.input_count; i++)
        TRY(buffer_upload(backend, routine->ports.inputs[i], inputs[i], err));
    if (!routine->ports.is_brief || !backend->api->work_alone)
        return run_calls(routine, err);
    backend->api->work_alone(true);
    enum status status = run_calls(routine, err);
    backend->api->work_alone(false);
    return status;
}

static enum status collect(struct routine *routine, void *output, struct error *err)
{
    return buffer_download(routine->backend, routine->ports.output, output, err);
}

const struct routine_api host_routines = {open_routine, close_routine, submit, collect};
