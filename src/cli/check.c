#include <math.h>
#include <string.h>

#include "base/format.h"
#include "cli/cli.h"
#include "data/doctor.h"
#include "data/preview.h"
#include "workload/lint.h"
#include "workload/refused_data.h"
#include "workload/steering.h"
#include "workload/workload.h"

struct checkup {
    struct workload workload;
    struct diagnosis diagnosis;
    struct mess mess;
    struct text report, warnings; /* the latter come last, so as to stay on the screen */
};

enum status cli_examine(const struct dataset *dataset, bool is_balanced,
                        struct diagnosis *diagnosis, struct text *warnings, struct error *err)
{
    TRY(dataset->type->examine(dataset, diagnosis, err));
    if (dataset->type->warn)
        dataset->type->warn(diagnosis, is_balanced, warnings);
    if (diagnosis->fatal_count > 0)
        return error_set(err, ERR_INPUT, "%s: %s that cannot be read would end a run",
                         dataset->sources[SPLIT_TRAIN].path,
                         format_plural(diagnosis->fatal_count, "image").text);
    return STATUS_OK;
}

void cli_tell_corrupt(const struct dataset *dataset)
{
    struct text lines = {0};
    dataset_tell_corrupt(dataset, &lines);
    cli_warn(&lines);
    text_free(&lines);
}

static void tell_labels(const struct dataset *dataset, const struct batch *batch,
                        struct text *report)
{
    for (int item = 0, count = preview_count(batch), columns = preview_columns(batch); item < count;
         item++) {
        struct text labels = {0};
        for (int class = 0; class < dataset->class_count; class ++)
            if (dataset_has_class(dataset, &dataset->splits[SPLIT_TRAIN], batch->positions[item],
                                  class))
                text_add_item(&labels, "+", dataset->classes[class]);
        text_printf(report, "%s%s%s", item % columns ? " | " : "  ", text_string(&labels),
                    (item + 1) % columns && item + 1 < count ? "" : "\n");
        text_free(&labels);
    }
}

static enum status preview(const struct workload *workload, const char *path, struct text *report,
                           struct error *err)
{
    struct loader *loader;
    struct batch batch;
    if (!workload->dataset->medium->has_pixels)
        return error_set(err, ERR_INPUT, "--preview draws images, and the data is %s",
                         workload->dataset->medium->name);
    TRY(loader_new(workload->dataset, trainer_loader_options(workload->trainer), &loader, err));
    enum status status = loader_get(loader, 0, &batch, err);
    bool is_mixed =
        status == STATUS_OK && batch.mix.mask && batch.mix.draw < workload->experiment->mix.prob;
    if (status == STATUS_OK)
        status = preview_write(path, &batch, workload->dataset->framing.shape,
                               is_mixed ? &batch.mix : NULL, err);
    if (status == STATUS_OK) {
        text_printf(report, "%s shows the first batch, with these labels:\n", path);
        tell_labels(workload->dataset, &batch, report);
    }
    loader_free(loader);
    return status;
}

static enum status check_picture(const char *path, struct error *err)
{
    if (path && !string_ends_with(path, ".png"))
        return error_set(err, ERR_INPUT, "--preview %s: the name must end in .png", path);
    return STATUS_OK;
}

static enum status check(struct checkup *checkup, const char *picture, struct error *err)
{
    struct workload *workload = &checkup->workload;
    const struct experiment *experiment = workload->experiment;
    text_add(&checkup->warnings, text_string(&workload->dataset->warnings));
    TRY(steering_check(experiment, workload->trainer, err));
    lint_experiment(workload, experiment, &checkup->warnings);
    TRY(workload_check_memory(workload, err));
    if (*workload->environment.items[ENVIRONMENT_STARTING_WEIGHTS])
        TRY(workload_initialise(workload, &checkup->report, err));
    workload_explain(workload, &checkup->report);
    text_add(&checkup->report, workload->backend->remarks);
    if (picture)
        TRY(preview(workload, picture, &checkup->report, err));
    TRY(mess_find(workload->dataset, &experiment->data, &checkup->mess, err));
    bool is_balanced =
        experiment->data.sampler == SAMPLER_BALANCED || loss_has_class_weights(&experiment->loss);
    return cli_examine(workload->dataset, is_balanced, &checkup->diagnosis, &checkup->warnings,
                       err);
}

static double forward_flops(const struct model *model)
{
    double flops = 0;
    for (size_t i = 0; i < model->layer_count; i++)
        flops += model->layers[i].flops;
    return flops / model_row_samples(model);
}

static void write_layers(const struct model *model, struct text *text)
{
    const struct model_layer *end = model->layers + model->layer_count;
    int width = (int)strlen("layer"), type_width = 15;
    for (const struct model_layer *layer = model->layers; layer < end; layer++) {
        width = MAX(width, (int)strlen(layer->name));
        type_width = MAX(type_width, (int)strlen(layer->type));
    }
    text_printf(text, "%-*s  %-*s  %-16s %11s %7s\n", width, "layer", type_width, "type", "output",
                "parameters", "FLOPs");
    for (const struct model_layer *layer = model->layers; layer < end; layer++) {
        bool has_figures = layer->parameters > 0 || layer->flops > 0;
        text_printf(text, "%-*s  %-*s  %-*s", width, layer->name, type_width, layer->type,
                    has_figures ? 16 : 0, shape_format(&layer->output).text);
        if (has_figures)
            text_printf(text, " %11s",
                        layer->parameters ? format_count((int64_t)layer->parameters).text : "");
        if (layer->flops > 0)
            text_printf(text, " %7s", format_short(layer->flops).text);
        text_add(text, "\n");
    }
}

static void write_features(const struct trainer *trainer, struct text *text)
{
    if (trainer->probe)
        text_printf(text, "features    cached in %s, %s for each image%s\n", feature_folder().text,
                    format_bytes((double)model_vector_bytes(trainer->parts.models[0], 1)).text,
                    trainer->parts.experiment->data.augment.count ? " and for its mirror image"
                                                                  : "");
    else if (*trainer->why_uncached)
        text_printf(text, "features    not cached, since %s\n", trainer->why_uncached);
}

static void write_words(const struct checkup *checkup, struct text *text)
{
    const struct workload *workload = &checkup->workload;
    const struct dataset *dataset = workload->dataset;
    const struct trainer *trainer = workload->trainer;
    const struct experiment *experiment = workload->experiment;
    write_layers(workload->models[0], text);
    text_add(text, "\n");
    dataset->type->describe(&checkup->diagnosis, text);
    text_add(text, "input       ");
    dataset->type->describe_input(dataset, text);
    text_printf(text, "\nparameters  %s",
                format_count((int64_t)workload->models[0]->parameter_count).text);
    if (experiment->model.tune != TUNE_ALL)
        text_printf(text, ", of which %s learn",
                    format_count((int64_t)workload->models[0]->tuned_count).text);
    text_add(text, "\n");
    for (int i = 1; i <= experiment->aux_models.count; i++)
        text_printf(text, "aux %d       %s, with %s parameters\n", i,
                    model_name(workload->models[i]),
                    format_count((int64_t)workload->models[i]->parameter_count).text);
    text_printf(text, "FLOPs       %s forward for %s, %s for a training step\n",
                format_short(forward_flops(workload->models[0])).text, dataset->medium->one_sample,
                format_short(trainer_flops(trainer)).text);
    text_printf(text, "memory      %s at batch %d, on %s in %s\n",
                format_bytes((double)trainer_bytes(trainer)).text, trainer->batch_size,
                experiment->runtime.device, precision_names[experiment->runtime.precision]);
    write_features(trainer, text);
    text_printf(text, "length      %s of %s\n",
                format_plural(experiment->train.epochs, "epoch").text,
                format_plural(trainer->steps_per_epoch, "step").text);
}

static void write_json(const struct checkup *checkup, struct text *text)
{
    const struct workload *workload = &checkup->workload;
    const struct model *model = workload->models[0];
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_integer(&writer, "parameters", (int64_t)model->parameter_count);
    json_put_number(&writer, "flops", forward_flops(model));
    json_put_integer(&writer, "memory_bytes", (int64_t)trainer_bytes(workload->trainer));
    json_put_integer(&writer, "steps_per_epoch", workload->trainer->steps_per_epoch);
    json_put_flag(&writer, "caches_features", workload->trainer->probe != NULL);
    diagnosis_write(&checkup->diagnosis, &writer);
    mess_write_json(&checkup->mess, "tidy", &writer);
    json_begin_array(&writer, "layers");
    for (size_t i = 0; i < model->layer_count; i++) {
        json_begin_object(&writer, NULL);
        json_flatten(&writer);
        json_put_string(&writer, "name", model->layers[i].name);
        json_put_string(&writer, "type", model->layers[i].type);
        json_put_raw(&writer, "output", shape_format(&model->layers[i].output).text);
        json_put_integer(&writer, "parameters", (int64_t)model->layers[i].parameters);
        json_put_number(&writer, "flops", model->layers[i].flops);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void tell_mess(const struct mess *mess)
{
    struct text lines = {0};
    if (mess->count == 0)
        return;
    text_add(&lines, "This would tidy the data, with no change to your files:\n");
    mess_describe(mess, &lines);
    text_add(&lines, "To accept it, add those to data.merge and data.exclude, as `stoker init "
                     "--tidy` does.\n");
    cli_tell(&lines);
    text_free(&lines);
}

static int run(const struct arguments *arguments)
{
    struct experiment *experiment = NULL;
    struct checkup checkup = {0};
    struct text text = {0};
    struct error err;
    const char *picture = arguments->given[OPTION_PREVIEW];
    bool sound =
        check_picture(picture, &err) == STATUS_OK &&
        arguments_load_experiment(arguments, arguments->operand, &experiment, &err) == STATUS_OK &&
        workload_open(&checkup.workload, experiment, &cli_progress, &err) == STATUS_OK &&
        check(&checkup, picture, &err) == STATUS_OK;
    if (checkup.workload.backend && !checkup.workload.dataset) /* it got as far as the data */
        refused_data_find_mess(experiment, &err, 0, &cli_progress, &checkup.mess);
    bool as_json = arguments->given[OPTION_JSON];
    if (sound)
        cli_tell(&checkup.report);
    if (sound || (as_json && checkup.diagnosis.fatal_count > 0))
        (as_json ? write_json : write_words)(&checkup, &text);
    int exit_status = cli_emit(&text, EXIT_DONE);
    cli_warn(&checkup.warnings);
    if (!sound)
        exit_status = cli_fail(&err);
    tell_mess(&checkup.mess);
    mess_free(&checkup.mess);
    text_free(&checkup.warnings);
    text_free(&checkup.report);
    diagnosis_free(&checkup.diagnosis);
    workload_close(&checkup.workload);
    experiment_free(experiment);
    return exit_status;
}

const struct subcommand subcommand_check = {
    .name = "check",
    .operand = "EXP",
    .summary = "Check an experiment and its data, without training",
    .details = "It [examines every image](data.md#checking-a-data-set), and prints the layers, "
               "parameters, "
               "FLOPs and memory.",
    .options = EXPERIMENT_OPTIONS | OPTION_BIT(PREVIEW),
    .run = run,
};
