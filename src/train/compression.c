#include "train/compression.h"

#include <stdlib.h>

#include "train/sparsity.h"

/* Copies of the main model's arenas, to work on. */
struct host_copy {
    struct trainer *trainer;
    const struct model *model;
    float *weights, *mask, *spare;
};

static const struct compression_spec *spec_of(const struct trainer *trainer,
                                              enum compression_type type)
{
    return experiment_compression(trainer->parts.experiment, type);
}

/* Each moves the arena's window, to or from its place in a whole one. */
static enum status download(struct host_copy host, enum learner_buffer which, float *arena,
                            struct error *err)
{
    const struct buffer *buffer = &host.trainer->store.learners->buffers[which];
    return buffer_download(host.trainer->parts.backend, buffer,
                           arena + buffer->first / sizeof *arena, err);
}

static enum status upload(struct host_copy host, enum learner_buffer which, const float *arena,
                          struct error *err)
{
    const struct buffer *buffer = &host.trainer->store.learners->buffers[which];
    return buffer_upload(host.trainer->parts.backend, buffer, arena + buffer->first / sizeof *arena,
                         err);
}

/* to = keep to + take from, for the ranges alone. */
static void mix_ranges(const struct model *model, float *to, float keep, const float *from,
                       float take)
{
    for (const struct model_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++)
        for (size_t i = tensor->offset; tensor->kind == TENSOR_RANGE && i < tensor->offset + 2; i++)
            to[i] = keep * to[i] + take * from[i];
}

static void apply_mask(struct host_copy host, float *arena)
{
    struct model_range parameters = host.model->parameters[TIER_BASE];
    for (size_t i = parameters.first; i < parameters.end; i++)
        arena[i] = host.mask[i] != 0 ? arena[i] : 0;
}

/* The average gets the weights' zeros, and if they are new their ranges. */
static enum status publish(struct host_copy host, bool has_new_ranges, struct error *err)
{
    TRY(download(host, LEARNER_AVERAGE, host.spare, err));
    apply_mask(host, host.spare);
    if (has_new_ranges)
        mix_ranges(host.model, host.spare, 0, host.weights, 1);
    TRY(upload(host, LEARNER_AVERAGE, host.spare, err));
    TRY(upload(host, LEARNER_MASK, host.mask, err));
    return upload(host, LEARNER_WEIGHTS, host.weights, err);
}

/* A range starts as what tracking would make it: the mean of the extremes of some batches, which
 * are those that come next. */
static enum status observe_batches(struct host_copy host, const struct progress *progress,
                                   struct error *err)
{
    struct trainer *trainer = host.trainer;
    const struct store *store = &trainer->store;
    struct buffer statistics = buffer_part(&store->learners->buffers[LEARNER_GRADIENTS], 0,
                                           host.model->buffers[TIER_BASE].end * sizeof(float));
    int batches =
        howmany(spec_of(trainer, COMPRESSION_QUANTIZATION)->calibration, store->part_size);
    batches = (int)MIN(batches, trainer->steps_per_epoch);
    TRY(program_start(trainer->calibration, &store->buffers[STORE_SCRATCH],
                      (struct routine_ports){{&store->buffers[STORE_INPUTS]}, 1, &statistics},
                      err));
    for (int i = 0; i < batches; i++) {
        TRY(progress_report(progress, "calibrating", i, batches, err));
        TRY(loader_get(trainer->loader, trainer->state.step + i, &trainer->batch, err));
        TRY(program_submit(trainer->calibration, (const void *[]){trainer->batch.inputs}, err));
        TRY(program_collect(trainer->calibration, host.spare, err));
        mix_ranges(host.model, host.weights, 1, host.spare, 1 / (float)batches);
    }
    return STATUS_OK;
}

static enum status calibrate(struct host_copy host, const struct progress *progress,
                             struct error *err)
{
    struct trainer *trainer = host.trainer;
    const struct graph *graph = program_graph(trainer->calibration);
    enum status status = observe_batches(host, progress, err);
    program_stop(trainer->calibration);
    TRY(status);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        trainer->state.compressed.quantizers +=
            node->op.kind == OP_QUANTIZE || node->op.kind == OP_QUANTIZE_ROWS;
    return publish(host, true, err);
}

static double zero_share(const struct model *model, const float *weights)
{
    size_t zeros = 0, all = 0;
    for (const struct model_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++)
        for (size_t i = 0,
                    count = model_traits(tensor)->is_thinned ? shape_count(&tensor->shape) : 0;
             i < count; i++, all++)
            zeros += weights[tensor->offset + i] == 0;
    return (double)zeros / (double)MAX(all, 1);
}

/* Pruning goes first, so that sparsity is of the weights that remain, and makes up for the zeros
 * that have gone with them. Asked for the level that it is at, pruning keeps the same channels. */
static enum status choose_masks(struct host_copy host, unsigned moved, struct error *err)
{
    struct trainer *trainer = host.trainer;
    struct compression_state *compressed = &trainer->state.compressed;
    struct pruner *pruner = trainer->pruner.spec ? &trainer->pruner : NULL;
    if (pruner)
        compressed->removed = pruner_prune(
            pruner, compressed->algorithms[COMPRESSION_PRUNING].level, host.weights, host.mask);
    apply_mask(host, host.weights);
    if (moved & ~(1U << COMPRESSION_QUANTIZATION) &&
        compressed->algorithms[COMPRESSION_SPARSITY].level > 0)
        TRY(sparsity_thin(
            (struct sparsity_options){host.model, spec_of(trainer, COMPRESSION_SPARSITY), pruner,
                                      compressed->algorithms[COMPRESSION_SPARSITY].level},
            host.weights, host.mask, err));
    apply_mask(host, host.weights);
    compressed->zero_weights = zero_share(host.model, host.weights);
    return STATUS_OK;
}

/* Starting weights may bring ranges of their own, which do not count. */
static enum status apply_levels(struct host_copy host, unsigned moved,
                                const struct progress *progress, struct error *err)
{
    bool is_start = host.trainer->state.step == 0;
    for (size_t i = 0; i < host.model->arena_floats; i++)
        host.mask[i] = 1;
    TRY(download(host, LEARNER_WEIGHTS, host.weights, err));
    if (is_start)
        mix_ranges(host.model, host.weights, 0, host.weights, 0);
    else
        TRY(download(host, LEARNER_MASK, host.mask, err));
    TRY(choose_masks(host, moved, err));
    TRY(publish(host, is_start, err));
    if (moved & 1U << COMPRESSION_QUANTIZATION)
        TRY(calibrate(host, progress, err));
    return trainer_enter_state(host.trainer, host.trainer->state, err);
}

static enum status compress(struct trainer *trainer, const struct progress *progress,
                            struct error *err)
{
    const struct model *model = trainer->parts.models[0];
    unsigned moved =
        compression_state_advance(&trainer->state.compressed, trainer->parts.experiment,
                                  trainer->steps_per_epoch, trainer->state.step);
    float *workspace = calloc(3 * model->arena_floats, sizeof *workspace);
    if (!workspace)
        return error_memory(err);
    enum status status =
        apply_levels((struct host_copy){trainer, model, workspace, workspace + model->arena_floats,
                                        workspace + 2 * model->arena_floats},
                     moved, progress, err);
    free(workspace);
    return status;
}

enum status compression_start(struct trainer *trainer, const struct progress *progress,
                              struct error *err)
{
    const struct experiment *experiment = trainer->parts.experiment;
    if (experiment->compression.count == 0)
        return STATUS_OK;
    trainer->state.compressed = compression_state_begin(experiment);
    if (experiment->model.weights && trainer->parts.dataset->splits[SPLIT_VAL].count > 0) {
        struct scores scores;
        TRY(trainer_validate(trainer, progress, &scores, err));
        trainer->state.compressed.start_value = scores_metric(&scores, experiment->eval.metric);
    }
    return compress(trainer, progress, err);
}

bool compression_is_due(const struct trainer *trainer, int64_t step)
{
    struct compression_state later = trainer->state.compressed;
    return compression_state_advance(&later, trainer->parts.experiment, trainer->steps_per_epoch,
                                     step) != 0;
}

enum status compression_follow(struct trainer *trainer, struct error *err)
{
    if (compression_is_due(trainer, trainer->state.step) &&
        compress(trainer, NULL, err) != STATUS_OK)
        return err->status = ERR_BACKEND;
    return STATUS_OK;
}
