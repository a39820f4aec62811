/* The view of a sorted folder, which shows its images one at a time. To the keys that decide, a
 * guess is a label that suggests itself, so accepting it keeps it. */
#include "base/strings.h"
#include "ui/panels/guess.h"
#include "ui/review/decisions.h"
#include "ui/views/views.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"

enum { LIST_FROM_HEIGHT = 28, NAME_WIDTH = 28 };

static int count(const struct context *context, const struct view *view)
{
    (void)view;
    return context->guesses->count;
}

static const char *find_matter(const struct context *context, struct matter *matter)
{
    struct guesswork *work = context->guesses;
    const struct sorted_image *image = guesswork_image(work, work->place);
    const char *guess = image->guesses[0].label;
    *matter = (struct matter){&work->desk, work->place, image->name,
                              guess,       guess,       .classes = guesswork_classes(work)};
    return NULL;
}

/* If there is none it stays, and says so after the `news`. */
static void show_undecided(struct context *context, int from, const char *news)
{
    int place = guesswork_find_undecided(context->guesses, from);
    if (place != UNSET)
        context->guesses->place = place;
    else
        board_notify(context->board, NOTICE_INFO, "%s%sall are decided", news, *news ? "; " : "");
}

static void go_to(struct context *context, int place)
{
    const struct sorted_image *image = guesswork_image(context->guesses, context->guesses->place);
    if (place == UNSET && image->action == FIX_KEEP)
        board_notify(context->board, NOTICE_INFO, "%s accepted as %s",
                     label_ellipsize(image->name, NAME_WIDTH).text, sorted_label(image));
    if (place == UNSET)
        show_undecided(context, context->guesses->place,
                       path_format("%s", context->board->message.notice.text).text);
    else
        context->guesses->place = place;
}

static void scroll(struct context *context, uint32_t key)
{
    struct guesswork *work = context->guesses;
    work->place = list_move(work->place, work->count, key);
}

static void skip(struct context *context, uint32_t key)
{
    (void)key;
    show_undecided(context, context->guesses->place + 1, "");
}

static void take_runner_up(struct context *context, uint32_t key)
{
    const struct sorted_image *image = guesswork_image(context->guesses, context->guesses->place);
    int rank = (int)key - '1';
    if (rank < image->guess_count)
        decision_relabel(context, image->guesses[rank].label);
}

/* Another spelling of a class is that class, or the data would get two. */
static void take_new_class(struct context *context, const char *line, struct job_request *request)
{
    (void)request;
    struct path typed = path_format("%s", line);
    const char *name = string_trim(typed.text);
    if (*name)
        decision_relabel(context, sorted_spell_class(context->guesses->sorted, name));
}

static void ask_for_new_class(struct context *context, const char *line)
{
    context_ask(context,
                &(struct question){"new class: ", line, "Enter makes this class, and Esc does not",
                                   take_new_class});
}

static void name_class(struct context *context, uint32_t key)
{
    (void)key;
    ask_for_new_class(context, "");
}

static void draw(const struct context *context, struct area area)
{
    int width = area.rect.width, height = area.rect.height;
    int lower = height >= LIST_FROM_HEIGHT ? height / 4 : 0;
    guess_draw(context->guesses, area_within(area, (struct rect){0, 0, width, height - lower}));
    if (lower > 0)
        guess_draw_list(context->guesses,
                        area_within(area, (struct rect){0, height - lower, width, lower}));
}

static const struct reviewer reviewer = {find_matter, go_to, ask_for_new_class};

/* clang-format off */
static const struct action actions[] = {
    {{'2', '3', '4', '5'}, "2-5", NULL, "Take that runner-up", take_runner_up, .after = 'a'},
    {{'c'}, "c", "new class", "Name a new class for it", name_class, .after = 'r'},
    {{'s', 'n'}, "s", "skip", "Skip to the next undecided one", skip, .after = 's'},
    {SCROLL_KEYS, "↑ ↓", "move", "Move; also j k, pages, Home", scroll, .after = 'u'},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view guesses_view = {
    "Guesses", 0, actions, draw, .count = count, .reviewer = &reviewer};
