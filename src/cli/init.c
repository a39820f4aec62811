#include <string.h>

#include "base/clock.h"
#include "base/durable.h"
#include "base/duration.h"
#include "cli/cli.h"
#include "data/text/prose.h"
#include "tasks/tasks.h"
#include "workload/advice/advice.h"
#include "workload/refused_data.h"

enum { SECONDS_OF_READING = 20, USUAL_BUDGET_SECONDS = 600, LONGEST_NAME = 64 };

struct init_job {
    const struct arguments *arguments;
    const char *file;
    const char *key;  /* of `data`, that takes the operand */
    bool tries_fixes; /* those in the working folder, which the user has not named */
    struct experiment *experiment;
    struct dataset *dataset;
    struct diagnosis diagnosis;
    struct mess offered, accepted;
    double opening_seconds;
    struct advice advice;
    char name[LONGEST_NAME];
    struct text contents, warnings;
};

static enum status make_experiment(struct init_job *job, struct error *err)
{
    static const char *const keys[] = {
        "data.group", "data.size", "data.tokens", "train.epochs", "data.sequence_length", NULL};
    const struct arguments *arguments = job->arguments;
    for (int i = 0; i < arguments->setting_count; i++) {
        const char *key = arguments->settings[i].key;
        if (string_index(keys, key) < 0 && !cli_is_reading_key(key))
            return error_set(
                err, ERR_INPUT,
                "--set %s: init takes only data.fixes, data.merge, data.exclude, data.group, "
                "data.size, data.sequence_length, "
                "train.epochs and the keys that say how to read the data, such as data.label; "
                "change the rest in the file that it writes",
                key);
    }
    experiment_free(job->experiment);
    job->experiment = NULL;
    return arguments_wrap_data(arguments, job->key, &job->experiment, err);
}

static enum status open_data(struct init_job *job, const char *key, struct error *err)
{
    job->key = key;
    TRY(make_experiment(job, err));
    struct experiment *experiment = job->experiment;
    if (job->tries_fixes && media[experiment->data.medium].has_pixels)
        TRY(experiment_set(experiment, (struct setting){"data.fixes", FIXES_USUAL_FILE}, err));
    TRY(mess_accept(&job->accepted, &experiment->data, experiment->pool, err));
    double start = clock_seconds();
    TRY(tasks_open_data((struct dataset_options){&experiment->data, experiment->pool, &cli_progress,
                                                 .census_seconds = SECONDS_OF_READING},
                        &job->dataset, err));
    job->opening_seconds = clock_seconds() - start;
    return STATUS_OK;
}

/* A list of images that cannot be opened is to be mended, and not learned as prose. */
static enum status open_operand(struct init_job *job, struct error *err)
{
    const char *operand = job->arguments->operand;
    if (string_equal(arguments_data_key(job->arguments), "dataset"))
        return open_data(job, "dataset", err);
    if (arguments_setting(job->arguments, "data.tokens") ||
        arguments_setting(job->arguments, "data.sequence_length"))
        return open_data(job, "text", err);
    enum status status = open_data(job, "path", err);
    return status == ERR_INPUT && prose_is_likely(operand) ? open_data(job, "text", err) : status;
}

/* A table that only lies here may be another data set's, whose names some of these share. */
static enum status open_with_fixes(struct init_job *job, struct error *err)
{
    job->tries_fixes = !arguments_setting(job->arguments, "data.fixes") &&
                       fixes_recognise(FIXES_USUAL_FILE) && path_exists(FIXES_USUAL_FILE);
    enum status status = open_operand(job, err);
    if (!job->tries_fixes)
        return status;
    if (status == STATUS_OK && fixes_are_foreign(&job->dataset->fixes, job->dataset->mending.gone))
        text_add(&job->warnings, FIXES_USUAL_FILE " is not used, since most of its rows name no "
                                                  "image of this data\n");
    else if (status == ERR_INPUT && string_after(err->message, "data.fixes: "))
        text_add_line(&job->warnings, FIXES_USUAL_FILE " is not used: %s",
                      string_after(err->message, "data.fixes: "));
    else
        return status;
    dataset_free(job->dataset);
    job->dataset = NULL;
    job->tries_fixes = false;
    return open_operand(job, err);
}

static enum status examine(struct init_job *job, struct error *err)
{
    TRY(open_with_fixes(job, err));
    text_add(&job->warnings, text_string(&job->dataset->warnings));
    return cli_examine(job->dataset, true, &job->diagnosis, &job->warnings, err);
}

/* Data that is refused may be refused for its mess, and so gets the offer too. */
static enum status examine_for_mess(struct init_job *job, struct error *err)
{
    enum status status = examine(job, err);
    if (job->dataset)
        TRY(mess_find(job->dataset, &job->experiment->data, &job->offered, err));
    else if (job->experiment)
        refused_data_find_mess(job->experiment, err, SECONDS_OF_READING, &cli_progress,
                               &job->offered);
    return status;
}

static enum status examine_and_tidy(struct init_job *job, struct error *err)
{
    enum status status = examine_for_mess(job, err);
    if (!job->arguments->given[OPTION_TIDY] || job->offered.count == 0 ||
        (status != STATUS_OK && status != ERR_INPUT))
        return status;
    job->accepted = job->offered;
    job->offered = (struct mess){0};
    diagnosis_free(&job->diagnosis);
    dataset_free(job->dataset);
    job->dataset = NULL;
    text_clear(&job->warnings);
    return examine_for_mess(job, err);
}

/* A run must also read the images that there was no time for here. */
static struct plan_facts wishes_of(const struct init_job *job)
{
    const struct arguments *arguments = job->arguments;
    const int *size = job->experiment->data.size.items;
    double read = job->diagnosis.examined, unread = job->diagnosis.images - read;
    return (struct plan_facts){
        .opening_seconds =
            job->opening_seconds + (read > 0 ? SECONDS_OF_READING * unread / read : 0),
        .budget = arguments->given[OPTION_BUDGET] ? arguments->budget : USUAL_BUDGET_SECONDS,
        .from_scratch = arguments->given[OPTION_FROM_SCRATCH] != NULL,
        .size = arguments_setting(arguments, "data.size") ? (struct extent){size[0], size[1]}
                                                          : (struct extent){0},
        .epochs = arguments_setting(arguments, "train.epochs") ? job->experiment->train.epochs : 0};
}

/* What is under the file's own folder is named from there, so that the two can move together. */
static const char *shorten(const struct init_job *job, const char *whole)
{
    struct path folder = path_folder(path_resolve(NULL, job->file).text);
    const char *inside = string_equal(whole, folder.text)
                             ? "."
                             : string_after(whole, path_join(folder.text, "").text);
    return inside && *inside != '~' ? inside : whole;
}

static enum status compose(struct init_job *job, struct error *err)
{
    const struct data_spec *spec = &job->experiment->data;
    const char *whole = spec->dataset != UNSET ? job->arguments->operand
                        : spec->path           ? spec->path
                                               : spec->splits[SPLIT_TRAIN];
    struct text printable = {0};
    text_add_printable(&printable,
                       path_is_folder(whole) ? path_name(whole) : path_stem(whole).text);
    string_copy(job->name, sizeof job->name, printable.length ? printable.data : "experiment");
    text_free(&printable);
    job->advice =
        (struct advice){job->name,    job->key,        shorten(job, whole), spec,
                        job->dataset, &job->diagnosis, &cli_progress,       wishes_of(job)};
    job->advice.fixes = spec->fixes ? shorten(job, spec->fixes) : NULL;
    job->advice.mess = &job->offered;
    TRY(advice_make(&job->advice, &job->warnings, err));
    advice_write(&job->advice, &job->contents);
    return durable_save(job->file, &job->contents, err);
}

static void add_word(struct text *text, const char *before, const char *word)
{
    text_printf(text, " %s", before);
    text_add_printable(text, path_for_shell(word).text);
}

/* The user's own command, with --tidy. */
static void write_command(const struct arguments *arguments, struct text *text)
{
    text_add(text, "stoker init");
    add_word(text, "", arguments->operand);
    for (int i = 0; i < arguments->setting_count; i++)
        add_word(
            text, "--set ",
            path_format("%s=%s", arguments->settings[i].key, arguments->settings[i].value).text);
    if (arguments->given[OPTION_BUDGET])
        add_word(text, "--budget ", arguments->given[OPTION_BUDGET]);
    if (arguments->given[OPTION_OUTPUT])
        add_word(text, "-o ", arguments->given[OPTION_OUTPUT]);
    text_printf(text, "%s --tidy\n",
                arguments->given[OPTION_FROM_SCRATCH] ? " --from-scratch" : "");
}

static void write_offer(const struct init_job *job, bool is_written, struct text *text)
{
    if (job->accepted.count > 0) {
        text_add(text, "Tidied by data.merge and data.exclude, with no change to your files:\n");
        mess_describe(&job->accepted, text);
    }
    if (job->offered.count == 0)
        return;
    text_add(text, "This would tidy the data, with no change to your files:\n");
    mess_describe(&job->offered, text);
    if (is_written)
        text_add_line(text, "To accept some of that, uncomment its lines in %s.", job->file);
    if (job->arguments->given[OPTION_TIDY])
        return;
    text_add(text, "To accept all of it, and plan on the tidied data:\n ");
    if (is_written) {
        add_word(text, "rm ", *job->file == '-' ? path_join(".", job->file).text : job->file);
        text_add(text, " &&");
    }
    text_add(text, " ");
    write_command(job->arguments, text);
}

static void write_json(const struct init_job *job, bool is_written, struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    if (is_written) {
        json_put_string(&writer, "file", job->file);
        advice_write_json(&job->advice, &writer);
        diagnosis_write(&job->diagnosis, &writer);
    }
    mess_write_json(&job->accepted, "tidied", &writer);
    mess_write_json(&job->offered, "tidy", &writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void write_words(const struct init_job *job, struct text *text)
{
    const char *given = job->arguments->given[OPTION_OUTPUT];
    job->dataset->type->describe(&job->diagnosis, text);
    text_printf(text, "\n%s\n", text_string(&job->contents));
    text_add_line(text, "That is now %s, and will take about %s. Next: stoker train%s%s", job->file,
                  duration_in_words(job->advice.plan.seconds).text, given ? " " : "",
                  given ? path_for_shell(given).text : "");
}

static enum status initiate(struct init_job *job, struct error *err)
{
    if (path_exists(job->file))
        return error_set(err, ERR_INPUT,
                         "%s: it exists already; name another with -o, or delete it", job->file);
    if (!path_is_folder(path_folder(job->file).text))
        return error_set(err, ERR_INPUT, "-o %s: there is no such folder", job->file);
    TRY(examine_and_tidy(job, err));
    return compose(job, err);
}

static int run(const struct arguments *arguments)
{
    const char *output = arguments->given[OPTION_OUTPUT];
    struct init_job job = {arguments, output ? output : CLI_USUAL_EXPERIMENT};
    struct text text = {0}, offer = {0};
    struct error err;
    bool written = initiate(&job, &err) == STATUS_OK;
    if (arguments->given[OPTION_JSON] && (written || job.offered.count > 0))
        write_json(&job, written, &text);
    else if (written)
        write_words(&job, &text);
    int exit_status = cli_emit(&text, EXIT_DONE);
    cli_warn(&job.warnings);
    if (!written)
        exit_status = cli_fail(&err);
    write_offer(&job, written, &offer); /* last, so as to stay on the screen */
    cli_tell(&offer);
    text_free(&offer);
    mess_free(&job.offered);
    mess_free(&job.accepted);
    text_free(&job.warnings);
    text_free(&job.contents);
    diagnosis_free(&job.diagnosis);
    dataset_free(job.dataset);
    experiment_free(job.experiment);
    return exit_status;
}

const struct subcommand subcommand_init = {
    .name = "init",
    .operand = "DATA",
    .summary = "Examine a data set, and write an experiment file for it",
    .details =
        "It measures this machine's speed, and [chooses](init.md) the model and training settings "
        "that should score best within the time budget. It writes `experiment.json`, or the file "
        "that `-o` names, and never overwrites a file. DATA is a folder or a label table in one of "
        "the [supported layouts](layouts.md), or a [text file](text.md).",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(SET) | OPTION_BIT(BUDGET) |
               OPTION_BIT(FROM_SCRATCH) | OPTION_BIT(TIDY) | OPTION_BIT(JSON),
    .run = run,
};
