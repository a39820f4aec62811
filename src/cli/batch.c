/* The sampler keeps no state, so any step's draws can be made again. */
#include "base/json_writer.h"
#include "cli/session/recorded.h"
#include "data/sampler.h"
#include "folder/folder.h"
#include "tasks/tasks.h"

struct listing_of_batch {
    struct recorded recorded;
    struct text saved_split, text;
    struct dataset *dataset;
    struct sampler sampler;
};

static void write_sample(const struct dataset *dataset, int position, bool as_json,
                         struct text *text)
{
    struct text labels = {0};
    struct json_writer writer = {text};
    struct path name = dataset->type->describe_row(dataset, position, &labels);
    if (as_json) {
        json_begin_object(&writer, NULL);
        json_put_printable(&writer, "file", name.text);
        json_put_printable(&writer, "label", text_string(&labels));
        json_end_object(&writer);
        text_add(text, "\n");
    } else {
        text_add_line(text, "%-16s %s", text_string(&labels), name.text);
    }
    text_free(&labels);
}

static enum status list(const struct arguments *arguments, struct listing_of_batch *work,
                        struct error *err)
{
    int64_t step;
    if (arguments->operand_count > 2 || !string_to_integer(arguments->operands[1], &step) ||
        step < 1 || step > INT32_MAX)
        return error_set(err, ERR_INPUT, "usage: stoker batch RUN STEP, with a step from 1");
    TRY(recorded_read(arguments, arguments->operand, &work->recorded, err));
    struct experiment *experiment = work->recorded.experiment;
    int64_t last = json_integer(work->recorded.summary, "total_steps", step);
    if (step > last)
        return error_set(err, ERR_INPUT, "%s: its last step is %lld", arguments->operand,
                         (long long)last);
    TRY(folder_read_split(arguments->operand, &work->saved_split, err));
    TRY(tasks_open_data((struct dataset_options){&experiment->data, experiment->pool, &cli_progress,
                                                 work->saved_split.data, &experiment->reid},
                        &work->dataset, err));
    if (!fingerprint_matches(json_string(work->recorded.summary, "data_fingerprint", ""),
                             work->dataset->fingerprint.text))
        return error_set(err, ERR_INPUT,
                         "%s: its data has changed, so its batches cannot be drawn again",
                         arguments->operand);
    struct sampling how = sampler_for(experiment, work->dataset);
    if (how.batch_size == 0)
        return error_set(err, ERR_INPUT, "%s: its data does not fill a batch", arguments->operand);
    TRY(sampler_init(&work->sampler, work->dataset, how, err));
    for (int i = 0; i < how.batch_size; i++)
        write_sample(work->dataset,
                     sampler_draw(&work->sampler, (step - 1) * how.batch_size + i).position,
                     arguments->given[OPTION_JSON], &work->text);
    return cli_write(&work->text, err);
}

static int run(const struct arguments *arguments)
{
    struct listing_of_batch work = {0};
    struct error err;
    enum status status = list(arguments, &work, &err);
    sampler_free(&work.sampler);
    dataset_free(work.dataset);
    text_free(&work.saved_split);
    text_free(&work.text);
    recorded_free(&work.recorded);
    return status == STATUS_OK ? EXIT_DONE : cli_fail(&err);
}

const struct subcommand subcommand_batch = {
    .name = "batch",
    .operand = "RUN STEP",
    .summary = "List the labels and files that a step trained on",
    .details = "If training replaced a corrupt image with another, the corrupt one is listed.",
    .options = OPTION_BIT(DATA) | OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
