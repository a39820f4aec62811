/* What lies over a view and takes its keys: the help, the prompt, a job's output, and the question
 * on quitting. */
#pragma once

#include "ui/app.h"
#include "ui/keymap.h"

/* Of the open dialog; or with none open, of the view. */
struct keymap dialog_keymap(const struct app *app);

void dialog_draw_help(const struct app *app, struct area area);
void dialog_draw_job(const struct app *app, struct area area);
void dialog_draw_quit(const struct context *context, struct area area);
