/* The Eval view: which evaluation is shown, and the keys that browse it. It is of a run, or is the
 * one that `stoker eval` has handed over. */
#include "folder/checkpoint_folder.h"
#include "ui/actions.h"
#include "ui/evaluation/browser.h"
#include "ui/evaluation/choice.h"
#include "ui/panels/figures.h"
#include "ui/review/explanation.h"
#include "ui/ui.h"
#include "ui/views/views.h"
#include "ui/widgets/panel.h"

struct eval_state {
    struct shelf shelf;
    struct choice choice;
    bool has_key;
    struct casebook_key key;     /* that the choice comes to */
    const struct volume *volume; /* that has it, or NULL */
    int edition;                 /* of that, as the browser knows it */
    struct browser browser;
    struct explanation explanation;
    bool is_held; /* the user is among these cases, and no newer may take their place */
    bool is_deciding;
    bool awaits_cases; /* those that `awaited` picks are opened once a job has found them */
    struct casebook_filter awaited;
};

static void show(struct context *context, const struct volume *volume)
{
    struct eval_state *eval = context->state;
    int edition = volume ? volume->edition : 0;
    if (edition != eval->edition)
        browser_turn_to(&eval->browser, volume ? &volume->book : NULL, context->board->run.medium);
    eval->volume = volume;
    eval->edition = edition;
    mistakes_refresh(&eval->browser.mistakes, context);
}

/* Returns NULL, and says why, if those are no casebook's bytes. */
static const struct volume *shelve(struct context *context, const struct text *bytes)
{
    struct eval_state *eval = context->state;
    const struct volume *volume = NULL;
    struct error err;
    if (shelf_add(&eval->shelf, bytes, &volume, &err) != STATUS_OK)
        board_notify(context->board, NOTICE_ERROR, "%s", err.message);
    return volume;
}

static void refresh(struct context *context)
{
    struct eval_state *eval = context->state;
    if (context->evaluation) {
        bool is_new = !eval->volume;
        show(context, is_new ? shelve(context, context->evaluation->casebook) : eval->volume);
        if (is_new)
            browser_open(&eval->browser, CASEBOOK_ALL_MISTAKES);
        return;
    }
    const struct volume *volume = eval->volume;
    bool is_held = eval->is_held && volume && !volume->book.has_only_scores;
    shelf_refresh(&eval->shelf, context->board->run.folder.text, is_held ? volume : NULL);
    if (!is_held) {
        eval->has_key = choice_find(eval->choice, &eval->shelf, context->board, &eval->key);
        volume = eval->has_key ? shelf_find(&eval->shelf, eval->key) : NULL;
    }
    show(context, volume);
}

static void release(struct eval_state *eval)
{
    eval->is_held = eval->is_deciding = false;
}

/* With no variant, the checkpoint's better one is taken. */
static void score(struct context *context, int64_t step, const char *variant, int split,
                  const struct casebook_filter *awaited)
{
    struct eval_state *eval = context->state;
    struct job_request request = {
        .kind = JOB_REVIEW,
        .subject = checkpoint_folder_path(context->board->run.folder.text, step),
        .split = split == SPLIT_TEST ? SPLIT_TEST : SPLIT_VAL,
        .spares_cores = !context->board->finished,
        .variant = variant,
    };
    eval->awaits_cases = awaited != NULL;
    if (awaited)
        eval->awaited = *awaited;
    if (path_exists(request.subject.text))
        context_start_job(context, path_format("Scoring step %s", format_count(step).text).text,
                          &request);
    else
        board_notify(context->board, NOTICE_INFO, "step %s has no checkpoint to score",
                     format_count(step).text);
}

void eval_view_open_checkpoint(struct context *context, int64_t step, enum split_kind split)
{
    context_show(context, &eval_view);
    score(context, step, NULL, (int)split, &CASEBOOK_ALL_MISTAKES);
}

static bool take_result(struct context *context, const struct job *job)
{
    struct eval_state *eval = context->state;
    if (job->kind != JOB_REVIEW)
        return false;
    const struct volume *volume = shelve(context, &job->output);
    if (!volume)
        return true;
    if (!eval->has_key || !casebook_key_equal(eval->key, volume->book.key))
        eval->choice = (struct choice){CHOICE_KEY, volume->book.key};
    eval->has_key = true;
    eval->is_held = eval->awaits_cases || eval->browser.is_open;
    eval->key = volume->book.key;
    show(context, volume);
    if (eval->awaits_cases)
        browser_open(&eval->browser, eval->awaited);
    return true;
}

static bool lacks_cases(const struct eval_state *eval)
{
    return eval->has_key && (!eval->volume || eval->volume->book.has_only_scores);
}

static void open_cases(struct context *context, struct casebook_filter filter)
{
    struct eval_state *eval = context->state;
    if (lacks_cases(eval)) {
        score(context, eval->key.step, variant_names[eval->key.variant], eval->key.split, &filter);
    } else if (browser_has_classes(&eval->browser)) {
        browser_open(&eval->browser, filter);
        eval->is_held = true;
    }
}

/* What the evaluation on screen was computed in, or NULL if that is f32, as for an export. */
static const char *reduced_precision(const struct context *context)
{
    const struct eval_state *eval = context->state;
    const char *name = eval->volume ? json_string(eval->volume->book.head, "computed_in",
                                                  context->board->run.precision)
                                    : "";
    return !*name || string_equal(name, precision_names[PRECISION_F32]) ? NULL : name;
}

static void score_in_f32(struct context *context, uint32_t key)
{
    (void)key;
    const struct eval_state *eval = context->state;
    if (eval->has_key && reduced_precision(context))
        score(context, eval->key.step, variant_names[eval->key.variant], eval->key.split, NULL);
    else
        board_notify(context->board, NOTICE_INFO, "there is nothing to score again");
}

static void enter(struct context *context, uint32_t key)
{
    (void)key;
    struct eval_state *eval = context->state;
    struct browser *browser = &eval->browser;
    if (!browser_is_in_cases(browser))
        open_cases(context, browser_cursor(browser));
    else if (lacks_cases(eval))
        open_cases(context, browser->is_open ? browser->filter : CASEBOOK_ALL_MISTAKES);
    else
        browser->is_large = !browser->is_large;
}

static const char *enter_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    return !browser_is_in_cases(&eval->browser) ? usual : lacks_cases(eval) ? "score" : NULL;
}

static void close_cases(struct context *context)
{
    struct eval_state *eval = context->state;
    browser_close(&eval->browser);
    release(eval);
    refresh(context);
}

static void turn_page(struct context *context, uint32_t key)
{
    (void)key;
    const struct eval_state *eval = context->state;
    if (eval->browser.is_open || eval->is_held)
        close_cases(context);
    else
        open_cases(context, CASEBOOK_ALL_MISTAKES);
}

static const char *page_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    return browser_is_in_cases(&eval->browser) ? NULL : usual;
}

static bool can_go_back(const struct eval_state *eval)
{
    return eval->browser.is_open && browser_has_classes(&eval->browser);
}

static void go_back(struct context *context, uint32_t key)
{
    if (can_go_back(context->state))
        close_cases(context);
    else
        action_cancel_or_go_back(context, key);
}

static const char *back_footer(const struct context *context, const char *usual)
{
    return can_go_back(context->state) ? usual : NULL;
}

static void move(struct context *context, uint32_t key)
{
    struct eval_state *eval = context->state;
    browser_move(&eval->browser, key);
    eval->is_held = browser_is_in_cases(&eval->browser) && eval->browser.mistakes.list.count > 0;
}

/* Among the cases, the keys that decide need the room. */
static const char *move_footer(const struct context *context, const char *usual)
{
    return can_go_back(context->state) ? NULL : usual;
}

static const char *matrix_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    return eval->browser.cells.classes > 0 ? page_footer(context, usual) : NULL;
}

static void go_to_pair(struct context *context, uint32_t key)
{
    struct eval_state *eval = context->state;
    if (!browser_go_to_pair(&eval->browser, key == 'N' ? -1 : 1))
        board_notify(context->board, NOTICE_INFO, "no two classes are confused");
}

static bool find_other(const struct context *context, struct choice *other)
{
    const struct eval_state *eval = context->state;
    return eval->has_key && choice_next(eval->key, &eval->shelf, context->board, other);
}

static void show_other(struct context *context, uint32_t key)
{
    (void)key;
    struct eval_state *eval = context->state;
    struct choice other;
    if (!find_other(context, &other)) {
        board_notify(context->board, NOTICE_INFO, "there is no other evaluation");
        return;
    }
    eval->choice = other;
    eval->browser.place = 0;
    release(eval);
    refresh(context);
}

static const char *other_footer(const struct context *context, const char *usual)
{
    (void)usual;
    const struct eval_state *eval = context->state;
    struct choice other;
    if (can_go_back(eval) || !find_other(context, &other))
        return NULL;
    if (other.kind != CHOICE_VAL)
        return other.kind == CHOICE_TEST ? "test" : "latest";
    return shelf_is_exported(&eval->shelf, eval->key) ? "val"
           : eval->shelf.exported.is_best             ? "best"
                                                      : "last";
}

static const char *find_matter(const struct context *context, struct matter *matter)
{
    struct browser *browser = &((struct eval_state *)context->state)->browser;
    const char *why_not = mistakes_matter(&browser->mistakes, browser->place, matter);
    return browser_is_in_cases(browser) ? why_not
                                        : "m goes to the mistakes, where that key decides on one";
}

/* A decision that is undone may have been made among other cases than these. */
static void go_to(struct context *context, int place)
{
    struct eval_state *eval = context->state;
    struct browser *browser = &eval->browser;
    if (!browser_is_in_cases(browser))
        return;
    eval->is_held = eval->is_deciding = true;
    browser->place = place == UNSET ? mistakes_find_undecided(&browser->mistakes, browser->place)
                                    : mistakes_find_case(&browser->mistakes, place, browser->place);
}

static void explain(struct context *context, uint32_t key)
{
    (void)key;
    struct eval_state *eval = context->state;
    if (browser_is_in_cases(&eval->browser))
        explanation_ask(&eval->explanation, context, &eval->browser.mistakes, eval->browser.place);
    else
        board_notify(context->board, NOTICE_INFO, "m goes to the mistakes, where g explains one");
}

static const char *explain_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    return can_go_back(eval) && eval->browser.mistakes.list.count > 0 ? usual : NULL;
}

static bool draw_result(const struct context *context, const struct job *job, struct area area)
{
    const struct eval_state *eval = context->state;
    if (job->kind == JOB_EXPLAIN)
        explanation_draw(&eval->explanation, &job->output, area);
    return job->kind == JOB_EXPLAIN;
}

/* The star marks the model that would be exported. */
static void draw_heading(const struct context *context, struct pen pen)
{
    const struct eval_state *eval = context->state;
    const struct board *board = context->board;
    const struct volume *latest = shelf_latest(&eval->shelf);
    struct casebook_key key = eval->volume ? eval->volume->book.key : eval->key;
    if (shelf_is_exported(&eval->shelf, key))
        pen_write(&pen, STYLE_VALIDATION, eval->shelf.exported.is_best ? " ★ best " : " ★ last ");
    else if (latest && casebook_key_equal(latest->book.key, key))
        pen_write(&pen, STYLE_KEY, " latest ");
    figures_write_key(&pen, key);
    if (reduced_precision(context))
        pen_field(&pen, ", in ", STYLE_PLAIN, "%s", reduced_precision(context));
    if (eval->volume)
        figures_write_scores(&pen, &eval->volume->book, board->run.medium,
                             board->started ? metric_table[board->plan.metric].name : "");
}

static const char *why_nothing(const struct board *board)
{
    return board_why_idle(board) ? "It has not been evaluated."
           : board->run.samples[SPLIT_VAL] == 0
               ? "Nothing has been evaluated yet, and there is no validation split."
               : "Nothing has been evaluated yet; e does it now.";
}

static void draw(const struct context *context, struct area area)
{
    struct eval_state *eval = context->state;
    struct area below = area_within(area, (struct rect){0, 1, area.rect.width, area.rect.height});
    if (!eval->volume && !eval->has_key) {
        panel_draw_empty(area, "Eval", why_nothing(context->board));
        return;
    }
    draw_heading(context, (struct pen){area});
    if (eval->volume)
        browser_draw(&eval->browser, eval->is_deciding, below);
    else
        panel_draw_empty(below, "Eval", "It has not been evaluated. Enter evaluates it.");
    if (shelf_is_exported(&eval->shelf, eval->key) && reduced_precision(context) &&
        !browser_is_in_cases(&eval->browser))
        pen_write(&(struct pen){area, 1, area.rect.height - 1}, STYLE_FAINT,
                  " E scores it in f32 ");
}

/* Whoever asks for an evaluation wants to see it, unless they are deciding on other cases. */
static void on_command(struct context *context, void *state, const struct command *command)
{
    (void)context;
    struct eval_state *eval = state;
    if (command->type != COMMAND_EVAL)
        return;
    eval->choice = (struct choice){CHOICE_BY_HAND};
    eval->is_held = eval->is_deciding;
}

static void end_visit(void *state)
{
    struct eval_state *eval = state;
    release(eval);
    eval->choice = (struct choice){CHOICE_USUAL};
}

static void end_run(void *state)
{
    struct eval_state *eval = state;
    end_visit(eval);
    browser_clear(&eval->browser);
    explanation_clear(&eval->explanation);
    shelf_clear(&eval->shelf);
    eval->volume = NULL;
    eval->edition = 0;
    eval->has_key = false;
}

/* clang-format off */
static const struct action actions[] = {
    {SCROLL_KEYS, "↑ ↓", "move", "Move; also j k, pages, Home", move, false, move_footer},
    {{PRESS_LEFT, PRESS_RIGHT, 'h', 'l'}, "← →", "cell", "Move across the matrix", move, false, matrix_footer},
    {{PRESS_ENTER}, "Enter", "show", "Show pictures; enlarge them", enter, false, enter_footer},
    {{PRESS_ESCAPE}, "Esc", "classes", NULL, go_back, false, back_footer},
    {{'m'}, "m", "mistakes", "All the mistakes, or back", turn_page, false, page_footer},
    {{'v'}, "v", "other", "Switch: test, best or latest", show_other, false, other_footer},
    {{'n', 'N'}, "n", "pair", "Next confused pair; N goes back", go_to_pair, false, matrix_footer},
    {{'E'}, "E", NULL, "Evaluate again in f32", score_in_f32},
    {{'g'}, "g", "why", "Show where the model looked", explain, false, explain_footer},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view eval_view = {
    .title = "Eval",
    .state_size = sizeof(struct eval_state),
    .actions = actions,
    .draw = draw,
    .refresh = refresh,
    .draw_result = draw_result,
    .take_result = take_result,
    .reviewer = &(const struct reviewer){find_matter, go_to},
    .on_command = on_command,
    .end_visit = end_visit,
    .end_run = end_run,
};
