#include "train/store.h"

#include "base/random.h"
#include "base/strings.h"
#include "data/mix.h"
#include "train/optimizer.h"
#include "weights/sealed.h"

static void init_learner(struct learner *learner, const struct experiment *experiment, int index)
{
    const struct model *model = learner->model;
    struct buffer *buffers = learner->buffers;
    size_t arena = model->arena_floats * sizeof(float);
    char owner[16] = "";
    learner->spec = experiment_learner(experiment, index);
    learner->seed = (uint64_t)experiment->seed;
    if (index > 0) {
        learner->seed = random_key(learner->seed, RANDOM_PEER, (uint64_t)index);
        string_format(owner, sizeof owner, "aux%d.", index);
    }

    buffers[LEARNER_WEIGHTS].bytes = buffers[LEARNER_GRADIENTS].bytes = arena;
    buffers[LEARNER_AVERAGE].bytes = index == 0 && experiment->ema.enabled ? arena : 0;
    buffers[LEARNER_PART].bytes = experiment->train.accumulate > 1 ? arena : 0;
    if (loss_has_class_weights(&learner->spec.loss))
        buffers[LEARNER_CLASS_WEIGHTS].bytes = (size_t)model->classes * sizeof(float);
    for (int i = 0; i < LEARNER_SLOTS; i++)
        string_copy(learner->prefixes[i], sizeof *learner->prefixes,
                    index > 0 ? owner : variant_prefixes[i]);
    if (index == 0 && (experiment_compression(experiment, COMPRESSION_SPARSITY) ||
                       experiment_compression(experiment, COMPRESSION_PRUNING))) {
        buffers[LEARNER_MASK].bytes = model->parameter_floats * sizeof(float);
        string_copy(learner->prefixes[LEARNER_MASK], sizeof *learner->prefixes, "mask.");
    }
    for (int i = LEARNER_SLOTS; i < LEARNER_MASK; i++) {
        const char *slot = optimizer_slot_name(&learner->spec.optimizer, i - LEARNER_SLOTS);
        if (!slot)
            continue;
        buffers[i].bytes = model->parameter_floats * sizeof(float);
        string_format(learner->prefixes[i], sizeof *learner->prefixes, "optimizer.%s%s.", owner,
                      slot);
    }
}

void store_init(struct store *store, const struct experiment *experiment,
                const struct dataset *dataset, struct model *const *models, int batch_size,
                int whole_batch_size)
{
    *store = (struct store){
        .batch_size = batch_size,
        .whole_batch_size = whole_batch_size,
        .parts = experiment->train.accumulate,
        .part_size = batch_size / experiment->train.accumulate,
        .targets = tensor_batch_of(dataset->labeling->describe_target(dataset), batch_size),
        .learner_count = 1 + experiment->aux_models.count};
    struct buffer *buffers = store->buffers;
    for (int i = 0; i < store->learner_count; i++) {
        struct learner *learner = &store->learners[i];
        learner->model = models[i];
        learner->scalars_at = buffers[STORE_SCALARS].bytes;
        init_learner(learner, experiment, i);
        buffers[STORE_SCALARS].bytes =
            memory_align(learner_update_scalars_at(learner, models[i]->span_count));
        if (experiment->train.fixbase_epochs > 0)
            buffers[STORE_ZEROS].bytes =
                MAX(buffers[STORE_ZEROS].bytes, model_most_channels(models[i]) * sizeof(float));
    }
    buffers[STORE_PIXELS].bytes = model_pixel_bytes(models[0], batch_size);
    buffers[STORE_TARGETS].bytes = tensor_bytes(&store->targets);
    buffers[STORE_MIX].bytes =
        experiment->mix.type == MIX_NONE ? 0 : mix_plan_bytes(dataset->framing.shape, batch_size);
    buffers[STORE_REPORTS].bytes = (size_t)store->learner_count * sizeof(struct step_report);
}

void store_reserve_scratch(struct store *store, size_t bytes)
{
    store->buffers[STORE_SCRATCH].bytes = MAX(store->buffers[STORE_SCRATCH].bytes, bytes);
}

size_t store_bytes(const struct store *store)
{
    size_t bytes = 0;
    for (int i = 0; i < STORE_COUNT; i++)
        bytes += store->buffers[i].bytes;
    for (int learner = 0; learner < store->learner_count; learner++)
        for (int i = 0; i < LEARNER_BUFFER_COUNT; i++)
            bytes += store->learners[learner].buffers[i].bytes;
    return bytes;
}

static enum status allocate_each(struct backend *backend, struct buffer *buffers, int count,
                                 struct error *err)
{
    for (int i = 0; i < count; i++)
        if (buffers[i].bytes > 0 && !buffers[i].data)
            TRY(buffer_allocate(backend, &buffers[i], err));
    return STATUS_OK;
}

enum status store_allocate(struct store *store, struct backend *backend, struct error *err)
{
    for (int learner = 0; learner < store->learner_count; learner++)
        TRY(allocate_each(backend, store->learners[learner].buffers, LEARNER_BUFFER_COUNT, err));
    return allocate_each(backend, store->buffers, STORE_COUNT, err);
}

void store_release(struct store *store, struct backend *backend)
{
    for (int i = 0; i < STORE_COUNT; i++)
        buffer_release(backend, &store->buffers[i]);
    for (int learner = 0; learner < store->learner_count; learner++)
        for (int i = 0; i < LEARNER_BUFFER_COUNT; i++)
            buffer_release(backend, &store->learners[learner].buffers[i]);
}

int learner_value(struct graph *graph, const struct learner *learner, enum learner_buffer arena,
                  struct model_range range)
{
    const struct buffer *buffer = &learner->buffers[arena];
    struct value value = {{DTYPE_F32, SHAPE((int)(range.end - range.first))},
                          {buffer, range.first * sizeof(float)}};
    return buffer->bytes > 0 ? graph_value(graph, value) : NO_VALUE;
}

int record_value(struct graph *graph, struct home home, size_t bytes)
{
    return graph_value(graph, (struct value){{DTYPE_U8, SHAPE((int)bytes)}, home});
}
