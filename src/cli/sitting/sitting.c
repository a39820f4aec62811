#include "cli/sitting/sitting.h"

#include <poll.h>

#include "cli/sitting/keeper.h"
#include "cli/sitting/signals.h"
#include "comm/comm.h"
#include "run/plain_log.h"

enum status sitting_begin(struct sitting *sitting, const struct arguments *arguments,
                          struct error *err)
{
    const char *const *given = arguments->given;
    *sitting = (struct sitting){arguments};
    if (comm_ranks().count > 1 && (given[OPTION_SCRIPT] || given[OPTION_DETACH]))
        return error_set(err, ERR_INPUT, "--script and --detach are for a single process");
    if (comm_ranks().count > 1)
        return STATUS_OK;
    if (given[OPTION_SCRIPT])
        TRY(script_load(given[OPTION_SCRIPT], &sitting->script, err));
    sitting->has_workbench =
        sitting->script || (!given[OPTION_HEADLESS] && !given[OPTION_DETACH] && ui_has_terminal());
    return sitting->has_workbench || given[OPTION_DETACH] ? keeper_fork(err) : STATUS_OK;
}

void sitting_end(struct sitting *sitting)
{
    script_free(sitting->script);
    folder_close(&sitting->folder);
    text_free(&sitting->warnings);
}

static void leave_terminal(struct sitting *sitting, const char *folder)
{
    sitting->detached = true;
    sitting_report_detached(sitting, folder);
    keeper_release(*folder ? path_join(folder, FOLDER_LOG).text : NULL);
}

/* Errors are left out: a run that nobody attends ends on one, and the report gives it. */
static FILE *stream_for(const struct sitting *sitting, const struct event *event)
{
    enum notice_level level = event->type == EVENT_NOTICE ? event->notice.level : NOTICE_INFO;
    if (level == NOTICE_ERROR)
        return NULL;
    return level == NOTICE_WARNING || sitting->arguments->given[OPTION_JSON] ? stderr : stdout;
}

/* Takes events to the last. With --detach it leaves as soon as the run is known to be sound. */
static void watch_plainly(struct sitting *sitting, struct channel *channel, bool prints)
{
    bool will_leave = sitting->arguments->given[OPTION_DETACH];
    struct plain_log log = {0};
    struct text line = {0};
    struct path folder = {""};
    for (struct event event = {EVENT_STATE}; event.type != EVENT_FINISHED;) {
        while (!channel_next_event(channel, &event))
            poll(&(struct pollfd){channel_descriptor(channel), POLLIN}, 1, -1);
        text_clear(&line);
        plain_log_add(&log, &event, &line);
        FILE *stream = stream_for(sitting, &event);
        if (prints && stream && line.length > 0) {
            fputs(line.data, stream);
            fflush(stream);
        }
        if (event.type == EVENT_STARTED)
            folder = event.started.folder;
        if (will_leave && event.type == EVENT_STATE && event.state == STATE_TRAINING) {
            leave_terminal(sitting, folder.text);
            will_leave = prints = false;
        }
    }
    text_free(&line);
    plain_log_free(&log);
}

static void watch_in_workbench(struct sitting *sitting, struct channel *channel,
                               struct ui_signals *signals)
{
    struct ui_result result = {.warnings = &sitting->warnings};
    if (sitting->script)
        ui_run_script((struct ui_options){channel, true}, sitting->script, &result);
    else
        ui_run((struct ui_options){channel, true}, signals, &result);
    sitting->watch_failure = result.failure;
    fputs(text_string(&result.failed_screen), stderr);
    text_free(&result.failed_screen);
    if (result.saw_finish)
        return;

    struct command command = command_of(result.detached ? COMMAND_LEAVE : COMMAND_STOP);
    channel_post(channel, &command);
    if (result.detached) {
        cli_warn(&sitting->warnings);
        leave_terminal(sitting, result.folder.text);
    }
    watch_plainly(sitting, channel, false);
}

enum status sitting_run(struct sitting *sitting, struct engine_options options, struct error *err)
{
    options.folder = &sitting->folder;
    options.out = sitting->arguments->given[OPTION_OUT];
    options.deadline = sitting->arguments->deadline;
    options.attended = sitting->has_workbench;
    options.held = sitting->script != NULL;

    struct signals signals = {.has_engine = true};
    struct engine *engine;
    TRY(channel_new(&signals.channel, err));
    enum status status = signals_start(&signals, err);
    if (status == STATUS_OK)
        status = engine_start(&options, signals.channel, &engine, err);
    if (status == STATUS_OK) {
        if (sitting->has_workbench)
            watch_in_workbench(sitting, signals.channel, &signals.for_ui);
        else
            watch_plainly(sitting, signals.channel, true);
        engine_join(engine, &sitting->outcome);
    }
    signals_stop();
    channel_free(signals.channel);
    return status;
}

int sitting_train(struct sitting *sitting, struct engine_options options)
{
    struct error err;
    options.stop_at = sitting->arguments->counts[OPTION_STOP_AT];
    return sitting_run(sitting, options, &err) == STATUS_OK ? sitting_report(sitting)
                                                            : cli_fail(&err);
}
