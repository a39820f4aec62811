#include "train/carried.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "train/workers.h"

/* One of one learner's states. */
struct carried {
    struct backend *backend;
    struct path name;
    struct tensor_desc whole;
    size_t stream_bytes;
    struct comm_share share;
    struct buffer own; /* that share of it */
    int most_streams;  /* in any rank's */
};

static struct carried carried_of(const struct trainer *trainer, int index, size_t number)
{
    const struct learner *learner = &trainer->store.learners[index];
    const struct model_state *state = &learner->model->states[number];
    struct tensor_desc stream = {DTYPE_F32, state->shape};
    size_t streams = (size_t)trainer->share.count;
    return (struct carried){
        trainer->parts.backend,
        path_format("carried.%s%s", learner->prefixes[LEARNER_WEIGHTS], state->name),
        tensor_batch_of(stream, trainer->batch_size),
        tensor_bytes(&stream),
        trainer->share,
        buffer_part(&learner->buffers[LEARNER_STATES], streams * state->offset * sizeof(float),
                    streams * tensor_bytes(&stream)),
        trainer->batch_size / comm_ranks().count + trainer->store.parts};
}

static enum status visit_all(const struct trainer *trainer, enum work_kind kind,
                             enum status (*act)(const struct carried *carried, void *context,
                                                struct error *err),
                             void *context, struct error *err)
{
    if (trainer->parts.experiment->train.carry_state != true)
        return STATUS_OK;
    if (!workers_are_in_step())
        return error_set(err, ERR_BACKEND, "the processes (MPI ranks) are out of sync");
    if (comm_leads())
        workers_broadcast(&(struct work){kind});
    for (int i = 0; i < trainer->store.learner_count; i++) {
        for (size_t n = 0; n < trainer->store.learners[i].model->state_count; n++) {
            struct carried carried = carried_of(trainer, i, n);
            TRY(act(&carried, context, err));
        }
    }
    return STATUS_OK;
}

/* A rank's packet is its share, and then the states of those streams. */
static void unpack(const struct carried *carried, const char *packet, char *whole)
{
    struct comm_share share;
    memcpy(&share, packet, sizeof share);
    memcpy(whole + (size_t)share.first * carried->stream_bytes, packet + sizeof share,
           (size_t)share.count * carried->stream_bytes);
}

static enum status capture(const struct carried *carried, void *tensors, struct error *err)
{
    size_t bytes = sizeof carried->share + (size_t)carried->most_streams * carried->stream_bytes;
    size_t gathered = tensors ? (size_t)comm_ranks().count : 0;
    char *packets = calloc(1 + gathered, bytes);
    void *whole = NULL;
    if (!packets)
        return comm_agree(error_memory(err), err);
    memcpy(packets, &carried->share, sizeof carried->share);
    enum status status =
        buffer_download(carried->backend, &carried->own, packets + sizeof carried->share, err);
    if (status == STATUS_OK && tensors)
        status = tensor_set_add(tensors, "", carried->name.text, carried->whole, &whole, err);
    if ((status = comm_agree(status, err)) == STATUS_OK)
        comm_gather(packets, bytes, packets + bytes);
    for (size_t rank = 0; status == STATUS_OK && whole && rank < gathered; rank++)
        unpack(carried, packets + (1 + rank) * bytes, whole);
    free(packets);
    return status;
}

enum status carried_capture(const struct trainer *trainer, struct tensor_set *tensors,
                            struct error *err)
{
    return visit_all(trainer, WORK_CAPTURE, capture, tensors, err);
}

static enum status load(const struct carried *carried, const struct tensor_set *tensors,
                        char *whole, struct error *err)
{
    const struct named_tensor *saved = tensor_set_find(tensors, "", carried->name.text);
    if (!saved || saved->desc.dtype != DTYPE_F32 ||
        !shape_equal(&saved->desc.shape, &carried->whole.shape))
        return error_set(err, ERR_INPUT, "it has no F32 tensor %s of shape %s", carried->name.text,
                         shape_format(&carried->whole.shape).text);
    memcpy(whole, saved->data, tensor_bytes(&carried->whole));
    return STATUS_OK;
}

static enum status restore(const struct carried *carried, void *context, struct error *err)
{
    const struct tensor_set *tensors = *(const struct tensor_set **)context;
    char *whole = calloc(1, tensor_bytes(&carried->whole));
    if (!whole)
        return comm_agree(error_memory(err), err);
    enum status status = comm_agree(tensors ? load(carried, tensors, whole, err) : STATUS_OK, err);
    if (status == STATUS_OK) {
        comm_broadcast(whole, tensor_bytes(&carried->whole));
        const char *own = whole + (size_t)carried->share.first * carried->stream_bytes;
        status = comm_agree(buffer_upload(carried->backend, &carried->own, own, err), err);
    }
    free(whole);
    return status;
}

enum status carried_restore(const struct trainer *trainer, const struct tensor_set *tensors,
                            struct error *err)
{
    return visit_all(trainer, WORK_RESTORE, restore, (void *)&tensors, err);
}
