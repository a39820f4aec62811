#include "cli/session/going_on.h"
#include "cli/study/study.h"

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
        going_on_sort_settings(arguments, &recorded, &steering, &err) != STATUS_OK)
        exit_status = cli_fail(&err);
    else if (recorded_is_done(&recorded) && steering.count == 0)
        exit_status = session_report_done(&session);
    else
        exit_status = going_on_train(&session, &recorded, &steering);
    if (session.outcome.started && session.outcome.state == STATE_DONE)
        cli_settle_study_of(arguments->operand);
    recorded_free(&recorded);
    session_end(&session);
    return exit_status;
}

const struct subcommand subcommand_resume = {
    .name = "resume",
    .operand = "RUN",
    .summary = "Resume training from the latest intact checkpoint",
    .details = "If there is no such checkpoint, training starts from the beginning. It uses the "
               "recorded device, precision and threads, unless you give `--device` or `--set "
               "runtime.KEY`. `--set` also takes the [keys that can change during "
               "training](workbench.md#steering), and records the changes. To extend a finished "
               "run, raise `train.epochs`. RUN may also be a [study](studies.md).",
    .options = SESSION_OPTIONS | OPTION_BIT(JOBS) | OPTION_BIT(TRIALS),
    .run = run,
    .ranks = RANKS_LED,
};
