/* The Runs view: every study and run, and the experiments from which to start one. */
#include <math.h>

#include "ui/catalog.h"
#include "ui/comparison.h"
#include "ui/launch.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { LEAST_NAME = 14, LONGEST_NAME = 40, FIGURES_WIDTH = 37 };

struct runs {
    struct catalog catalog;
    int row;
};

static int count_of(const struct runs *runs)
{
    return (int)runs->catalog.count;
}

static struct catalog_entry *selected_of(const struct runs *runs)
{
    return count_of(runs) > 0 ? &runs->catalog.entries[MIN(runs->row, count_of(runs) - 1)] : NULL;
}

/* The cursor stays on its entry. */
static void refresh(struct context *context)
{
    struct runs *runs = context->state;
    struct path name = path_format("%s", selected_of(runs) ? selected_of(runs)->name
                                                           : context->board->run.folder.text);
    catalog_read(&runs->catalog, context->board->run.folder.text);
    for (int i = count_of(runs) - 1; i >= 0; i--)
        if (string_equal(runs->catalog.entries[i].name, name.text))
            runs->row = i;
}

static void scroll(struct context *context, uint32_t key)
{
    struct runs *runs = context->state;
    runs->row = list_move(runs->row, count_of(runs), key);
}

static void draw_run(const struct context *context, const struct overview *run, struct pen *pen)
{
    const struct plan_event *plan = &run->plan;
    pen_printf(pen, label_state_style(run->state), "%-10s", state_names[run->state]);
    pen_printf(pen, STYLE_PLAIN, " %4.0f%%",
               floor(100 * (double)run->step / (double)MAX(plan->total_steps, 1)));
    pen_printf(
        pen, STYLE_VALIDATION, " %7s",
        label_score(plan->metric, plan->best.step > 0 ? plan->best.value : (double)NAN).text);
    pen_printf(pen, STYLE_PLAIN, " %7s ",
               label_score(plan->metric, run->scores[SPLIT_TEST].value).text);
    list_cell(pen, STYLE_FAINT, 5, metric_table[plan->metric].name);
    pen_field(pen, " ", STYLE_FAINT, "%s", board_date(context->board, run->modified).text);
    pen_field(pen, "  ", STYLE_FAINT, "%s", run->run.model);
}

/* Its best is a setting's mean, and the test split plays no part in it. */
static void draw_study(const struct context *context, const struct catalog_study *study,
                       struct pen *pen)
{
    pen_printf(pen, label_state_style(study->state), "%-10s", study->state_word);
    pen_printf(pen, STYLE_PLAIN, " %4.0f%%", floor(100 * study->share));
    pen_printf(pen, STYLE_VALIDATION, " %7s", label_score(study->metric, study->best).text);
    pen_printf(pen, STYLE_LR, " %7s ", "study");
    list_cell(pen, STYLE_FAINT, 5, metric_table[study->metric].name);
    pen_field(pen, " ", STYLE_FAINT, "%s", board_date(context->board, study->modified).text);
    pen_field(pen, "  ", STYLE_FAINT, "%s trials", format_count(study->trials).text);
}

static void draw(const struct context *context, struct area area)
{
    const struct runs *runs = context->state;
    struct panel panel = panel_begin(area, "Runs and experiments");
    const struct catalog_entry *entries = runs->catalog.entries;
    int selected = runs->row, height = panel.inside.rect.height - 1,
        first = list_first(selected, count_of(runs), height), width = LEAST_NAME;
    for (int i = 0; i < count_of(runs); i++)
        width = CLAMP(paint_width(area.theme, entries[i].name), width, LONGEST_NAME);
    width = MIN(width, panel.inside.rect.width - FIGURES_WIDTH - 5);
    if (count_of(runs) > 0 && (entries->run || entries->study))
        pen_printf(&(struct pen){panel.inside, 5 + width}, STYLE_FAINT, "%-10s %5s %7s %7s",
                   "state", "steps", "best", "test");
    else
        pen_write_fitted(&(struct pen){panel.inside}, STYLE_FAINT,
                         "No runs are here yet. `stoker init DATA` writes an experiment.");
    for (int i = first; i < MIN(count_of(runs), first + height); i++) {
        struct pen pen = list_pen(panel.inside, 1 + i - first, i == selected);
        pen_write(&pen, STYLE_WARNING, entries[i].is_marked ? "● " : "  ");
        list_cell(&pen, i == selected ? STYLE_STRONG : STYLE_PLAIN, width,
                  label_ellipsize(entries[i].name, width).text);
        if (entries[i].run) {
            draw_run(context, entries[i].run, &pen);
        } else if (entries[i].study) {
            draw_study(context, entries[i].study, &pen);
        } else {
            pen_write(&pen, STYLE_LR, "experiment ");
            pen_write_fitted(&pen, STYLE_FAINT, entries[i].about);
        }
    }
    panel_end(&panel, list_position(selected, count_of(runs)).text);
}

static void open_entry(struct context *context, uint32_t key)
{
    (void)key;
    struct runs *runs = context->state;
    const struct catalog_entry *entry = selected_of(runs);
    if (entry && (entry->run || entry->study))
        context_open_run(context, entry->name);
    else if (entry)
        launch_ask(context, JOB_TRAIN, entry->name, UNSET);
}

/* NULL, and says so, if the cursor is on anything else. */
static struct catalog_entry *selected_run(struct context *context)
{
    struct runs *runs = context->state;
    if (selected_of(runs) && selected_of(runs)->run)
        return selected_of(runs);
    board_notify(context->board, NOTICE_INFO, "%s",
                 selected_of(runs) && selected_of(runs)->study
                     ? "that is a study; Enter opens it"
                     : "that is an experiment; Enter trains it");
    return NULL;
}

static void ask_to_resume(struct context *context, uint32_t key)
{
    (void)key;
    const struct catalog_entry *entry = selected_of(context->state);
    if (entry && entry->study)
        launch_ask_study(context, entry->name);
    else if ((entry = selected_run(context)))
        launch_ask(context, JOB_RESUME, entry->name, UNSET);
}

static void ask_to_fork(struct context *context, uint32_t key)
{
    (void)key;
    const struct catalog_entry *entry = selected_run(context);
    if (entry)
        launch_ask(context, JOB_FORK, entry->name, UNSET);
}

static void toggle_mark(struct context *context, uint32_t key)
{
    (void)key;
    struct catalog_entry *entry = selected_run(context);
    if (entry)
        entry->is_marked ^= true;
}

static void overlay_marked(struct context *context, uint32_t key)
{
    (void)key;
    struct runs *runs = context->state;
    const char *folders[COMPARISON_MOST_RUNS + 1];
    int count = 0;
    for (const struct catalog_entry *entry = runs->catalog.entries;
         entry < runs->catalog.entries + count_of(runs) && count < COUNT_OF(folders); entry++)
        if (entry->is_marked)
            folders[count++] = entry->name;
    if (count == 0)
        board_notify(context->board, NOTICE_INFO, "Space marks the runs to overlay");
    else
        overlay_open(context, folders, count);
}

static void end(void *state)
{
    struct runs *runs = state;
    catalog_free(&runs->catalog);
}

/* clang-format off */
static const struct action actions[] = {
    SCROLL_ACTION(scroll),
    {{PRESS_ENTER}, "Enter", "open", "Open it; train an experiment", open_entry},
    {{'r'}, "r", "resume", "Resume this run or study", ask_to_resume},
    {{'F'}, "F", "fork", "Start a new run from it", ask_to_fork},
    {{' '}, "Space", "mark", "Mark it, or not", toggle_mark},
    {{'o'}, "o", "overlay", "Overlay the marked runs", overlay_marked},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view runs_view = {
    .title = "Runs",
    .state_size = sizeof(struct runs),
    .actions = actions,
    .draw = draw,
    .refresh = refresh,
    .end = end,
};
