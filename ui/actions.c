#include "ui/actions.h"

#include <curses.h>
#include <signal.h>

#include "ui/app.h"
#include "ui/launch.h"

static void toggle_pause(struct context *context, uint32_t key)
{
    (void)key;
    context_send_line(context, context->board->paused ? "resume" : "pause");
}

void action_steer_study(struct context *context, uint32_t key)
{
    const struct scoreboard *board = &context->study->board;
    if (board->workers == 0)
        launch_ask_study(context, board->study.folder.text);
    else
        context_send_line(context, board->study.is_paused || key == 'r' ? "resume" : "pause");
}

void action_send(struct context *context, uint32_t key)
{
    static const char *const lines[] = {['c'] = "checkpoint",
                                        ['e'] = "eval",
                                        ['f'] = "lr-find",
                                        ['g'] = "lr-find grid",
                                        ['t'] = "lr-find tpe"};
    context_send_line(context, lines[key]);
}

void action_cancel_or_go_back(struct context *context, uint32_t key)
{
    (void)key;
    if (context->board->state == STATE_EVALUATING || context->board->state == STATE_SEARCHING)
        context_send_line(context, "cancel");
    else if (context->app->lookout)
        context_go_back(context);
}

void action_restyle_charts(struct context *context, uint32_t key)
{
    struct chart_style *charts = &context->charts;
    if (key == 's')
        charts->smoothing = (charts->smoothing + 1) % CHART_SMOOTHINGS;
    else
        charts->logarithmic ^= true;
    board_notify(context->board, NOTICE_INFO, "smoothing %s, %s scale",
                 chart_smoothings[charts->smoothing].name, charts->logarithmic ? "log" : "linear");
}

static void fork_on_changes(struct context *context, uint32_t key)
{
    (void)key;
    const struct data_watch *watch = &context->app->watch;
    struct job_request request = {JOB_FORK, watch->run, UNSET, .data = watch->data.text,
                                  .settings = ""};
    if (*watch->news)
        context_start_job(context, "fork on the changed data", &request);
    else
        board_notify(context->board, NOTICE_INFO, "no change has been seen in this run's data");
}

static void open_prompt(struct context *context, uint32_t key)
{
    (void)key;
    context_ask(context, &(struct question){"", ""});
}

static void show_help(struct context *context, uint32_t key)
{
    (void)key;
    context->app->dialog = DIALOG_HELP;
    context->app->scrolled = 0;
}

void action_detach(struct context *context, uint32_t key)
{
    (void)key;
    struct app *app = context->app;
    const struct board *own = app->has_engine ? &app->own_board : context->board;
    if (own->finished && (app->has_engine || !app->lookout))
        board_notify(context->board, NOTICE_INFO, "%s", board_why_idle(own));
    else if (own->state == STATE_DIVERGED && app->has_engine)
        board_notify(context->board, NOTICE_WARNING,
                     "a diverged run cannot be detached; p rewinds it first");
    else
        app->result->detached = true;
}

/* From a visit, it first goes back. */
static void ask_to_quit(struct context *context, uint32_t key)
{
    (void)key;
    struct app *app = context->app;
    const struct roster *study = context->study;
    if (app_is_visiting(app))
        context_go_back(context);
    else if (study ? study->board.workers == 0 || study->board.state == STATE_DONE
                   : context->board->finished)
        app->quitting = true;
    else if (context->board->run.is_read_only || (app->link && !context->board->started))
        app->result->detached = true;
    else
        app->dialog = DIALOG_QUIT;
}

void action_stop(struct context *context, uint32_t key)
{
    struct command command = command_of(COMMAND_STOP);
    command.signal = key == PRESS_CTRL('C') ? SIGINT : 0;
    context->app->dialog = DIALOG_NONE;
    context->app->quitting = true;
    if (context->study) {
        context->app->awaited_workers = context->study->board.study.worker_count;
        context_send_line(context, "stop");
    } else {
        context_send(context, &command);
    }
}

/* A terminal makes Ctrl-C a signal; only a script brings it here. It ends this process, and no
 * other's run. */
static void interrupt(struct context *context, uint32_t key)
{
    struct app *app = context->app;
    if (app->has_engine && app_is_visiting(app))
        context_open_run(context, NULL);
    if (app->has_engine)
        action_stop(context, key);
    else if (app->own_study)
        app->result->signal = SIGINT;
    else
        app->result->detached = true;
}

/* NULL if no tab has this key. */
static const struct view *view_of_tab(const struct app *app, uint32_t key)
{
    const struct view_row *row = app->views;
    while (row->view && (row->key != key || row->tabs != app->tabs))
        row++;
    return row->view;
}

void action_go_back(struct context *context, uint32_t key)
{
    (void)key;
    context_show(context, view_of_tab(context->app, context->app->shown->key));
}

/* The tabs' keys count up from 1. */
static void switch_tab(struct context *context, uint32_t key)
{
    const struct app *app = context->app;
    uint32_t count = 1;
    while (view_of_tab(app, '1' + count))
        count++;
    if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        key = '1' + (app->shown->key - '1' + (key == PRESS_TAB ? 1 : count - 1)) % count;
    if (!view_of_tab(app, key))
        return;
    if (app->tabs != TABS_OF_RUN || app->link || app->has_engine)
        context_show(context, view_of_tab(app, key));
    else
        board_notify(context->board, NOTICE_INFO, "no run is open; Enter opens one");
}

static void redraw(struct context *context, uint32_t key)
{
    (void)context;
    (void)key;
    clearok(curscr, TRUE);
}

const char *footer_unless_diverged(const struct context *context, const char *usual)
{
    return context->board->state == STATE_DIVERGED ? NULL : usual;
}

const char *footer_if_detachable(const struct context *context, const char *usual)
{
    if (context->study)
        return context->study->board.workers > 0 ? usual : NULL;
    return board_why_idle(context->board) ? NULL : footer_unless_diverged(context, usual);
}

static const char *pause_footer(const struct context *context, const char *usual)
{
    if (!context->board->paused)
        return usual;
    return context->board->state == STATE_DIVERGED ? "rewind" : "resume";
}

static const char *study_pause_footer(const struct context *context, const char *usual)
{
    const struct scoreboard *board = &context->study->board;
    return board->workers == 0 ? NULL : board->study.is_paused ? "resume" : usual;
}

static const char *quit_footer(const struct context *context, const char *usual)
{
    if (context->app->link && context->app->lookout)
        return "study";
    return app_is_visiting(context->app) ? "back" : usual;
}

/* clang-format off */
const struct action run_actions[] = {
    {{'p', ' '}, "p", "pause", "Pause, or resume", toggle_pause, true, pause_footer},
    {{'c'}, "c", "checkpoint", "Save a checkpoint, and keep it", action_send, true, footer_unless_diverged},
    {{'f'}, "f", NULL, NULL, action_send, true},
    {{'e'}, "e", "eval", "Evaluate on the validation set", action_send, true},
    {{':'}, ":", "command", "Type a command; Tab completes", open_prompt, true},
    {{'U'}, "U", NULL, "Fork, if the data has changed", fork_on_changes},
    {{'d'}, "d", "detach", "Detach; training continues", action_detach, false, footer_if_detachable},
    {{'1', '2', '3', '4', '5', '6', '7', '8', '9'}, "1-9", NULL, NULL, switch_tab},
    {{PRESS_TAB, PRESS_BACK_TAB}, "Tab", NULL, "Next view (or press a number)", switch_tab},
    {{PRESS_ESCAPE}, "Esc", NULL, NULL, action_cancel_or_go_back},
    {{'?', PRESS_F1}, "?", "help", "This help", show_help},
    {{'q'}, "q", "quit", "Quit (asks before stopping)", ask_to_quit, false, quit_footer},
    {{PRESS_NONE}},
};

const struct action study_actions[] = {
    {{'p'}, "p", "pause", "Pause the study, or resume", action_steer_study, false, study_pause_footer},
    {{'d'}, "d", "detach", "Detach; the study continues", action_detach, false, footer_if_detachable},
    {{':'}, ":", "command", "Type a command; Tab completes", open_prompt},
    {{'1', '2', '3', '4'}, "1-4", NULL, NULL, switch_tab},
    {{PRESS_TAB, PRESS_BACK_TAB}, "Tab", NULL, "Next view (or press a number)", switch_tab},
    {{'?', PRESS_F1}, "?", "help", "This help", show_help},
    {{'q'}, "q", "quit", "Quit (asks before stopping)", ask_to_quit, false, quit_footer},
    {{PRESS_NONE}},
};

const struct action audit_actions[] = {
    {{'1', '2', '3', '4', '5'}, "1-5", NULL, NULL, switch_tab},
    {{PRESS_TAB, PRESS_BACK_TAB}, "Tab", NULL, "Next kind (or press a number)", switch_tab},
    {{'?', PRESS_F1}, "?", "help", "This help", show_help},
    {{'q'}, "q", "quit", "Quit (everything is saved)", ask_to_quit},
    {{PRESS_NONE}},
};

const struct action lone_actions[] = {
    {{'?', PRESS_F1}, "?", "help", "This help", show_help},
    {{'q'}, "q", "quit", "Quit (everything is saved)", ask_to_quit},
    {{PRESS_NONE}},
};

const struct action global_actions[] = {
    {{PRESS_CTRL('L')}, "Ctrl-L", NULL, NULL, redraw},
    {{PRESS_CTRL('C')}, "Ctrl-C", NULL, NULL, interrupt},
    {{PRESS_NONE}},
};
/* clang-format on */
