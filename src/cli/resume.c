/* `stoker resume`, and `stoker fork`, which resumes a copy. */
#include "cli/session/recorded.h"
#include "cli/session/session.h"
#include "cli/study/study.h"
#include "folder/fork.h"

/* What --set asks of a run that has begun, besides its runtime. */
struct steering {
    struct setting settings[MOST_SETTINGS];
    int count;
    bool lengthens;
};

static enum status check_steerable(const struct experiment *experiment, const char *run,
                                   struct setting setting, struct error *err)
{
    if (experiment_is_steerable(setting.key))
        return STATUS_OK;
    struct experiment copy = *experiment;
    if (experiment_set(&copy, setting, err) != STATUS_OK)
        return error_prefix(err, "--set");
    return error_set(
        err, ERR_INPUT,
        "--set %s: that cannot change during a run; start a new one from these "
        "weights, with --set model.weights=%s",
        setting.key,
        path_for_shell(path_join(run, FOLDER_CHECKPOINTS "/latest.safetensors").text).text);
}

static enum status sort_settings(const struct arguments *arguments, struct recorded *recorded,
                                 struct steering *steering, struct error *err)
{
    for (int i = 0; i < arguments->setting_count; i++) {
        struct setting setting = arguments->settings[i];
        if (setting_is_runtime(setting)) {
            TRY(recorded_set_runtime(recorded, setting, err));
            continue;
        }
        TRY(check_steerable(recorded->experiment, arguments->operand, setting, err));
        steering->settings[steering->count++] = setting;
        steering->lengthens |= string_equal(setting.key, "train.epochs");
    }
    int64_t step = arguments->counts[OPTION_STEP];
    bool is_at_end = recorded_is_done(recorded) &&
                     (step == UNSET || step == json_integer(recorded->summary, "step", 0));
    if (is_at_end && steering->count > 0 && !steering->lengthens)
        return error_set(err, ERR_INPUT, "%s: the run is done; to go on, also raise train.epochs",
                         arguments->operand);
    return STATUS_OK;
}

static int go_on(struct session *session, const struct recorded *recorded,
                 const struct steering *steering)
{
    return session_train(session, (struct engine_options){recorded->experiment, recorded->runtime,
                                                          .settings = steering->settings,
                                                          .setting_count = steering->count});
}

static int run_fork(const struct arguments *arguments)
{
    struct recorded recorded = {0};
    struct steering steering = {0};
    struct session session;
    struct error err;
    bool is_made = session_begin(&session, arguments, &err) == STATUS_OK &&
                   recorded_read(arguments, arguments->operand, &recorded, &err) == STATUS_OK &&
                   sort_settings(arguments, &recorded, &steering, &err) == STATUS_OK &&
                   fork_create((struct fork_options){arguments->operand, recorded.experiment,
                                                     arguments->counts[OPTION_STEP],
                                                     arguments->given[OPTION_OUT]},
                               &session.folder, &err) == STATUS_OK;
    int exit_status = is_made ? go_on(&session, &recorded, &steering) : cli_fail(&err);
    if (is_made && !session.outcome.started)
        fork_remove(&session.folder, recorded.experiment);
    recorded_free(&recorded);
    session_end(&session);
    return exit_status;
}

static int run(const struct arguments *arguments)
{
    struct recorded recorded = {0};
    struct steering steering = {0};
    struct session session;
    struct error err;
    int exit_status;
    if (folder_is_study(arguments->operand))
        return cli_resume_study(arguments);
    if (arguments->given[OPTION_JOBS] || arguments->given[OPTION_TRIALS]) {
        error_format(&err, ERR_INPUT, "--jobs and --trials are for a study, and %s is not one",
                     arguments->operand);
        return cli_fail(&err);
    }
    if (session_begin(&session, arguments, &err) != STATUS_OK ||
        folder_open(&session.folder, arguments->operand, &err) != STATUS_OK ||
        recorded_read(arguments, arguments->operand, &recorded, &err) != STATUS_OK ||
        sort_settings(arguments, &recorded, &steering, &err) != STATUS_OK)
        exit_status = cli_fail(&err);
    else if (recorded_is_done(&recorded) && steering.count == 0)
        exit_status = session_report_done(&session);
    else
        exit_status = go_on(&session, &recorded, &steering);
    if (session.outcome.started && session.outcome.state == STATE_DONE)
        cli_settle_study_of(arguments->operand);
    recorded_free(&recorded);
    session_end(&session);
    return exit_status;
}

const struct subcommand subcommand_fork = {
    .name = "fork",
    .operand = "RUN",
    .summary = "Start a new run from one of a run's checkpoints",
    .details =
        "The [fork](runs.md#forking) takes `--set` as `resume` does, and its parent is only read.",
    .options = SESSION_OPTIONS | OPTION_BIT(OUT) | OPTION_BIT(STEP),
    .run = run_fork,
    .ranks = RANKS_LED,
};

const struct subcommand subcommand_resume = {
    .name = "resume",
    .operand = "RUN",
    .summary = "Go on from the latest sound checkpoint",
    .details = "If there is none, it starts again. It keeps the recorded device, precision and "
               "threads unless `--device` or `--set runtime.KEY` says otherwise. `--set` also "
               "takes the [steerable keys](workbench.md#steering), and records them; a larger "
               "`train.epochs` lengthens a finished run. RUN may also be a [study](studies.md).",
    .options = SESSION_OPTIONS | OPTION_BIT(JOBS) | OPTION_BIT(TRIALS),
    .run = run,
    .ranks = RANKS_LED,
};
