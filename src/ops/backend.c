#include "ops/backend.h"

#include <assert.h>
#include <stdlib.h>

enum status buffer_allocate(struct backend *backend, struct buffer *buffer, struct error *err)
{
    void *memory = NULL;
    TRY(backend->api->memory->allocate(backend, buffer->bytes, &memory, err));
    buffer->data = memory;
    return STATUS_OK;
}

void buffer_release(struct backend *backend, struct buffer *buffer)
{
    if (buffer->data)
        backend->api->memory->deallocate(backend, buffer->data);
    buffer->data = NULL;
}

bool buffer_holds(const struct buffer *buffer, size_t offset, size_t bytes)
{
    return offset >= buffer->first && offset + bytes <= buffer->first + buffer->bytes;
}

struct buffer buffer_part(const struct buffer *buffer, size_t offset, size_t bytes)
{
    while (buffer->beneath && !buffer_holds(buffer, offset, bytes))
        buffer = buffer->beneath;
    assert(buffer->data && buffer_holds(buffer, offset, bytes));
    return (struct buffer){bytes, buffer->data + (offset - buffer->first)};
}

enum status buffer_upload(struct backend *backend, const struct buffer *buffer, const void *from,
                          struct error *err)
{
    if (buffer->bytes == 0)
        return STATUS_OK;
    return backend->api->memory->upload(backend, buffer->data, from, buffer->bytes, err);
}

enum status buffer_download(struct backend *backend, const struct buffer *buffer, void *to,
                            struct error *err)
{
    if (buffer->bytes == 0)
        return STATUS_OK;
    return backend->api->memory->download(backend, to, buffer->data, buffer->bytes, err);
}

enum status buffer_fill(struct backend *backend, const struct buffer *buffer, int byte,
                        struct error *err)
{
    return buffer->bytes
               ? backend->api->memory->fill(backend, buffer->data, byte, buffer->bytes, err)
               : STATUS_OK;
}

enum status backend_prepare(struct backend *backend, const struct op *op, void **prepared,
                            size_t *workspace_bytes, struct error *err)
{
    const char *engine =
        backend->referee ? backend->referee->engine_of(backend->referee, op) : NULL;
    if (!engine)
        return backend->api->prepare(backend, op, prepared, workspace_bytes, err);
    if (backend->api->prepare_engine(backend, op, engine, prepared, workspace_bytes, err) ==
        STATUS_OK)
        return STATUS_OK;
    const struct error cause = *err;
    return error_set(
        err, cause.status,
        "%.800s; `stoker clean` makes Stoker choose the GPU's algorithms (engines) again",
        cause.message);
}

void backend_close(struct backend *backend)
{
    if (backend && backend->referee)
        backend->referee->free(backend->referee);
    if (backend)
        backend->api->close(backend);
}
