/* The LR finder's table of trials, by grid or TPE. */
#include "ui/views/views.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

/* The trial whose rate this is, or else the last. */
static int trial_at(const struct trials *trials, double rate)
{
    int index = 0;
    while (index < trials->count - 1 && trials->items[index].lr != rate)
        index++;
    return index;
}

static void draw_row(const struct trials *trials, int index, bool is_chosen, struct pen pen)
{
    static const enum style styles[] = {[TRIAL_RUNNING] = STYLE_LR,
                                        [TRIAL_COMPLETE] = STYLE_PLAIN,
                                        [TRIAL_PRUNED] = STYLE_FAINT,
                                        [TRIAL_DIVERGED] = STYLE_BAD,
                                        [TRIAL_CANCELLED] = STYLE_FAINT};
    const struct trial *trial = &trials->items[index];
    enum style style = styles[trial->state];
    pen_printf(&pen, is_chosen ? STYLE_CHOSEN : style, "%s%4d  %8.2e ", is_chosen ? ">" : " ",
               index + 1, trial->lr);
    pen_printf(&pen, style, " %-9s %2d/%-2d ", trial_state_names[trial->state], trial->looks,
               trials->looks);
    if (trial->looks == 0)
        return;
    pen_printf(&pen, style, "%6.2f%%", 100 * trial_score(trial));
    pen_write(&pen, STYLE_VALIDATION, index == trials_best(trials) ? " ★ " : "   ");
    meter_bar(&pen, trial->state == TRIAL_COMPLETE ? STYLE_ACCURACY : style, pen_room(&pen),
              trial_score(trial));
}

void trials_draw(const struct search_result *search, double cursor, struct panel *panel)
{
    const struct trials *trials = &search->trials;
    int rows = panel->inside.rect.height - 1, chosen = trial_at(trials, cursor);
    int first = list_first(chosen, trials->count, rows);
    pen_field(&panel->title, "  trials by ", STYLE_PLAIN, "%s, %d/%d",
              search_mode_names[search->mode], trials->count, trials->planned);
    pen_printf(&(struct pen){panel->inside}, STYLE_FAINT, "%5s  %8s  %-9s %-6s %s", "trial", "rate",
               "state", "looks", metric_names[search->metric]);
    for (int i = first; i < MIN(trials->count, first + rows); i++)
        draw_row(trials, i, trials->items[i].lr == cursor,
                 (struct pen){panel->inside, 0, 1 + i - first});
}

double trials_neighbour(const struct trials *trials, double cursor, int by)
{
    return trials->items[CLAMP(trial_at(trials, cursor) + by, 0, trials->count - 1)].lr;
}
