#include <string.h>

#include "base/durable.h"
#include "base/system.h"
#include "cli/cli.h"
#include "fetch/fetch.h"
#include "workload/advice.h"
#include "workload/gpu.h"

enum { SECONDS_OF_READING = 20, LONGEST_NAME = 64 };

struct initiation {
    const struct arguments *arguments;
    const char *file;
    bool is_named; /* the operand is a public set's name */
    struct experiment *experiment;
    struct dataset *dataset;
    struct diagnosis diagnosis;
    struct text contents, warnings;
};

static enum status make_experiment(struct initiation *initiation, struct error *err)
{
    static const char bare[] = "{\"data\": {}, \"model\": {\"arch\": \"resnet18\"}}";
    static const char *const keys[] = {
        "data.file",      "data.label",   "data.encoding", "data.separator",
        "data.prefer",    "data.layout",  "data.split_by", "data.na",
        "data.spellings", "data.repeats", "data.formats",  "data.levels",
        "data.group",     "data.size",    "train.epochs",  NULL};
    const struct arguments *arguments = initiation->arguments;
    struct setting settings[MOST_SETTINGS + 1] = {
        {initiation->is_named ? "data.dataset" : "data.path", arguments->operand}};
    for (int i = 0; i < arguments->setting_count; i++) {
        settings[i + 1] = arguments->settings[i];
        if (string_index(keys, settings[i + 1].key) < 0)
            return error_set(
                err, ERR_INPUT,
                "--set %s: init takes only data.group, data.size, train.epochs and the "
                "keys that say how to read the data, such as data.label; change the "
                "rest in the file that it writes",
                settings[i + 1].key);
    }
    return experiment_parse(bare, strlen(bare), "init", NULL, settings,
                            arguments->setting_count + 1, &initiation->experiment, err);
}

static enum status examine(struct initiation *initiation, struct error *err)
{
    TRY(make_experiment(initiation, err));
    struct experiment *experiment = initiation->experiment;
    TRY(dataset_open((struct dataset_options){&experiment->data, experiment->pool, &cli_progress,
                                              .census_seconds = SECONDS_OF_READING},
                     &initiation->dataset, err));
    text_add(&initiation->warnings, text_string(&initiation->dataset->warnings));
    return cli_examine(initiation->dataset, true, &initiation->diagnosis, &initiation->warnings,
                       err);
}

static bool can_get_weights(void)
{
    struct fetched fetched;
    struct error err;
    if (fetch((struct fetch_request){ADVICE_WEIGHTS, .progress = &cli_progress, .tries_once = true},
              &fetched, &err) == STATUS_OK)
        return true;
    cli_print_line(stderr, "stoker: warning: choosing to train from scratch: %s", err.message);
    return false;
}

static bool is_set(const struct arguments *arguments, const char *key)
{
    for (int i = 0; i < arguments->setting_count; i++)
        if (string_equal(arguments->settings[i].key, key))
            return true;
    return false;
}

/* Data under the file's own folder is named from there, so that the two can move together. */
static enum status compose(struct initiation *initiation, struct error *err)
{
    const struct data_spec *spec = &initiation->experiment->data;
    const char *whole = initiation->is_named ? initiation->arguments->operand : spec->path;
    struct path folder = path_folder(path_resolve(NULL, initiation->file).text);
    const char *inside = string_equal(whole, folder.text)
                             ? "."
                             : string_after(whole, path_join(folder.text, "").text);
    char name[LONGEST_NAME];
    struct text printable = {0};
    text_add_printable(&printable,
                       path_is_folder(whole) ? path_name(whole) : path_stem(whole).text);
    string_copy(name, sizeof name, printable.length ? printable.data : "experiment");
    text_free(&printable);
    struct advice_facts facts = {name,
                                 initiation->is_named ? "dataset" : "path",
                                 inside && *inside != '~' ? inside : whole,
                                 spec,
                                 &initiation->diagnosis,
                                 advice_wants_weights(initiation->dataset) && can_get_weights(),
                                 gpu_is_present(),
                                 system_usable_cores(),
                                 system_usable_bytes(),
                                 is_set(initiation->arguments, "data.size")};
    if (is_set(initiation->arguments, "train.epochs"))
        facts.epochs = initiation->experiment->train.epochs;
    advice_write(&facts, &initiation->contents);
    return durable_save(initiation->file, &initiation->contents, err);
}

static void write_result(const struct initiation *initiation, struct text *text)
{
    const char *given = initiation->arguments->given[OPTION_OUTPUT];
    if (!initiation->arguments->given[OPTION_JSON]) {
        diagnosis_describe(&initiation->diagnosis, text);
        text_printf(text, "\n%s\n", text_string(&initiation->contents));
        text_add_line(text, "That is now %s. Next: stoker train%s%s", initiation->file,
                      given ? " " : "", given ? path_for_shell(given).text : "");
        return;
    }
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "file", initiation->file);
    diagnosis_write(&initiation->diagnosis, &writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static enum status initiate(struct initiation *initiation, struct error *err)
{
    if (path_exists(initiation->file))
        return error_set(err, ERR_INPUT,
                         "%s: it exists already; name another with -o, or delete it",
                         initiation->file);
    if (!path_is_folder(path_folder(initiation->file).text))
        return error_set(err, ERR_INPUT, "-o %s: there is no such folder", initiation->file);
    TRY(examine(initiation, err));
    return compose(initiation, err);
}

static int run(const struct arguments *arguments)
{
    const char *output = arguments->given[OPTION_OUTPUT];
    struct initiation initiation = {arguments, output ? output : CLI_USUAL_EXPERIMENT,
                                    !path_exists(arguments->operand) &&
                                        string_index(dataset_names, arguments->operand) >= 0};
    struct text text = {0};
    struct error err;
    bool written = initiate(&initiation, &err) == STATUS_OK;
    if (written)
        write_result(&initiation, &text);
    int exit_status = cli_emit(&text, EXIT_DONE);
    cli_warn(&initiation.warnings);
    text_free(&initiation.warnings);
    text_free(&initiation.contents);
    diagnosis_free(&initiation.diagnosis);
    dataset_free(initiation.dataset);
    experiment_free(initiation.experiment);
    return written ? exit_status : cli_fail(&err);
}

const struct subcommand subcommand_init = {
    .name = "init",
    .operand = "DATA",
    .summary = "Look at a data set, and write an experiment for it",
    .details = "It writes `experiment.json` unless `-o` says otherwise, and never replaces a file. "
               "DATA is a folder or a table, in any of the [usual layouts](layouts.md).",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(SET) | OPTION_BIT(JSON),
    .run = run,
};
