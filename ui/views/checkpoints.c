/* The Checkpoints view. */
#include <math.h>

#include "folder/checkpoint_folder.h"
#include "ui/views/views.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

static int count_of(const struct app *app)
{
    return (int)app->files.checkpoint_count;
}

/* NULL if there is none. */
static const struct checkpoint_file *chosen_of(const struct app *app)
{
    return count_of(app) > 0
               ? &app->files.checkpoints[MIN(app->rows[FOCUS_CHECKPOINTS], count_of(app) - 1)]
               : NULL;
}

/* Unless the cursor is at the top, it stays on its checkpoint as new ones come. */
void checkpoints_refresh(struct app *app)
{
    int *row = &app->rows[FOCUS_CHECKPOINTS];
    int64_t step = *row > 0 && chosen_of(app) ? chosen_of(app)->step : INT64_MAX;
    file_cache_read_checkpoints(&app->files, app->board->run.folder.text);
    *row = 0;
    while (*row < count_of(app) - 1 && chosen_of(app) && chosen_of(app)->step > step)
        ++*row;
}

void checkpoints_scroll(struct app *app, uint32_t key)
{
    app->rows[FOCUS_CHECKPOINTS] = list_move(app->rows[FOCUS_CHECKPOINTS], count_of(app), key);
}

static double metric_at(const struct board *board, int64_t step)
{
    for (size_t i = board->landmark_count; i-- > 0 && board->landmarks[i].step >= step;)
        if (board->landmarks[i].step == step && board->landmarks[i].kind == LANDMARK_VALIDATION)
            return board->landmarks[i].metric;
    return (double)NAN;
}

void checkpoints_draw(const struct app *app, struct area area)
{
    const struct board *board = app->board;
    if (count_of(app) == 0) {
        view_draw_empty(area, "Checkpoints",
                        board_why_idle(board) ? "It has none."
                                              : "There are none yet; c saves one.");
        return;
    }
    struct panel panel = panel_begin(area, "Checkpoints");
    int chosen = app->rows[FOCUS_CHECKPOINTS], height = panel.inside.rect.height - 1,
        first = list_first(chosen, count_of(app), height);
    pen_printf(&(struct pen){panel.inside, 2}, STYLE_FAINT, "%11s %7s %9s %9s  %s", "step", "epoch",
               metric_names[board->plan.metric], "size", "saved");
    for (int i = first; i < MIN(count_of(app), first + height); i++) {
        const struct checkpoint_file *checkpoint = &app->files.checkpoints[i];
        struct pen pen = list_pen(panel.inside, 1 + i - first, i == chosen);
        pen_printf(&pen, i == chosen ? STYLE_STRONG : STYLE_PLAIN, "%11s %7.1f %9s %9s",
                   format_count(checkpoint->step).text,
                   (double)checkpoint->step / (double)MAX(board->plan.steps_per_epoch, 1),
                   view_score(metric_at(board, checkpoint->step)).text,
                   board->fixed_clock ? "1.0 MB" : format_bytes(checkpoint->bytes).text);
        pen_printf(&pen, STYLE_FAINT, "  %s", board_date(board, checkpoint->modified).text);
        pen_write(&pen, STYLE_VALIDATION, checkpoint->is_best ? "  ★ best" : "");
        pen_write(&pen, STYLE_KEY, checkpoint->is_latest ? "  latest" : "");
    }
    panel_end(&panel, list_position(chosen, count_of(app)).text);
}

static struct path file_of(const struct app *app)
{
    return checkpoint_folder_path(app->board->run.folder.text, chosen_of(app)->step);
}

/* On the split that chooses: a test's score should not. Beside a live run it takes one thread. */
void checkpoints_evaluate(struct app *app, uint32_t key)
{
    (void)key;
    if (!chosen_of(app))
        return;
    const struct board *board = app->board;
    struct path file = file_of(app);
    app_start_job(app, path_format("Evaluating step %lld", (long long)chosen_of(app)->step).text,
                  (const char *const[]){
                      "eval", "--split",
                      split_names[board->run.samples[SPLIT_VAL] > 0 ? SPLIT_VAL : SPLIT_TEST],
                      "--set", board->finished ? "runtime.threads=0" : "runtime.threads=1", "--",
                      file.text, NULL});
}

static void export_to(struct app *app, const char *name)
{
    if (path_exists(name)) {
        board_say(app->board, NOTICE_WARNING, "%s exists; choose another name", name);
        return;
    }
    app_start_job(
        app, "Export",
        (const char *const[]){"export", "-o", name, "--", app->question.subject.text, NULL});
}

void checkpoints_export(struct app *app, uint32_t key)
{
    (void)key;
    if (chosen_of(app))
        app_ask(app, (struct question){export_to, file_of(app)}, "export to: ",
                path_format("%s-%lld.safetensors", app->board->run.name,
                            (long long)chosen_of(app)->step)
                    .text);
}

void checkpoints_fork(struct app *app, uint32_t key)
{
    (void)key;
    if (chosen_of(app))
        runs_ask_fork(app, app->board->run.folder.text, chosen_of(app)->step);
}
