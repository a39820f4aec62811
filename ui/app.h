/* The workbench apart from where its keys come from: a terminal and a script both drive this. */
#pragma once

#include "remote/link.h"
#include "ui/board.h"
#include "ui/catalog.h"
#include "ui/comparison.h"
#include "ui/file_cache.h"
#include "ui/job.h"
#include "ui/ui.h"
#include "ui/widgets/prompt.h"

/* What has the keyboard: a view, or something that lies over one. */
enum focus {
    FOCUS_TRAIN,
    FOCUS_EVAL,
    FOCUS_FINDER,
    FOCUS_CHECKPOINTS,
    FOCUS_MODEL,
    FOCUS_RUNS,
    FOCUS_LOG,
    FOCUS_TAB_COUNT,
    FOCUS_CHART = FOCUS_TAB_COUNT, /* these two are under the tabs Train and Runs */
    FOCUS_COMPARISON,
    FOCUS_VIEW_COUNT,
    FOCUS_HELP = FOCUS_VIEW_COUNT,
    FOCUS_PROMPT,
    FOCUS_QUIT,
    FOCUS_JOB,
    FOCUS_COUNT
};

/* How the charts are drawn, and which part of which one fills the screen. */
struct chart_options {
    bool logarithmic;
    int smoothing; /* one of CHART_SMOOTHINGS */
    enum track track;
    int64_t first, span; /* the steps after `first`; a span of 0 is all of them */
    int64_t cursor;      /* 0 follows the latest step */
};

struct app;

/* What the prompt is asking for, if it is not a command. */
struct question {
    void (*answer)(struct app *app, const char *line);
    struct path subject;
    int64_t step;
};

struct app {
    struct channel *own;       /* the caller's */
    bool has_engine;           /* behind that */
    struct link *link;         /* to the run that is shown, unless that is the engine's */
    struct board own_board;    /* kept up to date, even while another run is shown */
    struct board linked_board; /* empty without a link */
    struct board *board;       /* whichever of the two is shown */
    struct ui_result *result;
    struct theme theme;

    enum focus view, focus;
    int rows[FOCUS_COUNT]; /* the chosen one, or the first that is shown */
    struct chart_options charts;
    bool shows_cases;     /* the Eval view, where there is no room for those and the classes */
    double finder_cursor; /* a rate; 0 while it follows the sweep or its suggestion */
    char sought[COMMAND_LONGEST]; /* in the log */
    struct prompt prompt;
    struct question question;
    struct file_cache files;
    struct catalog catalog;
    struct comparison comparison;
    struct job job;
    double refreshed_at, model_asked_at;
    bool quitting; /* it closes as soon as the run has finished */
};

/* Call it once curses has started. NULL on failure, which `result` then says. */
struct app *app_new(struct ui_options options, struct ui_result *result);
void app_free(struct app *app);

/* Of the run that is shown. */
struct channel *app_channel(const struct app *app);

/* Takes one of its events, if there is one, and leaves it in `event`. */
bool app_take_event(struct app *app, struct event *event);

/* Handles the keys that curses has. Returns whether there were any. */
bool app_take_keys(struct app *app);

/* Looks after the job, and reads again what the view shows of files: `at_once`, or if that was a
 * while ago. Returns whether the screen may have changed. */
bool app_refresh(struct app *app, bool at_once);

/* A run that is done, or that is only being looked at, stays on screen until the user quits. Any
 * other end of the engine's run closes the workbench. */
bool app_is_over(const struct app *app);

/* Posts a command, and says so at once: the engine answers only between steps. */
void app_send(struct app *app, const struct command *command);

/* The same for one as it is typed. A mistake in it is said on screen. */
void app_send_line(struct app *app, const char *line);

void app_show(struct app *app, enum focus view);

/* Shows another run; or with NULL the engine's again, or none. A failure is said on screen. */
void app_open(struct app *app, const char *folder);

/* Opens the prompt with a label, in place of the colon, and `line` typed already. */
void app_ask(struct app *app, struct question question, const char *label, const char *line);

/* Runs `stoker WORDS...` in a dialog; they end in NULL. */
void app_start_job(struct app *app, const char *title, const char *const *words);

/* The same for `words` that train, with these `settings`, KEY=VALUE each. The run is then shown. */
void app_start_run(struct app *app, const char *const *words, const char *settings);

/* screen.c: draws everything. curses then sends the terminal only what changed. */
void app_draw(const struct app *app);
