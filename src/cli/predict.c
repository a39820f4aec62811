#include "base/file.h"
#include "cli/cli.h"
#include "eval/features.h"
#include "eval/predictions.h"
#include "inference/eval_job.h"
#include "inference/explanation.h"
#include "tasks/tasks.h"

struct prediction {
    const struct arguments *arguments;
    struct eval_job job;       /* for its model, its data and its predictor */
    struct features *features; /* or NULL */
    struct text line;
    int unreadable;

    /* For --explain. */
    struct grad_cam_layer layer;
    int class; /* UNSET until the likeliest is known */
    struct explanation explanation;
};

static const struct split *split_of(const struct prediction *prediction)
{
    const struct dataset *images = prediction->job.data.dataset;
    return &images->splits[images->scored];
}

static double probability_of(const struct saved_model *saved, const float *logits, int class)
{
    return predictions_probability(logits, saved->model->classes, class,
                                   loss_is_binary(&saved->experiment->loss));
}

static void write_json(struct prediction *prediction, const char *file, const float *logits,
                       int top)
{
    const struct saved_model *saved = &prediction->job.saved;
    struct json_writer writer = {&prediction->line};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "file", file);
    json_put_string(&writer, "label", saved->classes[top]);
    json_put_float(&writer, "probability", (float)probability_of(saved, logits, top));
    if (loss_is_binary(&saved->experiment->loss)) {
        json_begin_array(&writer, "labels");
        for (int i = 0; i < saved->model->classes; i++)
            if (logits[i] >= 0)
                json_put_string(&writer, NULL, saved->classes[i]);
        json_end_array(&writer);
    }
    if (prediction->arguments->given[OPTION_LOGITS]) {
        json_begin_array(&writer, "logits");
        for (int i = 0; i < saved->model->classes; i++)
            json_put_float(&writer, NULL, logits[i]);
        json_end_array(&writer);
    }
    if (prediction->arguments->given[OPTION_EXPLAIN]) {
        json_begin_object(&writer, "explanation");
        json_put_string(&writer, "label", saved->classes[prediction->class]);
        json_put_string(&writer, "layer", saved->model->layers[prediction->layer.number].name);
        explanation_write_map(&prediction->explanation, &writer);
        json_end_object(&writer);
    }
    json_end_object(&writer);
}

static void write_words(struct prediction *prediction, const char *file, const float *logits,
                        int top)
{
    const struct saved_model *saved = &prediction->job.saved;
    struct text *line = &prediction->line;
    text_add_printable(line, file);
    for (int i = -1; i < saved->model->classes; i++) {
        if (i >= 0 && (i == top || logits[i] < 0 || !loss_is_binary(&saved->experiment->loss)))
            continue;
        int class = i < 0 ? top : i;
        text_add(line, "\t");
        text_add_printable(line, saved->classes[class]);
        text_printf(line, "\t%.1f%%", 100 * probability_of(saved, logits, class));
    }
    for (int i = 0; prediction->arguments->given[OPTION_LOGITS] && i < saved->model->classes; i++)
        text_printf(line, "%c%.7g", i ? ' ' : '\t', (double)logits[i]);
}

static enum status explain(struct prediction *prediction, int top, struct error *err)
{
    const struct eval_job *job = &prediction->job;
    const char *path = prediction->arguments->given[OPTION_EXPLAIN];
    if (prediction->class == UNSET)
        prediction->class = top;
    TRY(explanation_make(&prediction->explanation, &job->predictor, job->data.dataset,
                         prediction->layer, prediction->class, err));
    if (heat_is_blank(&prediction->explanation.map))
        cli_print_line(stderr, "stoker: warning: no place speaks for %s, so the map is blank",
                       job->saved.classes[prediction->class]);
    return string_equal(path, "-") ? STATUS_OK
                                   : image_write_png(path, &prediction->explanation.picture, err);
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
    if (prediction->job.saved.is_headless)
        return features_add(prediction->features, file, answer, err);
    int top = 0;
    for (int i = 1; i < prediction->job.saved.model->classes; i++)
        top = answer->logits[i] > answer->logits[top] ? i : top;
    if (prediction->arguments->given[OPTION_EXPLAIN] && explain(prediction, top, err) != STATUS_OK)
        return error_prefix(err, "--explain");
    (prediction->arguments->given[OPTION_JSON] ? write_json : write_words)(prediction, file,
                                                                           answer->logits, top);
    text_add(&prediction->line, "\n");
    TRY(cli_write(&prediction->line, err));
    return prediction->features ? features_add(prediction->features, file, answer, err) : STATUS_OK;
}

static enum status find_class(struct prediction *prediction, const char *name, struct error *err)
{
    const struct saved_model *saved = &prediction->job.saved;
    struct nearest nearest = {name};
    for (prediction->class = 0; prediction->class < saved->model->classes; prediction->class ++) {
        if (string_equal(name, saved->classes[prediction->class]))
            return STATUS_OK;
        nearest_offer(&nearest, saved->classes[prediction->class]);
    }
    return error_set(err, ERR_INPUT, "--class: the model has no \"%s\"; the nearest is \"%s\"",
                     name, nearest.best);
}

static enum status prepare_explanation(struct prediction *prediction, struct error *err)
{
    const char *const *given = prediction->arguments->given, *path = given[OPTION_EXPLAIN];
    const struct split *split = split_of(prediction);
    if (split->count > 1)
        return error_set(err, ERR_INPUT, "--explain takes one image at a time, and there are %s",
                         format_count(split->count).text);
    if (string_equal(path, "-") && !given[OPTION_JSON])
        return error_set(err, ERR_INPUT, "--explain: - gives only the map, and so needs --json");
    if (file_is_same(path, dataset_sample_name(split, 0).text))
        return error_set(err, ERR_INPUT, "--explain: %s is the image itself; choose another name",
                         path);
    if (!string_equal(path, "-") && !string_ends_with(path, ".png"))
        return error_set(err, ERR_INPUT, "--explain %s: the picture's name must end in .png", path);
    if (grad_cam_find_layer(prediction->job.saved.model, &prediction->layer, err) != STATUS_OK)
        return error_prefix(err, "--explain");
    return given[OPTION_CLASS] ? find_class(prediction, given[OPTION_CLASS], err) : STATUS_OK;
}

static enum status open_own_image(struct prediction *prediction, struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    const char *split = arguments->given[OPTION_FROM_SPLIT];
    struct eval_job_request request = {.split = string_index(split_names, split)};
    char key[CLI_KEY_BYTES];
    if (request.split == UNSET)
        return error_set(err, ERR_INPUT, "--from-split: \"%s\" is not train, val or test", split);
    if (arguments->operand_count != 2)
        return error_set(err, ERR_INPUT, "--explain takes one image at a time");
    TRY(arguments_request_model(arguments, key, &request.model, err));
    return eval_job_open_image(&prediction->job, &request, arguments->operands[1], err);
}

static enum status prepare(struct prediction *prediction, struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    struct saved_model *saved = &prediction->job.saved;
    struct evaluator_taps taps = {0};
    TRY(arguments_check_features(arguments, err));
    TRY(arguments->given[OPTION_FROM_SPLIT] ? open_own_image(prediction, err)
                                            : arguments_open_model(arguments, saved, err));
    TRY(saved_model_require(saved, MEDIUM_IMAGES, err));
    if (saved->is_headless && arguments->given[OPTION_LOGITS])
        return error_set(err, ERR_INPUT, "--logits: %s has no classifier",
                         saved->pretrained.file.name);
    for (const struct task *const *task = tasks; *task && !arguments->given[OPTION_FEATURES];
         task++)
        if ((*task)->section && (*task)->predict_warning && (*task)->is_on(saved->experiment))
            cli_print_line(stderr, "stoker: warning: %s", (*task)->predict_warning);
    TRY(predictor_find_taps(saved->model, arguments->given[OPTION_FEATURES], &taps, err));
    for (int i = 0; saved->is_headless && i < taps.count; i++)
        if (taps.layers[i] >= saved->model->feature_layers)
            return error_set(err, ERR_INPUT, "--features: %s has no classifier",
                             saved->pretrained.file.name);
    if (!prediction->job.data.dataset)
        TRY(dataset_of_images(&saved->experiment->data, arguments->operands + 1,
                              arguments->operand_count - 1, &cli_progress,
                              &prediction->job.data.dataset, err));
    cli_warn(&prediction->job.data.dataset->warnings);
    if (arguments->given[OPTION_EXPLAIN])
        TRY(prepare_explanation(prediction, err));
    int size = MIN(arguments_batch_size(arguments), split_of(prediction)->count);
    return predictor_open(&prediction->job.predictor, saved, size, taps, err);
}

static enum status predict(struct prediction *prediction, struct error *err)
{
    const struct predictor *predictor = &prediction->job.predictor;
    const struct dataset *images = prediction->job.data.dataset;
    struct evaluation evaluation = {
        images,        images->scored, &predictor->weights, &predictor->scratch,
        &cli_progress, "predicting"};
    return evaluator_answer(predictor->evaluator, &evaluation, (struct listener){hear, prediction},
                            err);
}

static enum status predict_features(struct prediction *prediction, const char *path,
                                    struct error *err)
{
    struct features features;
    TRY(features_begin(&features, path, err));
    prediction->features = &features;
    enum status status = predict(prediction, err);
    prediction->features = NULL;
    if (status == STATUS_OK && features.rows > 0)
        return features_commit(&features, err);
    features_abandon(&features);
    return status;
}

static int run(const struct arguments *arguments)
{
    const char *output = arguments->given[OPTION_OUTPUT];
    struct prediction prediction = {arguments, .class = UNSET};
    struct error err;
    enum status status = prepare(&prediction, &err);
    if (status == STATUS_OK)
        status = output ? predict_features(&prediction, output, &err) : predict(&prediction, &err);
    eval_job_close(&prediction.job);
    explanation_free(&prediction.explanation);
    text_free(&prediction.line);
    return status != STATUS_OK     ? cli_fail(&err)
           : prediction.unreadable ? EXIT_BAD_INPUT
                                   : EXIT_DONE;
}

const struct subcommand subcommand_predict = {
    .name = "predict",
    .operand = "MODEL IMAGE...",
    .summary = "Classify images, or folders of them",
    .details = "Folders are searched to any depth. The [model](weights.md#using-a-trained-model) "
               "needs no experiment file or data.",
    .options = OPTION_BIT(SET) | OPTION_BIT(DEVICE) | OPTION_BIT(VARIANT) | OPTION_BIT(AUX) |
               OPTION_BIT(BATCH_SIZE) | OPTION_BIT(LOGITS) | OPTION_BIT(FEATURES) |
               OPTION_BIT(OUTPUT) | OPTION_BIT(EXPLAIN) | OPTION_BIT(CLASS) |
               OPTION_BIT(FROM_SPLIT) | OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
