/* The workbench apart from where its keys come from: a terminal and a script both drive this. Views
 * do not include it. */
#pragma once

#include "remote/link.h"
#include "ui/data_watch.h"
#include "ui/study/lookout.h"
#include "ui/ui.h"
#include "ui/view.h"
#include "ui/widgets/prompt.h"

/* What lies over the view, and has the keyboard. */
enum dialog { DIALOG_NONE, DIALOG_HELP, DIALOG_PROMPT, DIALOG_QUIT, DIALOG_JOB, DIALOG_COUNT };

struct app {
    struct context context;
    struct ui_result *result;
    struct theme theme;
    bool quitting; /* it closes as soon as the run has finished */

    struct channel *own;       /* the caller's */
    bool has_engine;           /* behind that */
    struct link *link;         /* to the run that is shown, unless that is the engine's */
    struct board own_board;    /* kept up to date, even while another run is shown */
    struct board linked_board; /* empty without a link */

    struct lookout *lookout; /* on the study that is open, shown or behind the link; or NULL */
    struct roster roster;
    const struct view *study_view; /* to come back to, or NULL */
    const char *own_study;         /* for which the caller has started a worker; or NULL */
    bool is_own_study_open;
    int awaited_workers; /* the first so many are to leave before it quits */

    enum tabs tabs; /* the set that is shown */
    const struct view_row *views, *shown;
    void **states; /* one for each of the views */
    double refreshed_at;

    enum dialog dialog;
    int scrolled; /* rows of a job's output; of the help, 1 shows its end */
    struct prompt prompt;
    struct question question; /* with no `answer`, the prompt takes a command */
    struct job job;
    char job_title[96];
    struct data_watch watch;
};

/* Call it once curses has started. NULL on failure, which `result` then says. */
struct app *app_new(struct ui_options options, struct ui_result *result);
void app_free(struct app *app);

/* Of the run that is shown. */
static inline struct channel *app_channel(const struct app *app)
{
    return app->link ? link_channel(app->link) : app->own;
}

/* Whether the engine's run, or a study, is out of sight behind what is shown. */
static inline bool app_is_visiting(const struct app *app)
{
    if (app->link)
        return app->has_engine || app->lookout;
    return app->lookout && (app->has_engine || (app->own_study && !app->is_own_study_open));
}

/* Whether the user has left without a question. */
static inline bool app_is_left(const struct app *app)
{
    return app->result->detached || app->result->signal;
}

/* context.c: opens a study and shows it; and closes any that is open. */
enum status app_open_study(struct app *app, const char *folder, struct error *err);
void app_close_study(struct app *app);

/* context.c: takes what the lookout has. Returns whether there was anything. */
bool app_take_study_news(struct app *app);

/* Takes one of its events, if there is one, and leaves it in `event`. */
bool app_take_event(struct app *app, struct event *event);

/* Handles the keys that curses has. Returns whether there were any. */
bool app_take_keys(struct app *app);

/* Looks after the watch on the data alone. Returns whether it has other news. */
bool app_watch_data(struct app *app);

/* Looks after the job and the study, and reads again what the view shows of files: `at_once`, or if
 * that was a while ago. Returns whether the screen may have changed. */
bool app_refresh(struct app *app, bool at_once);

/* A study, and a run that is done or that is only being looked at, stays on screen until the user
 * quits. Any other end of the engine's run closes the workbench. */
bool app_is_over(const struct app *app);

/* screen.c: draws everything. curses then sends the terminal only what changed. */
void app_draw(const struct app *app);
