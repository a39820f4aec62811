/* Moves state between the backend and the host, by way of one arena's worth of room. */
#include <assert.h>
#include <stdlib.h>

#include "train/start.h"
#include "train/workers.h"

struct transfer {
    const struct trainer *trainer;
    const struct learner *learner;
    float *arena;
    const struct pretrained *starts;
    struct text *report;
    const struct tensor_set *from;
    struct tensor_set *to;
};

static enum status each_learner(struct transfer transfer,
                                enum status (*move)(struct transfer transfer, struct error *err),
                                struct error *err)
{
    const struct store *store = &transfer.trainer->store;
    enum status status = STATUS_OK;
    assert(!transfer.trainer->is_ahead);
    for (int i = 0; i < store->learner_count && status == STATUS_OK; i++) {
        transfer.learner = &store->learners[i];
        transfer.arena = calloc(transfer.learner->model->arena_floats, sizeof(float));
        status = transfer.arena ? move(transfer, err) : error_memory(err);
        free(transfer.arena);
    }
    return status;
}

static enum status upload(struct transfer transfer, int which, struct error *err)
{
    return buffer_upload(transfer.trainer->parts.backend, &transfer.learner->buffers[which],
                         transfer.arena, err);
}

static enum status initialise(struct transfer transfer, struct error *err)
{
    const struct learner *learner = transfer.learner;
    const struct pretrained *start = &transfer.starts[learner - transfer.trainer->store.learners];
    for (int slot = LEARNER_SLOTS; slot < LEARNER_KEPT_COUNT; slot++) /* the arena is still zeros */
        TRY(upload(transfer, slot, err));
    const struct buffer *arenas[] = {&learner->buffers[LEARNER_WEIGHTS],
                                     &learner->buffers[LEARNER_AVERAGE]};
    const struct trainer_parts *parts = &transfer.trainer->parts;
    struct start_options options = {learner->model,
                                    pretrained_is_open(start) ? start : NULL,
                                    learner->seed,
                                    parts->backend,
                                    arenas,
                                    arenas[1]->bytes ? 2 : 1,
                                    parts->dataset->classes,
                                    parts->dataset->class_count};
    return start_weights(options, transfer.report, err);
}

static enum status capture(struct transfer transfer, struct error *err)
{
    const struct learner *learner = transfer.learner;
    for (int i = 0; i < LEARNER_KEPT_COUNT; i++) {
        const struct buffer *buffer = &learner->buffers[i];
        if (buffer->bytes == 0)
            continue;
        TRY(buffer_download(transfer.trainer->parts.backend, buffer, transfer.arena, err));
        TRY(model_export(learner->model, transfer.arena, buffer->bytes / sizeof(float),
                         learner->prefixes[i], transfer.to, err));
    }
    return STATUS_OK;
}

static enum status restore(struct transfer transfer, struct error *err)
{
    const struct learner *learner = transfer.learner;
    for (int i = 0; i < LEARNER_KEPT_COUNT; i++) {
        TRY(model_import(learner->model, transfer.from, learner->prefixes[i], transfer.arena,
                         learner->buffers[i].bytes / sizeof(float), err));
        TRY(upload(transfer, i, err));
    }
    return STATUS_OK;
}

static enum status relay(struct backend *backend, const struct buffer *buffer, void *workspace,
                         struct error *err)
{
    TRY(comm_agree(comm_leads() ? buffer_download(backend, buffer, workspace, err) : STATUS_OK,
                   err));
    comm_broadcast(workspace, buffer->bytes);
    return comm_agree(comm_leads() ? STATUS_OK : buffer_upload(backend, buffer, workspace, err),
                      err);
}

enum status trainer_share_state(struct trainer *trainer, struct error *err)
{
    const struct store *store = &trainer->store;
    size_t largest = 1;
    for (int i = 0; i < store->learner_count; i++)
        largest = MAX(largest, store->learners[i].buffers[LEARNER_WEIGHTS].bytes);
    void *workspace = malloc(largest);
    enum status status =
        comm_agree(workspace ? trainer_allocate(trainer, err) : error_memory(err), err);
    for (int i = 0; i < store->learner_count; i++)
        for (int which = 0; which < LEARNER_KEPT_COUNT && status == STATUS_OK; which++)
            if (store->learners[i].buffers[which].bytes > 0)
                status = relay(trainer->parts.backend, &store->learners[i].buffers[which],
                               workspace, err);
    free(workspace);
    return status == STATUS_OK ? comm_agree(trainer_clear_reports(trainer, err), err) : status;
}

enum status trainer_enter_state(struct trainer *trainer, struct train_state state,
                                struct error *err)
{
    trainer->state = state;
    trainer->state.steps_per_epoch = trainer->steps_per_epoch;
    if (comm_ranks().count == 1)
        return trainer_clear_reports(trainer, err);
    workers_broadcast(&(struct work){WORK_STATE});
    return trainer_share_state(trainer, err);
}

enum status trainer_initialise(struct trainer *trainer, const struct pretrained *starts,
                               struct text *report, struct error *err)
{
    TRY(trainer_allocate(trainer, err));
    TRY(each_learner((struct transfer){trainer, .starts = starts, report}, initialise, err));
    return trainer_enter_state(trainer, (struct train_state){0}, err);
}

enum status trainer_capture(const struct trainer *trainer, struct snapshot *snapshot,
                            struct error *err)
{
    snapshot_free(snapshot);
    snapshot->state = trainer->state;
    return each_learner((struct transfer){trainer, .to = &snapshot->tensors}, capture, err);
}

enum status trainer_restore(struct trainer *trainer, const struct snapshot *snapshot,
                            struct error *err)
{
    TRY(trainer_allocate(trainer, err));
    TRY(each_learner((struct transfer){trainer, .from = &snapshot->tensors}, restore, err));
    return trainer_enter_state(trainer, snapshot->state, err);
}
