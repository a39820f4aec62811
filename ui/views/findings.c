/* An audit's views: a tab for each kind of finding, which shows them one at a time. */
#include "ui/panels/finding.h"
#include "ui/review/decisions.h"
#include "ui/views/views.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"

enum { LIST_FROM_HEIGHT = 28 };

static struct shelf *shelf_of(const struct context *context, const struct view *view)
{
    return &context->audit->shelves[view - finding_views];
}

static int count(const struct context *context, const struct view *view)
{
    return shelf_of(context, view)->count;
}

static int place_of_cursor(const struct context *context)
{
    const struct shelf *shelf = shelf_of(context, context->view);
    return shelf->first + shelf->row;
}

static void show(struct context *context, int place)
{
    const struct view *view = &finding_views[context->audit->findings->items[place].kind];
    struct shelf *shelf = shelf_of(context, view);
    shelf->row = place - shelf->first;
    if (view != context->view)
        context_show(context, view);
}

/* If there is none it stays, and says so after the `news`. */
static void show_undecided(struct context *context, int from, const char *news)
{
    int place = docket_find_undecided(context->audit, from);
    if (place != UNSET)
        show(context, place);
    else
        board_notify(context->board, NOTICE_INFO, "%s%sall are decided", news, *news ? "; " : "");
}

void finding_views_open(struct context *context)
{
    const struct docket *docket = context->audit;
    context_show_home(context);
    if (docket->findings->count > 0)
        show(context, MAX(docket_find_undecided(docket, 0), 0));
    if (docket->complaint.status != STATUS_OK)
        board_notify(context->board, NOTICE_ERROR, "no decision can be saved: %s",
                     docket->complaint.message);
}

static void go_to(struct context *context, int place)
{
    docket_recount(context->audit);
    if (place == UNSET)
        show_undecided(context, place_of_cursor(context),
                       path_format("%s", context->board->message.notice.text).text);
    else
        show(context, place);
}

static const char *find_matter(const struct context *context, struct matter *matter)
{
    struct docket *docket = context->audit;
    const struct dataset *dataset = docket->findings->dataset;
    *matter = (struct matter){&docket->desk, place_of_cursor(context)};
    if (count(context, context->view) == 0)
        return "there is nothing to decide here";
    const struct finding *finding = &docket->findings->items[matter->place];
    matter->file = docket->files[matter->place];
    matter->label = findings_label(docket->findings, finding->image);
    matter->suggests_drop = finding->suggested == UNSET;
    matter->suggested = matter->suggests_drop ? NULL : dataset->classes[finding->suggested];
    matter->is_last_copy = docket_is_last_copy(docket, finding->image);
    matter->doubt_place = docket_find_doubt(docket, finding->image);
    matter->is_doubted = matter->doubt_place != UNSET && matter->doubt_place != matter->place;
    if (dataset->labeling->is_exclusive)
        matter->classes = (struct choices){dataset->classes, dataset->class_count};
    if (finding->of != UNSET)
        matter->twin = docket_row_name(docket, finding->of);
    return NULL;
}

static void scroll(struct context *context, uint32_t key)
{
    struct shelf *shelf = shelf_of(context, context->view);
    shelf->row = list_move(shelf->row, shelf->count, key);
}

static void skip(struct context *context, uint32_t key)
{
    (void)key;
    show_undecided(context, place_of_cursor(context) + (count(context, context->view) > 0), "");
}

static const char *footer_if_any(const struct context *context, const char *usual)
{
    return count(context, context->view) > 0 ? usual : NULL;
}

static const char *move_footer(const struct context *context, const char *usual)
{
    return count(context, context->view) > 1 ? usual : NULL;
}

static void draw(const struct context *context, struct area area)
{
    const struct shelf *shelf = shelf_of(context, context->view);
    int width = area.rect.width, height = area.rect.height;
    int lower = height >= LIST_FROM_HEIGHT ? height / 4 : 0;
    if (shelf->count == 0) {
        panel_draw_empty(area, context->view->title,
                         context->audit->findings->count > 0
                             ? "Nothing of this kind was found."
                             : "The audit found nothing that is worth a look.");
        return;
    }
    finding_draw(context->audit, place_of_cursor(context),
                 area_within(area, (struct rect){0, 0, width, height - lower}));
    if (lower > 0)
        finding_draw_list(context->audit, shelf,
                          area_within(area, (struct rect){0, height - lower, width, lower}));
}

static const struct reviewer reviewer = {find_matter, go_to};

/* clang-format off */
#define COMMON_ACTIONS \
    {{'X'}, "X", NULL, "Drop even the last copy", decision_drop, .after = 's'}, \
    {SCROLL_KEYS, "↑ ↓", "move", "Move; also j k, pages, Home", scroll, false, move_footer, .after = 'u'}, \
    {{'n'}, "n", NULL, "Go to the next undecided one", skip, .after = 'u'}, \
    {{PRESS_NONE}}

static const struct action actions[] = {COMMON_ACTIONS};

static const struct action pair_actions[] = {
    {{'o'}, "o", "drop other", "Drop the other one instead", decision_drop_twin, false, footer_if_any, .after = 'x'},
    COMMON_ACTIONS,
};

const struct view finding_views[FINDING_KINDS] = {
    [FINDING_LABEL]     = {"Labels",     0, actions,      draw, .count = count, .reviewer = &reviewer},
    [FINDING_DUPLICATE] = {"Duplicates", 0, pair_actions, draw, .count = count, .reviewer = &reviewer},
    [FINDING_LEAK]      = {"Leaks",      0, pair_actions, draw, .count = count, .reviewer = &reviewer},
    [FINDING_OUTLIER]   = {"Outliers",   0, actions,      draw, .count = count, .reviewer = &reviewer},
    [FINDING_QUALITY]   = {"Quality",    0, actions,      draw, .count = count, .reviewer = &reviewer},
};
/* clang-format on */
