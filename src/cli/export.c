#include <sys/stat.h>

#include "base/file.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "cli/cli.h"
#include "cli/study/study.h"
#include "experiment/described.h"
#include "export/encoder.h"
#include "folder/checkpoint.h"
#include "inference/library_folder.h"
#include "weights/sealed.h"

static bool is_onnx(const char *path)
{
    return string_ends_with(path, ".onnx");
}

static bool is_folder(const char *path)
{
    return string_ends_with(path, "/");
}

/* An earlier export may be replaced, but a checkpoint holds what no export can give back. */
static enum status check_output(const char *path, struct error *err)
{
    if (!path)
        return error_set(err, ERR_INPUT, "export needs -o FILE.onnx, FILE.safetensors or DIR/");
    if (is_folder(path))
        return library_folder_check(path, err);
    if (!string_ends_with(path, ".safetensors") && !is_onnx(path))
        return error_set(err, ERR_INPUT,
                         "-o %s: the name must end in .safetensors or .onnx, or for a folder in /, "
                         "or for a study's trials in .csv or .log",
                         path);
    struct tensor_file file;
    tensor_file_open(&file, path, path, &(struct error){0});
    bool is_checkpoint = sealed_is_checkpoint(&file);
    bool is_export = is_onnx(path) ? encoder_wrote(path)
                                   : json_member(file.metadata, CARD_EXPERIMENT_KEY) != NULL;
    tensor_file_close(&file);
    if (is_checkpoint)
        return error_set(err, ERR_INPUT, "-o %s: that is a checkpoint, and would be lost", path);
    return file_check_replaceable(path, is_export, err);
}

static void write_result(const struct saved_model *saved, const char *path,
                         struct onnx_contents contents, bool as_json, struct text *text)
{
    struct stat info = {0};
    stat(is_folder(path) ? library_folder_weights(path).text : path, &info);
    const char *library =
        is_folder(path) ? library_names[library_folder_reader(&saved->model->spec)] : NULL;
    struct path weights = path_stem(path_format("%sx", saved->pretrained.prefix).text);
    const char *part = *saved->pretrained.prefix ? weights.text : NULL;
    struct train_state state;
    bool has_step = checkpoint_peek_state(&saved->pretrained.file, &state);
    if (!as_json) {
        struct path line = path_format(
            "%s: %s with %s parameters%s, %s, from %s%s%s", path, model_name(saved->model),
            format_count((int64_t)contents.parameters).text,
            contents.is_quantized ? " in int8" : "", format_bytes((double)info.st_size).text,
            saved->pretrained.file.name, part ? "?key=" : "", part ? part : "");
        text_add_printable(text, line.text);
        if (has_step)
            text_printf(text, ", at step %s", format_count(state.step).text);
        if (library)
            text_printf(text, ", for %s", library);
        text_add(text, "\n");
        return;
    }
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "file", path);
    json_put_integer(&writer, "bytes", info.st_size);
    json_put_integer(&writer, "parameters", (int64_t)contents.parameters);
    json_put_flag(&writer, "quantized", contents.is_quantized);
    if (library)
        json_put_string(&writer, "library", library);
    json_put_string(&writer, "source", saved->pretrained.file.name);
    json_put_string(&writer, "key", part);
    if (has_step)
        json_put_integer(&writer, "step", state.step);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void warn_of_bare_weights(const struct saved_model *saved)
{
    if (saved->model->cosine_scale > 0)
        cli_print_line(stderr,
                       "stoker: warning: the classifier has no bias, and its logits are %g times "
                       "the cosines between the features and its rows",
                       (double)saved->model->cosine_scale);
    if (saved->experiment->compression.count > 0)
        cli_print_line(stderr, "stoker: warning: these weights keep their full shapes and are not "
                               "quantised; only an .onnx file is made smaller");
}

static void warn_of_config(const struct model_spec *model)
{
    const char *key =
        model->arch == UNSET
            ? NULL
            : described_find_difference(model, &(struct model_spec){model->arch}, true);
    if (key && !architectures[model->arch].is_generic)
        cli_print_line(
            stderr,
            "stoker: warning: its model.config.%s is not that of %s's %s; a folder, -o DIR/, "
            "says what it is",
            key, library_names[architectures[model->arch].library], model_spec_name(model));
}

static void warn_of_rounding(const struct saved_model *saved)
{
    const struct data_spec *data = &saved->experiment->data;
    enum library library = library_folder_reader(&saved->model->spec);
    int theirs = library == LIBRARY_TIMM ? ROUNDING_PIXEL : ROUNDING_FLOOR;
    if (data->crop_rounding != theirs &&
        (data->resize != RESIZE_STRETCH || data->crop_fraction < 1))
        cli_print_line(
            stderr,
            "stoker: warning: %s crops as data.crop_rounding `%s` does, so its images may "
            "lie a pixel from those that this model was scored on",
            library_names[library], rounding_names[theirs]);
}

static enum status write_model(const struct saved_model *saved, const char *path,
                               struct onnx_contents *contents, struct error *err)
{
    if (saved_model_is_unfinished(saved))
        cli_print_line(
            stderr,
            "stoker: warning: these weights were saved before their compression was complete");
    if (is_onnx(path))
        return saved_model_write_onnx(saved, path, contents, err);
    *contents = (struct onnx_contents){saved->model->parameter_count};
    TRY(is_folder(path) ? library_folder_write(saved, path, err)
                        : saved_model_write(saved, path, err));
    warn_of_bare_weights(saved);
    if (is_folder(path))
        warn_of_rounding(saved);
    else
        warn_of_config(&saved->model->spec);
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    if (cli_exports_trials(arguments))
        return cli_export_trials(arguments);
    struct onnx_contents contents;
    const char *path = arguments->given[OPTION_OUTPUT];
    struct saved_model saved = {0};
    struct text text = {0};
    struct error err;
    bool written = check_output(path, &err) == STATUS_OK &&
                   arguments_open_model(arguments, &saved, &err) == STATUS_OK &&
                   write_model(&saved, path, &contents, &err) == STATUS_OK;
    if (written)
        write_result(&saved, path, contents, arguments->given[OPTION_JSON], &text);
    saved_model_close(&saved);
    return written ? cli_emit(&text, EXIT_DONE) : cli_fail(&err);
}

const struct subcommand subcommand_export = {
    .name = "export",
    .operand = "MODEL",
    .summary = "Export a model to -o FILE.onnx, FILE.safetensors or DIR/",
    .details =
        "[ONNX](compression.md#onnx) is for deployment, a safetensors file has PyTorch's parameter "
        "names, and a [folder](models.md#exporting-to-timm-or-transformers) can be loaded by timm "
        "or transformers. A "
        "study's [trials](studies.md#exporting-to-csv-or-optuna) are exported to FILE.csv, or to "
        "FILE.log for "
        "Optuna. An existing file is overwritten only if it is an earlier export.",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(VARIANT) | OPTION_BIT(AUX) | OPTION_BIT(JSON),
    .run = run,
};
