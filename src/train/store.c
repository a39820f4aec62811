#include "train/store.h"

#include <assert.h>

#include <stdlib.h>

#include "base/random.h"
#include "base/strings.h"
#include "data/batch_source.h"
#include "data/mix.h"
#include "tensor/variant.h"
#include "train/loss_scale.h"
#include "train/optimizer.h"

static void init_learner(struct learner *learner, const struct experiment *experiment, int index)
{
    const struct model *model = learner->model;
    struct buffer *buffers = learner->buffers;
    bool *uses = learner->uses;
    char owner[16] = "";
    learner->spec = experiment_learner(experiment, index);
    learner->seed = (uint64_t)experiment->seed;
    if (index > 0) {
        learner->seed = random_key(learner->seed, RANDOM_PEER, (uint64_t)index);
        string_format(owner, sizeof owner, "aux%d.", index);
    }

    uses[LEARNER_WEIGHTS] = uses[LEARNER_GRADIENTS] = true;
    uses[LEARNER_AVERAGE] = index == 0 && experiment->ema.enabled;
    uses[LEARNER_PART] = experiment->train.accumulate > 1;
    buffers[LEARNER_AVERAGE].beneath = &buffers[LEARNER_WEIGHTS];
    if (loss_has_class_weights(&learner->spec.loss))
        buffers[LEARNER_CLASS_WEIGHTS].bytes = (size_t)model->classes * sizeof(float);
    for (int i = 0; i < LEARNER_SLOTS; i++)
        string_copy(learner->prefixes[i], sizeof *learner->prefixes,
                    index > 0 ? owner : variant_prefixes[i]);
    if (index == 0 && (experiment_compression(experiment, COMPRESSION_SPARSITY) ||
                       experiment_compression(experiment, COMPRESSION_PRUNING))) {
        uses[LEARNER_MASK] = true;
        string_copy(learner->prefixes[LEARNER_MASK], sizeof *learner->prefixes, "mask.");
    }
    for (int i = LEARNER_SLOTS; i < LEARNER_MASK; i++) {
        const char *slot = optimizer_slot_name(&learner->spec.optimizer, i - LEARNER_SLOTS);
        if (!slot)
            continue;
        uses[i] = true;
        string_format(learner->prefixes[i], sizeof *learner->prefixes, "optimizer.%s%s.", owner,
                      slot);
    }
}

void store_init(struct store *store, const struct experiment *experiment,
                const struct dataset *dataset, struct model *const *models, int batch_size,
                int whole_batch_size, enum model_part part)
{
    *store = (struct store){
        .batch_size = batch_size,
        .whole_batch_size = whole_batch_size,
        .parts = experiment->train.accumulate,
        .part_size = batch_size / experiment->train.accumulate,
        .targets = tensor_batch_of(dataset->labeling->describe_target(dataset), batch_size),
        .row_samples = dataset_row_samples(dataset),
        .part = part,
        .learner_count = 1 + experiment->aux_models.count};
    struct buffer *buffers = store->buffers;
    for (int i = 0; i < store->learner_count; i++) {
        struct learner *learner = &store->learners[i];
        learner->model = models[i];
        learner->scalars_at = buffers[STORE_SCALARS].bytes;
        learner->vectors_at = buffers[STORE_INPUTS].bytes;
        init_learner(learner, experiment, i);
        learner->buffers[LEARNER_STATES].bytes = model_state_bytes(models[i], batch_size);
        if (experiment->train.carry_state == true)
            learner->buffers[LEARNER_NEXT_STATES] = learner->buffers[LEARNER_STATES];
        buffers[STORE_INPUTS].bytes += memory_align(model_vector_bytes(models[i], batch_size));
        buffers[STORE_SCALARS].bytes =
            memory_align(learner_update_scalars_at(learner, models[i]->span_count));
        if (models[i]->parameters[TIER_OPEN].end < models[i]->arena_floats)
            buffers[STORE_ZEROS].bytes =
                MAX(buffers[STORE_ZEROS].bytes, model_most_channels(models[i]) * sizeof(float));
    }
    store->divisors_at = buffers[STORE_SCALARS].bytes;
    buffers[STORE_SCALARS].bytes += memory_align(sizeof(struct loss_divisors));
    struct tensor_desc input = dataset->batch_source->describe(dataset);
    assert(input.dtype == models[0]->design.input.dtype &&
           shape_equal(&input.shape, &models[0]->design.input.shape));
    if (part == PART_WHOLE)
        buffers[STORE_INPUTS].bytes = model_input_bytes(models[0], batch_size);
    buffers[STORE_TARGETS].bytes = tensor_bytes(&store->targets);
    buffers[STORE_MIX].bytes =
        experiment->mix.type == MIX_NONE ? 0 : mix_plan_bytes(dataset->framing.shape, batch_size);
    buffers[STORE_REPORTS].bytes = (size_t)store->learner_count * sizeof(struct step_report);
}

void store_reserve_scratch(struct store *store, size_t bytes)
{
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        store->scratch_needs[phase] = MAX(store->scratch_needs[phase], bytes);
}

static size_t scratch_for(const struct store *store, unsigned phases)
{
    size_t bytes = 0;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        bytes = MAX(bytes, phases & 1U << phase ? store->scratch_needs[phase] : 0);
    return bytes;
}

/* A learner's buffer as these phases need it, without its data. */
static struct buffer buffer_for(const struct store *store, int index, enum learner_buffer which,
                                unsigned phases)
{
    const struct learner *learner = &store->learners[index];
    if (which >= LEARNER_ARENA_COUNT)
        return (struct buffer){learner->buffers[which].bytes};
    struct model_range window = learner_window(learner, which, phases_depth(phases, index));
    return (struct buffer){(window.end - window.first) * sizeof(float), NULL,
                           window.first * sizeof(float), learner->buffers[which].beneath};
}

size_t store_bytes(const struct store *store, unsigned phases)
{
    phases |= store->phases;
    size_t bytes = scratch_for(store, phases);
    for (int i = 0; i < STORE_SCRATCH; i++)
        bytes += store->buffers[i].bytes;
    for (int learner = 0; learner < store->learner_count; learner++)
        for (enum learner_buffer which = 0; which < LEARNER_BUFFER_COUNT; which++)
            bytes += buffer_for(store, learner, which, phases).bytes;
    return bytes;
}

/* Copies all that both hold, by way of the host. */
static enum status copy_window(struct backend *backend, const struct buffer *from,
                               const struct buffer *to, struct error *err)
{
    enum { PIECE_BYTES = 1 << 20 };
    size_t end = MIN(from->first + from->bytes, to->first + to->bytes);
    void *piece = malloc(PIECE_BYTES);
    enum status status = piece ? STATUS_OK : error_memory(err);
    for (size_t at = MAX(from->first, to->first); at < end && status == STATUS_OK;
         at += PIECE_BYTES) {
        struct buffer source = buffer_part(from, at, MIN(end - at, PIECE_BYTES));
        struct buffer target = buffer_part(to, at, source.bytes);
        status = buffer_download(backend, &source, piece, err);
        if (status == STATUS_OK)
            status = buffer_upload(backend, &target, piece, err);
    }
    free(piece);
    return status;
}

/* What is new to it is what lay beneath, or else zeros. On failure it is as it was. */
static enum status widen(struct backend *backend, struct buffer *buffer, struct buffer wider,
                         struct error *err)
{
    if (wider.bytes <= (buffer->data ? buffer->bytes : 0))
        return STATUS_OK;
    enum status status = buffer_allocate(backend, &wider, err);
    if (status == STATUS_OK && buffer->data && buffer->beneath)
        status = copy_window(backend, buffer->beneath, &wider, err);
    if (status == STATUS_OK && buffer->data)
        status = copy_window(backend, buffer, &wider, err);
    buffer_release(backend, status == STATUS_OK ? buffer : &wider);
    if (status == STATUS_OK)
        *buffer = wider;
    return status;
}

/* Scratch holds nothing, so it goes first and comes back last, and leaves room for the copying. */
enum status store_allocate(struct store *store, struct backend *backend, unsigned phases,
                           struct error *err)
{
    struct buffer *scratch = &store->buffers[STORE_SCRATCH];
    phases |= store->phases;
    buffer_release(backend, scratch);
    scratch->bytes = scratch_for(store, phases);
    for (int i = 0; i < store->learner_count; i++)
        for (enum learner_buffer which = 0; which < LEARNER_BUFFER_COUNT; which++)
            TRY(widen(backend, &store->learners[i].buffers[which],
                      buffer_for(store, i, which, phases), err));
    for (struct buffer *buffer = store->buffers; buffer <= scratch; buffer++)
        TRY(widen(backend, buffer, (struct buffer){buffer->bytes}, err));
    store->phases = phases;
    return STATUS_OK;
}

void store_release(struct store *store, struct backend *backend)
{
    for (int i = 0; i < STORE_COUNT; i++)
        buffer_release(backend, &store->buffers[i]);
    for (int learner = 0; learner < store->learner_count; learner++)
        for (int i = 0; i < LEARNER_BUFFER_COUNT; i++)
            buffer_release(backend, &store->learners[learner].buffers[i]);
}
