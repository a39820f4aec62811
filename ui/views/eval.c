/* The Eval view: each class's scores and the confusions, and under them or in their place the worst
 * cases, or a sample of text. */
#include <math.h>

#include "folder/folder.h"
#include "ui/document.h"
#include "ui/panels/cases.h"
#include "ui/panels/confusion.h"
#include "ui/panels/sample.h"
#include "ui/review/explanation.h"
#include "ui/review/mistakes.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { BOTH_FROM_HEIGHT = 36, FIGURES_WIDTH = 28 };

struct eval_state {
    struct document document;
    bool shows_cases; /* where there is no room for both those and the classes */
    int row;          /* among whichever of the two scroll */
    struct mistakes mistakes;
    struct explanation explanation;
    bool is_held; /* the user is deciding on these cases, and no newer may take their place */
};

static int count_cases(const cJSON *evaluation)
{
    return cJSON_GetArraySize(json_member(evaluation, "cases"));
}

static void draw_cases(const struct eval_state *eval, int row, struct area area)
{
    cases_draw(eval->document.root, &eval->mistakes.desk, row, area);
    if (eval->is_held)
        mistakes_draw_advice(&eval->mistakes, area);
}

static void draw_sample(const struct eval_state *eval, int row, struct area area)
{
    sample_draw(eval->document.root, row, area);
}

/* There is seldom room for all the scores, so the most telling come first. */
static const struct showing {
    const char *scores[8];
    int (*count_cases)(const cJSON *evaluation);
    void (*draw_cases)(const struct eval_state *eval, int row, struct area area);
} showings[MEDIUM_COUNT] = {
    [MEDIUM_IMAGES] = {{"top1", "rank1", "map", "macro_f1", "top5", "rank5", "mean_class_top1"},
                       count_cases,
                       draw_cases},
    [MEDIUM_TEXT] = {{"loss", "top1", "perplexity"}, sample_count_lines, draw_sample},
};

/* Where a run has no such file, its summary has all of it but the cases. */
static void read_evaluation(struct document *document, const char *run)
{
    struct path own = path_join(run, FOLDER_VIEW_EVAL);
    if (path_exists(own.text)) {
        document_refresh(document, own.text);
    } else if (document_refresh(document, path_join(run, FOLDER_SUMMARY).text)) {
        cJSON *summary = document->root;
        const char *split =
            split_names[cJSON_IsObject(json_member(summary, "test")) ? SPLIT_TEST : SPLIT_VAL];
        document->root = cJSON_IsObject(json_member(summary, split))
                             ? cJSON_DetachItemFromObject(summary, split)
                             : NULL;
        cJSON_AddStringToObject(document->root, "split", split);
        cJSON_Delete(summary);
    }
}

static void refresh(struct context *context)
{
    struct eval_state *eval = context->state;
    const char *run = context->board->run.folder.text;
    if (!eval->is_held)
        read_evaluation(&eval->document, run);
    mistakes_refresh(&eval->mistakes, run, eval->document.root);
}

static int class_count(const cJSON *evaluation)
{
    return cJSON_GetArraySize(json_member(evaluation, "per_class"));
}

static bool scrolls_cases(const struct eval_state *eval)
{
    return eval->shows_cases || class_count(eval->document.root) == 0;
}

static void scroll(struct context *context, uint32_t key)
{
    struct eval_state *eval = context->state;
    const cJSON *evaluation = eval->document.root;
    eval->row =
        list_move(eval->row,
                  scrolls_cases(eval) ? showings[context->board->run.medium].count_cases(evaluation)
                                      : class_count(evaluation),
                  key);
}

static void turn_page(struct context *context, uint32_t key)
{
    (void)key;
    struct eval_state *eval = context->state;
    eval->shows_cases ^= true;
    eval->is_held = false;
    eval->row = 0;
}

static const char *page_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    if (!json_member(eval->document.root, "per_class"))
        return NULL;
    return eval->shows_cases ? "classes" : usual;
}

static const char *find_matter(const struct context *context, struct matter *matter)
{
    struct eval_state *eval = context->state;
    const char *why_not = mistakes_matter(&eval->mistakes, eval->row, matter);
    return scrolls_cases(eval) ? why_not : "m goes to the mistakes, where that key decides on one";
}

static void go_to(struct context *context, int place)
{
    struct eval_state *eval = context->state;
    if (!scrolls_cases(eval))
        return;
    eval->is_held = true;
    eval->row = place == UNSET ? mistakes_find_undecided(&eval->mistakes, eval->row) : place;
}

static void explain(struct context *context, uint32_t key)
{
    (void)key;
    struct eval_state *eval = context->state;
    if (scrolls_cases(eval))
        explanation_ask(&eval->explanation, context, eval->document.root, eval->row);
    else
        board_notify(context->board, NOTICE_INFO, "m goes to the mistakes, where g explains one");
}

static const char *explain_footer(const struct context *context, const char *usual)
{
    const struct eval_state *eval = context->state;
    return eval->shows_cases && class_count(eval->document.root) > 0 &&
                   count_cases(eval->document.root) > 0
               ? usual
               : NULL;
}

static bool draw_result(const struct context *context, const struct job *job, struct area area)
{
    const struct eval_state *eval = context->state;
    if (job->kind == JOB_EXPLAIN)
        explanation_draw(&eval->explanation, &job->output, area);
    return job->kind == JOB_EXPLAIN;
}

static void draw_classes(const cJSON *evaluation, int selected, struct area area)
{
    static const char *const keys[] = {"precision", "recall", "f1"};
    struct panel panel = panel_begin(area, "Classes");
    int count = class_count(evaluation), height = panel.inside.rect.height - 1,
        first = list_first(selected, count, height);
    int name_width = panel.inside.rect.width - FIGURES_WIDTH - 2;
    struct pen pen = list_pen(panel.inside, 0, false);
    pen.column += name_width + 1;
    pen_printf(&pen, STYLE_FAINT, "%6s %6s %6s %6s", "images", "prec.", "recall", "F1");
    const cJSON *row = cJSON_GetArrayItem(json_member(evaluation, "per_class"), first);
    for (int class = first; row && class < first + height; class ++, row = row->next) {
        pen = list_pen(panel.inside, 1 + class - first, class == selected);
        list_cell(&pen, STYLE_PLAIN, name_width,
                  path_format("%d %s", class, confusion_class_name(evaluation, class)).text);
        pen_printf(&pen, STYLE_FAINT, "%6lld", (long long)json_integer(row, "samples", 0));
        for (int i = 0; i < COUNT_OF(keys); i++)
            pen_printf(&pen, STYLE_PLAIN, " %6s",
                       label_share(json_number(row, keys[i], (double)NAN)).text);
    }
    panel_end(&panel, list_position(selected, count).text);
}

static void draw_score(struct pen *pen, const cJSON *evaluation, const char *name)
{
    if (cJSON_IsNumber(json_member(evaluation, name)))
        pen_field(
            pen, path_format("  %s ", name).text, STYLE_VALIDATION, "%s",
            metric_format(metric_parse(name, &(int){0}), json_number(evaluation, name, 0), 2).text);
}

static void draw_heading(const cJSON *evaluation, const char *own_metric, const char *const *usual,
                         struct pen pen)
{
    pen_printf(&pen, STYLE_STRONG, " %s", json_string(evaluation, "split", ""));
    pen_field(&pen, " at step ", STYLE_PLAIN, "%s",
              format_count(json_integer(evaluation, "step", 0)).text);
    pen_field(&pen, ", ", STYLE_PLAIN, "%s", json_string(evaluation, "variant", ""));
    if (string_index(usual, own_metric) < 0)
        draw_score(&pen, evaluation, own_metric);
    for (const char *const *name = usual; *name; name++)
        draw_score(&pen, evaluation, *name);
}

static void draw(const struct context *context, struct area area)
{
    const struct eval_state *eval = context->state;
    const cJSON *evaluation = eval->document.root;
    if (!evaluation) {
        panel_draw_empty(area, "Eval",
                         board_why_idle(context->board) ? "It has not been evaluated."
                         : context->board->run.samples[SPLIT_VAL] == 0
                             ? "Nothing has been evaluated yet, and there is no validation split."
                             : "Nothing has been evaluated yet; e does it now.");
        return;
    }
    const struct showing *showing = &showings[context->board->run.medium];
    draw_heading(evaluation, metric_table[context->board->plan.metric].name, showing->scores,
                 (struct pen){area});
    bool has_both = area.rect.height >= BOTH_FROM_HEIGHT && class_count(evaluation) > 0;
    int width = area.rect.width, rest = area.rect.height - 1, row = eval->row;
    int upper = has_both              ? MIN(MAX(class_count(evaluation) + 3, 12), rest / 2)
                : scrolls_cases(eval) ? 0
                                      : rest;
    int left = cJSON_GetArraySize(json_member(evaluation, "confusion")) > 0
                   ? CLAMP(width * 2 / 5, MIN(46, width * 2 / 3), 60)
                   : width;
    if (upper > 0)
        draw_classes(evaluation, scrolls_cases(eval) ? UNSET : row,
                     area_within(area, (struct rect){0, 1, left, upper}));
    if (upper > 0 && left < width)
        confusion_draw(evaluation, scrolls_cases(eval) ? UNSET : row,
                       area_within(area, (struct rect){left, 1, width - left, upper}));
    if (upper < rest)
        showing->draw_cases(eval, scrolls_cases(eval) ? row : UNSET,
                            area_within(area, (struct rect){0, 1 + upper, width, rest - upper}));
}

static void end_visit(void *state)
{
    struct eval_state *eval = state;
    eval->is_held = false;
}

static void end_run(void *state)
{
    struct eval_state *eval = state;
    mistakes_clear(&eval->mistakes);
    explanation_clear(&eval->explanation);
    document_clear(&eval->document);
    eval->row = 0;
}

/* clang-format off */
static const struct action actions[] = {
    SCROLL_ACTION(scroll),
    {{'m'}, "m", "mistakes", "The mistakes, or the classes", turn_page, false, page_footer},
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
    .reviewer = &(const struct reviewer){find_matter, go_to},
    .end_visit = end_visit,
    .end_run = end_run,
};
