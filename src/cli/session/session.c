#include "cli/session/session.h"

#include <poll.h>

#include "cli/session/signals.h"
#include "cli/session/supervisor.h"
#include "comm/comm.h"
#include "folder/note.h"
#include "protocol/plain_log.h"

enum status session_begin(struct session *session, const struct arguments *arguments,
                          struct error *err)
{
    const char *const *given = arguments->given;
    *session = (struct session){arguments};
    const char *out = given[OPTION_OUT];
    if (given[OPTION_NOTE] && out && !folder_is_run(out) &&
        path_exists(path_join(out, FOLDER_NOTE).text))
        return error_set(err, ERR_INPUT,
                         "%s: it holds " FOLDER_NOTE " already; choose another --out", out);
    if (comm_ranks().count > 1 && (given[OPTION_SCRIPT] || given[OPTION_DETACH]))
        return error_set(err, ERR_INPUT, "--script and --detach are for a single process");
    if (comm_ranks().count > 1)
        return STATUS_OK;
    if (given[OPTION_SCRIPT])
        TRY(script_load(given[OPTION_SCRIPT], &session->script, err));
    session->has_workbench =
        session->script || (!given[OPTION_HEADLESS] && !given[OPTION_DETACH] && ui_has_terminal());
    return session->has_workbench || given[OPTION_DETACH] ? supervisor_fork(err) : STATUS_OK;
}

void session_end(struct session *session)
{
    script_free(session->script);
    folder_close(&session->folder);
    text_free(&session->warnings);
}

static void leave_terminal(struct session *session, const char *folder)
{
    session->detached = true;
    session_report_detached(session, folder);
    supervisor_release(*folder ? path_join(folder, FOLDER_LOG).text : NULL);
}

/* Errors are left out: a run that nobody attends ends on one, and the report gives it. */
static FILE *stream_for(const struct session *session, const struct event *event)
{
    enum notice_level level = event->type == EVENT_NOTICE ? event->notice.level : NOTICE_INFO;
    if (level == NOTICE_ERROR)
        return NULL;
    return level == NOTICE_WARNING || session->arguments->given[OPTION_JSON] ? stderr : stdout;
}

/* Takes events to the last. With --detach it leaves as soon as the run is known to be sound. */
static void watch_plainly(struct session *session, struct channel *channel, bool prints)
{
    bool will_leave = session->arguments->given[OPTION_DETACH];
    struct plain_log log = {0};
    struct text line = {0};
    struct path folder = {""};
    for (struct event event = {EVENT_STATE}; event.type != EVENT_FINISHED;) {
        while (!channel_next_event(channel, &event))
            poll(&(struct pollfd){channel_descriptor(channel), POLLIN}, 1, -1);
        text_clear(&line);
        plain_log_add(&log, &event, &line);
        FILE *stream = stream_for(session, &event);
        if (prints && stream && line.length > 0) {
            fputs(line.data, stream);
            fflush(stream);
        }
        if (event.type == EVENT_STARTED)
            folder = event.started.folder;
        if (will_leave && event.type == EVENT_STATE && event.state == STATE_TRAINING) {
            leave_terminal(session, folder.text);
            will_leave = prints = false;
        }
    }
    text_free(&line);
    plain_log_free(&log);
}

static void watch_in_workbench(struct session *session, struct channel *channel,
                               struct ui_signals *signals)
{
    struct ui_result result = {.warnings = &session->warnings};
    if (session->script)
        ui_run_script((struct ui_options){channel, true}, session->script, &result);
    else
        ui_run((struct ui_options){channel, true}, signals, &result);
    session->watch_failure = result.failure;
    fputs(text_string(&result.failed_screen), stderr);
    text_free(&result.failed_screen);
    if (result.saw_finish)
        return;

    struct command command = command_of(result.detached ? COMMAND_LEAVE : COMMAND_STOP);
    channel_post(channel, &command);
    if (result.detached) {
        cli_warn(&session->warnings);
        leave_terminal(session, result.folder.text);
    }
    watch_plainly(session, channel, false);
}

enum status session_run(struct session *session, struct engine_options options, struct error *err)
{
    options.folder = &session->folder;
    options.out = session->arguments->given[OPTION_OUT];
    options.deadline = session->arguments->deadline;
    options.attended = session->has_workbench;
    options.held = session->script != NULL;

    struct signals signals = {.has_engine = true};
    struct engine *engine;
    TRY(channel_new(&signals.channel, err));
    enum status status = signals_start(&signals, err);
    if (status == STATUS_OK)
        status = engine_start(&options, signals.channel, &engine, err);
    if (status == STATUS_OK) {
        if (session->has_workbench)
            watch_in_workbench(session, signals.channel, &signals.for_ui);
        else
            watch_plainly(session, signals.channel, true);
        engine_join(engine, &session->outcome);
    }
    signals_stop();
    channel_free(signals.channel);
    return status;
}

int session_train(struct session *session, struct engine_options options)
{
    struct error err;
    options.stop_at = session->arguments->counts[OPTION_STOP_AT];
    options.fingerprint = session->arguments->given[OPTION_FINGERPRINT];
    options.note = session->arguments->given[OPTION_NOTE];
    options.stop_percent = session->arguments->stop_percent;
    return session_run(session, options, &err) == STATUS_OK ? session_report(session)
                                                            : cli_fail(&err);
}
