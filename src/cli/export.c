#include <sys/stat.h>

#include "base/file.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "cli/cli.h"
#include "export/encoder.h"
#include "folder/checkpoint.h"
#include "inference/saved_model.h"
#include "weights/sealed.h"

static bool is_onnx(const char *path)
{
    return string_ends_with(path, ".onnx");
}

/* An earlier export may be replaced, but a checkpoint holds what no export can give back. */
static enum status check_output(const char *path, struct error *err)
{
    if (!path)
        return error_set(err, ERR_INPUT, "export needs -o FILE.onnx or -o FILE.safetensors");
    if (!string_ends_with(path, ".safetensors") && !is_onnx(path))
        return error_set(err, ERR_INPUT, "-o %s: the name must end in .safetensors or .onnx", path);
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
    stat(path, &info);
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
        text_add(text, "\n");
        return;
    }
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "file", path);
    json_put_integer(&writer, "bytes", info.st_size);
    json_put_integer(&writer, "parameters", (int64_t)contents.parameters);
    json_put_flag(&writer, "quantized", contents.is_quantized);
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
        cli_print_line(stderr, "stoker: warning: bare weights keep their shapes and are not "
                               "rounded; only an .onnx file is made smaller");
}

static enum status write_model(const struct saved_model *saved, const char *path,
                               struct onnx_contents *contents, struct error *err)
{
    if (saved_model_is_unfinished(saved))
        cli_print_line(
            stderr, "stoker: warning: these weights were saved before their compression was full");
    if (is_onnx(path))
        return saved_model_write_onnx(saved, path, contents, err);
    warn_of_bare_weights(saved);
    *contents = (struct onnx_contents){saved->model->parameter_count};
    return saved_model_write(saved, path, err);
}

static int run(const struct arguments *arguments)
{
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
    .summary = "Write a model to -o FILE.onnx or FILE.safetensors",
    .details = "[ONNX](compression.md#onnx) is for deployment, and safetensors has PyTorch's "
               "names. It replaces only an earlier export.",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(VARIANT) | OPTION_BIT(AUX) | OPTION_BIT(JSON),
    .run = run,
};
