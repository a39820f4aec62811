/* What can be known of a compression, or refused, before training. */
#include "train/compression.h"

/* Makes the key that an error begins with into the whole of its path. */
static enum status blame(const struct trainer *trainer, const struct compression_spec *spec,
                         struct error *err)
{
    struct error cause = *err;
    return error_set(err, cause.status, "compression.%d.%s",
                     (int)(spec - trainer->parts.experiment->compression.items), cause.message);
}

enum status compression_check_length(const struct trainer *trainer, int epochs, struct error *err)
{
    const struct experiment *experiment = trainer->parts.experiment;
    for (int i = 0; i < experiment->compression.count; i++) {
        enum compression_type type = experiment->compression.items[i].type;
        struct span_of_steps span =
            compression_state_span(experiment, type, trainer->steps_per_epoch);
        int64_t total = epochs * trainer->steps_per_epoch;
        if (MAX(span.begin, span.end) > total)
            return error_set(err, ERR_INPUT,
                             "compression.%d.%s: that is after %g epochs, and train.epochs is %d",
                             i, span.begin > total ? "begin" : "end",
                             (double)(span.begin > total ? span.begin : span.end) /
                                 (double)trainer->steps_per_epoch,
                             epochs);
    }
    return STATUS_OK;
}

static enum status plan_calibration(struct trainer *trainer, struct error *err)
{
    struct store *store = &trainer->store;
    const struct learner *learner = store->learners;
    struct graph graph = {0};
    struct model_pass pass = {
        {&store->buffers[STORE_INPUTS], 0, store->part_size, store->batch_size},
        trainer->parts.dtype,
        &learner->buffers[LEARNER_WEIGHTS],
        .calibration = &learner->buffers[LEARNER_GRADIENTS]};
    model_forward(learner->model, &pass, &graph);
    graph_fuse(&graph);
    TRY(program_new(trainer->parts.backend, &graph, &trainer->calibration, err));
    store_reserve_scratch(store, program_scratch_bytes(trainer->calibration));
    return STATUS_OK;
}

static enum status check_sparsity(const struct model *model, const struct compression_spec *spec,
                                  struct error *err)
{
    for (size_t t = 0; t < model->tensor_count; t++)
        if (model_traits(&model->tensors[t])->is_thinned &&
            !model_names_match(spec->exclude, model->tensors[t].name))
            return STATUS_OK;
    return error_set(
        err, ERR_INPUT,
        "target: %g cannot be reached: no convolution or linear layer is left to sparsify",
        spec->target);
}

enum status compression_plan(struct trainer *trainer, struct error *err)
{
    const struct experiment *experiment = trainer->parts.experiment;
    const struct compression_spec *pruning =
        experiment_compression(experiment, COMPRESSION_PRUNING);
    const struct compression_spec *sparsity =
        experiment_compression(experiment, COMPRESSION_SPARSITY);
    const struct model *model = trainer->parts.models[0];
    TRY(compression_check_length(trainer, experiment->train.epochs, err));
    if (pruning && pruner_open(&trainer->pruner, model, pruning, err) != STATUS_OK)
        return err->status == ERR_INPUT ? blame(trainer, pruning, err) : err->status;
    if (sparsity && check_sparsity(model, sparsity, err) != STATUS_OK)
        return blame(trainer, sparsity, err);
    return model->is_quantized ? plan_calibration(trainer, err) : STATUS_OK;
}
