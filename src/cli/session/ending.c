/* What a session leaves in the scrollback, and its exit status. */
#include <inttypes.h>
#include <unistd.h>

#include "base/format.h"
#include "cli/session/session.h"
#include "folder/lineage.h"
#include "folder/note.h"

static void put_lineage(const char *folder, struct json_writer *writer)
{
    struct json *record = lineage_read_record(folder);
    if (record)
        json_put_tree(writer, "fork", record);
    json_free(record);
}

/* summary.json, with the folder that it lies in. */
static int print_summary(const char *folder, int exit_status)
{
    struct json *summary;
    struct error err;
    if (folder_read_summary(folder, &summary, &err) != STATUS_OK)
        return cli_fail(&err);
    struct text text = {0};
    struct json_writer writer = {&text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "run", folder);
    for (const struct json *member = summary->child; member; member = member->next)
        json_put_tree(&writer, member->key, member);
    put_lineage(folder, &writer);
    json_end_object(&writer);
    text_add(&text, "\n");
    json_free(summary);
    return cli_emit(&text, exit_status);
}

static void print_result(const char *label, const struct eval_result *result, int metric)
{
    if (result->scores.samples > 0)
        cli_print_line(stdout, "  %-9s%s (%s weights of step %s)", label,
                       scores_describe(&result->scores, metric).text,
                       result->variant == VARIANT_EMA ? "EMA" : "raw",
                       format_count(result->step).text);
}

static void print_outcome(const struct outcome *outcome, const char *folder)
{
    cli_print_line(stdout, "%s: %s %s step %s of %s%s", folder, state_names[outcome->state],
                   outcome->state == STATE_DIVERGED ? "after" : "at",
                   format_count(outcome->step).text, format_count(outcome->total_steps).text,
                   outcome->out_of_time     ? ", at the time limit"
                   : outcome->stopped_early ? ", stopped early"
                                            : "");
    print_result("best val", &outcome->best, outcome->metric);
    print_result("test", &outcome->test, outcome->metric);
    cli_print_line(stdout, "  %-9s%s", "weights", outcome->weights_hash.text);
    if (outcome->state != STATE_DONE)
        cli_print_line(stdout, "  %-9sstoker resume %s%s", "continue", path_for_shell(folder).text,
                       outcome->state == STATE_DIVERGED ? " --set optimizer.lr=LOWER" : "");
}

/* A script's failure comes second to the run's own, which is likely its cause. */
static int exit_status_of(const struct session *session)
{
    const struct outcome *outcome = &session->outcome;
    bool watch_failed = session->watch_failure.status != STATUS_OK;
    if (outcome->state == STATE_FAILED)
        return cli_fail(&outcome->error);
    if (outcome->state == STATE_DIVERGED)
        cli_fail(&outcome->error);
    if (outcome->signal)
        return EXIT_SIGNALLED + outcome->signal;
    if (outcome->out_of_time && outcome->state == STATE_STOPPED)
        return EXIT_OUT_OF_TIME;
    if (watch_failed)
        return cli_fail(&session->watch_failure);
    return outcome->state == STATE_DIVERGED ? EXIT_FAILED : EXIT_DONE;
}

int session_report(const struct session *session)
{
    if (session->detached)
        return EXIT_DONE; /* nobody is left to tell; log.txt has it all */
    cli_warn(&session->warnings);
    int exit_status = exit_status_of(session);
    if (!session->outcome.started || session->folder.is_gone)
        return exit_status;
    if (session->arguments->given[OPTION_JSON])
        return print_summary(session->folder.path.text, exit_status);
    print_outcome(&session->outcome, session->folder.path.text);
    return exit_status;
}

int session_report_done(const struct session *session)
{
    const char *note = session->arguments->given[OPTION_NOTE];
    struct error err;
    if (note && note_write(session->folder.path.text, note, &err) != STATUS_OK)
        return cli_fail(&err);
    if (session->arguments->given[OPTION_JSON])
        return print_summary(session->folder.path.text, EXIT_DONE);
    cli_print_line(stdout, "%s: the run is done already", session->folder.path.text);
    return EXIT_DONE;
}

void session_report_detached(const struct session *session, const char *folder)
{
    if (session->arguments->given[OPTION_JSON]) {
        struct text text = {0};
        struct json_writer writer = {&text, .pretty = true};
        json_begin_object(&writer, NULL);
        json_put_string(&writer, "run", *folder ? folder : NULL);
        json_put_integer(&writer, "pid", getpid());
        if (*folder)
            put_lineage(folder, &writer);
        json_end_object(&writer);
        text_add(&text, "\n");
        cli_emit(&text, EXIT_DONE);
        return;
    }
    cli_print_line(stdout, "%s: training continues in process %d", *folder ? folder : "stoker",
                   getpid());
    if (!*folder) {
        cli_print_line(stdout, "  %-9skill %d", "stop", getpid());
        return;
    }
    cli_print_line(stdout, "  %-9sstoker attach %s", "watch", path_for_shell(folder).text);
    cli_print_line(stdout, "  %-9sstoker ctl %s stop", "stop", path_for_shell(folder).text);
}
