#include "ui/app.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "ui/actions.h"
#include "ui/key.h"
#include "ui/views/views.h"

enum { MOST_WARNING_BYTES = 4000 };

static const double seconds_between_refreshes = 1;

struct app *app_new(struct ui_options options, struct ui_result *result)
{
    struct app *app = calloc(1, sizeof *app);
    if (!app) {
        error_memory(&result->failure);
        return NULL;
    }
    app->own = options.channel;
    app->has_engine = options.has_engine;
    app->own_board.finished = !options.has_engine;
    app->board = options.run ? &app->linked_board : &app->own_board;
    app->result = result;
    app->theme = theme_start();
    if (options.run && link_open(options.run, true, &app->link, &result->failure) != STATUS_OK) {
        free(app);
        return NULL;
    }
    if (!options.has_engine && !options.run)
        app_show(app, FOCUS_RUNS);
    return app;
}

void app_free(struct app *app)
{
    if (!app)
        return;
    if (!app->has_engine)
        app->result->folder = app->board->run.folder;
    link_close(app->link);
    job_end(&app->job);
    board_free(&app->linked_board);
    board_free(&app->own_board);
    file_cache_free(&app->files);
    catalog_free(&app->catalog);
    comparison_free(&app->comparison);
    free(app);
}

struct channel *app_channel(const struct app *app)
{
    return app->link ? link_channel(app->link) : app->own;
}

static bool take_own_event(struct app *app, struct event *event)
{
    struct ui_result *result = app->result;
    if (!channel_next_event(app->own, event))
        return false;
    board_take(&app->own_board, event);
    result->saw_finish = app->own_board.finished;
    if (event->type == EVENT_STARTED)
        result->folder = event->started.folder;
    if (event->type == EVENT_NOTICE && event->notice.level == NOTICE_WARNING &&
        result->warnings->length < MOST_WARNING_BYTES)
        text_printf(result->warnings, "%s\n", event->notice.text);
    return true;
}

/* The engine's run comes back on screen when it needs the user. */
bool app_take_event(struct app *app, struct event *event)
{
    while (app->link && take_own_event(app, event))
        if (event->type == EVENT_STATE && event->state >= STATE_DIVERGED &&
            event->state != STATE_DONE)
            app_open(app, NULL);
    if (!app->link)
        return take_own_event(app, event);
    if (!channel_next_event(link_channel(app->link), event))
        return false;
    board_take(app->board, event);
    if (event->type == EVENT_STARTED)
        app->refreshed_at = 0;
    return true;
}

bool app_take_keys(struct app *app)
{
    bool any = false;
    for (uint32_t key; !app->result->detached && (key = key_read()) != PRESS_NONE; any = true)
        actions_dispatch(app, key);
    return any;
}

/* What a command that trains has printed names its run. */
static void open_started(struct app *app)
{
    cJSON *answer;
    if (json_parse(text_string(&app->job.output), app->job.output.length, JSON_STRICT, &answer,
                   &(struct error){0}) != STATUS_OK)
        return;
    job_end(&app->job);
    app_open(app, json_string(answer, "run", ""));
    cJSON_Delete(answer);
}

bool app_refresh(struct app *app, bool at_once)
{
    bool had_job = job_is_running(&app->job);
    if (!had_job)
        job_reap_abandoned();
    else if (job_poll(&app->job) && app->job.starts_run && !app->job.has_failed)
        open_started(app);
    double start = clock_seconds();
    if (!views[app->view].refresh ||
        (!at_once && start < app->refreshed_at + seconds_between_refreshes))
        return had_job;
    views[app->view].refresh(app);
    /* A slow reading puts the next one off, so that many runs, or a slow disk, cost little. */
    app->refreshed_at = start + 50 * (clock_seconds() - start);
    return true;
}

bool app_is_over(const struct app *app)
{
    const struct board *board = app->board;
    if (app->has_engine && app->link)
        return app->result->detached;
    return app->result->detached ||
           (board->finished && (app->quitting || (app->has_engine && board->state != STATE_DONE)));
}

/* Other runs' histories are large, and malloc would keep their pages for as long as a run lasts. */
void app_show(struct app *app, enum focus view)
{
    if (view != FOCUS_COMPARISON)
        comparison_free(&app->comparison);
    malloc_trim(0);
    app->view = app->focus = view;
    app->refreshed_at = app->model_asked_at = 0;
}

void app_open(struct app *app, const char *folder)
{
    struct link *link = NULL;
    struct error err;
    bool is_own =
        !folder || (app->has_engine && file_is_same(folder, app->own_board.run.folder.text));
    if (!is_own && link_open(folder, true, &link, &err) != STATUS_OK) {
        board_say(app->board, NOTICE_WARNING, "%s", err.message);
        return;
    }
    bool fixed_clock = app->board->fixed_clock;
    link_close(app->link);
    board_free(&app->linked_board);
    app->link = link;
    app->linked_board = (struct board){0};
    app->board = link ? &app->linked_board : &app->own_board;
    app->board->fixed_clock = fixed_clock;

    file_cache_free(&app->files);
    app->charts = (struct chart_options){app->charts.logarithmic, app->charts.smoothing};
    app->finder_cursor = 0;
    for (enum focus view = 0; view < FOCUS_TAB_COUNT; view++)
        if (view != FOCUS_RUNS)
            app->rows[view] = 0;
    app_show(app, link || app->has_engine ? FOCUS_TRAIN : FOCUS_RUNS);
}

void app_send(struct app *app, const struct command *command)
{
    struct board *board = app->board;
    if (board_why_idle(board) || !channel_post(app_channel(app), command)) {
        board_say(board, board->finished ? NOTICE_INFO : NOTICE_WARNING, "%s",
                  board_why_idle(board) ? board_why_idle(board) : "the run is over");
        return;
    }
    board_say(board, NOTICE_INFO, "%s …", command->text);
    app->quitting |= command->type == COMMAND_STOP && !app->link;
    if (command->type == COMMAND_PAUSE || command->type == COMMAND_RESUME)
        board->paused = command->type == COMMAND_PAUSE;
    if (command->type == COMMAND_LR_FIND && board->state != STATE_DIVERGED) {
        app->finder_cursor = 0;
        app_show(app, FOCUS_FINDER);
    }
}

void app_send_line(struct app *app, const char *line)
{
    struct command command;
    struct error err;
    if (command_parse(line, &command, &err) == STATUS_OK)
        app_send(app, &command);
    else
        board_say(app->board, NOTICE_WARNING, "%s", err.message);
}

void app_ask(struct app *app, struct question question, const char *label, const char *line)
{
    app->question = question;
    string_copy(app->prompt.label, sizeof app->prompt.label, label);
    prompt_set(&app->prompt, line);
    app->focus = FOCUS_PROMPT;
}

void app_start_job(struct app *app, const char *title, const char *const *words)
{
    struct error err;
    app->rows[FOCUS_JOB] = 0;
    if (job_start(&app->job, title, words, &err) == STATUS_OK)
        app->focus = FOCUS_JOB;
    else
        board_say(app->board, NOTICE_WARNING, "%s", err.message);
}

/* A value may have spaces, so one ends only before the next KEY=. */
static char *cut_setting(char **rest)
{
    char *setting = *rest;
    for (char *space = setting; (space = strchr(space, ' ')); space++) {
        size_t key = strspn(space + 1, "abcdefghijklmnopqrstuvwxyz0123456789_.");
        if (key > 0 && space[1 + key] == '=') {
            *space = '\0';
            *rest = space + 1;
            return string_trim(setting);
        }
    }
    *rest += strlen(setting);
    return string_trim(setting);
}

void app_start_run(struct app *app, const char *const *words, const char *settings)
{
    struct path line = path_format("%s", settings);
    const char *all[JOB_MOST_WORDS + 1] = {words[0], "--detach", "--json"};
    int count = 3;
    for (char *rest = string_trim(line.text); *rest; all[count++] = cut_setting(&rest)) {
        if (count > JOB_MOST_WORDS - 8) {
            board_say(app->board, NOTICE_WARNING, "that is too many settings");
            return;
        }
        all[count++] = "--set";
    }
    for (const char *const *word = words + 1; *word; word++)
        all[count++] = *word;
    app_start_job(app, words[0], all);
    app->job.starts_run = true;
}
