#include "study/standings.h"

#include <math.h>
#include <stdlib.h>

static const double confidence = 0.95;

static bool is_out(enum study_state state)
{
    return state >= STUDY_DIVERGED && state <= STUDY_STOPPED;
}

/* One that has just been promoted has only the score at which it rested. */
static double score_of(const struct study_trial *trial)
{
    if (is_out(trial->state))
        return (double)NAN;
    return isnan(trial->report.score) && trial->passed > 0 ? trial->results[trial->passed - 1].score
                                                           : trial->report.score;
}

static double merit_of(const struct study *study, double score)
{
    return isnan(score) ? -(double)INFINITY : metric_lead(study->metric, score, 0);
}

struct standing standing_of(const struct study *study, int setting, int most_passed)
{
    const struct study_trial *trials = study_trials_of(study, setting);
    struct standing standing = {setting, STUDY_DONE, .passed = most_passed};
    double scores[SPEC_MOST_SEEDS], sum = 0;
    int count = 0, seeds = study->design.seeds;
    for (const struct study_trial *trial = trials; trial < trials + seeds; trial++) {
        standing.state = MIN(standing.state, trial->state);
        standing.passed = MIN(standing.passed, trial->passed);
        standing.is_out |= is_out(trial->state) && trial->passed < most_passed;
        standing.is_steered |= trial->report.changes > study->design.changes;
        if (metric_table[study->metric].format == METRIC_SHARE && trial->report.samples > 0)
            standing.grain = 1.0 / trial->report.samples;
        if (!isnan(score_of(trial)))
            scores[count++] = score_of(trial);
    }
    standing.scores = statistics_summarise(scores, count);
    for (int i = 0; standing.passed > 0 && i < seeds; i++) {
        sum += trials[i].results[standing.passed - 1].score;
        standing.loss += trials[i].results[standing.passed - 1].loss / seeds;
    }
    standing.merit = merit_of(study, standing.passed > 0 ? sum / seeds : standing.scores.mean);
    standing.loss = isnan(standing.loss) ? (double)INFINITY : standing.loss;
    return standing;
}

/* Means of the same scores in another order may differ in their last bits. */
int standing_compare(const void *a, const void *b)
{
    const struct standing *first = a, *second = b;
    if (first->is_out != second->is_out)
        return first->is_out - second->is_out;
    if (first->passed != second->passed)
        return second->passed - first->passed;
    if ((float)first->merit != (float)second->merit)
        return first->merit > second->merit ? -1 : 1;
    if (first->loss != second->loss)
        return first->loss < second->loss ? -1 : 1;
    return first->setting - second->setting;
}

static int find_best_trial(const struct study *study, int setting)
{
    const struct study_trial *trials = study_trials_of(study, setting), *best = NULL;
    for (const struct study_trial *trial = trials; trial < trials + study->design.seeds; trial++) {
        if (isnan(score_of(trial)) || trial->passed == 0)
            continue;
        double lead = best ? metric_lead(study->metric, score_of(trial), score_of(best)) : 1;
        if (lead > 0 || (lead == 0 && best && trial->report.loss < best->report.loss))
            best = trial;
    }
    return best ? (int)(best - study->trials) : UNSET;
}

enum status standings_find(struct standings *standings, const struct study *study,
                           struct error *err)
{
    standings_free(standings);
    struct standing *items = calloc((size_t)study->setting_count + 1, sizeof *items);
    if (!items)
        return error_memory(err);
    *standings = (struct standings){items, study->setting_count, .best_trial = UNSET};
    for (int i = 0; i < study->setting_count; i++) {
        items[i] = standing_of(study, i, study->design.rung_count + 1);
        standings->done_count +=
            items[i].state == STUDY_DONE && items[i].passed > study->design.rung_count;
    }
    qsort(items, (size_t)standings->count, sizeof *items, standing_compare);
    for (int i = 0; i < standings->count && standings->best_trial == UNSET; i++)
        standings->best_trial = find_best_trial(study, items[i].setting);
    return STATUS_OK;
}

void standings_free(struct standings *standings)
{
    free(standings->items);
    *standings = (struct standings){0};
}

/* Seeds whose scores happen to tie do not show that there is no spread. */
static struct sample_summary spread_of(const struct standing *standing)
{
    struct sample_summary scores = standing->scores;
    if (scores.deviation < standing->grain)
        scores.deviation = standing->grain;
    return scores;
}

/* Bonferroni's rule shares the risk among all pairs of settings, since any might have come first.
 */
struct gap standings_gap(const struct standings *standings, int place)
{
    const double none = (double)NAN;
    if (place == 0 || place >= standings->done_count || isnan(standings->items[place].scores.mean))
        return (struct gap){VERDICT_NONE, none, none, none};
    if (standings->items->is_steered || standings->items[place].is_steered)
        return (struct gap){VERDICT_STEERED, none, none, none};
    struct sample_summary best = spread_of(standings->items),
                          own = spread_of(&standings->items[place]);
    double difference = own.mean - best.mean;
    double pairs = standings->done_count * (standings->done_count - 1.0) / 2;
    double margin = statistics_margin(own, best, 1 - (1 - confidence) / pairs);
    return (struct gap){isnan(margin)               ? VERDICT_ONE_SEED
                        : fabs(difference) > margin ? VERDICT_REAL
                                                    : VERDICT_UNCLEAR,
                        difference, difference - margin, difference + margin};
}

struct formatted standings_spread_words(int metric, double value, bool is_signed)
{
    struct formatted words = {"-"};
    bool is_share = metric_table[metric].format == METRIC_SHARE;
    if (isfinite(value))
        string_format(words.text, sizeof words.text, "%s%s", is_signed && value > 0 ? "+" : "",
                      is_share ? path_format("%.2f", 100 * value).text : format_loss(value).text);
    return words;
}

struct path standings_gap_words(int metric, struct gap gap)
{
    if (gap.verdict == VERDICT_NONE)
        return (struct path){""};
    if (gap.verdict == VERDICT_STEERED)
        return path_format("not compared: changed by hand");
    if (gap.verdict == VERDICT_ONE_SEED)
        return path_format("%s", standings_spread_words(metric, gap.difference, true).text);
    return path_format("%s (%s to %s): %s",
                       standings_spread_words(metric, gap.difference, true).text,
                       standings_spread_words(metric, gap.low, true).text,
                       standings_spread_words(metric, gap.high, true).text,
                       gap.verdict == VERDICT_REAL ? "real" : "cannot tell");
}

struct path standings_conclusion(const struct standings *standings, const struct study *study)
{
    if (standings->done_count == 0)
        return (struct path){""};
    struct path best = space_setting_words(&study->design.space,
                                           study->settings[standings->items->setting].values);
    struct gap gap = standings_gap(standings, 1);
    if (gap.verdict == VERDICT_NONE)
        return path_format("Only one setting is done: %s.", best.text);
    if (gap.verdict == VERDICT_STEERED)
        return path_format("%s comes first, but %s changed by hand during training.", best.text,
                           standings->items->is_steered ? "was" : "the next was");
    struct path lead =
        (float)gap.difference == 0
            ? path_format("%s ties with the next", best.text)
            : path_format("%s leads by %s", best.text,
                          metric_format_difference(study->metric, fabs(gap.difference)).text);
    if (gap.verdict == VERDICT_ONE_SEED)
        return path_format(
            "%s, but one seed cannot tell whether that is real; a new study with --seeds 3 could.",
            lead.text);
    int alike = 0;
    for (int place = 1; place < standings->done_count; place++)
        alike += standings_gap(standings, place).verdict == VERDICT_UNCLEAR;
    struct formatted margin = metric_format_difference(study->metric, (gap.high - gap.low) / 2);
    if (alike == 0)
        return path_format("%s, give or take %s, so the difference is real.", lead.text,
                           margin.text);
    return path_format("%s, give or take %s. The seeds cannot tell it apart from %s.", lead.text,
                       margin.text, format_plural(alike, "other setting").text);
}

/* A range is cut into a few equal parts. */
static int group_of(const struct dimension *dimension, const char *value, int count)
{
    double place = dimension_place(dimension, value);
    int parts = dimension->choices ? dimension->choice_count : CLAMP((int)sqrt(count / 2.0), 2, 8);
    if (isnan(place))
        return UNSET;
    return MIN((int)(dimension->is_ordered ? place * parts : place), parts - 1);
}

struct rated {
    double merit;
    int group;
};

static int by_merit(const void *a, const void *b)
{
    double first = ((const struct rated *)a)->merit, second = ((const struct rated *)b)->merit;
    return (first > second) - (first < second);
}

/* Ranks, so that a few runs that have blown up do not decide it. Those that tie share one. */
static double explain_ranks(struct rated *rated, int count, double *ranks, int *groups)
{
    qsort(rated, (size_t)count, sizeof *rated, by_merit);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && rated[end].merit == rated[first].merit)
            end++;
        for (int i = first; i < end; i++) {
            ranks[i] = (first + end) / 2.0;
            groups[i] = rated[i].group;
        }
    }
    return statistics_share_explained(ranks, groups, count);
}

/* By the first result of each trial, which is the only one that all of a pruned study's have. */
double standings_importance(const struct study *study, int key)
{
    struct pool pool = {0};
    size_t room = (size_t)study->trial_count + 1;
    struct rated *rated = pool_alloc(&pool, room, sizeof *rated);
    double *ranks = pool_alloc(&pool, room, sizeof *ranks), share = (double)NAN;
    int *groups = pool_alloc(&pool, room, sizeof *groups), count = 0;
    for (int i = 0; rated && i < study->trial_count; i++) {
        const struct study_trial *trial = &study->trials[i];
        const struct study_setting *setting = study_setting_of(study, i);
        int group =
            group_of(&study->design.space.dimensions[key], setting->values[key], study->chosen);
        if (group != UNSET && !setting->is_queued &&
            trial->report.changes <= study->design.changes &&
            (trial->passed > 0 || trial->state == STUDY_DIVERGED))
            rated[count++] = (struct rated){
                merit_of(study, trial->passed > 0 ? trial->results->score : (double)NAN), group};
    }
    if (rated && ranks && groups)
        share = explain_ranks(rated, count, ranks, groups);
    pool_free(&pool);
    return share;
}
