#include "ui/panels/standing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ui/widgets/label.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { MOST_CHOICE_ROWS = 3, MOST_ERROR_ROWS = 3, MOST_CONCLUSION_ROWS = 4 };

static void write_workers(const struct scoreboard *board, struct pen *pen)
{
    const struct study_worker *worker = board->study.workers;
    if (board->workers != 1) {
        if (board->state != STATE_DONE)
            pen_field(pen, " · ", board->workers ? STYLE_FAINT : STYLE_WARNING, "%s workers",
                      board->workers ? format_count(board->workers).text : "no");
        return;
    }
    while (!worker->is_alive)
        worker++;
    pen_field(pen, " · on ", STYLE_FAINT, "%s", worker->host);
}

void standing_draw_header(const struct context *context, struct area area)
{
    const struct scoreboard *board = &context->study->board;
    const struct study_design *design = &board->study.design;
    const struct study_spec *spec = &design->experiment->study;
    int width = label_draw_state(area, board->state, board->state_word) - 2;
    struct pen pen = {area_within(area, (struct rect){0, 0, width, 1})};
    pen_write(&pen, STYLE_LOSS, "stoker  ");
    pen_write_fitted(&pen, STYLE_STRONG,
                     label_ellipsize(board->study.folder.text, pen_room(&pen)).text);
    pen_field(&pen, "  ", STYLE_FAINT, "%s%s", study_search_names[spec->search],
              design->rung_count > 0 ? " · asha" : "");
    if (design->seeds > 1)
        pen_field(&pen, " · ", STYLE_FAINT, "%d seeds", design->seeds);
    write_workers(board, &pen);
}

void standing_draw_progress(const struct context *context, struct area area)
{
    enum { WIDEST_BAR = 40, FIXED_SECONDS_A_RUN = 60 };
    const struct scoreboard *board = &context->study->board;
    const struct forecast *forecast = &board->forecast;
    bool is_fixed = context->board->fixed_clock;
    double seconds = is_fixed ? forecast->runs_left * FIXED_SECONDS_A_RUN : forecast->seconds_left;
    struct path eta = {""};
    if (board->state == STATE_TRAINING && isfinite(seconds))
        eta = path_format("  ETA %s", format_duration(seconds).text);
    int words = paint_width(area.theme, eta.text) + 5,
        bar = CLAMP(area.rect.width - words, 0, WIDEST_BAR);
    struct pen pen = {area, MAX(area.rect.width - words - bar, 0)};
    meter_bar(&pen, STYLE_ACCURACY, bar, forecast->share);
    pen_printf(&pen, STYLE_PLAIN, " %3.0f%%", floor(100 * forecast->share));
    pen_field(&pen, "", STYLE_STRONG, "%s", eta.text);
}

void standing_draw_choice(const struct roster *roster, struct area area)
{
    const struct study *study = &roster->board.study;
    int trial = roster_trial(roster);
    if (trial == UNSET)
        return;
    struct pen pen = {area};
    pen_printf(&pen, STYLE_CHOSEN, "◆ Trial %d: ", trial + 1);
    struct path words = path_format(
        "%s, seed %" PRId64,
        space_setting_words(&study->design.space, study_setting_of(study, trial)->values).text,
        study_seed_of(study, trial));
    if (area.rect.height == 1)
        pen_write_fitted(&pen, STYLE_PLAIN, words.text);
    else
        paint_wrapped(
            area_within(area, (struct rect){pen.column, 0, area.rect.width, area.rect.height}),
            STYLE_PLAIN, words.text);
}

/* For the longest that there can be, so that nothing jumps as the cursor moves. */
static int count_choice_rows(const struct scoreboard *board, int width)
{
    const struct space *space = &board->study.design.space;
    int room = MAX(width - (int)strlen("* Trial 100: "), 1), length = (int)strlen(" seed 100");
    for (int i = 0; i < space->count; i++)
        length += (int)strlen(space->dimensions[i].key) + board->keys[i].longest + 2;
    return MIN(1 + length / room, MOST_CHOICE_ROWS);
}

static const char *error_of(const struct roster *roster)
{
    return roster->count > 0 ? roster->board.study.trials[roster_trial(roster)].error : NULL;
}

static struct path gap_legend(const struct roster *roster)
{
    const struct scoreboard *board = &roster->board;
    if (roster->count == 0 || board->settings[roster_setting(roster)].gap.verdict < VERDICT_UNCLEAR)
        return (struct path){""};
    return path_format(
        "◆ against the best: %s",
        standings_gap_words(board->study.metric, board->settings[roster_setting(roster)].gap).text);
}

static const char *conclusion_of(const struct scoreboard *board)
{
    return *board->conclusion.text ? board->conclusion.text : "No setting is done yet.";
}

/* Returns the rows that it takes, which are at most `most`. */
static int draw_paragraph(struct area area, int row, int most, enum style style, const char *text)
{
    int rows =
        paint_wrapped(area_within(area, (struct rect){0, row, area.rect.width, most}), style, text);
    return MIN(rows, most);
}

static int draw_words(const struct roster *roster, struct area area)
{
    int row =
        draw_paragraph(area, 0, MOST_CONCLUSION_ROWS, STYLE_STRONG, conclusion_of(&roster->board));
    int rows = count_choice_rows(&roster->board, area.rect.width);
    standing_draw_choice(roster, area_within(area, (struct rect){0, row, area.rect.width, rows}));
    row += rows;
    if (error_of(roster))
        row += draw_paragraph(area, row, MOST_ERROR_ROWS, STYLE_BAD, error_of(roster));
    return row;
}

int standing_verdict_height(const struct roster *roster, struct area area)
{
    return 2 + draw_words(roster, area_within(area, (struct rect){0, 0, area.rect.width - 4, 0}));
}

void standing_draw_verdict(const struct roster *roster, struct area area)
{
    struct panel panel = panel_begin(area, "Verdict");
    draw_words(roster, panel.inside);
    panel_end(&panel, *gap_legend(roster).text ? gap_legend(roster).text : NULL);
}
