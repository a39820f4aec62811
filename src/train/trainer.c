/* Planning, allocating and evaluating. The step is in step.c, and saving state in transfer.c. */
#include "train/trainer.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>

#include "base/format.h"
#include "data/sampler.h"
#include "train/caching.h"
#include "train/compose.h"
#include "train/compression.h"
#include "train/workers.h"

/* Each part of a batch is shared among the ranks, and no identity's images are parted. */
static enum status size_batches(struct trainer *trainer, struct error *err)
{
    const struct experiment *experiment = trainer->parts.experiment;
    struct sampling how = sampler_for(experiment, trainer->parts.dataset);
    int parts = experiment->train.accumulate, grain = MAX(how.instances, 1);
    int samples = trainer->parts.dataset->splits[SPLIT_TRAIN].count;
    int part_size = how.batch_size / parts;
    if (part_size == 0)
        return error_set(err, ERR_INPUT, "%s: %d %s are more than the data's %d images",
                         grain > 1 ? "reid.instances" : "train.accumulate", parts * grain,
                         grain > 1 ? "images" : "parts", samples);
    if (part_size / grain < comm_ranks().count)
        return error_set(err, ERR_INPUT,
                         "train.batch_size: a batch of %d is too small to share among %d ranks",
                         part_size * parts, comm_ranks().count);
    for (int i = 0; i <= experiment->aux_models.count; i++)
        if (experiment_learner(experiment, i).loss.triplet.enabled &&
            part_size / grain < 2 * comm_ranks().count)
            return error_set(err, ERR_INPUT,
                             "train.batch_size: loss.triplet needs two identities in each part of "
                             "a batch on each rank, which takes %d images for %s and %s",
                             2 * grain * parts * comm_ranks().count,
                             format_plural(parts, "part").text,
                             format_plural(comm_ranks().count, "rank").text);
    trainer->batch_size = part_size * parts;
    trainer->step_samples = trainer->batch_size * dataset_row_samples(trainer->parts.dataset);
    trainer->share = comm_share(trainer->batch_size, grain * parts);
    trainer->steps_per_epoch = samples / trainer->step_samples;
    if (experiment->train.steps_per_epoch > 0)
        trainer->steps_per_epoch = MIN(trainer->steps_per_epoch, experiment->train.steps_per_epoch);
    trainer->state.steps_per_epoch = trainer->steps_per_epoch;
    return STATUS_OK;
}

static struct scoring_options largest_scoring(const struct trainer *trainer)
{
    const struct trainer_parts *parts = &trainer->parts;
    const struct split *splits = parts->dataset->splits;
    bool is_test = splits[SPLIT_TEST].count > splits[SPLIT_VAL].count;
    return (struct scoring_options){parts->scorer,
                                    parts->experiment,
                                    {parts->dataset, is_test ? SPLIT_TEST : SPLIT_VAL},
                                    trainer->omitted};
}

static enum status plan(struct trainer *trainer, struct error *err)
{
    const struct trainer_parts *parts = &trainer->parts;
    struct store *store = &trainer->store;
    TRY(size_batches(trainer, err));
    if (caching_is_possible(parts, trainer->why_uncached, sizeof trainer->why_uncached))
        TRY(probe_new((struct probe_parts){parts->dataset, parts->models,
                                           1 + parts->experiment->aux_models.count, parts->backend,
                                           parts->dtype},
                      &trainer->probe, err));
    store_init(store, parts->experiment, parts->dataset, parts->models, trainer->share.count,
               trainer->batch_size, trainer->probe ? PART_HEAD : PART_WHOLE);
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++) {
        struct graph graph = {0};
        if (!(phases_met(parts->experiment, INT_MAX) & 1U << phase))
            continue;
        compose_step(store, parts->dtype, phase, &graph);
        TRY(program_new(parts->backend, &graph, &trainer->plans[phase], err));
        store->scratch_needs[phase] = program_scratch_bytes(trainer->plans[phase]);
    }

    /* Ranks' shares may differ, but they must evaluate in batches of one size. */
    int part_size = trainer->batch_size / store->parts / comm_ranks().count;
    for (int i = 0; i < store->learner_count; i++) {
        struct evaluator_taps taps = {.embedding = parts->scorer->needs_embedding};
        TRY(trainer->probe ? evaluator_new_of_probe(trainer->probe, i, part_size, taps.embedding,
                                                    &trainer->evaluators[i], err)
                           : evaluator_new(parts->backend, parts->models[i], parts->dtype,
                                           part_size, taps, &trainer->evaluators[i], err));
        store_reserve_scratch(store, evaluator_scratch_bytes(trainer->evaluators[i]));
    }
    struct scoring_options scoring = largest_scoring(trainer);
    if (scoring_crowds_memory(trainer->evaluators[0], &scoring))
        trainer->omitted =
            scoring_unneeded(parts->experiment) & parts->scorer->statistics & STATISTIC_CLASS_AP;
    return compression_plan(trainer, err);
}

enum status trainer_new(struct trainer_parts parts, struct trainer **out, struct error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return error_memory(err);
    (*out)->parts = parts;
    enum status status = plan(*out, err);
    if (status != STATUS_OK) {
        trainer_free(*out);
        *out = NULL;
    }
    return status;
}

void trainer_free(struct trainer *trainer)
{
    if (!trainer)
        return;
    loader_free(trainer->loader);
    for (int i = 0; i < SPEC_MOST_MODELS; i++) {
        evaluator_free(trainer->evaluators[i]);
        free(trainer->class_weights[i]);
    }
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        program_free(trainer->plans[phase]);
    program_free(trainer->calibration);
    probe_free(trainer->probe);
    pruner_close(&trainer->pruner);
    store_release(&trainer->store, trainer->parts.backend);
    mix_plan_free(&trainer->unmixed);
    free(trainer->scalars);
    free(trainer->vectors);
    free(trainer);
}

enum status trainer_check_scoring(const struct trainer *trainer, struct error *err)
{
    struct scoring_options scoring = largest_scoring(trainer);
    return scoring_check_memory(trainer->evaluators[0], &scoring,
                                "give a smaller split, or another eval.metric", err);
}

size_t trainer_bytes_for(const struct trainer *trainer, int epochs)
{
    const struct store *store = &trainer->store;
    size_t bytes =
        store_bytes(store, phases_met(trainer->parts.experiment, epochs)) +
        backend_routine_bytes(trainer->parts.backend, store->buffers[STORE_INPUTS].bytes) +
        (trainer->probe ? probe_bytes(trainer->probe) : 0);
    for (int i = 0; i < store->learner_count; i++)
        bytes += evaluator_own_bytes(trainer->evaluators[i]);
    struct scoring_options scoring = largest_scoring(trainer);
    return bytes +
           (trainer->parts.backend->is_gpu ? 0 : scoring_bytes(trainer->parts.models[0], &scoring));
}

size_t trainer_bytes(const struct trainer *trainer)
{
    return trainer_bytes_for(trainer, trainer->parts.experiment->train.epochs);
}

double trainer_flops(const struct trainer *trainer)
{
    double most = 0;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (trainer->plans[phase])
            most = MAX(most, graph_flops(program_graph(trainer->plans[phase])));
    return most;
}

int trainer_epoch(const struct trainer *trainer, int64_t step)
{
    return (int)((step + trainer->steps_per_epoch - 1) / trainer->steps_per_epoch);
}

struct rates trainer_rates(const struct trainer *trainer, const struct experiment *live,
                           int64_t step)
{
    return schedule_rates(scheduler_of(&trainer->state, live, 0), step);
}

/* Balanced weights are scikit-learn's: the samples, over the classes times the class's samples. */
static enum status load_class_weights(struct trainer *trainer, int index, struct error *err)
{
    const struct learner *learner = &trainer->store.learners[index];
    const struct buffer *buffer = &learner->buffers[LEARNER_CLASS_WEIGHTS];
    const struct dataset *dataset = trainer->parts.dataset;
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    const double *given = learner->spec.loss.class_weights.items;
    if (buffer->bytes == 0 || trainer->class_weights[index])
        return STATUS_OK;
    float *weights = trainer->class_weights[index] = calloc(1, buffer->bytes);
    if (!weights)
        return error_memory(err);
    for (int i = 0; i < train->count; i++)
        weights[dataset_class_of(dataset, train, i, 0)]++;
    double even_share = (double)train->count / dataset->class_count;
    for (int c = 0; c < learner->model->classes; c++)
        weights[c] = (float)(given            ? given[c]
                             : weights[c] > 0 ? even_share / (double)weights[c]
                                              : 1);
    return buffer_upload(trainer->parts.backend, buffer, weights, err);
}

struct loader_options trainer_loader_options(const struct trainer *trainer)
{
    const struct experiment *experiment = trainer->parts.experiment;
    return (struct loader_options){SPLIT_TRAIN,
                                   trainer->share.count,
                                   backend_spare_threads(trainer->parts.backend),
                                   &experiment->data,
                                   (uint64_t)experiment->seed,
                                   experiment->mix,
                                   trainer->share.first,
                                   trainer->batch_size,
                                   sampler_for(experiment, trainer->parts.dataset).instances};
}

/* Once there is state, a failure may leave it without scratch, and so of no more use. */
static enum status allocate_store(struct trainer *trainer, unsigned phases, struct error *err)
{
    struct store *store = &trainer->store;
    if (!(phases & ~store->phases))
        return STATUS_OK;
    if (trainer->step)
        program_stop(trainer->step);
    trainer->step = NULL;
    if (store_allocate(store, trainer->parts.backend, phases, err) == STATUS_OK)
        return STATUS_OK;
    return store->phases ? (err->status = ERR_BACKEND) : err->status;
}

enum status trainer_allocate(struct trainer *trainer, unsigned phases, struct error *err)
{
    const struct trainer_parts *parts = &trainer->parts;
    TRY(allocate_store(trainer, phases, err));
    if (trainer->loader)
        return STATUS_OK;
    for (int i = 0; i < trainer->store.learner_count; i++)
        TRY(load_class_weights(trainer, i, err));
    if (!trainer->scalars &&
        !(trainer->scalars = calloc(1, trainer->store.buffers[STORE_SCALARS].bytes)))
        return error_memory(err);
    mix_plan_free(&trainer->unmixed);
    if (parts->experiment->mix.type != MIX_NONE)
        TRY(mix_plan_init(&trainer->unmixed, parts->dataset->framing.shape, trainer->share.count,
                          err));
    if (trainer->probe && !trainer->vectors &&
        !(trainer->vectors = calloc(1, trainer->store.buffers[STORE_INPUTS].bytes)))
        return error_memory(err);
    struct loader_options options = trainer_loader_options(trainer);
    options.source = trainer->probe ? &batch_source_views : NULL;
    return loader_new(parts->dataset, options, &trainer->loader, err);
}

enum status trainer_set_halt(const struct trainer *trainer, bool halted, struct error *err)
{
    const struct step_report reports[SPEC_MOST_MODELS] = {{.halted = halted}};
    return buffer_upload(trainer->parts.backend, &trainer->store.buffers[STORE_REPORTS], reports,
                         err);
}

enum status trainer_evaluate(struct trainer *trainer, struct trainer_evaluation asked,
                             struct accumulator *accumulator, struct error *err)
{
    const struct learner *learner = &trainer->store.learners[asked.learner];
    const struct dataset *dataset = trainer->parts.dataset;
    bool averaged = asked.variant == VARIANT_EMA;
    assert(!trainer->is_ahead);
    if (comm_leads())
        workers_broadcast(&(struct work){WORK_EVALUATE, .learner = asked.learner, asked.split,
                                         asked.variant, asked.is_early});
    struct evaluation evaluation = {
        .dataset = dataset,
        .split = asked.split,
        .weights = &learner->buffers[averaged ? LEARNER_AVERAGE : LEARNER_WEIGHTS],
        .scratch = &trainer->store.buffers[STORE_SCRATCH],
        .progress = asked.progress,
        .activity = asked.learner > 0           ? "evaluating an auxiliary model"
                    : asked.split == SPLIT_TEST ? "testing"
                    : averaged                  ? "validating EMA"
                                                : "validating",
        .is_early = asked.is_early,
    };
    struct scoring_options options = {
        trainer->parts.scorer,
        trainer->parts.experiment,
        evaluation,
        .omitted = asked.review ? trainer->omitted : scoring_unneeded(trainer->parts.experiment),
        .ledger = asked.ledger,
        .review = asked.review};
    return scoring_run(trainer->evaluators[asked.learner], &options, accumulator, err);
}

enum status trainer_validate(struct trainer *trainer, const struct progress *progress,
                             struct scores *scores, struct error *err)
{
    struct accumulator accumulator = {0};
    enum status status =
        trainer_evaluate(trainer, (struct trainer_evaluation){0, SPLIT_VAL, VARIANT_RAW, progress},
                         &accumulator, err);
    if (status == STATUS_OK)
        *scores = scores_of(&accumulator);
    accumulator_close(&accumulator);
    return status;
}
