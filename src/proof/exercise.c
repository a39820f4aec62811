#include "proof/exercise.h"

#include <stdlib.h>
#include <string.h>

enum { WORKSPACE = OP_MAX_INPUTS + OP_MAX_OUTPUTS, PLACE_COUNT };

enum status exercise_open(struct exercise *exercise, const struct op *op, struct error *err)
{
    *exercise = (struct exercise){*op};
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (op_has(&op->inputs[i]) && !(exercise->in[i] = calloc(1, tensor_bytes(&op->inputs[i]))))
            return error_memory(err);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (op_has(&op->outputs[i]) &&
            !(exercise->out[i] = calloc(1, tensor_bytes(&op->outputs[i]))))
            return error_memory(err);
    return STATUS_OK;
}

void exercise_free(struct exercise *exercise)
{
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        free(exercise->in[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        free(exercise->out[i]);
    *exercise = (struct exercise){0};
}

/* An operand, or the workspace, with its fence. */
struct place {
    void *contents; /* or NULL, for poison throughout */
    size_t bytes;
    struct buffer buffer;
};

static enum status fill(struct backend *backend, struct place *place, char *staged,
                        struct error *err)
{
    memset(staged, EXERCISE_POISON, place->buffer.bytes);
    if (place->contents)
        memcpy(staged, place->contents, place->bytes);
    TRY(buffer_allocate(backend, &place->buffer, err));
    return buffer_upload(backend, &place->buffer, staged, err);
}

static enum status collect(struct backend *backend, const struct place *place, bool is_input,
                           unsigned char *staged, struct error *err)
{
    TRY(buffer_download(backend, &place->buffer, staged, err));
    for (size_t i = place->bytes; i < place->buffer.bytes; i++)
        if (staged[i] != EXERCISE_POISON)
            return error_set(err, ERR_BACKEND, "it wrote past an operand's end");
    if (place->contents && is_input && memcmp(staged, place->contents, place->bytes) != 0)
        return error_set(err, ERR_BACKEND, "it wrote to an input");
    if (place->contents && !is_input)
        memcpy(place->contents, staged, place->bytes);
    return STATUS_OK;
}

static enum status run(struct backend *backend, struct call *call, struct place places[PLACE_COUNT],
                       void *staged, struct error *err)
{
    for (int i = 0; i < PLACE_COUNT; i++) {
        if (!places[i].contents && i != WORKSPACE)
            continue;
        TRY(fill(backend, &places[i], staged, err));
        if (i < OP_MAX_INPUTS)
            call->in[i] = places[i].buffer.data;
        else if (i < WORKSPACE)
            call->out[i - OP_MAX_INPUTS] = places[i].buffer.data;
    }
    call->workspace = places[WORKSPACE].buffer.data;
    TRY(backend->api->run(backend, call, 1, err));
    for (int i = 0; i < PLACE_COUNT; i++)
        if (places[i].buffer.data)
            TRY(collect(backend, &places[i], i < OP_MAX_INPUTS, staged, err));
    return STATUS_OK;
}

enum status exercise_run(struct exercise *exercise, struct backend *backend, struct error *err)
{
    const struct op *op = &exercise->op;
    struct place places[PLACE_COUNT] = {{NULL}};
    struct call call = {op};
    TRY(backend->api->prepare(backend, op, &call.prepared, &places[WORKSPACE].bytes, err));
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        places[i] = (struct place){exercise->in[i], tensor_bytes(&op->inputs[i])};
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        places[OP_MAX_INPUTS + i] = (struct place){exercise->out[i], tensor_bytes(&op->outputs[i])};
    size_t most = EXERCISE_FENCE_BYTES;
    for (int i = 0; i < PLACE_COUNT; i++) {
        places[i].buffer.bytes = places[i].bytes + EXERCISE_FENCE_BYTES;
        most = MAX(most, places[i].buffer.bytes);
    }
    void *staged = malloc(most);
    enum status status = staged ? run(backend, &call, places, staged, err) : error_memory(err);
    free(staged);
    backend->api->release(backend, op, call.prepared);
    for (int i = 0; i < PLACE_COUNT; i++)
        buffer_release(backend, &places[i].buffer);
    return status;
}
