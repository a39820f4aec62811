#include <string.h>

#include "base/format.h"
#include "base/json_writer.h"
#include "base/path.h"
#include "cli/cli.h"
#include "experiment/secrets.h"
#include "state/state.h"
#include "weights/pretrained.h"
#include "weights/sealed.h"

enum { LONGEST_VALUE = 140, WIDEST_NAMES = 60 };

struct inspection {
    struct pretrained pretrained;
    bool is_checkpoint;
    struct train_state state;
    struct json *experiment; /* a checkpoint's, whole */
};

static enum status parse(const struct tensor_file *file, const char *key, struct json **out,
                         struct error *err)
{
    const char *json = json_string(file->metadata, key, "");
    return json_parse(json, strlen(json), JSON_STRICT, out, err) == STATUS_OK
               ? STATUS_OK
               : error_prefix(err, "%s: %s", file->name, key);
}

static enum status inspect(struct inspection *inspection, const char *location, struct error *err)
{
    struct tensor_file *file = &inspection->pretrained.file;
    TRY(pretrained_open(&inspection->pretrained, location, NULL, &cli_progress, err));
    inspection->is_checkpoint = sealed_is_checkpoint(file);
    if (!inspection->is_checkpoint) {
        TRY(secrets_hide_in_tree(file->metadata, &(bool){0}, err));
        return tensor_file_check_members(file, err);
    }
    if (secrets_hide_in_member(file->metadata, "experiment", &(bool){0}, err) != STATUS_OK)
        return error_prefix(err, "%s: experiment", file->name);
    struct json *state;
    TRY(parse(file, "state", &state, err));
    inspection->state = train_state_read(state);
    json_free(state);
    return parse(file, "experiment", &inspection->experiment, err);
}

/* Of the tensors that model.weights would take. */
static double count_values(const struct pretrained *pretrained, size_t *tensors)
{
    double values = 0;
    *tensors = 0;
    for (size_t i = 0; i < pretrained->file.count; i++) {
        if (string_after(pretrained->file.tensors[i].name, pretrained->prefix)) {
            values += (double)tensor_count(&pretrained->file.tensors[i].desc);
            ++*tensors;
        }
    }
    return values;
}

static void add_line(struct text *text, const char *heading, const char *value)
{
    char label[32], shown[LONGEST_VALUE + 1];
    string_format(label, sizeof label, "%-11s ", heading);
    string_copy(shown, sizeof shown, value);
    text_add_printable(text, label);
    text_add_printable(text, shown);
    text_add(text, strlen(shown) < strlen(value) ? "...\n" : "\n");
}

static void add_tree(struct text *text, const char *heading, const struct json *tree)
{
    struct text json = {0};
    if (!tree || json_is(tree, JSON_NULL))
        return;
    json_put_tree(&(struct json_writer){&json}, NULL, tree);
    add_line(text, heading, text_string(&json));
    text_free(&json);
}

static void write_training(const struct inspection *inspection, struct text *text)
{
    const struct train_state *state = &inspection->state;
    int metric = metric_read(json_member(inspection->experiment, "eval"));
    const struct eval_result *results[] = {&state->latest, &state->best};
    add_line(text, "run", json_string(inspection->experiment, "name", ""));
    text_printf(text, "step        %s, after %.4g epochs\n", format_count(state->step).text,
                (double)state->step / (double)MAX(state->steps_per_epoch, 1));
    for (int i = 0; i < COUNT_OF(results); i++)
        if (results[i]->step > 0)
            add_line(text, i ? "best val" : "last val",
                     path_format("%s %s (%s weights of step %s)", metric_table[metric].name,
                                 metric_format(metric, results[i]->value, 2).text,
                                 variant_names[results[i]->variant],
                                 format_count(results[i]->step).text)
                         .text);
}

static void write_table(const struct tensor_file *file, struct text *text)
{
    size_t width = 0;
    for (size_t i = 0; i < file->count; i++)
        width = MIN(MAX(width, strlen(file->tensors[i].name)), WIDEST_NAMES);
    for (const struct stored_tensor *tensor = file->tensors; tensor < file->tensors + file->count;
         tensor++) {
        text_add_printable(text, path_format("%-*s", (int)width, tensor->name).text);
        text_printf(text, "  %-4s  %s", dtype_name(tensor->desc.dtype),
                    shape_format(&tensor->desc.shape).text);
        if (tensor->source)
            text_add_printable(text, path_format("  from %s", tensor->source).text);
        text_add(text, "\n");
    }
}

/* The table comes first, so that the summary is what stays on the screen. */
static void write_words(const struct inspection *inspection, struct text *text)
{
    const struct pretrained *pretrained = &inspection->pretrained;
    const struct tensor_file *file = &pretrained->file;
    write_table(file, text);
    text_add(text, "\nfile        ");
    text_add_printable(text, file->name);
    text_printf(text, "\nformat      %s%s, %s, hash %s\n", file->format->name,
                inspection->is_checkpoint ? ": a Stoker checkpoint, verified" : "",
                format_bytes((double)file->bytes).text, pretrained->hash.text);
    if (file->companion)
        add_line(text, "frozen",
                 path_format("%s, verified, %s", path_name(file->companion->name),
                             format_bytes((double)file->companion->bytes).text)
                     .text);
    size_t tensors;
    double values = count_values(pretrained, &tensors);
    add_line(text, "weights",
             path_format("%s values in %zu of its %zu tensors%s%s", format_short(values).text,
                         tensors, file->count, *pretrained->prefix ? ", under " : "",
                         pretrained->prefix)
                 .text);
    if (inspection->is_checkpoint)
        write_training(inspection, text);
    add_tree(text, "model", json_member(pretrained->card.experiment, "model"));
    if (pretrained->card.refusal)
        text_add_line(text, "refused     %s", pretrained->card.refusal);
    const struct json *data = json_member(pretrained->card.experiment, "data");
    add_tree(text, media[medium_of_card(data)].name, data);
    const struct json *compression = json_member(inspection->experiment, "compression");
    if (json_size(compression) > 0)
        add_tree(text, "compression", compression);
    add_tree(text, "classes", pretrained->card.classes);
    for (const struct json *entry = file->metadata->child; entry && !pretrained->card.experiment;
         entry = entry->next)
        add_line(text, entry->key, entry->text);
}

static void write_json(const struct inspection *inspection, struct text *text)
{
    const struct pretrained *pretrained = &inspection->pretrained;
    const struct tensor_file *file = &pretrained->file;
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "file", file->name);
    json_put_string(&writer, "format", file->format->name);
    json_put_integer(&writer, "bytes", (int64_t)file->bytes);
    json_put_string(&writer, "hash", pretrained->hash.text);
    json_put_flag(&writer, "checkpoint", inspection->is_checkpoint);
    if (inspection->is_checkpoint)
        json_put_integer(&writer, "step", inspection->state.step);
    json_put_string(&writer, "prefix", pretrained->prefix);
    const struct json *experiment =
        inspection->experiment ? inspection->experiment : pretrained->card.experiment;
    if (experiment)
        json_put_tree(&writer, "experiment", experiment);
    if (pretrained->card.refusal)
        json_put_printable(&writer, "refused", pretrained->card.refusal);
    if (pretrained->card.classes)
        json_put_tree(&writer, "classes", pretrained->card.classes);
    json_put_tree(&writer, "metadata", file->metadata);
    json_begin_array(&writer, "tensors");
    for (const struct stored_tensor *tensor = file->tensors; tensor < file->tensors + file->count;
         tensor++) {
        json_begin_object(&writer, NULL);
        json_flatten(&writer);
        json_put_string(&writer, "name", tensor->name);
        json_put_string(&writer, "dtype", dtype_name(tensor->desc.dtype));
        json_put_raw(&writer, "shape", shape_format(&tensor->desc.shape).text);
        if (tensor->source)
            json_put_string(&writer, "from", tensor->source);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static int run(const struct arguments *arguments)
{
    struct inspection inspection = {0};
    struct text text = {0};
    struct error err;
    bool sound = inspect(&inspection, arguments->operand, &err) == STATUS_OK;
    if (sound)
        (arguments->given[OPTION_JSON] ? write_json : write_words)(&inspection, &text);
    json_free(inspection.experiment);
    pretrained_close(&inspection.pretrained);
    return sound ? cli_emit(&text, EXIT_DONE) : cli_fail(&err);
}

const struct subcommand subcommand_inspect = {
    .name = "inspect",
    .operand = "FILE",
    .summary = "Verify a checkpoint or weights file, and list its tensors",
    .details = "FILE may be a URL.",
    .options = OPTION_BIT(JSON),
    .run = run,
};
