/* `stoker study`: making a study or joining it, and then working on it. */
#include "cli/study/study.h"

#include <unistd.h>

#include "cli/session/viewer.h"
#include "cli/study/capacity.h"
#include "cli/study/check.h"
#include "cli/study/results.h"
#include "cli/study/slurm.h"
#include "cli/study/working.h"
#include "data/dataset.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"
#include "study/commands.h"
#include "study/schedule.h"

enum { MOST_ROWS_AT_THE_END = 20 };

struct request {
    const struct arguments *arguments;
    const char *out; /* or NULL */
    bool resumes;
    struct script *script;
    struct study_design design; /* as it was given */
    struct study study;
};

static enum status compose(struct request *request, const struct arguments *arguments,
                           const char *source, struct error *err)
{
    struct experiment *loaded;
    TRY(arguments_load_experiment(arguments, source, &loaded, err));
    enum status status = design_compose(
        &request->design,
        (struct design_request){source, loaded, arguments->settings, arguments->varied,
                                arguments->setting_count, arguments->varied_count},
        err);
    experiment_free(loaded);
    return status;
}

/* The folder comes last, so that a mistake leaves nothing behind. */
static enum status create(struct request *request, struct path *folder, struct error *err)
{
    struct experiment *experiment = request->design.experiment;
    struct study_findings findings;
    if (request->out)
        TRY(study_expect_free(request->out, err));
    TRY(dataset_load_fixes(&experiment->data, experiment->pool, err));
    TRY(study_check(&request->design, request->arguments->given[OPTION_SLURM], &findings, err));
    if (!request->out)
        TRY(folder_make_numbered("studies", path_format("%s-", experiment->name).text, folder,
                                 err));
    return study_create(folder->text, &request->design, findings, err);
}

static enum status join(struct request *request, const char *source, struct error *err)
{
    struct path folder = path_format("%s", request->out ? request->out : "");
    struct path own = path_join(folder.text, FOLDER_STUDY);
    bool is_there = request->out && folder_is_study(request->out);
    if (!source && is_there)
        source = own.text;
    else if (!source && !request->resumes && path_exists(CLI_USUAL_EXPERIMENT))
        source = CLI_USUAL_EXPERIMENT;
    if (!source && request->resumes)
        return error_set(err, ERR_INPUT, "%s: there is no study there to resume", request->out);
    if (!source)
        return error_set(err, ERR_INPUT, "usage: stoker study EXP --vary KEY=A,B [OPTIONS]");
    if (folder_is_study(source))
        return error_set(err, ERR_INPUT, "%s: that is a study; `stoker resume %s` continues it",
                         source, path_for_shell(source).text);
    struct arguments arguments = *request->arguments;
    const char *moved = source == own.text ? arguments.given[OPTION_DATA] : NULL;
    if (moved)
        arguments.given[OPTION_DATA] = NULL;
    TRY(compose(request, &arguments, source, err));
    if (!is_there)
        TRY(create(request, &folder, err));
    TRY(study_open(&request->study, folder.text, err));
    if (design_check_same(&request->design, &request->study.design, err) != STATUS_OK)
        return error_prefix(err, "%s", folder.text);
    TRY(fixes_copy_read(folder.text, request->design.experiment, err));
    cli_warn_of_fixes(request->design.experiment, "study");
    struct study_amendment amendment = {moved, request->design.experiment->study.trials,
                                        request->resumes};
    return study_amend(&request->study, amendment, err);
}

static int report_end(struct request *request, int exit_status)
{
    struct study *study = &request->study;
    struct text text = {0};
    struct error err;
    bool as_json = request->arguments->given[OPTION_JSON];
    text_add(&text, as_json ? "" : "\n");
    if (results_write(study, as_json, MOST_ROWS_AT_THE_END, &text, &err) != STATUS_OK) {
        text_free(&text);
        return cli_fail(&err);
    }
    if (!as_json && !string_equal(study_standing_word(study), "done") &&
        study_count_workers(study) == 0)
        text_add_line(&text, "To continue: %s", results_resume_command(study).text);
    return cli_emit(&text, exit_status);
}

static int report_detached(const struct request *request, struct detached_worker worker)
{
    const char *folder = request->study.folder.text;
    struct text text = {0};
    close(worker.pipe);
    if (request->arguments->given[OPTION_JSON]) {
        struct json_writer writer = {&text, .pretty = true};
        json_begin_object(&writer, NULL);
        json_put_printable(&writer, "study", folder);
        json_put_integer(&writer, "pid", worker.process);
        json_end_object(&writer);
        text_add(&text, "\n");
    } else {
        text_add_line(&text, "%s: the study goes on in process %d", folder, worker.process);
        text_add_line(&text, "  %-9sstoker attach %s", "watch", path_for_shell(folder).text);
        text_add_line(&text, "  %-9sstoker ctl %s stop", "stop", path_for_shell(folder).text);
    }
    return cli_emit(&text, EXIT_DONE);
}

/* The workbench is only a viewer, so nothing that befalls it or its terminal reaches the study. */
static int work_and_watch(struct request *request, struct working working)
{
    struct detached_worker worker;
    struct text warnings = {0};
    struct ui_result result = {.warnings = &warnings};
    struct error err;
    if (working_detach(working, &worker, &err) != STATUS_OK)
        return cli_fail(&err);
    if (request->arguments->given[OPTION_DETACH])
        return report_detached(request, worker);
    viewer_show((struct ui_options){.run = request->study.folder.text, .has_worker = true},
                request->script, &result);
    text_free(&warnings);
    if (result.detached && !working_has_ended(worker))
        return report_detached(request, worker);
    int exit_status = working_stop(worker);
    exit_status = report_end(request, result.signal ? EXIT_SIGNALLED + result.signal : exit_status);
    return result.failure.status == STATUS_OK ? exit_status : cli_fail(&result.failure);
}

/* Nothing is submitted whose workers would wait in the queue only to leave. */
static int hand_to_slurm(struct request *request)
{
    const struct study *study = &request->study;
    struct error err;
    if (schedule_is_over(study))
        return report_end(request, EXIT_DONE);
    if (!study->is_paused)
        return slurm_submit(request->arguments, study,
                            capacity_count_workers(study, request->design.experiment));
    error_format(&err, ERR_INPUT, "%s: the study is paused; add --resume", study->folder.text);
    return cli_fail(&err);
}

static int run_study(const struct arguments *arguments, const char *source, const char *out,
                     bool resumes)
{
    const char *const *given = arguments->given;
    struct request request = {arguments, out, resumes};
    struct error err;
    int exit_status;
    if ((given[OPTION_SCRIPT] &&
         script_load(given[OPTION_SCRIPT], &request.script, &err) != STATUS_OK) ||
        join(&request, source, &err) != STATUS_OK) {
        exit_status = cli_fail(&err);
    } else if (given[OPTION_SLURM]) {
        exit_status = hand_to_slurm(&request);
    } else {
        struct working working = {arguments, &request.study, request.design.experiment};
        bool is_plain = !request.script && !given[OPTION_DETACH] &&
                        (given[OPTION_HEADLESS] || !ui_has_terminal());
        exit_status = is_plain ? report_end(&request, working_run(working))
                               : work_and_watch(&request, working);
    }
    script_free(request.script);
    design_free(&request.design);
    study_close(&request.study);
    return exit_status;
}

static int run(const struct arguments *arguments)
{
    return run_study(arguments, arguments->operand, arguments->given[OPTION_OUT],
                     arguments->given[OPTION_RESUME]);
}

int cli_resume_study(const struct arguments *arguments)
{
    struct error err;
    const char *const *given = arguments->given;
    if (!given[OPTION_STOP_AT] && !given[OPTION_NOTE])
        return run_study(arguments, NULL, arguments->operand, true);
    error_format(&err, ERR_INPUT, "%s is for a run, and %s is a study",
                 given[OPTION_NOTE] ? "--note" : "--stop-at", arguments->operand);
    return cli_fail(&err);
}

const struct subcommand subcommand_study = {
    .name = "study",
    .operand = "[EXP]",
    .summary = "Search hyperparameters, with one or more seeds for each",
    .details = "To add a worker to a [study](studies.md), run the same command again with the same "
               "`--out`. With `--resume`, you can leave out the experiment.",
    .options = EXPERIMENT_OPTIONS | OPTION_BIT(OUT) | OPTION_BIT(RESUME) | OPTION_BIT(TIME_LIMIT) |
               OPTION_BIT(HEADLESS) | OPTION_BIT(DETACH) | OPTION_BIT(SCRIPT) | OPTION_BIT(VARY) |
               OPTION_BIT(SEARCH) | OPTION_BIT(TRIALS) | OPTION_BIT(SEEDS) | OPTION_BIT(PRUNE) |
               OPTION_BIT(JOBS) | OPTION_BIT(SLURM) | OPTION_BIT(SBATCH),
    .run = run,
};
