/* Takes images through a model, and hands each answer to the outputs that are asked for. */
#include <math.h>

#include "base/format.h"
#include "cli/predict/explaining.h"
#include "cli/predict/lines.h"
#include "cli/predict/sort_into.h"
#include "cli/predict/table.h"
#include "eval/distances.h"
#include "eval/features.h"
#include "eval/predictions.h"
#include "tasks/tasks.h"

struct prediction {
    const struct arguments *arguments;
    struct eval_job job; /* for its model, its data and its predictor */
    int unreadable;

    /* Of the image in hand. */
    int *likeliest;
    struct guess *guesses;
    float *negated;
    int guess_count, shown;
    struct pool pool;

    struct text line;
    struct features *features; /* or NULL */
    struct table table;
    struct sorted sorted;
    struct explaining explaining;
};

static const struct split *split_of(const struct prediction *prediction)
{
    const struct dataset *images = prediction->job.data.dataset;
    return &images->splits[images->scored];
}

/* Or NULL. */
static const char *table_of(const struct arguments *arguments)
{
    return arguments->given[OPTION_FEATURES] ? NULL : arguments->given[OPTION_OUTPUT];
}

/* A table or a folder takes the place of the lines, unless an option would then have no effect. */
static bool wants_lines(const struct arguments *arguments)
{
    const char *const *given = arguments->given;
    return given[OPTION_JSON] || given[OPTION_LOGITS] ||
           (!table_of(arguments) && (!given[OPTION_SORT_INTO] || given[OPTION_LIKELIEST]));
}

static enum status rank(struct prediction *prediction, const char *file, const float *logits,
                        struct error *err)
{
    const struct saved_model *saved = &prediction->job.saved;
    int classes = saved->model->classes;
    for (int c = 0; c < classes; c++) {
        if (!isfinite(logits[c]))
            return error_set(err, ERR_DIVERGED, "%s: the model's logits for it are not finite",
                             file);
        prediction->negated[c] = -logits[c];
    }
    distances_nearest(prediction->negated, classes, prediction->likeliest, prediction->guess_count);
    for (int i = 0; i < prediction->guess_count; i++) {
        int c = prediction->likeliest[i];
        prediction->guesses[i] =
            (struct guess){saved->classes[c],
                           predictions_probability(logits, classes, c, verdict_is_multiple(saved))};
    }
    return STATUS_OK;
}

static enum status print(struct prediction *prediction, const struct verdict *verdict,
                         struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    if (arguments->given[OPTION_JSON]) {
        struct json_writer writer = {&prediction->line};
        json_begin_object(&writer, NULL);
        lines_write_json(arguments, verdict, &writer);
        if (arguments->given[OPTION_EXPLAIN])
            explaining_write_json(&prediction->explaining, verdict->saved, &writer);
        json_end_object(&writer);
    } else {
        lines_write_words(arguments, verdict, &prediction->line);
    }
    text_add(&prediction->line, "\n");
    return cli_write(&prediction->line, err);
}

static enum status classify(struct prediction *prediction, const char *file, const float *logits,
                            struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    struct verdict verdict = {
        &prediction->job.saved, file, logits, prediction->guesses, prediction->guess_count,
        prediction->shown};
    TRY(rank(prediction, file, logits, err));
    if (arguments->given[OPTION_EXPLAIN] &&
        explaining_draw(&prediction->explaining, arguments, &prediction->job,
                        prediction->likeliest[0], err) != STATUS_OK)
        return error_prefix(err, "--explain");
    if (prediction->table.is_open)
        TRY(table_add(&prediction->table, &verdict, err));
    if (prediction->sorted.is_open)
        TRY(sort_into_add(&prediction->sorted, arguments, &verdict, err));
    return wants_lines(arguments) ? print(prediction, &verdict, err) : STATUS_OK;
}

static enum status hear(void *context, int sample, const struct answer *answer, struct error *err)
{
    struct prediction *prediction = context;
    const struct split *split = split_of(prediction);
    struct path name = dataset_sample_name(split, sample);
    const char *file =
        prediction->arguments->given[OPTION_FROM_SPLIT] ? name.text : split->samples[sample].name;
    if (!answer) {
        cli_tell_corrupt(prediction->job.data.dataset);
        prediction->unreadable++;
        return STATUS_OK;
    }
    if (!prediction->job.saved.is_headless)
        TRY(classify(prediction, file, answer->logits, err));
    return prediction->features ? features_add(prediction->features, file, answer, err) : STATUS_OK;
}

static enum status check_classifier(const struct prediction *prediction,
                                    const struct evaluator_taps *taps, struct error *err)
{
    const char *const *given = prediction->arguments->given;
    const struct saved_model *saved = &prediction->job.saved;
    const char *option = given[OPTION_LOGITS]      ? "--logits"
                         : given[OPTION_LIKELIEST] ? "--topk"
                         : given[OPTION_SORT_INTO] ? "--sort-into"
                                                   : NULL;
    for (int i = 0; !option && i < taps->count; i++)
        if (taps->layers[i] >= saved->model->feature_layers)
            option = "--features";
    return saved->is_headless && option ? error_set(err, ERR_INPUT, "%s: %s has no classifier",
                                                    option, saved->pretrained.file.name)
                                        : STATUS_OK;
}

static void warn_of_task(const struct saved_model *saved)
{
    for (const struct task *const *task = tasks; *task; task++)
        if ((*task)->section && (*task)->predict_warning && (*task)->is_on(saved->experiment))
            cli_print_line(stderr, "stoker: warning: %s", (*task)->predict_warning);
}

static enum status make_room(struct prediction *prediction, struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    int classes = prediction->job.saved.model->classes;
    int kept = arguments->given[OPTION_SORT_INTO] ? MIN(SORTED_MOST_GUESSES, classes) : 1;
    prediction->shown = (int)CLAMP(arguments->counts[OPTION_LIKELIEST], 1, classes);
    prediction->guess_count = MAX(prediction->shown, kept);
    prediction->likeliest = pool_alloc(&prediction->pool, (size_t)classes, sizeof(int));
    prediction->guesses = pool_alloc(&prediction->pool, (size_t)classes, sizeof(struct guess));
    prediction->negated = pool_alloc(&prediction->pool, (size_t)classes, sizeof(float));
    return prediction->likeliest && prediction->guesses && prediction->negated ? STATUS_OK
                                                                               : error_memory(err);
}

static enum status prepare(struct prediction *prediction, struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    const char *const *given = arguments->given, *table = table_of(arguments);
    struct eval_job *job = &prediction->job;
    struct evaluator_taps taps = {0};
    TRY(table ? table_check_output(table, err) : arguments_check_features(arguments, err));
    TRY(given[OPTION_FROM_SPLIT] ? explaining_open_own_image(arguments, job, err)
                                 : arguments_open_model(arguments, &job->saved, err));
    TRY(saved_model_require(&job->saved, MEDIUM_IMAGES, err));
    TRY(predictor_find_taps(job->saved.model, given[OPTION_FEATURES], &taps, err));
    TRY(check_classifier(prediction, &taps, err));
    if (!given[OPTION_FEATURES] && !given[OPTION_SORT_INTO])
        warn_of_task(&job->saved);
    if (!job->data.dataset)
        TRY(dataset_of_images(&job->saved.experiment->data, arguments->operands + 1,
                              arguments->operand_count - 1, &cli_progress, &job->data.dataset,
                              err));
    cli_warn(&job->data.dataset->warnings);
    TRY(make_room(prediction, err));
    if (given[OPTION_EXPLAIN])
        TRY(explaining_prepare(&prediction->explaining, arguments, job, err));
    if (table)
        TRY(table_begin(&prediction->table, table, &job->saved, prediction->shown, err));
    if (given[OPTION_SORT_INTO])
        TRY(sort_into_begin(&prediction->sorted, arguments, &job->saved, err));
    int size = MIN(arguments_batch_size(arguments), split_of(prediction)->count);
    return predictor_open(&job->predictor, &job->saved, size, split_of(prediction)->count / size,
                          taps, err);
}

static enum status predict(struct prediction *prediction, struct error *err)
{
    const struct predictor *predictor = &prediction->job.predictor;
    const struct dataset *images = prediction->job.data.dataset;
    struct evaluation evaluation = {
        images,        images->scored, &predictor->weights, &predictor->scratch,
        &cli_counting, "predicting"};
    return evaluator_answer(predictor->evaluator, &evaluation, (struct listener){hear, prediction},
                            err);
}

static enum status predict_features(struct prediction *prediction, struct error *err)
{
    struct features features;
    TRY(features_begin(&features, prediction->arguments->given[OPTION_OUTPUT], err));
    prediction->features = &features;
    enum status status = predict(prediction, err);
    prediction->features = NULL;
    if (status == STATUS_OK && features.rows > 0)
        return features_commit(&features, err);
    features_abandon(&features);
    return status;
}

/* With no image to show for it, an earlier table stays. */
static enum status conduct(struct prediction *prediction, struct text *report, struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    struct table *table = &prediction->table;
    TRY(prepare(prediction, err));
    TRY((arguments->given[OPTION_FEATURES] ? predict_features : predict)(prediction, err));
    if (table->rows > 0) {
        TRY(table_commit(table, err));
        text_add_line(report, "%s has %s.", table_of(arguments),
                      format_plural(table->rows, "row").text);
    }
    return prediction->sorted.is_open
               ? sort_into_commit(&prediction->sorted, arguments, report, err)
               : STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    struct prediction prediction = {arguments};
    struct text report = {0};
    struct error err;
    enum status status = conduct(&prediction, &report, &err);
    sorted_close(&prediction.sorted);
    table_close(&prediction.table);
    eval_job_close(&prediction.job);
    explanation_free(&prediction.explaining.explanation);
    text_free(&prediction.line);
    pool_free(&prediction.pool);
    if (wants_lines(arguments)) {
        cli_tell(&report);
        text_clear(&report);
    }
    int exit_status = cli_emit(&report, prediction.unreadable ? EXIT_BAD_INPUT : EXIT_DONE);
    return status == STATUS_OK ? exit_status : cli_fail(&err);
}

const struct subcommand subcommand_predict = {
    .name = "predict",
    .operand = "MODEL IMAGE...",
    .summary = "Classify images, or folders of them",
    .details = "Folders are searched recursively. `-o FILE.csv` writes the predictions as a "
               "[table](predicting.md#writing-a-csv-file) instead of printing them. Only the "
               "[model](weights.md#using-a-trained-model) is needed, not its experiment file or "
               "training data.",
    .options = OPTION_BIT(SET) | OPTION_BIT(DEVICE) | OPTION_BIT(VARIANT) | OPTION_BIT(AUX) |
               OPTION_BIT(BATCH_SIZE) | OPTION_BIT(LIKELIEST) | OPTION_BIT(SORT_INTO) |
               OPTION_BIT(UNSURE) | OPTION_BIT(LOGITS) | OPTION_BIT(FEATURES) | OPTION_BIT(OUTPUT) |
               OPTION_BIT(EXPLAIN) | OPTION_BIT(CLASS) | OPTION_BIT(FROM_SPLIT) | OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
