/* All that a view may know of the workbench, and all that it may ask of it. What goes wrong in
 * these calls is said on screen. */
#pragma once

#include "protocol/command.h"
#include "remote/job.h"
#include "ui/board.h"
#include "ui/widgets/chart.h"

struct view;

struct context {
    struct board *board; /* of the run that is shown */
    void *state;         /* of the view that is shown */
    struct chart_style charts;
    struct app *app; /* the rest, which no view can look into */
};

/* Posts a command, and says so at once: the engine answers only between steps. */
void context_send(struct context *context, const struct command *command);
void context_send_line(struct context *context, const char *line);

/* Posts one that the user did not give, so it says nothing. */
void context_post(struct context *context, enum command_type type);

/* `view` has a row in the table of views. Afterwards `context->state` is that view's. */
void context_show(struct context *context, const struct view *view);

/* The first view of the table. */
void context_show_home(struct context *context);

/* Shows another run, or with NULL the engine's again. */
void context_open_run(struct context *context, const char *folder);

struct question {
    const char *label; /* in place of the colon */
    const char *line;  /* typed already */
    const char *hint;  /* a literal, or NULL */

    /* Gets what was typed, and `request` back. It is not called if the user leaves the prompt. */
    void (*answer)(struct context *context, const char *line, struct job_request *request);
    struct job_request request;
};

/* Opens the prompt. The label and the line are copied. */
void context_ask(struct context *context, const struct question *question);

/* Shows it in a dialog. A run that it starts is then opened. */
void context_start_job(struct context *context, const char *title,
                       const struct job_request *request);
