#include "ui/dialogs.h"

#include <string.h>

#include "ui/actions.h"
#include "ui/tabs.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { HELP_WIDTH = 76, KEY_WIDTH = 7, DIALOG_WIDTH = 54 };

/* In two columns, and only those that work in this view. `first` rows have scrolled away. */
static int draw_keys(const struct view_row *row, int first, struct area area)
{
    struct keymap keymap = keymap_of_view(row);
    int count = 0, index = 0;
    for (int i = 0; i < keymap.count; i++)
        count += keymap.actions[i]->help != NULL;
    int rows = (count + 1) / 2, half = area.rect.width / 2 + 1;
    for (int i = 0; i < keymap.count; i++) {
        const struct action *action = keymap.actions[i];
        if (!action->help)
            continue;
        struct rect column = {index / rows * half, 0, half - 1, rows};
        struct pen pen = {area_within(area, column), 0, index % rows - first};
        pen_write(&pen, STYLE_KEY, action->label);
        pen.column = KEY_WIDTH;
        pen_write_fitted(&pen, STYLE_PLAIN, action->help);
        index++;
    }
    return rows;
}

void dialog_draw_help(const struct app *app, struct area area)
{
    const struct view_row *row = app->shown;
    const struct tab_set *tabs = &tab_sets[row->tabs];
    int key_rows = draw_keys(row, 0, (struct area){area.theme});
    int other_rows = tabs->draw_help((struct area){area.theme, {.width = HELP_WIDTH}});
    struct panel panel = panel_dialog(area, path_format("Help: %s", row->view->title).text,
                                      HELP_WIDTH, key_rows + 1 + other_rows);
    int hidden = CLAMP(key_rows + 1 + other_rows - panel.inside.rect.height, 0, key_rows + 1);
    int first = app->scrolled ? hidden : 0;
    draw_keys(row, first, panel.inside);
    tabs->draw_help(
        area_within(panel.inside, (struct rect){0, key_rows + 1 - first, HELP_WIDTH, other_rows}));
    if (hidden > 0)
        panel_end(&panel, first > 0 ? "↑ more" : "↓ more");
}

static int count_lines(const char *text)
{
    int count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

void dialog_draw_job(const struct app *app, struct area area)
{
    enum { WIDEST = 130 };
    const struct job *job = &app->job;
    const struct view *view = app->shown->view;
    if (!job_is_running(job) && !job->has_failed && view->draw_result &&
        view->draw_result(&app->context, job, area))
        return;
    const char *line = text_string(&job->output);
    int count = count_lines(line), first = app->scrolled;
    struct panel panel =
        panel_dialog(area, app->job_title, MIN(area.rect.width - 4, WIDEST), count + 3);
    if (job_is_running(job))
        pen_write(&(struct pen){panel.inside}, STYLE_STRONG, "Working…");
    for (int index = 0, row = job_is_running(job); index < count && row < panel.inside.rect.height;
         index++, line = strchr(line, '\n') + 1) {
        struct area rest =
            area_within(panel.inside, (struct rect){0, row, WIDEST, area.rect.height});
        if (index < first)
            continue;
        struct path words = path_format("%.*s", (int)strcspn(line, "\n"), line);
        if (job->has_failed ||
            (count == 1 && paint_width(area.theme, words.text) > rest.rect.width))
            row += paint_wrapped(rest, job->has_failed ? STYLE_BAD : STYLE_PLAIN, words.text) - 1;
        else
            pen_write_fitted(&(struct pen){rest}, STYLE_PLAIN,
                             label_ellipsize(words.text, rest.rect.width).text);
        row++;
    }
    if (count > panel.inside.rect.height)
        panel_end(&panel, list_position(first, count).text);
}

static struct path quit_question(const struct context *context)
{
    if (context->study && context->study->board.workers > 1)
        return path_format("Save every trial and stop all %d workers?",
                           context->study->board.workers);
    return path_format("%s", context->study ? "Save every trial and stop the study?"
                             : context->board->state == STATE_DIVERGED
                                 ? "Stop? The checkpoints stay as they are."
                                 : "Save a checkpoint and stop?");
}

void dialog_draw_quit(const struct context *context, struct area area)
{
    struct panel panel = panel_dialog(area, "Quit", DIALOG_WIDTH, 5);
    paint_centred(panel.inside, 1, STYLE_STRONG, quit_question(context).text);
    paint_centred(panel.inside, 3, STYLE_PLAIN,
                  "y stops (`stoker resume` continues it). n cancels.");
}

static void close_dialog(struct context *context, uint32_t key)
{
    (void)key;
    context->app->dialog = DIALOG_NONE;
}

static void submit_prompt(struct context *context, uint32_t key)
{
    struct app *app = context->app;
    close_dialog(context, key);
    if (app->question.answer) {
        app->question.answer(context, prompt_answer(&app->prompt), &app->question.request);
    } else if (*app->prompt.line) {
        prompt_remember(&app->prompt);
        context_send_line(context, app->prompt.line);
    }
}

static void scroll_job(struct context *context, uint32_t key)
{
    struct app *app = context->app;
    app->scrolled = list_move(app->scrolled, count_lines(text_string(&app->job.output)), key);
}

static void scroll_help(struct context *context, uint32_t key)
{
    context->app->scrolled = list_move(context->app->scrolled, 2, key);
}

static void close_job(struct context *context, uint32_t key)
{
    job_end(&context->app->job);
    close_dialog(context, key);
}

static const char *stop_footer(const struct context *context, const char *usual)
{
    return context->board->state == STATE_DIVERGED ? "stop" : usual;
}

/* clang-format off */
static const struct action *const dialog_actions[DIALOG_COUNT] = {
    [DIALOG_HELP] = (const struct action[]){
        {SCROLL_KEYS, "↑ ↓", NULL, NULL, scroll_help},
        {{PRESS_ESCAPE, '?', 'q', PRESS_ENTER, PRESS_F1}, "Esc", "close", NULL, close_dialog},
        {{PRESS_NONE}},
    },
    [DIALOG_PROMPT] = (const struct action[]){
        {{PRESS_ENTER}, "Enter", NULL, NULL, submit_prompt},
        {{PRESS_ESCAPE}, "Esc", NULL, NULL, close_dialog},
        {{PRESS_NONE}},
    },
    [DIALOG_QUIT] = (const struct action[]){
        {{'y', PRESS_ENTER, 'q'}, "y", "checkpoint and stop", NULL, action_stop, false, stop_footer},
        {{'d'}, "d", "detach instead", NULL, action_detach, false, footer_if_detachable},
        {{'n', PRESS_ESCAPE}, "n", "stay", NULL, close_dialog},
        {{PRESS_NONE}},
    },
    [DIALOG_JOB] = (const struct action[]){
        {SCROLL_KEYS, "↑ ↓", "move", NULL, scroll_job},
        {{PRESS_ESCAPE, PRESS_ENTER, 'q'}, "Esc", "close", NULL, close_job},
        {{PRESS_NONE}},
    },
};
/* clang-format on */

struct keymap dialog_keymap(const struct app *app)
{
    return app->dialog == DIALOG_NONE ? keymap_of_view(app->shown)
                                      : keymap_of_dialog(dialog_actions[app->dialog]);
}
