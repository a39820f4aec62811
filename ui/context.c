#include "ui/context.h"

#include <assert.h>
#include <malloc.h>

#include "base/file.h"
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
            row->view->on_command(context, command);
}

void context_send_line(struct context *context, const char *line)
{
    struct command command;
    struct error err;
    if (command_parse(line, &command, &err) == STATUS_OK)
        context_send(context, &command);
    else
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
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
    for (app->shown = app->views; app->shown->view != view; app->shown++)
        assert(app->shown->view);
    context->state = app->states[app->shown - app->views];
    app->dialog = DIALOG_NONE;
    app->refreshed_at = 0;
}

void context_show_home(struct context *context)
{
    context_show(context, context->app->views[0].view);
}

void context_open_run(struct context *context, const char *folder)
{
    struct app *app = context->app;
    struct link *link = NULL;
    struct error err;
    bool is_own =
        !folder || (app->has_engine && file_is_same(folder, app->own_board.run.folder.text));
    if (!is_own && link_open(folder, true, &link, &err) != STATUS_OK) {
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
        return;
    }
    bool fixed_clock = context->board->fixed_clock;
    link_close(app->link);
    board_free(&app->linked_board);
    app->link = link;
    app->linked_board = (struct board){0};
    context->board = link ? &app->linked_board : &app->own_board;
    context->board->fixed_clock = fixed_clock;
    for (int i = 0; app->views[i].view; i++)
        if (app->views[i].view->end_run)
            app->views[i].view->end_run(app->states[i]);
    context_show_home(context);
}

void context_ask(struct context *context, const struct question *question)
{
    struct app *app = context->app;
    app->question = (struct question){.answer = question->answer, .request = question->request};
    string_copy(app->prompt.label, sizeof app->prompt.label, question->label);
    prompt_set(&app->prompt, question->line);
    app->prompt.hint = question->hint;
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
    app->job_row = 0;
    app->dialog = DIALOG_JOB;
}
