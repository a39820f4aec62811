/* What is timed is the recipe itself, with a smaller batch and no weights. Its images are read and
 * decoded as in a run's first epoch. */
#include <math.h>

#include "base/clock.h"
#include "data/batch_source.h"
#include "experiment/experiment.h"
#include "tasks/tasks.h"
#include "train/fit.h"
#include "train/start.h"
#include "workload/advice/advice.h"
#include "workload/device.h"
#include "workload/validate.h"

enum { LONGEST_SIDE = 256, SMALLEST_BATCH = 4, TWO_IDENTITIES = 8, MOST_LAPS = 16 };

static const double TIMED_SECONDS = 1;

/* A batch of so many keeps a thread busy, and takes about a second at most. */
static const double PIXELS_A_THREAD = 1.2e5;

/* Of the memory that there is, the rest is for decoded images and for other programs. */
static const double MEMORY_SHARE = 0.5;

struct trial {
    struct backend *backend;
    struct experiment *experiment;
    struct dataset *dataset;
    struct model *model;
    struct trainer *trainer; /* or else these three, for a probe */
    struct evaluator *evaluator;
    struct buffer weights, scratch;

    int batch_size;
    double starting_seconds, lap_seconds;
    size_t bytes, batch_bytes; /* of memory: all, and what grows with the batch */
};

static enum dtype dtype_of(const struct trial *trial)
{
    return trial->backend->fastest;
}

static struct plan shrink(struct plan plan, const struct backend *backend, int smallest_batch)
{
    if (extent_pixels(plan.size) > LONGEST_SIDE * LONGEST_SIDE) {
        int side = LONGEST_SIDE - LONGEST_SIDE % MAX(plan.design->patch, 1);
        plan.size = (struct extent){side, side};
    }
    while (!backend->is_gpu && plan.batch_size > smallest_batch &&
           plan.batch_size * extent_pixels(plan.size) > PIXELS_A_THREAD * backend->threads)
        plan.batch_size /= 2;
    return plan;
}

static enum status make_model(struct trial *trial, struct error *err)
{
    const struct dataset *dataset = trial->dataset;
    TRY(validate_data(trial->experiment, dataset, err));
    return model_new_as((struct model_design){NULL, dataset->batch_source->describe(dataset)},
                        trial->experiment, 0, &trial->model, err);
}

static enum status open_model(struct trial *trial, const struct advice *advice,
                              const struct plan *plan, struct error *err)
{
    /* In place of what the weights would have said. DINOv2's readout needs every token. */
    const struct setting settings[] = {
        {"model.arch", plan->design->arch},
        {"model.weights", "null"},
        {"data.channels", "3"},
        {"model.config", plan->design->patch ? "{\"readout\": \"token_and_mean\"}" : "false"}};
    struct text recipe = {0};
    advice_write_recipe(advice, plan, &recipe);
    enum status status = text_check(&recipe, err);
    if (status == STATUS_OK)
        status = experiment_parse(recipe.data, recipe.length, "init", NULL, settings,
                                  plan->design->weights ? COUNT_OF(settings) : 0,
                                  &trial->experiment, err);
    text_free(&recipe);
    TRY(status);
    trial->dataset->framing = framing_of(&trial->experiment->data);
    return make_model(trial, err);
}

static enum status begin_training(struct trial *trial, struct text *report, struct error *err)
{
    TRY(trainer_new((struct trainer_parts){trial->experiment, trial->dataset, &trial->model,
                                           trial->backend, dtype_of(trial),
                                           &task_of(trial->dataset)->scorer},
                    &trial->trainer, err));
    TRY(fit_check(trial->trainer, err));
    TRY(trainer_initialise(trial->trainer, &(struct pretrained){0}, report, err));
    trial->batch_size = trial->trainer->batch_size;
    trial->bytes = trainer_bytes(trial->trainer);
    trial->batch_bytes = trial->trainer->store.buffers[STORE_SCRATCH].bytes;
    return STATUS_OK;
}

static enum status train(struct trial *trial, int lap, struct error *err)
{
    (void)lap;
    return trainer_step(trial->trainer, (struct step_options){trial->experiment},
                        &(struct step_result){0}, err);
}

/* By an evaluator, so that no features of random weights reach the user's cache. */
static enum status begin_passing(struct trial *trial, struct text *report, struct error *err)
{
    trial->batch_size =
        MIN(trial->experiment->train.batch_size, trial->dataset->splits[SPLIT_TRAIN].count);
    TRY(evaluator_new(trial->backend, trial->model, dtype_of(trial), trial->batch_size,
                      (struct evaluator_taps){0}, &trial->evaluator, err));
    trial->weights.bytes = trial->model->arena_floats * sizeof(float);
    trial->scratch.bytes = trial->batch_bytes = evaluator_scratch_bytes(trial->evaluator);
    trial->bytes = trial->weights.bytes + trial->scratch.bytes;
    TRY(buffer_allocate(trial->backend, &trial->weights, err));
    TRY(buffer_allocate(trial->backend, &trial->scratch, err));
    return start_weights(
        (struct start_options){trial->model, .backend = trial->backend, &trial->weights}, report,
        err);
}

static enum status ignore(void *context, int sample, const struct answer *answer, struct error *err)
{
    (void)context, (void)sample, (void)answer, (void)err;
    return STATUS_OK;
}

/* Each lap's batch is from another part of the split. */
static enum status pass(struct trial *trial, int lap, struct error *err)
{
    struct split *split = &trial->dataset->splits[SPLIT_TRAIN], whole = *split;
    split->samples +=
        (int64_t)(whole.count - trial->batch_size) * (lap * 7 % MOST_LAPS) / MOST_LAPS;
    split->count = trial->batch_size;
    enum status status = evaluator_answer(
        trial->evaluator,
        &(struct evaluation){trial->dataset, SPLIT_TRAIN, &trial->weights, &trial->scratch},
        (struct listener){ignore}, err);
    *split = whole;
    return status;
}

/* The first lap is not counted, since it touches memory and prepares kernels. */
static enum status run_laps(struct trial *trial, bool is_probe, struct error *err)
{
    enum status (*lap)(struct trial *, int, struct error *) = is_probe ? pass : train;
    double opened = clock_seconds();
    struct text report = {0};
    enum status status = (is_probe ? begin_passing : begin_training)(trial, &report, err);
    text_free(&report);
    TRY(status);
    TRY(lap(trial, 0, err));
    double start = clock_seconds();
    int laps = 0;
    do
        TRY(lap(trial, ++laps, err));
    while (laps < MOST_LAPS && clock_seconds() - start < TIMED_SECONDS);
    trial->starting_seconds = start - opened;
    trial->lap_seconds = (clock_seconds() - start) / laps;
    return STATUS_OK;
}

static void close_trial(struct trial *trial)
{
    trainer_free(trial->trainer);
    evaluator_free(trial->evaluator);
    buffer_release(trial->backend, &trial->weights);
    buffer_release(trial->backend, &trial->scratch);
    model_free(trial->model);
    experiment_free(trial->experiment);
}

enum status advice_time_recipe(const struct advice *advice, const struct text *recipe,
                               struct backend *backend, double *step_seconds, struct error *err)
{
    struct trial trial = {backend, .dataset = advice->dataset};
    TRY(text_check(recipe, err));
    TRY(experiment_parse(recipe->data, recipe->length, "init", NULL, NULL, 0, &trial.experiment,
                         err));
    enum status status = make_model(&trial, err);
    if (status == STATUS_OK)
        status = run_laps(&trial, false, err);
    *step_seconds = trial.lap_seconds;
    close_trial(&trial);
    return status;
}

static enum status run(struct trial *trial, const struct plan *plan, struct pace *pace,
                       struct error *err)
{
    TRY(run_laps(trial, plan->design->is_probe, err));
    double pixels = trial->batch_size * extent_pixels(plan->size);
    double room =
        (double)trial->backend->available_bytes - (double)(trial->bytes - trial->batch_bytes);
    *pace = (struct pace){trial->lap_seconds / pixels, trial->starting_seconds,
                          MEMORY_SHARE * room / (double)trial->batch_bytes * pixels};
    return STATUS_OK;
}

static enum status try_batch(const struct advice *advice, const struct plan *plan,
                             struct backend *backend, struct pace *pace, struct error *err)
{
    struct trial trial = {backend, .dataset = advice->dataset};
    enum status status = open_model(&trial, advice, plan, err);
    if (status == STATUS_OK)
        status = run(&trial, plan, pace, err);
    close_trial(&trial);
    return status;
}

/* A batch may fail for want of memory, where half of it would not. */
enum status advice_time(const struct advice *advice, struct plan plan, struct backend *backend,
                        struct pace *pace, struct error *err)
{
    int smallest = advice->dataset->labeling->instances ? TWO_IDENTITIES : SMALLEST_BATCH;
    for (plan = shrink(plan, backend, smallest); plan.batch_size >= smallest; plan.batch_size /= 2)
        if (try_batch(advice, &plan, backend, pace, err) == STATUS_OK)
            return STATUS_OK;
    return error_prefix(err, "timing %s", plan.design->words);
}
