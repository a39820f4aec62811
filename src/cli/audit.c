#include <unistd.h>

#include "audit/audit.h"
#include "base/file.h"
#include "base/format.h"
#include "base/json.h"
#include "base/strings.h"
#include "cli/guesses.h"
#include "cli/reviewing.h"
#include "experiment/shipped.h"
#include "findings/decide.h"
#include "findings/listing.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"

enum { LISTED_OF_A_KIND = 10 };

struct audit_job {
    const struct arguments *arguments;
    struct path subject; /* the operand; or if that is a run, its experiment */
    struct experiment *experiment;
    struct audit audit;
    struct reviewing reviewing;
    struct path table; /* that takes the decisions */
    struct text output;
};

static enum status check_settings(const struct arguments *arguments, struct error *err)
{
    static const char *const keys[] = {"data.size",
                                       "data.limit",
                                       "data.split_seed",
                                       "data.background",
                                       "data.orientation",
                                       "runtime.device",
                                       "runtime.threads",
                                       "runtime.precision",
                                       "runtime.cache_mb",
                                       "runtime.self_check",
                                       NULL};
    for (int i = 0; i < arguments->setting_count; i++) {
        const char *key = arguments->settings[i].key;
        if (string_index(keys, key) < 0 && !cli_is_reading_key(key))
            return error_set(err, ERR_INPUT,
                             "--set %s: audit takes only data.size, data.limit, data.fixes, "
                             "runtime.threads, runtime.precision and the keys that say how to "
                             "read the data, such as data.label",
                             key);
    }
    return STATUS_OK;
}

/* A slip must not come to light only after an hour's work. */
static enum status check_outputs(const struct arguments *arguments, struct error *err)
{
    const char *report = arguments->given[OPTION_OUTPUT], *table = arguments->given[OPTION_FIX];
    if (report && !string_ends_with(report, ".html") && !string_ends_with(report, ".htm"))
        return error_set(err, ERR_INPUT, "-o %s: the report's name must end in .html", report);
    if (report && table &&
        string_equal(path_resolve(NULL, report).text, path_resolve(NULL, table).text))
        return error_set(err, ERR_INPUT, "-o and --fix both name %s", report);
    for (int i = 0; i < 2; i++) {
        const char *path = i ? table : report;
        if (path && access(path_folder(path).text, W_OK) != 0)
            return error_system(err, ERR_INPUT, "%s: its folder cannot be written to", path);
    }
    struct fixes fixes = {0};
    enum status status = table ? fixes_read(table, &fixes, err) : STATUS_OK;
    fixes_free(&fixes);
    return status == STATUS_OK && report ? findings_check_report(report, err) : status;
}

/* Multi-label data is JSON too, but has no model. What is neither gets an experiment's error. */
static bool names_experiment(const char *operand)
{
    enum { LARGEST_EXPERIMENT = 1000000 };
    if (!path_exists(operand))
        return shipped_find(operand) && string_index(dataset_names, operand) < 0;
    if (path_is_folder(operand) || !string_ends_with(operand, ".json"))
        return false;
    struct json *document = NULL;
    struct text contents = {0};
    struct error err;
    bool is_one =
        file_read(operand, LARGEST_EXPERIMENT, &contents, &err) == STATUS_OK &&
        (json_parse(text_string(&contents), contents.length, JSON_RELAXED, &document, &err) !=
             STATUS_OK ||
         json_member(document, "model") || json_is(json_member(document, "data"), JSON_OBJECT));
    json_free(document);
    text_free(&contents);
    return is_one;
}

/* A run keeps to its own copy of the table, but an audit goes by what the user has decided since.
 */
static enum status load_experiment(struct audit_job *job, struct error *err)
{
    const char *file = job->subject.text;
    TRY(arguments_load_experiment(job->arguments, file, &job->experiment, err));
    struct data_spec *data = &job->experiment->data;
    if (!data->fixes_text || !fixes_copy_is_beside(file))
        return STATUS_OK;
    struct path own = fixes_copy_find_original(path_folder(file).text);
    if (!(data->fixes = pool_string(job->experiment->pool, own.text)))
        return error_memory(err);
    if (path_exists(own.text))
        data->fixes_text = NULL;
    return STATUS_OK;
}

static enum status open_audit(struct audit_job *job, struct error *err)
{
    const struct arguments *arguments = job->arguments;
    job->subject = folder_has_begun(arguments->operand)
                       ? path_join(arguments->operand, FOLDER_EXPERIMENT)
                       : path_format("%s", arguments->operand);
    TRY(check_outputs(arguments, err));
    TRY(reviewing_begin(&job->reviewing, arguments, err));
    TRY(names_experiment(job->subject.text)
            ? load_experiment(job, err)
            : arguments_wrap_data(arguments, arguments_data_key(arguments), &job->experiment, err));
    return audit_open(&job->audit,
                      (struct audit_request){job->experiment, arguments->given[OPTION_WEIGHTS],
                                             arguments_setting(arguments, "data.size"),
                                             &cli_progress},
                      err);
}

static bool is_applied(const struct audit_job *job)
{
    const char *named = job->experiment->data.fixes;
    return named && (file_is_same(named, job->table.text) ||
                     string_equal(named, path_resolve(NULL, job->table.text).text));
}

static enum status choose_table(struct audit_job *job, struct error *err)
{
    const char *given = job->arguments->given[OPTION_FIX], *named = job->experiment->data.fixes;
    job->table =
        given ? path_format("%s", given) : path_from_here(named ? named : FIXES_USUAL_FILE);
    if (!given && !job->reviewing.is_wanted)
        return STATUS_OK;
    if (fixes_copy_is_one(job->table.text))
        return error_set(
            err, ERR_INPUT,
            "%s: that is a run's own copy, which its replay needs; name your own table",
            job->table.text);
    if (is_applied(job) || dataset_fit_table(job->audit.dataset, &job->audit.experiment->data,
                                             job->table.text, err) == STATUS_OK)
        return STATUS_OK;
    struct error cause = *err;
    return error_set(err, cause.status, "%.800s%s", cause.message,
                     given ? "" : "; fix it, or name another table with --set data.fixes=FILE");
}

static struct reviewed subject_of(const struct audit_job *job)
{
    const char *name = job->subject.text;
    return (struct reviewed){&job->audit.findings, name, names_experiment(name), job->table.text,
                             is_applied(job) && !fixes_copy_is_beside(name) &&
                                 !arguments_setting(job->arguments, "data.fixes")};
}

static enum status write_fixes(struct audit_job *job, struct text *lines, struct error *err)
{
    int counts[FIX_NONE] = {0};
    TRY(findings_decide(&job->audit.findings, job->table.text, counts, err));
    text_add_line(lines, "%s now relabels %s, and drops %s more.", job->table.text,
                  format_plural(counts[FIX_RELABEL], "more image").text,
                  format_count(counts[FIX_DROP]).text);
    reviewing_advise(subject_of(job), lines);
    return STATUS_OK;
}

static enum status write_files(struct audit_job *job, struct text *lines, struct error *err)
{
    const char *report = job->arguments->given[OPTION_OUTPUT];
    if (report) {
        TRY(findings_write_report(&job->audit.findings, report, &cli_progress, err));
        text_add_line(lines, "%s shows them with their pictures.", report);
    }
    return job->arguments->given[OPTION_FIX] ? write_fixes(job, lines, err) : STATUS_OK;
}

static enum status review(struct audit_job *job, struct error *err)
{
    findings_write_summary(&job->audit.findings, &job->output);
    return reviewing_run(&job->reviewing, subject_of(job), &job->output, err);
}

static enum status present(struct audit_job *job, struct error *err)
{
    const char *const *given = job->arguments->given;
    const struct findings *findings = &job->audit.findings;
    if (given[OPTION_JSON]) {
        struct text lines = {0};
        enum status status = write_files(job, &lines, err);
        cli_tell(&lines);
        text_free(&lines);
        findings_write_json(findings, &job->output);
        return status;
    }
    if (!given[OPTION_OUTPUT] && !given[OPTION_FIX] && findings->count > 0) {
        findings_write_list(findings, LISTED_OF_A_KIND, &job->output);
        text_add(&job->output, "\n");
    }
    findings_write_summary(findings, &job->output);
    return write_files(job, &job->output, err);
}

static void tell_warnings(const struct audit_job *job)
{
    cli_warn(&job->audit.dataset->warnings);
    text_clear(&job->audit.dataset->warnings);
}

static enum status conduct(struct audit_job *job, struct error *err)
{
    TRY(open_audit(job, err));
    TRY(choose_table(job, err));
    tell_warnings(job);
    TRY(audit_run(&job->audit, &cli_progress, err));
    tell_warnings(job);
    return job->reviewing.is_wanted ? review(job, err) : present(job, err);
}

static int run(const struct arguments *arguments)
{
    struct audit_job job = {arguments};
    struct error err;
    if (check_settings(arguments, &err) != STATUS_OK)
        return cli_fail(&err);
    if (guesses_are_meant(arguments))
        return guesses_run(arguments);
    enum status status = conduct(&job, &err);
    int exit_status = cli_emit(&job.output, EXIT_DONE);
    reviewing_end(&job.reviewing);
    audit_close(&job.audit);
    experiment_free(job.experiment);
    return status == STATUS_OK ? exit_status : cli_fail(&err);
}

const struct subcommand subcommand_audit = {
    .name = "audit",
    .operand = "DATA|EXP",
    .summary = "Find wrong labels, duplicates, leaks between splits and poor images",
    .details = "On a terminal it opens its [findings](audit.md) for you to [review](review.md). "
               "`-o` writes them as an HTML report. It never changes your images or label files. "
               "Given a folder that `predict --sort-into` made, it lets you [correct the "
               "predictions](predicting.md#correcting-the-guesses).",
    .options = OPTION_BIT(SET) | OPTION_BIT(DEVICE) | OPTION_BIT(WEIGHTS) | OPTION_BIT(FIX) |
               OPTION_BIT(ADD_TO) | OPTION_BIT(OUTPUT) | OPTION_BIT(JSON) | OPTION_BIT(HEADLESS) |
               OPTION_BIT(SCRIPT),
    .run = run,
};
