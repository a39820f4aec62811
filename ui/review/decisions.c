#include "ui/review/decisions.h"

#include "base/strings.h"
#include "ui/widgets/label.h"

enum { NAME_WIDTH = 28 };

static bool is_same(const char *a, const char *b)
{
    return a && b && string_equal(a, b);
}

struct path decision_describe(struct fix fix, const char *label)
{
    static const char *const words[] = {
        [FIX_DROP] = "dropped", [FIX_KEEP] = "kept", [FIX_NONE] = "undecided"};
    if (fix.action != FIX_RELABEL)
        return path_format("%s", words[fix.action]);
    return path_format(is_same(fix.label, label) ? "kept as %s" : "relabelled %s", fix.label);
}

enum style decision_style(struct fix fix)
{
    static const enum style styles[] = {[FIX_RELABEL] = STYLE_KEY,
                                        [FIX_DROP] = STYLE_BAD,
                                        [FIX_KEEP] = STYLE_GOOD,
                                        [FIX_NONE] = STYLE_FAINT};
    return styles[fix.action];
}

/* Another process may have decided meanwhile, so the table is read first. A table that cannot be
 * read cannot be written either, which is then said. */
static bool take_up(struct context *context, struct matter *matter)
{
    const struct reviewer *reviewer = context->view->reviewer;
    const char *why_not = reviewer->matter(context, matter);
    if (why_not) {
        board_notify(context->board, NOTICE_INFO, "%s", why_not);
        return false;
    }
    desk_read(matter->desk, &(struct error){0});
    reviewer->matter(context, matter);
    return true;
}

static struct path news_of(const struct matter *matter, struct fix fix)
{
    struct fix old = desk_find(matter->desk, fix.file);
    struct path was = decision_describe(old, matter->label);
    struct path is = decision_describe(fix, matter->label);
    struct path name = label_ellipsize(fix.file, NAME_WIDTH);
    return old.action == FIX_NONE || string_equal(was.text, is.text)
               ? path_format("%s %s", name.text, is.text)
               : path_format("%s %s; it was %s", name.text, is.text, was.text);
}

/* The news is of the first. */
static void decide(struct context *context, const struct matter *matter, const struct fix *fixes,
                   int count)
{
    struct path news = news_of(matter, fixes[0]);
    struct error err;
    if (desk_decide(matter->desk, fixes, count, matter->place, &err) != STATUS_OK) {
        board_notify(context->board, NOTICE_ERROR, "not saved: %s", err.message);
        return;
    }
    board_notify(context->board, NOTICE_INFO, "%s", news.text);
    context->view->reviewer->go_to(context, fixes[0].action == FIX_NONE ? matter->place : UNSET);
}

static void relabel(struct context *context, const struct matter *matter, const char *label)
{
    struct fix fix = is_same(label, matter->label) ? desk_keeping(matter->desk, matter->file, label)
                                                   : (struct fix){matter->file, FIX_RELABEL, label};
    decide(context, matter, &fix, 1);
}

/* Only where the label is what is in question does keeping an image undo its relabelling. */
static struct fix keeping(const struct matter *matter)
{
    struct fix old = desk_find(matter->desk, matter->file);
    return old.action == FIX_RELABEL && !matter->suggested
               ? old
               : desk_keeping(matter->desk, matter->file, matter->label);
}

static void keep(struct context *context, uint32_t key)
{
    (void)key;
    struct matter matter;
    if (!take_up(context, &matter))
        return;
    if (matter.is_doubted) {
        board_notify(context->board, NOTICE_INFO, "its label is in doubt too; decide on that");
        context->view->reviewer->go_to(context, matter.doubt_place);
        return;
    }
    struct fix fix = keeping(&matter);
    decide(context, &matter, &fix, 1);
}

/* The way past the warning is another key, so that no run of one key goes through it. */
void decision_drop(struct context *context, uint32_t key)
{
    struct matter matter;
    if (!take_up(context, &matter))
        return;
    if (matter.is_last_copy && key != 'X')
        board_notify(context->board, NOTICE_WARNING,
                     "its duplicate is dropped already: s keeps this one, and X drops both");
    else
        decide(context, &matter, &(struct fix){matter.file, FIX_DROP}, 1);
}

void decision_drop_twin(struct context *context, uint32_t key)
{
    (void)key;
    struct matter matter;
    if (!take_up(context, &matter))
        return;
    if (!*matter.twin.text) {
        board_notify(context->board, NOTICE_INFO,
                     "this image has no duplicate here; x drops the image");
        return;
    }
    decide(context, &matter, (struct fix[]){{matter.twin.text, FIX_DROP}, keeping(&matter)},
           matter.is_doubted ? 1 : 2);
    if (matter.is_doubted)
        context->view->reviewer->go_to(context, matter.doubt_place);
}

static void accept(struct context *context, uint32_t key)
{
    struct matter matter;
    if (!take_up(context, &matter))
        return;
    if (matter.suggested)
        relabel(context, &matter, matter.suggested);
    else if (matter.suggests_drop)
        decision_drop(context, key);
    else
        board_notify(context->board, NOTICE_INFO, "nothing is suggested; x drops it, s keeps it");
}

void decision_relabel(struct context *context, const char *label)
{
    struct matter matter;
    if (take_up(context, &matter))
        relabel(context, &matter, label);
}

static void take_class(struct context *context, const char *line, struct job_request *request)
{
    (void)request;
    struct matter matter;
    if (!take_up(context, &matter))
        return;
    if (is_same(choices_at(&matter.classes, line, 0), line))
        relabel(context, &matter, line);
    else if (context->view->reviewer->ask_for_new_class)
        context->view->reviewer->ask_for_new_class(context, line);
    else
        board_notify(context->board, NOTICE_WARNING, "there is no class \"%s\"", line);
}

static void ask_for_class(struct context *context, uint32_t key)
{
    (void)key;
    struct matter matter;
    if (!take_up(context, &matter))
        return;
    struct choices *classes = &matter.classes;
    if (classes->count == 0) {
        board_notify(context->board, NOTICE_INFO,
                     "only an image of exactly one class can be relabelled");
        return;
    }
    classes->likely =
        matter.suggested && !is_same(matter.suggested, matter.label)
            ? matter.suggested
            : classes->names[classes->count > 1 && is_same(classes->names[0], matter.label)];
    context_ask(context,
                &(struct question){"class: ", "", .answer = take_class, .choices = *classes});
}

static void take_back(struct context *context, uint32_t key)
{
    (void)key;
    struct matter matter;
    if (take_up(context, &matter) && desk_find(matter.desk, matter.file).action != FIX_NONE)
        decide(context, &matter, &(struct fix){matter.file, FIX_NONE}, 1);
}

static void undo(struct context *context, uint32_t key)
{
    (void)key;
    const struct undoing *undone;
    struct matter matter;
    struct error err;
    context->view->reviewer->matter(context, &matter);
    if (matter.desk->undoing_count == 0) {
        board_notify(context->board, NOTICE_INFO,
                     "nothing to undo; Backspace takes back an earlier decision");
    } else if (desk_undo(matter.desk, &undone, &err) != STATUS_OK) {
        board_notify(context->board, NOTICE_ERROR, "not undone: %s", err.message);
    } else {
        board_notify(context->board, NOTICE_INFO, "undone: %s is %s again",
                     label_ellipsize(undone->before[0].file, NAME_WIDTH).text,
                     decision_describe(undone->before[0], NULL).text);
        context->view->reviewer->go_to(context, undone->place);
    }
}

static const char *footer_if_any(const struct context *context, const char *usual)
{
    return context->view->reviewer->matter(context, &(struct matter){0}) ? NULL : usual;
}

static const char *accept_footer(const struct context *context, const char *usual)
{
    struct matter matter;
    if (context->view->reviewer->matter(context, &matter))
        return NULL;
    return matter.suggested || matter.suggests_drop ? usual : NULL;
}

static const char *relabel_footer(const struct context *context, const char *usual)
{
    struct matter matter;
    return !context->view->reviewer->matter(context, &matter) && matter.classes.count > 0 ? usual
                                                                                          : NULL;
}

/* clang-format off */
const struct action decision_actions[] = {
    {{'a'}, "a", "accept", "Accept what is suggested", accept, false, accept_footer},
    {{'r'}, "r", "relabel", "Relabel it; type a class", ask_for_class, false, relabel_footer},
    {{'x'}, "x", "drop", "Drop the image", decision_drop, false, footer_if_any},
    {{'s'}, "s", "keep", "Keep it: it stays as it is", keep, false, footer_if_any},
    {{'u'}, "u", "undo", "Undo; Backspace clears one", undo, false, footer_if_any},
    {{PRESS_BACKSPACE, PRESS_DELETE}, "Backspace", NULL, NULL, take_back},
    {{PRESS_NONE}},
};
/* clang-format on */
