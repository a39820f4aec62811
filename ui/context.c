#include "ui/context.h"

#include <assert.h>
#include <malloc.h>

#include "base/file.h"
#include "folder/folder.h"
#include "ui/app.h"

void context_send(struct context *context, const struct command *command)
{
    struct app *app = context->app;
    struct board *board = context->board;
    if (board_why_idle(board) || !channel_post(app_channel(app), command)) {
        board_notify(board, board->finished ? NOTICE_INFO : NOTICE_WARNING, "%s",
                     board_why_idle(board) ? board_why_idle(board) : "the run is over");
        return;
    }
    board_notify(board, NOTICE_INFO, "%s …", command->text);
    app->quitting |= command->type == COMMAND_STOP && !app->link;
    if (command->type == COMMAND_PAUSE || command->type == COMMAND_RESUME)
        board->paused = command->type == COMMAND_PAUSE;
    for (const struct view_row *row = app->views; row->view; row++)
        if (row->view->on_command)
            row->view->on_command(context, app->states[row - app->views], command);
}

void context_send_line(struct context *context, const char *line)
{
    struct command command;
    struct error err;
    if (context->study) {
        lookout_send(context->app->lookout, line);
        board_notify(context->board, NOTICE_INFO, "%s …", line);
    } else if (command_parse(line, &command, &err) == STATUS_OK) {
        context_send(context, &command);
    } else {
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
    }
}

void context_post(struct context *context, enum command_type type)
{
    struct command command = command_of(type);
    channel_post(app_channel(context->app), &command);
}

/* Other runs' histories are large, and malloc would keep their pages for as long as a run lasts. */
void context_show(struct context *context, const struct view *view)
{
    struct app *app = context->app;
    if (app->shown && app->shown->view->end_visit)
        app->shown->view->end_visit(context->state);
    malloc_trim(0);
    for (app->shown = app->views; app->shown->view != view || app->shown->tabs != app->tabs;
         app->shown++)
        assert(app->shown->view);
    context->view = view;
    context->state = app->states[app->shown - app->views];
    app->dialog = DIALOG_NONE;
    app->refreshed_at = 0;
}

void context_show_home(struct context *context)
{
    const struct view_row *row = context->app->views;
    while (row->tabs != context->app->tabs)
        row++;
    context_show(context, row->view);
}

/* Shows the link's run; or with none, the study if one is open, and else the engine's run. */
static void change_to(struct app *app, struct link *link)
{
    struct context *context = &app->context;
    bool fixed_clock = context->board->fixed_clock;
    if (app->link && !app->has_engine)
        app->result->folder = app->linked_board.run.folder;
    if (context->study)
        app->study_view = app->shown->view;
    link_close(app->link);
    board_free(&app->linked_board);
    app->link = link;
    app->linked_board = (struct board){0};
    context->study = app->lookout && !link ? &app->roster : NULL;
    app->tabs = context->study ? TABS_OF_STUDY : TABS_OF_RUN;
    context->board = link || app->lookout ? &app->linked_board : &app->own_board;
    context->board->fixed_clock = fixed_clock;
    if (context->study)
        context->board->run.folder = app->roster.board.study.folder;
    for (int i = 0; app->views[i].view; i++)
        if (app->views[i].view->end_run)
            app->views[i].view->end_run(app->states[i]);
    if (context->study && app->study_view)
        context_show(context, app->study_view);
    else
        context_show_home(context);
}

/* If its `stop` is refused, the workers will not leave. */
bool app_take_study_news(struct app *app)
{
    struct notice_event notice;
    if (!app->lookout)
        return false;
    bool has_changed = lookout_take(app->lookout, &app->roster.board, &notice);
    if (has_changed)
        roster_arrange(&app->roster);
    if (*notice.text)
        board_notify(app->context.board, notice.level, "%s", notice.text);
    if (*notice.text && notice.level != NOTICE_INFO && app->roster.board.workers > 0)
        app->quitting &= app->has_engine;
    return has_changed || *notice.text;
}

void app_close_study(struct app *app)
{
    roster_free(&app->roster);
    lookout_close(app->lookout);
    app->lookout = NULL;
    app->context.study = NULL;
    app->study_view = NULL;
}

enum status app_open_study(struct app *app, const char *folder, struct error *err)
{
    if (!app->lookout || !file_is_same(folder, app->roster.board.study.folder.text)) {
        struct lookout *lookout;
        TRY(lookout_open(folder, app->own, &lookout, err));
        app->is_own_study_open = app->own_study && file_is_same(folder, app->own_study);
        app_close_study(app);
        app->lookout = lookout;
        app->quitting &= app->has_engine;
        app->awaited_workers = 0;
        app_take_study_news(app);
    }
    change_to(app, NULL);
    context_show_home(&app->context);
    return STATUS_OK;
}

static enum status open_folder(struct app *app, const char *folder, struct error *err)
{
    struct link *link = NULL;
    if (folder && folder_is_study(folder))
        return app_open_study(app, folder, err);
    if (!folder || (app->has_engine && file_is_same(folder, app->own_board.run.folder.text)))
        app_close_study(app);
    else
        TRY(link_open(folder, true, &link, err));
    change_to(app, link);
    return STATUS_OK;
}

void context_open_run(struct context *context, const char *folder)
{
    struct error err;
    if (open_folder(context->app, folder, &err) != STATUS_OK)
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
}

void context_go_back(struct context *context)
{
    struct app *app = context->app;
    if (app->link && app->lookout)
        change_to(app, NULL);
    else
        context_open_run(context, app->own_study);
}

void context_ask(struct context *context, const struct question *question)
{
    struct app *app = context->app;
    app->question = (struct question){.answer = question->answer, .request = question->request};
    string_copy(app->prompt.label, sizeof app->prompt.label, question->label);
    prompt_set(&app->prompt, question->line);
    app->prompt.hint = question->hint;
    app->prompt.choices = question->choices;
    app->prompt.space = context->study ? &context->study->board.study.design.space : NULL;
    app->dialog = DIALOG_PROMPT;
}

void context_start_job(struct context *context, const char *title,
                       const struct job_request *request)
{
    struct app *app = context->app;
    struct error err;
    if (job_start(&app->job, request, &err) != STATUS_OK) {
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
        return;
    }
    string_copy(app->job_title, sizeof app->job_title, title);
    app->scrolled = 0;
    app->dialog = DIALOG_JOB;
}
