#include "ui/panels/trials.h"

#include <inttypes.h>
#include <math.h>

#include "ui/panels/columns.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { MARK_WIDTH = 2, FIXED_STEPS_A_SECOND = 20 };

struct table {
    const struct roster *roster;
    const struct scoreboard *board;
    struct columns columns;
    bool fixed_clock;
};

/* A setting's row, or one trial's under it. */
struct row {
    int setting, first, count; /* the last two are of its trials */
    bool is_seed, is_chosen;
};

static void put(const struct table *table, struct pen *pen, int column, enum style style,
                const char *text)
{
    if (table->columns.widths[column] > 0)
        list_cell(pen, style, table->columns.widths[column], text);
}

static void put_right(const struct table *table, struct pen *pen, int column, enum style style,
                      const char *text)
{
    int gap = MAX(table->columns.widths[column] - paint_width(pen->area.theme, text), 0);
    put(table, pen, column, style, path_format("%*s%s", gap, "", text).text);
}

static enum style heading_style(const struct table *table, int sort)
{
    return table->roster->sort == sort ? STYLE_KEY : STYLE_FAINT;
}

static void draw_headings(const struct table *table, struct area area)
{
    const struct study *study = &table->board->study;
    const struct space *space = &study->design.space;
    struct pen pen = {area, MARK_WIDTH};
    put(table, &pen, COLUMN_TRIAL, heading_style(table, SORT_TRIAL), "trial");
    for (int key = 0; key < space->count; key++) {
        const char *name = space->dimensions[key].key;
        int width = table->columns.widths[COLUMN_FIRST_KEY + key];
        put(table, &pen, COLUMN_FIRST_KEY + key, heading_style(table, SORT_FIRST_KEY + key),
            paint_width(area.theme, name) <= width ? name : columns_short_key(space, key).text);
    }
    put(table, &pen, COLUMN_SEED, STYLE_FAINT, "");
    put(table, &pen, COLUMN_STATE, heading_style(table, SORT_STATE), "state");
    put_right(table, &pen, COLUMN_STEP, heading_style(table, SORT_STEP), "step");
    put_right(table, &pen, COLUMN_SCORE, heading_style(table, SORT_STANDING),
              metric_table[study->metric].name);
    put_right(table, &pen, COLUMN_SPREAD, STYLE_FAINT, "std");
    put(table, &pen, COLUMN_CURVE, STYLE_FAINT, "curve");
    put(table, &pen, COLUMN_GAP, STYLE_FAINT,
        table->columns.has_intervals ? "against the best, with a 95% interval" : "vs best");
    put_right(table, &pen, COLUMN_TIME, STYLE_FAINT, "time");
    put(table, &pen, COLUMN_HOST, STYLE_FAINT, " host");
}

/* The trials' numbers, and the setting's values or the trial's seed. */
static void draw_name(const struct table *table, struct pen *pen, struct row row)
{
    const struct study *study = &table->board->study;
    enum style style = row.is_chosen ? STYLE_CHOSEN : row.is_seed ? STYLE_FAINT : STYLE_PLAIN;
    struct path numbers = row.count > 1 ? path_format("%d-%d", row.first + 1, row.first + row.count)
                                        : path_format("%s%d",
                                                      !row.is_seed    ? ""
                                                      : row.is_chosen ? "◆ "
                                                                      : "  ",
                                                      row.first + 1);
    put(table, pen, COLUMN_TRIAL, style, numbers.text);
    struct pen seed = *pen;
    for (int key = 0; key < study->design.space.count; key++) {
        int width = table->columns.widths[COLUMN_FIRST_KEY + key];
        const char *value = row.is_seed ? "" : study->settings[row.setting].values[key];
        if (width > 0)
            list_cell(pen, style, width, space_value_words(value).text);
    }
    put(table, pen, COLUMN_SEED, style, "");
    if (row.is_seed)
        list_cell(&seed, style, pen->column - seed.column - 1,
                  path_format("seed %" PRId64, study_seed_of(study, row.first)).text);
}

/* Where its trials are not level, their mean. */
static struct path step_words(const struct study_trial *trials, int count)
{
    struct summary steps = {0};
    for (int i = 0; i < count; i++)
        summary_add(&steps, (double)trials[i].report.step);
    return path_format("%s%s", steps.low < steps.high ? "~" : "",
                       format_count(llround(steps.sum / count)).text);
}

/* All have one scale, and the whole of a run takes the whole width. */
static void draw_curve(const struct table *table, struct pen *pen, enum style style,
                       const struct band *band)
{
    const struct scoreboard_span *span = &table->board->curves;
    struct summary range = table->roster->is_zoomed ? span->close : span->usual;
    int width = table->columns.widths[COLUMN_CURVE];
    struct pen own = *pen;
    put(table, pen, COLUMN_CURVE, style, "");
    for (int column = 0; column < band_reach(band) * width && column < width; column++) {
        double share = CLAMP((column + 1.0) / width, band->points->share, band_reach(band));
        meter_column(&own, style, (band_at(band, share) - range.low) / (range.high - range.low));
    }
}

static void draw_gap(const struct table *table, struct pen *pen, struct row row)
{
    const struct scoreboard *board = table->board;
    const struct scoreboard_setting *own = &board->settings[row.setting];
    struct path words = standings_gap_words(board->study.metric, own->gap);
    bool is_best = own->place == 0 && board->standings.done_count > 0;
    if (!table->columns.has_intervals && own->gap.verdict >= VERDICT_UNCLEAR)
        words = path_format(
            "%s %s", standings_spread_words(board->study.metric, own->gap.difference, true).text,
            own->gap.verdict == VERDICT_REAL ? "real" : "?");
    put(table, pen, COLUMN_GAP,
        is_best                               ? STYLE_BEST
        : own->gap.verdict == VERDICT_UNCLEAR ? STYLE_FAINT
                                              : STYLE_PLAIN,
        row.is_seed ? ""
        : is_best   ? "★ best"
                    : words.text);
}

static void draw_cost(const struct table *table, struct pen *pen, struct row row)
{
    const struct study *study = &table->board->study;
    const struct study_trial *trials = &study->trials[row.first];
    double seconds = 0;
    for (int i = 0; i < row.count; i++)
        seconds += table->fixed_clock ? (double)trials[i].report.step / FIXED_STEPS_A_SECOND
                                      : forecast_seconds_of(&trials[i], table->board->time);
    put_right(table, pen, COLUMN_TIME, STYLE_FAINT,
              seconds > 0 ? format_duration(seconds).text : "");
    if (table->columns.widths[COLUMN_HOST] > 0 && row.count == 1 && trials->worker != UNSET)
        pen_write_fitted(&(struct pen){pen->area, pen->column + 1, pen->row}, STYLE_FAINT,
                         study->workers[trials->worker].host);
}

static void draw_row(const struct table *table, struct pen *pen, struct row row)
{
    const struct scoreboard *board = table->board;
    const struct study_trial *trials = &board->study.trials[row.first];
    const struct standing *standing = scoreboard_standing(board, row.setting);
    enum study_state state = row.is_seed ? trials->state : standing->state;
    int metric = board->study.metric;
    draw_name(table, pen, row);
    put(table, pen, COLUMN_STATE, label_trial_style(state), study_state_names[state]);
    put_right(table, pen, COLUMN_STEP, STYLE_PLAIN, step_words(trials, row.count).text);
    for (int i = 0; i < row.count; i++) {
        if (trials[i].error && trials[i].state == state) {
            pen_write_fitted(&(struct pen){pen->area, pen->column + 1, pen->row}, STYLE_PLAIN,
                             trials[i].error);
            return;
        }
    }
    put_right(table, pen, COLUMN_SCORE,
              row.is_seed || state != STUDY_DONE ? STYLE_PLAIN : STYLE_STRONG,
              label_score(metric, row.is_seed ? trials->report.score : standing->scores.mean).text);
    put_right(table, pen, COLUMN_SPREAD, STYLE_FAINT,
              row.is_seed ? ""
                          : standings_spread_words(metric, standing->scores.deviation, false).text);
    struct band band = row.is_seed ? band_of(trials, 1) : board->settings[row.setting].band;
    draw_curve(table, pen,
               row.is_chosen ? STYLE_CHOSEN
               : row.is_seed ? STYLE_FAINT
                             : STYLE_LR_SHADE,
               &band);
    draw_gap(table, pen, row);
    draw_cost(table, pen, row);
}

/* How many trials are shown under a setting: the cursor's, and any other. */
struct unfolding {
    int own, other;
};

static struct unfolding unfolding_of(const struct roster *roster, bool is_brief)
{
    int seeds = roster->board.study.design.seeds, shown = seeds > 1 && !is_brief ? seeds : 0;
    return (struct unfolding){shown, roster->shows_all_seeds ? shown : 0};
}

static int count_rows(int settings, struct unfolding unfolding)
{
    return settings * (1 + unfolding.other) + unfolding.own - unfolding.other;
}

int trials_height(const struct roster *roster)
{
    const struct study *study = &roster->board.study;
    return 3 + count_rows(study_planned_trials(study) / study->design.seeds,
                          unfolding_of(roster, false));
}

static void draw_rows(const struct table *table, struct area area, struct unfolding unfolding)
{
    const struct roster *roster = table->roster;
    int seeds = table->board->study.design.seeds, height = area.rect.height;
    int cursor = roster->row * (1 + unfolding.other);
    int middle = cursor + (unfolding.own < height ? (unfolding.own + 1) / 2 : 1 + roster->seed);
    int line = -list_first(middle, count_rows(roster->count, unfolding), height);
    for (int i = 0; i < roster->count && line < height; i++) {
        int setting = roster->rows[i].setting;
        bool is_chosen = i == roster->row;
        for (int seed = -1; seed < (is_chosen ? unfolding.own : unfolding.other); seed++, line++) {
            if (line < 0 || line >= height)
                continue;
            struct pen pen = list_pen(area, line, is_chosen && seed < 0);
            draw_row(table, &pen,
                     seed < 0 ? (struct row){setting, setting * seeds, seeds, false, is_chosen}
                              : (struct row){setting, setting * seeds + seed, 1, true,
                                             is_chosen && seed == roster->seed});
        }
    }
}

static void write_counts(const struct study *study, struct pen *title)
{
    static const enum study_state states[] = {STUDY_DONE,     STUDY_RUNNING, STUDY_FAILED,
                                              STUDY_DIVERGED, STUDY_PRUNED,  STUDY_STOPPED};
    int start = title->column;
    for (int i = 0; i < COUNT_OF(states); i++)
        if (study_count_trials(study, states[i]) > 0)
            pen_field(title, "  ", label_trial_style(states[i]), "%s %s",
                      format_count(study_count_trials(study, states[i])).text,
                      study_state_names[states[i]]);
    pen_field(title, title->column > start ? "  of " : "  ", STYLE_PLAIN, "%s",
              format_count(study_planned_trials(study)).text);
}

static struct path legend_of(const struct roster *roster)
{
    static const char *const names[SORT_FIRST_KEY] = {"standing", "trial", "state", "step"};
    const struct dimension *keys = roster->board.study.design.space.dimensions;
    struct formatted position = list_position(roster->row, roster->count);
    if (roster->sort == SORT_STANDING)
        return path_format("%s first · %s", roster->is_reversed ? "worst" : "best", position.text);
    return path_format("by %s%s · %s",
                       roster->sort < SORT_FIRST_KEY ? names[roster->sort]
                                                     : keys[roster->sort - SORT_FIRST_KEY].key,
                       roster->is_reversed ? ", reversed" : "", position.text);
}

void trials_draw(const struct context *context, struct area area, bool is_brief)
{
    const struct roster *roster = context->study;
    struct panel panel = panel_begin(area, "Trials");
    struct rect inside = panel.inside.rect;
    struct table table = {roster, &roster->board,
                          columns_fit(&roster->board, inside.width - MARK_WIDTH),
                          context->board->fixed_clock};
    write_counts(&roster->board.study, &panel.title);
    draw_headings(&table, panel.inside);
    draw_rows(&table, area_within(panel.inside, (struct rect){0, 1, inside.width, inside.height}),
              unfolding_of(roster, is_brief));
    if (roster->count == 0)
        paint_centred(panel.inside, 2, STYLE_FAINT, "No trial has begun.");
    panel_end(&panel, legend_of(roster).text);
}
