#include "cli/cli.h"
#include "eval/features.h"
#include "eval/predictions.h"
#include "inference/predictor.h"
#include "tasks/tasks.h"

struct prediction {
    const struct arguments *arguments;
    struct saved_model saved;
    struct dataset *images;
    struct predictor predictor;
    struct features *features; /* or NULL */
    struct text line;
    int unreadable;
};

static double probability_of(const struct saved_model *saved, const float *logits, int class)
{
    return predictions_probability(logits, saved->model->classes, class,
                                   loss_is_binary(&saved->experiment->loss));
}

static void write_json(struct prediction *prediction, const char *file, const float *logits,
                       int top)
{
    const struct saved_model *saved = &prediction->saved;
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
    json_end_object(&writer);
}

static void write_words(struct prediction *prediction, const char *file, const float *logits,
                        int top)
{
    const struct saved_model *saved = &prediction->saved;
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

static enum status hear(void *context, int sample, const struct answer *answer, struct error *err)
{
    struct prediction *prediction = context;
    const struct split *split = &prediction->images->splits[SPLIT_TEST];
    const char *file = split->samples[sample].name;
    if (!answer) {
        cli_tell_corrupt(prediction->images);
        prediction->unreadable++;
        return STATUS_OK;
    }
    if (prediction->saved.is_headless)
        return features_add(prediction->features, file, answer, err);
    int top = 0;
    for (int i = 1; i < prediction->saved.model->classes; i++)
        top = answer->logits[i] > answer->logits[top] ? i : top;
    (prediction->arguments->given[OPTION_JSON] ? write_json : write_words)(prediction, file,
                                                                           answer->logits, top);
    text_add(&prediction->line, "\n");
    TRY(cli_write(&prediction->line, err));
    return prediction->features ? features_add(prediction->features, file, answer, err) : STATUS_OK;
}

static enum status prepare(struct prediction *prediction, struct error *err)
{
    const struct arguments *arguments = prediction->arguments;
    struct evaluator_taps taps = {0};
    TRY(arguments_check_features(arguments, err));
    TRY(arguments_open_model(arguments, &prediction->saved, err));
    TRY(saved_model_require(&prediction->saved, MEDIUM_IMAGES, err));
    if (prediction->saved.is_headless && arguments->given[OPTION_LOGITS])
        return error_set(err, ERR_INPUT, "--logits: %s has no classifier",
                         prediction->saved.pretrained.file.name);
    for (const struct task *const *task = tasks; *task && !arguments->given[OPTION_FEATURES];
         task++)
        if ((*task)->section && (*task)->predict_warning &&
            (*task)->is_on(prediction->saved.experiment))
            cli_print_line(stderr, "stoker: warning: %s", (*task)->predict_warning);
    TRY(predictor_find_taps(prediction->saved.model, arguments->given[OPTION_FEATURES], &taps,
                            err));
    for (int i = 0; prediction->saved.is_headless && i < taps.count; i++)
        if (taps.layers[i] >= prediction->saved.model->feature_layers)
            return error_set(err, ERR_INPUT, "--features: %s has no classifier",
                             prediction->saved.pretrained.file.name);
    TRY(dataset_of_images(&prediction->saved.experiment->data, arguments->operands + 1,
                          arguments->operand_count - 1, &cli_progress, &prediction->images, err));
    cli_warn(&prediction->images->warnings);
    int size = MIN(arguments_batch_size(arguments), prediction->images->splits[SPLIT_TEST].count);
    return predictor_open(&prediction->predictor, &prediction->saved, size, taps, err);
}

static enum status predict(struct prediction *prediction, struct error *err)
{
    const struct predictor *predictor = &prediction->predictor;
    struct evaluation evaluation = {prediction->images,  SPLIT_TEST,    &predictor->weights,
                                    &predictor->scratch, &cli_progress, "predicting"};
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
    struct prediction prediction = {arguments};
    struct error err;
    enum status status = prepare(&prediction, &err);
    if (status == STATUS_OK)
        status = output ? predict_features(&prediction, output, &err) : predict(&prediction, &err);
    predictor_close(&prediction.predictor);
    dataset_free(prediction.images);
    saved_model_close(&prediction.saved);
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
               OPTION_BIT(OUTPUT) | OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
