/* The Checkpoints view. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "folder/checkpoint_folder.h"
#include "ui/launch.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

struct checkpoint_file {
    int64_t step;
    double bytes, modified;
    bool is_best, is_latest;
};

struct checkpoints {
    struct checkpoint_file *files; /* the newest first */
    size_t capacity;
    int count, row;
};

/* NULL if there is none. */
static const struct checkpoint_file *selected_of(const struct checkpoints *list)
{
    return list->count > 0 ? &list->files[MIN(list->row, list->count - 1)] : NULL;
}

static void read_files(struct checkpoints *list, const char *run)
{
    struct path best = path_join(run, FOLDER_CHECKPOINTS "/" CHECKPOINT_BEST);
    struct saved_steps saved;
    checkpoint_folder_list(run, &saved, &(struct error){0});
    list->count = 0;
    bool has_room = memory_reserve(&list->files, &list->capacity, saved.count, sizeof *list->files);
    for (size_t i = 0; has_room && i < saved.count; i++) {
        struct path path = checkpoint_folder_path(run, saved.steps[i]);
        struct stat info;
        if (stat(path.text, &info) == 0)
            list->files[list->count++] = (struct checkpoint_file){
                saved.steps[i], (double)info.st_size, (double)info.st_mtime,
                file_is_same(path.text, best.text), i == 0};
    }
    free(saved.steps);
}

/* Unless the cursor is at the top, it stays on its checkpoint as new ones come. */
static void refresh(struct context *context)
{
    struct checkpoints *list = context->state;
    int64_t step = list->row > 0 && list->count > 0 ? selected_of(list)->step : INT64_MAX;
    read_files(list, context->board->run.folder.text);
    list->row = 0;
    while (list->row < list->count - 1 && list->files[list->row].step > step)
        list->row++;
}

static void scroll(struct context *context, uint32_t key)
{
    struct checkpoints *list = context->state;
    list->row = list_move(list->row, list->count, key);
}

static double metric_at(const struct board *board, int64_t step)
{
    const struct score_mark *marks = board->score_marks;
    for (size_t i = board->score_mark_count; i-- > 0 && marks[i].step >= step;)
        if (marks[i].step == step && marks[i].split == SPLIT_VAL)
            return marks[i].metric;
    return (double)NAN;
}

static void draw(const struct context *context, struct area area)
{
    const struct checkpoints *list = context->state;
    const struct board *board = context->board;
    if (list->count == 0) {
        panel_draw_empty(area, "Checkpoints",
                         board_why_idle(board) ? "It has none."
                                               : "There are none yet; c saves one.");
        return;
    }
    struct panel panel = panel_begin(area, "Checkpoints");
    int selected = list->row, height = panel.inside.rect.height - 1,
        first = list_first(selected, list->count, height);
    const char *metric = metric_table[board->plan.metric].name;
    int width = MAX((int)strlen(metric), 9);
    pen_printf(&(struct pen){panel.inside, 2}, STYLE_FAINT, "%11s %7s %*s %9s  %s", "step", "epoch",
               width, metric, "size", "saved");
    for (int i = first; i < MIN(list->count, first + height); i++) {
        const struct checkpoint_file *checkpoint = &list->files[i];
        struct pen pen = list_pen(panel.inside, 1 + i - first, i == selected);
        pen_printf(&pen, i == selected ? STYLE_STRONG : STYLE_PLAIN, "%11s %7.1f %*s %9s",
                   format_count(checkpoint->step).text,
                   (double)checkpoint->step / (double)MAX(board->plan.steps_per_epoch, 1), width,
                   label_score(board->plan.metric, metric_at(board, checkpoint->step)).text,
                   board->fixed_clock ? "1.0 MB" : format_bytes(checkpoint->bytes).text);
        pen_printf(&pen, STYLE_FAINT, "  %s", board_date(board, checkpoint->modified).text);
        pen_write(&pen, STYLE_VALIDATION, checkpoint->is_best ? "  ★ best" : "");
        pen_write(&pen, STYLE_KEY, checkpoint->is_latest ? "  latest" : "");
    }
    panel_end(&panel, list_position(selected, list->count).text);
}

/* The one that chooses: a test's score should not. */
static enum split_kind split_to_score(const struct board *board)
{
    return board->run.samples[SPLIT_VAL] > 0 ? SPLIT_VAL : SPLIT_TEST;
}

static void evaluate(struct context *context, uint32_t key)
{
    (void)key;
    const struct board *board = context->board;
    const struct checkpoint_file *selected = selected_of(context->state);
    if (!selected)
        return;
    struct job_request request = {
        .kind = JOB_EVALUATE,
        .subject = checkpoint_folder_path(board->run.folder.text, selected->step),
        .split = split_to_score(board),
        .spares_cores = !board->finished,
    };
    context_start_job(context, path_format("Evaluating step %lld", (long long)selected->step).text,
                      &request);
}

static void browse(struct context *context, uint32_t key)
{
    (void)key;
    const struct checkpoint_file *selected = selected_of(context->state);
    if (selected)
        eval_view_open_checkpoint(context, selected->step, split_to_score(context->board));
}

static void export_to(struct context *context, const char *name, struct job_request *request)
{
    request->destination = name;
    if (path_exists(name))
        board_notify(context->board, NOTICE_WARNING, "%s exists; choose another name", name);
    else
        context_start_job(context, "Export", request);
}

static void ask_to_export(struct context *context, uint32_t key)
{
    (void)key;
    const struct started_event *run = &context->board->run;
    const struct checkpoint_file *selected = selected_of(context->state);
    if (!selected)
        return;
    struct path name = path_format("%s-%lld.safetensors", run->name, (long long)selected->step);
    struct question question = {
        .label = "export to: ",
        .line = name.text,
        .answer = export_to,
        .request = {JOB_EXPORT, checkpoint_folder_path(run->folder.text, selected->step)},
    };
    context_ask(context, &question);
}

static void ask_to_fork(struct context *context, uint32_t key)
{
    (void)key;
    const struct checkpoint_file *selected = selected_of(context->state);
    if (selected)
        launch_ask(context, JOB_FORK, context->board->run.folder.text, selected->step);
}

static void end_run(void *state)
{
    struct checkpoints *list = state;
    free(list->files);
    *list = (struct checkpoints){0};
}

/* clang-format off */
static const struct action actions[] = {
    SCROLL_ACTION(scroll),
    {{PRESS_ENTER}, "Enter", "evaluate", "Evaluate this one", evaluate},
    {{'m'}, "m", "mistakes", "Browse its mistakes", browse},
    {{'x'}, "x", "export", "Export its weights", ask_to_export},
    {{'F'}, "F", "fork", "Start a new run from it", ask_to_fork},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view checkpoints_view = {
    .title = "Checkpoints",
    .state_size = sizeof(struct checkpoints),
    .actions = actions,
    .draw = draw,
    .refresh = refresh,
    .end_run = end_run,
};
