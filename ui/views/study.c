/* A study's three views: Trials, Curves and Keys. They share a cursor, and most of their keys. */
#include <string.h>

#include "folder/folder.h"
#include "ui/actions.h"
#include "ui/panels/scores.h"
#include "ui/panels/standing.h"
#include "ui/panels/trials.h"
#include "ui/views/views.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { LEAST_TABLE_HEIGHT = 6, TALL_FROM = 30 };

static int count_keys(const struct roster *roster)
{
    return roster->board.study.design.space.count;
}

static void draw_trials(const struct context *context, struct area area)
{
    const struct roster *roster = context->study;
    struct study_layout layout =
        layout_trials(area.rect.width, area.rect.height, trials_height(roster),
                      standing_verdict_height(roster, area));
    trials_draw(context, area_within(area, layout.table), false);
    standing_draw_verdict(roster, area_within(area, layout.words));
    if (layout.curves.height == 0)
        return;
    if (count_keys(roster) == 0)
        layout.curves.width = area.rect.width;
    scores_draw_curves(roster, area_within(area, layout.curves));
    scores_draw_keys(roster, area_within(area, layout.keys));
}

/* A few rows of the table, to show where the cursor is. Returns what is left above them. */
static struct area draw_excerpt(const struct context *context, struct area area)
{
    int width = area.rect.width, height = area.rect.height;
    int rows = MIN(MAX(height / 4, LEAST_TABLE_HEIGHT), 3 + MAX(context->study->count, 2));
    trials_draw(context, area_within(area, (struct rect){0, height - rows, width, rows}), true);
    return area_within(area, (struct rect){0, 0, width, height - rows});
}

static void draw_curves(const struct context *context, struct area area)
{
    scores_draw_curves(context->study, draw_excerpt(context, area));
}

static void draw_keys(const struct context *context, struct area area)
{
    const struct roster *roster = context->study;
    if (count_keys(roster) == 0) {
        panel_draw_empty(area, "Keys", "This study varies only the seed.");
        return;
    }
    if (area.rect.height >= TALL_FROM) {
        area = draw_excerpt(context, area);
    } else {
        standing_draw_choice(roster, area_within(area, (struct rect){2, area.rect.height - 1,
                                                                     area.rect.width - 4, 1}));
        area.rect.height--;
    }
    int width = area.rect.width, top = MIN(2 + count_keys(roster), area.rect.height / 3);
    scores_draw_importance(roster, area_within(area, (struct rect){0, 0, width, top}));
    scores_draw_keys(roster, area_within(area, (struct rect){0, top, width, area.rect.height}));
}

static void scroll(struct context *context, uint32_t key)
{
    struct roster *roster = context->study;
    roster->row = list_move(roster->row, roster->count, key);
    roster->is_pinned = true;
}

static int move_sideways(int place, int count, uint32_t key)
{
    return list_move(place, count, key == PRESS_LEFT || key == 'h' ? PRESS_UP : PRESS_DOWN);
}

static void choose_seed(struct context *context, uint32_t key)
{
    struct roster *roster = context->study;
    roster->seed = move_sideways(roster->seed, roster->board.study.design.seeds, key);
    roster->is_pinned = true;
}

static void choose_key(struct context *context, uint32_t key)
{
    struct roster *roster = context->study;
    roster->key_row = move_sideways(roster->key_row, count_keys(roster), key);
}

/* The cursor goes to the top, since what comes first is what one sorts to see. */
static void sort(struct context *context, uint32_t key)
{
    struct roster *roster = context->study;
    roster->is_reversed = key == 'S' && !roster->is_reversed;
    if (key == 's')
        roster->sort = (roster->sort + 1) % (SORT_FIRST_KEY + count_keys(roster));
    roster->is_pinned = false;
    roster_arrange(roster);
}

static void unfold(struct context *context, uint32_t key)
{
    (void)key;
    context->study->shows_all_seeds ^= true;
}

static void zoom(struct context *context, uint32_t key)
{
    (void)key;
    context->study->is_zoomed ^= true;
    board_notify(context->board, NOTICE_INFO, "%s",
                 context->study->is_zoomed ? "the charts span the better half of the scores"
                                           : "the charts span the scores");
}

/* The trial to act on, with which the cursor then stays. UNSET, and says so, if there is none. */
static int take_trial(struct context *context)
{
    context->study->is_pinned = true;
    if (context->study->count == 0)
        board_notify(context->board, NOTICE_INFO, "no trial has begun");
    return roster_trial(context->study);
}

static void open_trial(struct context *context, uint32_t key)
{
    (void)key;
    const struct study *study = &context->study->board.study;
    int trial = take_trial(context);
    if (trial == UNSET)
        return;
    struct path folder = study_trial_folder(study, trial);
    if (folder_is_run(folder.text))
        context_open_run(context, folder.text);
    else
        board_notify(context->board, NOTICE_INFO, "trial %d has no run to show%s", trial + 1,
                     study->trials[trial].state <= STUDY_WAITING ? " yet" : "");
}

static void command_trial(struct context *context, uint32_t key)
{
    int trial = take_trial(context);
    if (trial != UNSET)
        context_send_line(context,
                          path_format("%s %d", key == 'x' ? "stop" : "promote", trial + 1).text);
}

/* A string keeps its quotes where, without them, it would be read as something else. */
static struct path spell(const char *value)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz_";
    struct path words = space_value_words(value);
    return *words.text && !words.text[strspn(words.text, letters)] ? words
                                                                   : path_format("%s", value);
}

/* A key for which the line has no room is left out, and the user may add it. */
static void ask_to_queue(struct context *context, uint32_t key)
{
    (void)key;
    const struct study *study = &context->study->board.study;
    int setting = roster_setting(context->study);
    struct path line = {"queue"};
    for (int i = 0; i < study->design.space.count; i++) {
        struct path longer =
            path_format("%s %s=%s", line.text, study->design.space.dimensions[i].key,
                        setting == UNSET ? "" : spell(study->settings[setting].values[i]).text);
        if (strlen(longer.text) < COMMAND_LONGEST)
            line = longer;
    }
    context_ask(context, &(struct question){"", line.text});
}

static const char *footer_if_seeds(const struct context *context, const char *usual)
{
    return context->study->board.study.design.seeds > 1 ? usual : NULL;
}

static enum study_state chosen_state(const struct roster *roster)
{
    return roster->count > 0 ? roster->board.study.trials[roster_trial(roster)].state : STUDY_DONE;
}

static const char *footer_if_stoppable(const struct context *context, const char *usual)
{
    return chosen_state(context->study) <= STUDY_WAITING ? usual : NULL;
}

static const char *footer_if_promotable(const struct context *context, const char *usual)
{
    enum study_state state = chosen_state(context->study);
    return state >= STUDY_FAILED && state <= STUDY_PRUNED ? usual : NULL;
}

static const char *footer_if_idle(const struct context *context, const char *usual)
{
    const struct scoreboard *board = &context->study->board;
    return board->workers == 0 && board->state != STATE_DONE ? usual : NULL;
}

/* clang-format off */
#define SIDEWAYS_KEYS {PRESS_LEFT, PRESS_RIGHT, 'h', 'l'}
#define COMMON_ACTIONS(sort_footer, zoom_footer) \
    {SCROLL_KEYS, "↑ ↓", NULL, "Choose a setting; also j k", scroll}, \
    {{PRESS_ENTER}, "Enter", "open", "Open the trial; q comes back", open_trial}, \
    {{'x'}, "x", "stop", "Stop the trial", command_trial, false, footer_if_stoppable}, \
    {{'+'}, "+", "promote", "Train it to the end", command_trial, false, footer_if_promotable}, \
    {{'r'}, "r", "resume", "Start a worker, if it has none", action_steer_study, false, footer_if_idle, .after = 'p'}, \
    {{'n'}, "n", "new", "Queue a setting like this one", ask_to_queue, .after = 'd'}, \
    {{'s', 'S'}, "s S", sort_footer, "Change the sort order; reverse", sort, .after = 'd'}, \
    {{'z'}, "z", zoom_footer, "Zoom to the better half", zoom, .after = 'd'}, \
    {{PRESS_NONE}}

const struct view trials_view = {
    .title = "Trials",
    .actions = (const struct action[]){
        {SIDEWAYS_KEYS, "← →", "seed", "Choose one of its seeds", choose_seed, false, footer_if_seeds},
        {{' '}, "Space", NULL, "Show every setting's seeds", unfold, .after = 'd'},
        COMMON_ACTIONS("sort", NULL),
    },
    .draw = draw_trials,
};

const struct view curves_view = {
    .title = "Curves",
    .actions = (const struct action[]){COMMON_ACTIONS(NULL, "zoom")},
    .draw = draw_curves,
};

const struct view keys_view = {
    .title = "Keys",
    .actions = (const struct action[]){
        {SIDEWAYS_KEYS, "← →", "key", "Show another hyperparameter", choose_key},
        COMMON_ACTIONS(NULL, "zoom"),
    },
    .draw = draw_keys,
};
/* clang-format on */
