/* The Runs view: every study and run, and the experiments from which to start one. */
#include <math.h>
#include <string.h>

#include "folder/lineage.h"
#include "folder/note.h"
#include "ui/catalog.h"
#include "ui/comparison.h"
#include "ui/launch.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { LEAST_NAME = 14, LONGEST_NAME = 40, FIGURES_WIDTH = 37, DETAIL_ROWS = 2 };

struct runs {
    struct catalog catalog;
    struct footings footings; /* of its runs' scores */
    int row;
    struct lineage lineage; /* these two are of the run at the cursor */
    struct note note;
};

static int count_of(const struct runs *runs)
{
    return (int)runs->catalog.count;
}

static struct catalog_entry *selected_of(const struct runs *runs)
{
    return count_of(runs) > 0 ? &runs->catalog.entries[MIN(runs->row, count_of(runs) - 1)] : NULL;
}

static void read_details(struct runs *runs)
{
    const struct catalog_entry *entry = selected_of(runs);
    if (!entry || !entry->run)
        return;
    lineage_read(entry->name, &runs->lineage);
    runs->note = note_read(entry->name);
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
    footings_free(&runs->footings);
    overviews_list_footings(&runs->catalog.runs, &runs->footings);
    read_details(runs);
}

static void scroll(struct context *context, uint32_t key)
{
    struct runs *runs = context->state;
    runs->row = list_move(runs->row, count_of(runs), key);
    read_details(runs);
}

/* Where scores cannot all be compared, each has the letter of its footing; otherwise it is empty.
 */
static struct formatted letter_of(const struct runs *runs, const struct overview_score *score)
{
    int place = footings_find(&runs->footings, &score->footing);
    return place != UNSET && footings_clash(&runs->footings) ? footings_letter(place)
                                                             : (struct formatted){""};
}

static int letter_width(const struct runs *runs)
{
    return footings_clash(&runs->footings)
               ? 1 + (int)strlen(footings_letter((int)runs->footings.count - 1).text)
               : 0;
}

/* `letter` follows the words, in the room that all have for one. */
static void draw_figure(const struct runs *runs, struct pen *pen, enum style style,
                        const char *words, const char *letter)
{
    pen_printf(pen, style, " %7s", words);
    pen_printf(pen, STYLE_WARNING, "%*s", letter_width(runs), letter);
}

static void draw_score(const struct runs *runs, struct pen *pen, enum style style,
                       const struct overview_score *score)
{
    draw_figure(runs, pen, style, label_score(score->footing.metric, score->value).text,
                letter_of(runs, score).text);
}

static void draw_details(const struct runs *runs, const struct overview *run, struct area area)
{
    enum split_kind split = isfinite(run->scores[SPLIT_VAL].value) ? SPLIT_VAL : SPLIT_TEST;
    const struct overview_score *score = &run->scores[split];
    int metric = score->footing.metric, place = footings_find(&runs->footings, &score->footing);
    struct pen first = {area}, second = {area, 0, 1};
    if (place != UNSET) {
        struct formatted letter = letter_of(runs, score);
        pen_printf(&first, STYLE_WARNING, "%s%s", letter.text, *letter.text ? ": " : "");
        pen_printf(&first, STYLE_FAINT, "%s on %s", metric_table[metric].name,
                   footings_describe(&runs->footings, place).text);
    }
    if (!isnan(score->interval.low))
        pen_field(&first, ", 95% interval ", STYLE_PLAIN, "%s to %s",
                  metric_format(metric, score->interval.low, 1).text,
                  metric_format(metric, score->interval.high, 1).text);
    if (*runs->lineage.parent.text)
        pen_field(&second, "forked from ", STYLE_PLAIN, "%s  ",
                  path_name(runs->lineage.parent.text));
    pen_write_fitted(&second, STYLE_STRONG, runs->note.text);
}

static void draw_run(const struct context *context, const struct overview *run, struct pen *pen)
{
    const struct plan_event *plan = &run->plan;
    pen_printf(pen, label_state_style(run->state), "%-10s", state_names[run->state]);
    pen_printf(pen, STYLE_PLAIN, " %4.0f%%",
               floor(100 * (double)run->step / (double)MAX(plan->total_steps, 1)));
    draw_score(context->state, pen, STYLE_VALIDATION, &run->scores[SPLIT_VAL]);
    draw_score(context->state, pen, STYLE_PLAIN, &run->scores[SPLIT_TEST]);
    pen_write(pen, STYLE_PLAIN, " ");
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
    draw_figure(context->state, pen, STYLE_VALIDATION, label_score(study->metric, study->best).text,
                "");
    draw_figure(context->state, pen, STYLE_LR, "study", "");
    pen_write(pen, STYLE_PLAIN, " ");
    list_cell(pen, STYLE_FAINT, 5, metric_table[study->metric].name);
    pen_field(pen, " ", STYLE_FAINT, "%s", board_date(context->board, study->modified).text);
    pen_field(pen, "  ", STYLE_FAINT, "%s trials", format_count(study->trials).text);
}

static void draw(const struct context *context, struct area area)
{
    const struct runs *runs = context->state;
    struct panel panel = panel_begin(area, "Runs and experiments");
    const struct catalog_entry *entries = runs->catalog.entries;
    int detail_rows = runs->catalog.runs.count > 0 ? DETAIL_ROWS : 0;
    int selected = runs->row, height = panel.inside.rect.height - 1 - detail_rows,
        first = list_first(selected, count_of(runs), height), width = LEAST_NAME;
    for (int i = 0; i < count_of(runs); i++)
        width = CLAMP(paint_width(area.theme, entries[i].name), width, LONGEST_NAME);
    width = MIN(width, panel.inside.rect.width - FIGURES_WIDTH - 2 * letter_width(runs) - 5);
    if (count_of(runs) > 0 && (entries->run || entries->study))
        pen_printf(&(struct pen){panel.inside, 5 + width}, STYLE_FAINT, "%-10s %5s %7s %*s",
                   "state", "steps", "best", 7 + letter_width(runs), "test");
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
    if (selected_of(runs) && selected_of(runs)->run && height > 0)
        draw_details(runs, selected_of(runs)->run,
                     area_within(panel.inside, (struct rect){0, 1 + height, panel.inside.rect.width,
                                                             DETAIL_ROWS}));
    panel_end(
        &panel,
        path_format("%s%s",
                    letter_width(runs) > 0 ? "compare only scores with the same letter  " : "",
                    list_position(selected, count_of(runs)).text)
            .text);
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

static void save_note(struct context *context, const char *line, struct job_request *request)
{
    struct error err;
    if (note_write(request->subject.text, line, &err) != STATUS_OK)
        board_notify(context->board, NOTICE_WARNING, "%s", err.message);
    else if (context->view == &runs_view)
        read_details(context->state);
}

/* The prompt holds one line, and so would lose the rest of a note that an editor has added to. */
static void ask_for_note(struct context *context, uint32_t key)
{
    (void)key;
    const struct catalog_entry *entry = selected_run(context);
    if (!entry)
        return;
    struct note note = note_read(entry->name);
    if (note.is_cut || strchr(note.text, '\n'))
        board_notify(context->board, NOTICE_INFO, "that note is more than a line; edit %s",
                     path_join(entry->name, FOLDER_NOTE).text);
    else
        context_ask(context, &(struct question){.label = "note: ",
                                                .line = note.text,
                                                .hint = "Enter saves it; an empty note is removed",
                                                .answer = save_note,
                                                .request.subject = path_format("%s", entry->name)});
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
    footings_free(&runs->footings);
}

/* clang-format off */
static const struct action actions[] = {
    SCROLL_ACTION(scroll),
    {{PRESS_ENTER}, "Enter", "open", "Open run, or train experiment", open_entry},
    {{'r'}, "r", "resume", "Resume this run or study", ask_to_resume},
    {{'F'}, "F", "fork", "Start a new run from it", ask_to_fork},
    {{' '}, "Space", "mark", "Mark or unmark this run", toggle_mark},
    {{'o'}, "o", "overlay", "Overlay the marked runs", overlay_marked},
    {{'n'}, "n", "note", "Write a note on it", ask_for_note},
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
