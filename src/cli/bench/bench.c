#include <stdlib.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/system.h"
#include "cli/bench/profile.h"
#include "cli/cli.h"
#include "train/start.h"
#include "workload/workload.h"

enum { WARM_UP_STEPS = 3, FEWEST_STEPS = 3, DEFAULT_SECONDS = 5 };

struct timing {
    int batch_size;
    int64_t steps;
    double seconds, data_seconds;
    struct program *program; /* that was timed; NULL for the loader */
    size_t peak_bytes;
};

/* Real steps from the start of the schedule, with the loader at work beside them. */
static enum status step(const struct workload *workload, bool is_alone, struct timing *timing,
                        struct error *err)
{
    struct trainer *trainer = workload->trainer;
    struct step_result result;
    TRY(trainer_step(trainer, (struct step_options){workload->experiment, .runs_on = !is_alone},
                     &result, err));
    timing->steps++;
    timing->seconds += result.seconds;
    timing->data_seconds += result.data_seconds;
    return STATUS_OK;
}

static bool is_last(const struct arguments *arguments, const struct timing *timing)
{
    return arguments->counts[OPTION_STEPS] == UNSET
               ? timing->steps + 1 >= FEWEST_STEPS && timing->seconds >= DEFAULT_SECONDS
               : timing->steps + 1 == arguments->counts[OPTION_STEPS];
}

static enum status measure_loader(struct workload *workload, const struct arguments *arguments,
                                  struct timing *timing, struct error *err)
{
    struct loader_options options = trainer_loader_options(workload->trainer);
    struct loader *loader;
    options.threads = workload->backend->threads;
    double start = clock_seconds();
    TRY(loader_new(workload->dataset, options, &loader, err));
    enum status status = STATUS_OK;
    for (bool is_over = false; !is_over && status == STATUS_OK; timing->steps++) {
        is_over = is_last(arguments, timing);
        status = loader_get(loader, timing->steps, &(struct batch){0}, err);
        timing->seconds = timing->data_seconds = clock_seconds() - start;
    }
    loader_free(loader);
    return status;
}

/* A GPU is idle when the timing starts and when it ends, so no work is left out of it. */
static enum status measure_training(struct workload *workload, const struct arguments *arguments,
                                    struct timing *timing, struct error *err)
{
    struct text report = {0};
    enum status status = workload_initialise(workload, &report, err);
    text_free(&report);
    TRY(status);
    for (struct timing warm_up = {0}; warm_up.steps < WARM_UP_STEPS;)
        TRY(step(workload, true, &warm_up, err));
    program_forget_time(workload->trainer->step);
    if (arguments->given[OPTION_SYNTHETIC])
        workload->trainer->given_batch = &workload->trainer->batch;
    for (bool is_over = false; !is_over;) {
        is_over = is_last(arguments, timing);
        TRY(step(workload, is_over, timing, err));
    }
    timing->program = workload->trainer->step;
    timing->peak_bytes = trainer_bytes(workload->trainer);
    return STATUS_OK;
}

/* Evaluation gets buffers of its own, so that its peak memory is without training's. */
struct eval_bench {
    struct buffer weights, scratch;
    struct loader *loader;
    struct batch batch;
    void *answers;
};

static enum status open_eval_bench(const struct workload *workload, struct eval_bench *bench,
                                   struct timing *timing, struct error *err)
{
    struct evaluator *evaluator = workload->trainer->evaluators[0];
    const struct model *model = evaluator_model(evaluator);
    bench->weights.bytes = model->arena_floats * sizeof(float);
    bench->scratch.bytes = evaluator_scratch_bytes(evaluator) + evaluator_packed_bytes(evaluator);
    timing->peak_bytes =
        bench->weights.bytes + bench->scratch.bytes + evaluator_own_bytes(evaluator);
    if (!(bench->answers = malloc(evaluator_own_bytes(evaluator))))
        return error_memory(err);
    TRY(buffer_allocate(workload->backend, &bench->weights, err));
    TRY(buffer_allocate(workload->backend, &bench->scratch, err));
    TRY(start_weights((struct start_options){model, NULL, workload->trainer->store.learners[0].seed,
                                             workload->backend, &bench->weights},
                      NULL, err));
    timing->batch_size = evaluator_batch_size(evaluator);
    TRY(loader_new(workload->dataset, (struct loader_options){SPLIT_TRAIN, timing->batch_size},
                   &bench->loader, err));
    TRY(loader_get(bench->loader, 0, &bench->batch, err));
    return evaluator_start(evaluator,
                           &(struct evaluation){.weights = &bench->weights, &bench->scratch},
                           &timing->program, err);
}

static enum status evaluate_batch(const struct eval_bench *bench, struct timing *timing,
                                  struct error *err)
{
    double start = clock_seconds();
    TRY(program_submit(timing->program, (const void *[]){bench->batch.inputs}, err));
    TRY(program_collect(timing->program, bench->answers, err));
    timing->steps++;
    timing->seconds += clock_seconds() - start;
    return STATUS_OK;
}

static enum status time_batches(const struct eval_bench *bench, const struct arguments *arguments,
                                struct timing *timing, struct error *err)
{
    for (struct timing warm_up = *timing; warm_up.steps < WARM_UP_STEPS;)
        TRY(evaluate_batch(bench, &warm_up, err));
    program_forget_time(timing->program);
    for (bool is_over = false; !is_over;) {
        is_over = is_last(arguments, timing);
        TRY(evaluate_batch(bench, timing, err));
    }
    return STATUS_OK;
}

static enum status measure_evaluation(struct workload *workload, const struct arguments *arguments,
                                      struct timing *timing, struct error *err)
{
    struct eval_bench bench = {0};
    enum status status = open_eval_bench(workload, &bench, timing, err);
    if (status == STATUS_OK)
        status = time_batches(&bench, arguments, timing, err);
    if (timing->program)
        program_stop(timing->program);
    loader_free(bench.loader);
    buffer_release(workload->backend, &bench.weights);
    buffer_release(workload->backend, &bench.scratch);
    free(bench.answers);
    return status;
}

static enum status measure(struct workload *workload, const struct arguments *arguments,
                           struct timing *timing, struct profile *profile, struct error *err)
{
    struct backend *backend = workload->backend;
    if (arguments->given[OPTION_PROFILE] && !backend->api->measure_limits)
        return error_set(err, ERR_INPUT, "--profile needs the cpu device, not %s", backend->name);
    if (arguments->given[OPTION_EVAL] && comm_ranks().count > 1)
        return error_set(err, ERR_INPUT, "--eval times one process; run it without mpirun or srun");
    timing->batch_size = workload->trainer->batch_size;
    if (arguments->given[OPTION_LOADER])
        TRY(measure_loader(workload, arguments, timing, err));
    else if (arguments->given[OPTION_EVAL])
        TRY(measure_evaluation(workload, arguments, timing, err));
    else
        TRY(measure_training(workload, arguments, timing, err));
    if (!timing->program || !backend->is_gpu)
        timing->peak_bytes = system_peak_resident_bytes();
    return arguments->given[OPTION_PROFILE] ? profile_take(profile, backend, timing->program, err)
                                            : STATUS_OK;
}

static double step_seconds(const struct timing *timing)
{
    return timing->seconds / (double)timing->steps;
}

static double samples_per_second(const struct workload *workload, const struct timing *timing)
{
    return timing->batch_size * dataset_row_samples(workload->dataset) / step_seconds(timing);
}

static double flops_per_second(const struct timing *timing)
{
    return timing->program ? graph_flops(program_graph(timing->program)) / step_seconds(timing) : 0;
}

static void write_lines(const struct workload *workload, const struct timing *timing,
                        bool evaluates, struct text *text)
{
    const struct runtime_spec *runtime = &workload->experiment->runtime;
    text_printf(text, "%s%s, batch %d, on %s in %s with %s\n", evaluates ? "evaluating " : "",
                timing->program ? model_name(workload->models[0]) : "the loader",
                timing->batch_size, runtime->device, precision_names[runtime->precision],
                format_plural(runtime->threads, "thread").text);
    text_printf(text, "  %s/s     %.1f\n", workload->dataset->medium->samples,
                samples_per_second(workload, timing));
    text_printf(text, "  step         %s, the mean of %s; %.1f%% of it waiting for data\n",
                format_interval(step_seconds(timing)).text, format_count(timing->steps).text,
                100 * timing->data_seconds / timing->seconds);
    if (timing->program)
        text_printf(text, "  arithmetic   %.0f GFLOP/s\n", flops_per_second(timing) / 1e9);
    text_printf(text, "  peak memory  %s\n", format_bytes((double)timing->peak_bytes).text);
}

static void write_json(const struct workload *workload, const struct timing *timing,
                       const struct profile *profile, struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_number(&writer, path_format("%s_per_second", workload->dataset->medium->samples).text,
                    samples_per_second(workload, timing));
    json_put_integer(&writer, "peak_memory_bytes", (int64_t)timing->peak_bytes);
    json_put_number(&writer, "step_seconds", step_seconds(timing));
    json_put_number(&writer, "data_seconds", timing->data_seconds / (double)timing->steps);
    json_put_number(&writer, "flops_per_second", flops_per_second(timing));
    json_put_integer(&writer, "steps", timing->steps);
    json_put_integer(&writer, "batch_size", timing->batch_size);
    json_put_string(&writer, "model", model_name(workload->models[0]));
    environment_write(&workload->environment, &writer);
    if (profile->rows)
        profile_write_json(profile, &writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static int run(const struct arguments *arguments)
{
    struct experiment *experiment = NULL;
    struct workload workload = {0};
    struct timing timing = {0};
    struct profile profile = {0};
    struct text text = {0};
    struct error err;
    const struct setting uncached = {"runtime.cache_features", "false"};
    bool measured =
        arguments_load_experiment(arguments, arguments->operand, &experiment, &err) == STATUS_OK &&
        experiment_set(experiment, uncached, &err) == STATUS_OK &&
        workload_open(&workload, experiment, &cli_progress, &err) == STATUS_OK &&
        measure(&workload, arguments, &timing, &profile, &err) == STATUS_OK;
    if (measured)
        cli_tell_corrupt(workload.dataset);
    if (measured && arguments->given[OPTION_JSON]) {
        write_json(&workload, &timing, &profile, &text);
    } else if (measured) {
        write_lines(&workload, &timing, arguments->given[OPTION_EVAL], &text);
        if (profile.rows)
            profile_write_table(&profile, &text);
    }
    profile_free(&profile);
    workload_close(&workload);
    experiment_free(experiment);
    return measured ? cli_emit(&text, EXIT_DONE) : cli_fail(&err);
}

const struct subcommand subcommand_bench = {
    .name = "bench",
    .operand = "EXP",
    .summary = "Time training steps",
    .details = "The time includes data loading, and no files are written. The peak memory is that "
               "of the process, or on a GPU the memory that is planned for training.",
    .options = EXPERIMENT_OPTIONS | OPTION_BIT(STEPS) | OPTION_BIT(SYNTHETIC) | OPTION_BIT(LOADER) |
               OPTION_BIT(EVAL) | OPTION_BIT(PROFILE),
    .run = run,
    .ranks = RANKS_LED,
};
