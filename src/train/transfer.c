/* Moves state between the backend and the host, a tensor at a time. */
#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "train/carried.h"
#include "train/start.h"
#include "train/workers.h"

/* One tensor of one of a learner's kept arenas. */
struct visit {
    const struct trainer *trainer;
    int learner;
    enum learner_buffer arena;
    const struct model_tensor *tensor;
    const char *prefix;
    float *values; /* room for it as it lies there, with the gap after it */
};

static const struct learner *learner_of(const struct visit *visit)
{
    return &visit->trainer->store.learners[visit->learner];
}

static bool is_within(const struct visit *visit, unsigned phases)
{
    struct model_range window =
        learner_window(learner_of(visit), visit->arena, phases_depth(phases, visit->learner));
    return visit->tensor->offset >= window.first && visit->tensor->offset < window.end;
}

/* Visits all that a snapshot would hold if everything learned, in its order. */
static enum status visit_all(const struct trainer *trainer,
                             enum status (*act)(const struct visit *visit, void *context,
                                                struct error *err),
                             void *context, struct error *err)
{
    enum status status = STATUS_OK;
    assert(!trainer->is_ahead);
    for (int i = 0; i < trainer->store.learner_count && status == STATUS_OK; i++) {
        const struct learner *learner = &trainer->store.learners[i];
        const struct model *model = learner->model;
        float *values = malloc(model->largest_floats * sizeof *values);
        status = values ? STATUS_OK : error_memory(err);
        for (enum learner_buffer arena = 0; arena < LEARNER_KEPT_COUNT; arena++) {
            for (size_t t = 0;
                 t < model->tensor_count && learner->uses[arena] && status == STATUS_OK; t++) {
                struct visit visit = {
                    trainer, i, arena, &model->tensors[t], learner->prefixes[arena], values};
                if (arena < LEARNER_SLOTS || !model_traits(visit.tensor)->is_buffer)
                    status = act(&visit, context, err);
            }
        }
        free(values);
    }
    return status;
}

static struct buffer part_of(const struct visit *visit, enum learner_buffer arena)
{
    return buffer_part(&learner_of(visit)->buffers[arena], visit->tensor->offset * sizeof(float),
                       model_tensor_floats(visit->tensor) * sizeof(float));
}

static enum status save_to(const struct visit *visit, struct tensor_set *set, struct error *err)
{
    struct buffer part = part_of(visit, visit->arena);
    void *saved;
    TRY(buffer_download(visit->trainer->parts.backend, &part, visit->values, err));
    TRY(tensor_set_add(set, visit->prefix, visit->tensor->name,
                       (struct tensor_desc){DTYPE_F32, visit->tensor->shape}, &saved, err));
    model_export_tensor(visit->tensor, visit->values, saved);
    return STATUS_OK;
}

static enum status load_from(const struct visit *visit, const struct tensor_set *set,
                             struct error *err)
{
    const struct model_tensor *tensor = visit->tensor;
    const struct named_tensor *saved = tensor_set_find(set, visit->prefix, tensor->name);
    struct buffer part = part_of(visit, visit->arena);
    if (!saved || saved->desc.dtype != DTYPE_F32 ||
        !shape_equal(&saved->desc.shape, &tensor->shape))
        return error_set(err, ERR_INPUT, "it has no F32 tensor %s%s of shape %s", visit->prefix,
                         tensor->name, shape_format(&tensor->shape).text);
    memset(visit->values, 0, part.bytes);
    model_import_tensor(tensor, saved->data, visit->values);
    return buffer_upload(visit->trainer->parts.backend, &part, visit->values, err);
}

/* As it is before it has learned: the average is the weights, and a slot is zeros. */
static enum status reset(const struct visit *visit, void *unused, struct error *err)
{
    (void)unused;
    if (visit->arena == LEARNER_WEIGHTS || !is_within(visit, visit->trainer->store.phases))
        return STATUS_OK;
    struct backend *backend = visit->trainer->parts.backend;
    struct buffer part = part_of(visit, visit->arena), weights = part_of(visit, LEARNER_WEIGHTS);
    memset(visit->values, 0, part.bytes);
    if (visit->arena == LEARNER_AVERAGE)
        TRY(buffer_download(backend, &weights, visit->values, err));
    return buffer_upload(backend, &part, visit->values, err);
}

/* Whether it is of the weights that snapshots leave out. They do so only in a run that tunes part
 * of a model, and then leave out all that can never learn, a teacher's too. */
static bool is_apart(const struct visit *visit)
{
    const struct trainer *trainer = visit->trainer;
    bool tunes_part = false;
    for (int i = 0; i < trainer->store.learner_count; i++)
        tunes_part |= trainer->store.learners[i].spec.model.tune != TUNE_ALL;
    return tunes_part && visit->arena == LEARNER_WEIGHTS &&
           visit->tensor->tier >
               phases_depth(phases_met(trainer->parts.experiment, INT_MAX), visit->learner);
}

static enum status capture(const struct visit *visit, void *context, struct error *err)
{
    struct snapshot *snapshot = context;
    if (is_within(visit, snapshot->state.phases) && !is_apart(visit))
        return save_to(visit, &snapshot->tensors, err);
    snapshot->omits_unlearned = true;
    return STATUS_OK;
}

static enum status capture_frozen(const struct visit *visit, void *set, struct error *err)
{
    return is_apart(visit) ? save_to(visit, set, err) : STATUS_OK;
}

struct frozen_hash {
    struct hash hash;
    bool has_any;
};

static enum status hash_frozen(const struct visit *visit, void *context, struct error *err)
{
    struct frozen_hash *frozen = context;
    struct tensor_set one = {0};
    enum status status = capture_frozen(visit, &one, err);
    tensor_set_hash(&one, "", &frozen->hash);
    frozen->has_any |= one.count > 0;
    tensor_set_free(&one);
    return status;
}

static enum status restore(const struct visit *visit, void *context, struct error *err)
{
    const struct snapshot *snapshot = context;
    const char *held = visit->trainer->frozen_hash.text;
    if (is_apart(visit))
        return *held ? STATUS_OK : load_from(visit, &snapshot->frozen, err);
    return is_within(visit, snapshot->state.phases) ? load_from(visit, &snapshot->tensors, err)
                                                    : reset(visit, NULL, err);
}

enum { RELAY_BYTES = 16 << 20 };

static enum status relay(struct backend *backend, const struct buffer *buffer, void *workspace,
                         struct error *err)
{
    for (size_t at = 0; at < buffer->bytes; at += RELAY_BYTES) {
        struct buffer part =
            buffer_part(buffer, buffer->first + at, MIN(buffer->bytes - at, RELAY_BYTES));
        TRY(comm_agree(comm_leads() ? buffer_download(backend, &part, workspace, err) : STATUS_OK,
                       err));
        comm_broadcast(workspace, part.bytes);
        TRY(comm_agree(comm_leads() ? STATUS_OK : buffer_upload(backend, &part, workspace, err),
                       err));
    }
    return STATUS_OK;
}

static enum status take_up_state(const struct trainer *trainer, struct error *err)
{
    const struct buffer *weights[SPEC_MOST_MODELS];
    for (int i = 0; i < trainer->store.learner_count; i++)
        weights[i] = &trainer->store.learners[i].buffers[LEARNER_WEIGHTS];
    if (trainer->probe)
        TRY(probe_take_weights(trainer->probe, weights, err));
    return trainer_set_halt(trainer, false, err);
}

enum status trainer_share_state(struct trainer *trainer, unsigned phases, struct error *err)
{
    const struct store *store = &trainer->store;
    void *workspace = malloc(RELAY_BYTES);
    enum status status =
        comm_agree(workspace ? trainer_allocate(trainer, phases, err) : error_memory(err), err);
    for (int i = 0; i < store->learner_count; i++)
        for (int which = 0; which < LEARNER_KEPT_COUNT && status == STATUS_OK; which++)
            status =
                relay(trainer->parts.backend, &store->learners[i].buffers[which], workspace, err);
    free(workspace);
    return status == STATUS_OK ? comm_agree(take_up_state(trainer, err), err) : status;
}

enum status trainer_enter_state(struct trainer *trainer, struct train_state state,
                                struct error *err)
{
    trainer->state = state;
    trainer->state.steps_per_epoch = trainer->steps_per_epoch;
    if (comm_ranks().count == 1)
        return take_up_state(trainer, err);
    workers_broadcast(&(struct work){WORK_STATE, trainer->store.phases});
    return trainer_share_state(trainer, trainer->store.phases, err);
}

enum status trainer_initialise(struct trainer *trainer, const struct pretrained *starts,
                               struct text *report, struct error *err)
{
    const struct trainer_parts *parts = &trainer->parts;
    struct train_state state = {.phases = phases_met(parts->experiment, 1)};
    trainer->frozen_hash = (struct hash_text){""};
    TRY(trainer_allocate(trainer, state.phases, err));
    for (int i = 0; i < trainer->store.learner_count; i++) {
        const struct learner *learner = &trainer->store.learners[i];
        struct start_options options = {learner->model,
                                        pretrained_is_open(&starts[i]) ? &starts[i] : NULL,
                                        learner->seed,
                                        parts->backend,
                                        &learner->buffers[LEARNER_WEIGHTS],
                                        parts->dataset->classes,
                                        parts->dataset->class_count};
        TRY(start_weights(options, report, err));
    }
    TRY(visit_all(trainer, reset, NULL, err));

    struct frozen_hash frozen = {0};
    hash_begin(&frozen.hash);
    TRY(visit_all(trainer, hash_frozen, &frozen, err));
    if (frozen.has_any)
        trainer->frozen_hash = hash_end(&frozen.hash);
    TRY(trainer_enter_state(trainer, state, err));
    return carried_restore(trainer, NULL, err);
}

enum status trainer_capture(const struct trainer *trainer, struct snapshot *snapshot,
                            struct error *err)
{
    snapshot_free(snapshot);
    snapshot->state = trainer->state;
    snapshot->frozen_hash = trainer->frozen_hash;
    TRY(visit_all(trainer, capture, snapshot, err));
    return carried_capture(trainer, &snapshot->tensors, err);
}

enum status trainer_capture_frozen(const struct trainer *trainer, struct tensor_set *frozen,
                                   struct error *err)
{
    return visit_all(trainer, capture_frozen, frozen, err);
}

/* 1.0.0 did not save them, but did save every tensor, so too many phases do no harm. */
static unsigned phases_of(const struct trainer *trainer, const struct train_state *state)
{
    const struct experiment *experiment = trainer->parts.experiment;
    unsigned phases = state->phases & phases_met(experiment, INT_MAX);
    if (phases)
        return phases;
    int64_t steps_per_epoch = CLAMP(state->steps_per_epoch, 1, trainer->steps_per_epoch);
    int64_t epoch = state->step / steps_per_epoch + (state->step % steps_per_epoch > 0);
    return phases_met(experiment, (int)CLAMP(epoch, experiment->train.epochs, INT_MAX));
}

enum status trainer_restore(struct trainer *trainer, const struct snapshot *snapshot,
                            struct error *err)
{
    struct snapshot borrowed = *snapshot;
    borrowed.state.phases = phases_of(trainer, &snapshot->state);
    if (!string_equal(trainer->frozen_hash.text, snapshot->frozen_hash.text))
        trainer->frozen_hash = (struct hash_text){""};
    TRY(trainer_allocate(trainer, borrowed.state.phases, err));
    TRY(visit_all(trainer, restore, &borrowed, err));
    trainer->frozen_hash = snapshot->frozen_hash;
    TRY(trainer_enter_state(trainer, borrowed.state, err));
    return carried_restore(trainer, &snapshot->tensors, err);
}
