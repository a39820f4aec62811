/* All that a view may know of the workbench, and all that it may ask of it. What goes wrong in
 * these calls is said on screen. */
#pragma once

#include "protocol/command.h"
#include "remote/job.h"
#include "ui/board.h"
#include "ui/study/roster.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/choices.h"

struct view;

struct context {
    struct board *board;  /* of the run that is shown; else it has only a folder and a message */
    struct roster *study; /* that is shown, or NULL */
    struct docket *audit; /* likewise */
    struct guesswork *guesses;              /* likewise */
    const struct ui_evaluation *evaluation; /* likewise */
    const struct view *view;                /* that is shown */
    void *state;                            /* of that view */
    struct chart_style charts;
    struct app *app; /* the rest, which no view can look into */
};

/* Posts a command, and says so at once: the engine answers only between steps. */
void context_send(struct context *context, const struct command *command);

/* To the study, if one is shown. */
void context_send_line(struct context *context, const char *line);

/* Posts one that the user did not give, so it says nothing. */
void context_post(struct context *context, enum command_type type);

/* `view` has a row in the table of views. Afterwards `context->state` is that view's. */
void context_show(struct context *context, const struct view *view);

/* The first tab. */
void context_show_home(struct context *context);

/* Shows another run or a study, or with NULL the engine's run again. A study stays open behind the
 * runs that are opened from it. */
void context_open_run(struct context *context, const char *folder);

/* From a run to the study behind it, or else to what this process has started. */
void context_go_back(struct context *context);

struct question {
    const char *label; /* in place of the colon */
    const char *line;  /* typed already */
    const char *hint;  /* a literal, or NULL */

    /* Gets what was typed, and `request` back. It is not called if the user leaves the prompt. */
    void (*answer)(struct context *context, const char *line, struct job_request *request);
    struct job_request request;

    /* If there are any, the answer is the one that is picked, or what was typed if none fits. The
     * view is not refreshed meanwhile, so they may lie in its state. */
    struct choices choices;
};

/* Opens the prompt. The label and the line are copied. */
void context_ask(struct context *context, const struct question *question);

/* Shows it in a dialog. A run that it starts is then opened. */
void context_start_job(struct context *context, const char *title,
                       const struct job_request *request);
