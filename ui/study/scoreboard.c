#include "ui/study/scoreboard.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "study/commands.h"

/* A score is far worse than the rest if it lies so many interquartile ranges below them. */
static const double fence = 5;

enum run_state scoreboard_state_of(const char *word)
{
    int state = string_index(state_names, word);
    return state < 0 ? STATE_TRAINING : (enum run_state)state;
}

/* Never of no items, so that NULL means a failure. */
static void *new_array(struct scoreboard *board, int count, size_t item_bytes)
{
    return pool_alloc(&board->pool, (size_t)count + 1, item_bytes);
}

static void *copy_array(struct scoreboard *board, const void *items, int count, size_t item_bytes)
{
    void *copy = new_array(board, count, item_bytes);
    return copy && count > 0 ? memcpy(copy, items, (size_t)count * item_bytes) : copy;
}

static bool copy_study(struct scoreboard *board, const struct study *from)
{
    struct study *to = &board->study;
    *to = *from;
    to->settings = copy_array(board, from->settings, from->setting_count, sizeof *to->settings);
    to->trials = copy_array(board, from->trials, from->trial_count, sizeof *to->trials);
    to->workers = copy_array(board, from->workers, from->worker_count, sizeof *to->workers);
    return to->settings && to->trials && to->workers;
}

static void count_steps(struct scoreboard *board)
{
    struct summary totals = {0};
    for (int i = 0; i < board->study.trial_count; i++) {
        const struct trial_report *report = &board->study.trials[i].report;
        board->steps += report->step;
        board->most_steps = MAX(board->most_steps, report->step);
        if (report->total_steps > 0)
            summary_add(&totals, (double)report->total_steps);
    }
    board->common_total = totals.low == totals.high ? (int64_t)totals.low : 0;
}

static bool find_settings(struct scoreboard *board)
{
    const struct study *study = &board->study;
    board->settings = new_array(board, study->setting_count, sizeof *board->settings);
    for (int place = 0; board->settings && place < study->setting_count; place++) {
        int setting = board->standings.items[place].setting;
        board->settings[setting] = (struct scoreboard_setting){
            place, standings_gap(&board->standings, place),
            band_of(study_trials_of(study, setting), study->design.seeds)};
    }
    return board->settings;
}

static int by_size(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static int by_number(const void *a, const void *b)
{
    return by_size(&(double){strtod(*(const char *const *)a, NULL)},
                   &(double){strtod(*(const char *const *)b, NULL)});
}

/* A setting that was queued by hand may bring a value that the list lacks. */
static bool place_categories(struct scoreboard *board, int number)
{
    const struct study *study = &board->study;
    const struct dimension *dimension = &study->design.space.dimensions[number];
    struct scoreboard_key *key = &board->keys[number];
    int count = dimension->choice_count;
    const char **values = new_array(board, count + study->setting_count, sizeof *values);
    if (!values)
        return false;
    memcpy(values, dimension->choices, (size_t)count * sizeof *values);
    for (int i = 0; i < study->setting_count; i++)
        if (string_index(values, study->settings[i].values[number]) < 0)
            values[count++] = study->settings[i].values[number];
    if (dimension->is_ordered)
        qsort(values, (size_t)count, sizeof *values, by_number);

    key->category_count = count;
    if (!(key->names = new_array(board, count, sizeof *key->names)) ||
        !(key->scores = new_array(board, count, sizeof *key->scores)))
        return false;
    for (int i = 0; i < count; i++)
        string_copy(key->names[i].text, sizeof key->names->text, space_value_words(values[i]).text);
    for (int i = 0; i < study->setting_count; i++)
        key->places[i] = string_index(values, study->settings[i].values[number]);
    for (int i = 0; i < study->trial_count; i++)
        if (study->trials[i].state == STUDY_DONE)
            summary_add(&key->scores[(int)key->places[i / study->design.seeds]],
                        study->trials[i].report.score);
    return true;
}

static bool find_key(struct scoreboard *board, int number)
{
    const struct study *study = &board->study;
    const struct dimension *dimension = &study->design.space.dimensions[number];
    struct scoreboard_key *key = &board->keys[number];
    key->importance = standings_importance(study, number);
    if (!(key->places = new_array(board, study->setting_count, sizeof *key->places)))
        return false;
    summary_add(&key->range, dimension->low);
    summary_add(&key->range, dimension->high);
    for (int i = 0; i < study->setting_count; i++) {
        const char *value = study->settings[i].values[number];
        key->longest = MAX(key->longest, (int)strlen(space_value_words(value).text));
        if (!string_to_number(value, &key->places[i]))
            key->places[i] = (double)NAN;
        if (key->places[i] > 0 || !dimension->is_log)
            summary_add(&key->range, key->places[i]);
    }
    return !dimension->choices || place_categories(board, number);
}

static bool find_keys(struct scoreboard *board)
{
    for (int number = 0; number < board->study.design.space.count; number++) {
        if (!find_key(board, number))
            return false;
        int at = number, *order = board->key_order;
        for (; at > 0 && board->keys[order[at - 1]].importance < board->keys[number].importance;
             at--)
            order[at] = order[at - 1];
        order[at] = number;
    }
    return true;
}

/* Scores, as merits: higher is better. */
struct sample {
    int metric, count;
    double *merits;
};

static void add_score(struct sample *sample, double score)
{
    if (isfinite(score))
        sample->merits[sample->count++] = metric_lead(sample->metric, score, 0);
}

static struct scoreboard_span span_of(struct sample sample)
{
    struct scoreboard_span span = {0};
    qsort(sample.merits, (size_t)sample.count, sizeof *sample.merits, by_size);
    double lower = sample.merits[sample.count / 4], upper = sample.merits[sample.count * 3 / 4];
    for (int i = 0; i < sample.count; i++) {
        double score = metric_lead(sample.metric, sample.merits[i], 0);
        if (upper == lower || sample.merits[i] >= lower - fence * (upper - lower))
            summary_add(&span.usual, score);
        if (i >= (sample.count - 1) / 2)
            summary_add(&span.close, score);
    }
    return span;
}

static bool find_spans(struct scoreboard *board)
{
    const struct study *study = &board->study;
    int room = MAX(study->trial_count, study->setting_count * REPORT_MOST_POINTS * 2);
    struct sample sample = {study->metric, 0, new_array(board, room, sizeof *sample.merits)};
    if (!sample.merits)
        return false;
    for (int i = 0; i < study->trial_count; i++)
        add_score(&sample, study->trials[i].report.score);
    board->scores = span_of(sample);
    sample.count = 0;
    for (int i = 0; i < study->setting_count; i++) {
        const struct band *band = &board->settings[i].band;
        board->reach = fmax(board->reach, band_reach(band));
        for (int at = 0; at < band->count; at++) {
            add_score(&sample, band->points[at].low);
            add_score(&sample, band->points[at].high);
        }
    }
    board->curves = span_of(sample);
    return true;
}

enum status scoreboard_make(struct scoreboard *board, const struct study *study, struct error *err)
{
    *board = (struct scoreboard){.state_word = study_standing_word(study),
                                 .workers = study_count_workers(study),
                                 .time = clock_unix()};
    board->state = scoreboard_state_of(board->state_word);
    board->forecast = forecast_of(study, board->time);
    TRY(standings_find(&board->standings, study, err));
    board->conclusion = standings_conclusion(&board->standings, study);
    if (!copy_study(board, study) || !find_settings(board) || !find_keys(board) ||
        !find_spans(board))
        return error_memory(err);
    count_steps(board);
    return STATUS_OK;
}

void scoreboard_free(struct scoreboard *board)
{
    standings_free(&board->standings);
    pool_free(&board->pool);
    *board = (struct scoreboard){0};
}
