#include "ui/tabs.h"

#include "ui/actions.h"
#include "ui/panels/finding.h"
#include "ui/panels/guess.h"
#include "ui/panels/heading.h"
#include "ui/panels/standing.h"
#include "ui/ui.h"
#include "ui/widgets/label.h"
#include "ui/widgets/prompt.h"

static const char *run_state(const struct context *context)
{
    return state_names[context->board->state];
}

static const char *study_state(const struct context *context)
{
    return context->study->board.state_word;
}

static const char *audit_state(const struct context *context)
{
    return docket_count_undecided(context->audit) > 0 ? "in review" : "reviewed";
}

static const char *guesses_state(const struct context *context)
{
    return guesswork_find_undecided(context->guesses, 0) != UNSET ? "in review" : "reviewed";
}

static int draw_commands(struct prompt_commands commands, int width, struct area area)
{
    for (int i = 0; i < commands.count; i++) {
        struct pen pen = {area, 0, i};
        pen_printf(&pen, STYLE_KEY, ":%s ", commands.helps[i].name);
        pen_write(&pen, STYLE_FAINT, commands.helps[i].arguments);
        pen.column = width;
        pen_write_fitted(&pen, STYLE_PLAIN, commands.helps[i].help);
    }
    return commands.count;
}

static int draw_run_help(struct area area)
{
    enum { COMMAND_WIDTH = 18 };
    return draw_commands(prompt_commands(false), COMMAND_WIDTH, area);
}

static int draw_study_help(struct area area)
{
    enum { COMMAND_WIDTH = 21 };
    return draw_commands(prompt_commands(true), COMMAND_WIDTH, area);
}

static int draw_audit_help(struct area area)
{
    return paint_wrapped(area, STYLE_PLAIN,
                         "Each decision is written at once to the table that the top line names, "
                         "and your images and labels are never changed. An image has one decision, "
                         "however many findings it has. You can leave at any time, and the same "
                         "command brings you back to the first finding that is undecided.");
}

static int draw_guesses_help(struct area area)
{
    return paint_wrapped(area, STYLE_PLAIN,
                         "The least confident predictions come first, starting with the unsure "
                         "ones. Each decision moves the image's link at once, and the image itself "
                         "is never changed. Leave when the guesses are good enough: an undecided "
                         "guess is kept, unless it is unsure. The same command brings you back.");
}

static void draw_evaluation_header(const struct context *context, struct area area)
{
    struct pen pen = {area};
    pen_write(&pen, STYLE_LOSS, "stoker  ");
    pen_write_fitted(&pen, STYLE_STRONG,
                     label_ellipsize(context->evaluation->name, pen_room(&pen)).text);
}

static const char *evaluation_state(const struct context *context)
{
    (void)context;
    return "evaluated";
}

static int draw_evaluation_help(struct area area)
{
    return paint_wrapped(area, STYLE_PLAIN,
                         "Under each picture are its label and what the model said. Esc leads to "
                         "the confusion matrix. Each decision is written at once to a table of "
                         "fixes, and your images and labels are never changed.");
}

const struct tab_set tab_sets[TABS_COUNT] = {
    [TABS_OF_RUN] = {run_actions, heading_draw, run_state, draw_run_help},
    [TABS_OF_STUDY] = {study_actions, standing_draw_header, study_state, draw_study_help,
                       standing_draw_progress},
    [TABS_OF_AUDIT] = {audit_actions, finding_draw_header, audit_state, draw_audit_help},
    [TABS_OF_GUESSES] = {lone_actions, guess_draw_header, guesses_state, draw_guesses_help,
                         guess_draw_unsure},
    [TABS_OF_EVALUATION] = {lone_actions, draw_evaluation_header, evaluation_state,
                            draw_evaluation_help},
};
