/* `stoker attach`, and `stoker` alone: the workbench with no engine of its own. */
#include <poll.h>

#include "base/format.h"
#include "cli/session/session.h"
#include "cli/session/viewer.h"
#include "cli/study/results.h"
#include "cli/study/study.h"
#include "folder/overview.h"
#include "protocol/plain_log.h"
#include "remote/link.h"

static enum run_state print_standing(const char *folder)
{
    struct overview overview;
    overview_read(folder, &overview);
    cli_print_line(stdout, "%s: %s at step %s of %s%s", folder, state_names[overview.state],
                   format_count(overview.step).text, format_count(overview.plan.total_steps).text,
                   overview.is_live ? "; it continues" : "");
    return overview.state;
}

static void print_study_standing(const char *folder)
{
    struct study study;
    struct error err;
    if (study_open(&study, folder, &err) == STATUS_OK && study_look(&study, &err) == STATUS_OK)
        cli_print_line(stdout, "%s%s", results_heading(&study).text,
                       study_count_workers(&study) > 0 ? "; it continues" : "");
    study_close(&study);
}

static int watch_plainly(const char *given)
{
    struct path folder = path_format("%s", given);
    struct link *link;
    struct error err;
    struct plain_log log = {0};
    struct text lines = {0};
    enum status status = link_open(given, false, &link, &err);
    for (struct event event = {EVENT_STATE}; status == STATUS_OK && event.type != EVENT_FINISHED;) {
        while (!channel_next_event(link_channel(link), &event))
            poll(&(struct pollfd){channel_descriptor(link_channel(link)), POLLIN}, 1, -1);
        if (event.type == EVENT_STARTED)
            folder = event.started.folder;
        if (event.type != EVENT_STARTED || event.started.has_moved)
            plain_log_add(&log, &event, &lines);
        else if (!event.is_past)
            cli_print_line(stdout, "attached to %s at step %s", folder.text,
                           format_count(event.step).text);
        status = lines.length > 0 ? cli_write(&lines, &err) : STATUS_OK;
    }
    link_close(link);
    plain_log_free(&log);
    text_free(&lines);
    if (status != STATUS_OK)
        return cli_fail(&err);
    enum run_state state = print_standing(folder.text);
    return state == STATE_DIVERGED || state == STATE_FAILED ? EXIT_FAILED : EXIT_DONE;
}

static int run(const struct arguments *arguments)
{
    const char *folder = arguments->operand;
    struct script *script = NULL;
    struct error err;
    if ((folder && !folder_is_study(folder) && folder_expect_run(folder, &err) != STATUS_OK) ||
        (arguments->given[OPTION_SCRIPT] &&
         script_load(arguments->given[OPTION_SCRIPT], &script, &err) != STATUS_OK)) {
        script_free(script);
        return cli_fail(&err);
    }
    if (folder && !script && (arguments->given[OPTION_HEADLESS] || !ui_has_terminal()))
        return folder_is_study(folder) ? cli_follow_study(arguments) : watch_plainly(folder);

    struct text warnings = {0};
    struct ui_result result = {.warnings = &warnings};
    viewer_show((struct ui_options){.run = folder}, script, &result);
    script_free(script);
    if (*result.folder.text)
        print_standing(result.folder.text);
    if (*result.study.text)
        print_study_standing(result.study.text);
    return result.failure.status == STATUS_OK ? EXIT_DONE : cli_fail(&result.failure);
}

const struct subcommand subcommand_attach = {
    .name = "attach",
    .operand = "RUN",
    .summary = "Open the workbench on a run or a study",
    .details = "From there you can [pause a live run or change its "
               "settings](workbench.md#leaving-and-returning).",
    .options = OPTION_BIT(SCRIPT) | OPTION_BIT(HEADLESS),
    .run = run,
};

const struct subcommand subcommand_workbench = {
    .name = "",
    .summary = "Open the workbench on the list of runs and experiments",
    .options = OPTION_BIT(SCRIPT),
    .run = run,
};
