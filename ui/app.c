#include "ui/app.h"

#include <stdlib.h>

#include "base/clock.h"
#include "folder/folder.h"
#include "ui/dialogs.h"
#include "ui/review/docket.h"
#include "ui/review/guesswork.h"
#include "ui/views/views.h"

enum { MOST_WARNING_BYTES = 4000 };

static const double seconds_between_refreshes = 1;

static enum status new_states(struct app *app, struct error *err)
{
    size_t count = 0;
    while (views[count].view)
        count++;
    if (!(app->states = calloc(count + 1, sizeof *app->states)))
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        if (!(app->states[i] = calloc(1, MAX(views[i].view->state_size, 1))))
            return error_memory(err);
    return STATUS_OK;
}

static void free_states(struct app *app)
{
    for (size_t i = 0; app->states && app->states[i]; i++) {
        const struct view *view = views[i].view;
        if (view->end_visit)
            view->end_visit(app->states[i]);
        if (view->end_run)
            view->end_run(app->states[i]);
        if (view->end)
            view->end(app->states[i]);
        free(app->states[i]);
    }
    free(app->states);
}

static enum status open_audit(struct app *app, const struct ui_audit *audit, struct error *err)
{
    TRY(docket_new(audit, &app->context.audit, err));
    app->tabs = TABS_OF_AUDIT;
    finding_views_open(&app->context);
    return STATUS_OK;
}

static enum status open_guesses(struct app *app, const struct ui_guesses *guesses,
                                struct error *err)
{
    TRY(guesswork_new(guesses, &app->context.guesses, err));
    app->tabs = TABS_OF_GUESSES;
    context_show_home(&app->context);
    return STATUS_OK;
}

static enum status open_evaluation(struct app *app, const struct ui_evaluation *evaluation)
{
    app->context.evaluation = evaluation;
    app->tabs = TABS_OF_EVALUATION;
    context_show_home(&app->context);
    return STATUS_OK;
}

static enum status open_first(struct app *app, struct ui_options options, struct error *err)
{
    const char *folder = options.run;
    if (options.audit)
        return open_audit(app, options.audit, err);
    if (options.guesses)
        return open_guesses(app, options.guesses, err);
    if (options.evaluation)
        return open_evaluation(app, options.evaluation);
    if (folder && folder_is_study(folder))
        return app_open_study(app, folder, err);
    if (folder)
        TRY(link_open(folder, true, &app->link, err));
    context_show(&app->context, app->has_engine || folder ? &train_view : &runs_view);
    return STATUS_OK;
}

struct app *app_new(struct ui_options options, struct ui_result *result)
{
    struct app *app = calloc(1, sizeof *app);
    if (!app) {
        error_memory(&result->failure);
        return NULL;
    }
    app->context =
        (struct context){.board = options.run ? &app->linked_board : &app->own_board, .app = app};
    app->own = options.channel;
    app->has_engine = options.has_engine;
    app->own_study = options.has_worker ? options.run : NULL;
    app->own_board.finished = !options.has_engine;
    app->result = result;
    app->theme = theme_start();
    app->views = views;
    if (new_states(app, &result->failure) != STATUS_OK ||
        open_first(app, options, &result->failure) != STATUS_OK) {
        free_states(app);
        free(app);
        return NULL;
    }
    return app;
}

void app_free(struct app *app)
{
    if (!app)
        return;
    if (app->link && !app->has_engine)
        app->result->folder = app->linked_board.run.folder;
    app->result->study = app->roster.board.study.folder;
    if (app->context.audit)
        app->result->undecided = docket_count_undecided(app->context.audit);
    docket_free(app->context.audit);
    guesswork_free(app->context.guesses);
    link_close(app->link);
    app_close_study(app);
    job_end(&app->job);
    data_watch_end(&app->watch);
    board_free(&app->linked_board);
    board_free(&app->own_board);
    free_states(app);
    free(app);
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
    while ((app->link || app->lookout) && take_own_event(app, event))
        if (event->type == EVENT_STATE && event->state >= STATE_DIVERGED &&
            event->state != STATE_DONE)
            context_open_run(&app->context, NULL);
    if (!app->link)
        return take_own_event(app, event);
    if (!channel_next_event(link_channel(app->link), event))
        return false;
    board_take(app->context.board, event);
    if (event->type == EVENT_STARTED)
        app->refreshed_at = 0;
    return true;
}

bool app_take_keys(struct app *app)
{
    bool any = false;
    for (uint32_t key; !app_is_left(app) && (key = key_read()) != PRESS_NONE; any = true) {
        struct keymap keymap = dialog_keymap(app);
        if (!keymap_press(&keymap, &app->context, key) && app->dialog == DIALOG_PROMPT)
            prompt_edit(&app->prompt, key);
    }
    return any;
}

static void take_result(struct app *app)
{
    const struct view *view = app->shown->view;
    if (*app->job.run.text) {
        context_open_run(&app->context, app->job.run.text);
        job_end(&app->job);
    } else if (!app->job.has_failed && view->take_result &&
               view->take_result(&app->context, &app->job)) {
        app->dialog = DIALOG_NONE;
        job_end(&app->job);
    }
}

bool app_watch_data(struct app *app)
{
    const struct board *board = app->tabs == TABS_OF_RUN ? app->context.board : NULL;
    return data_watch_follow(&app->watch, board, !app->link && app->own_board.step == 0);
}

bool app_refresh(struct app *app, bool at_once)
{
    bool has_news = app_take_study_news(app) || job_is_running(&app->job);
    has_news |= app_watch_data(app);
    /* With no job of its own, job_poll() would reap the watch's. */
    if ((job_is_running(&app->job) || !job_is_running(&app->watch.look)) && job_poll(&app->job))
        take_result(app);
    const struct view *view = app->shown->view;
    double start = clock_seconds();
    bool is_choosing = app->dialog == DIALOG_PROMPT && app->prompt.choices.count > 0;
    if (!view->refresh || is_choosing ||
        (!at_once && start < app->refreshed_at + seconds_between_refreshes))
        return has_news;
    view->refresh(&app->context);
    /* A slow reading puts the next one off, so that many runs, or a slow disk, cost little. */
    app->refreshed_at = start + 50 * (clock_seconds() - start);
    return true;
}

static bool have_workers_left(const struct app *app)
{
    for (int i = 0; i < app->awaited_workers; i++)
        if (app->roster.board.study.workers[i].is_alive)
            return false;
    return true;
}

bool app_is_over(const struct app *app)
{
    const struct board *board = app->context.board;
    if (app_is_left(app) || app_is_visiting(app))
        return app_is_left(app);
    if (app->context.study)
        return app->quitting && have_workers_left(app);
    return board->finished && (app->quitting || (app->has_engine && board->state != STATE_DONE));
}
