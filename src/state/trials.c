#include "state/trials.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"

enum { FEWEST_TO_JUDGE_BY = 5, CANDIDATES = 24 };

const char *const trial_state_names[] = {"running",  "complete",  "pruned",
                                         "diverged", "cancelled", NULL};

double trial_score(const struct trials *trials, const struct trial *trial)
{
    double best = (double)NAN;
    for (int i = 0; i < trial->looks; i++)
        if (!isnan(trial->scores[i]))
            best = metric_better(trials->metric, best, (double)trial->scores[i]);
    return best;
}

/* Higher is better, whatever the metric. */
static double merit(const struct trials *trials, const struct trial *trial)
{
    double score = metric_lead(trials->metric, trial_score(trials, trial), 0);
    return trial->state == TRIAL_DIVERGED || isnan(score) ? -(double)INFINITY : score;
}

/* On a small split many scores tie. */
static bool is_ahead(const struct trials *trials, int trial, int other)
{
    const struct trial *first = &trials->items[trial], *second = &trials->items[other];
    return merit(trials, first) != merit(trials, second)
               ? merit(trials, first) > merit(trials, second)
           : first->loss != second->loss ? first->loss < second->loss
                                         : trial < other;
}

int trials_best(const struct trials *trials)
{
    int best = UNSET;
    for (int i = 0; i < trials->count; i++)
        if (trials->items[i].state == TRIAL_COMPLETE &&
            (best == UNSET || is_ahead(trials, i, best)))
            best = i;
    return best;
}

/* Rates are searched by their place from 0 to 1. A linear grid has this many intervals. */
static double intervals_of(const struct lr_search_spec *spec)
{
    return floor((spec->max - spec->min) / spec->step + 1e-9);
}

static double rate_at(const struct lr_search_spec *spec, double place)
{
    return isnan(spec->step) ? spec->min * pow(spec->max / spec->min, place)
                             : spec->min + round(place * intervals_of(spec)) * spec->step;
}

static double place_of(const struct lr_search_spec *spec, double rate)
{
    return isnan(spec->step) ? log(rate / spec->min) / log(spec->max / spec->min)
                             : (rate - spec->min) / spec->step / intervals_of(spec);
}

void trials_begin(struct trials *trials, const struct lr_search_spec *spec, int metric, int looks)
{
    *trials = (struct trials){metric, (int)fmin(spec->trials, intervals_of(spec) + 1), looks};
}

void trials_add_by_grid(struct trials *trials, const struct lr_search_spec *spec)
{
    double place = (double)trials->count / (trials->planned - 1);
    trials->items[trials->count++] = (struct trial){rate_at(spec, place)};
}

static bool was_tried(const struct trials *trials, double rate)
{
    for (int i = 0; i < trials->count; i++)
        if (trials->items[i].lr == rate)
            return true;
    return false;
}

/* Gaussians truncated to [0, 1], of equal weight: one a trial, and the last across the range. */
struct mixture {
    int count;
    double means[SPEC_MOST_TRIALS + 1], widths[SPEC_MOST_TRIALS + 1];
};

static int by_value(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* The ends of the range stand in for missing neighbours. */
static void fit(struct mixture *mixture)
{
    double *means = mixture->means;
    qsort(means, (size_t)mixture->count, sizeof *means, by_value);
    for (int i = 0; i < mixture->count; i++) {
        double below = i > 0 ? means[i - 1] : 0, above = i + 1 < mixture->count ? means[i + 1] : 1;
        mixture->widths[i] = fmax(fmax(means[i] - below, above - means[i]), 0.01);
    }
    means[mixture->count] = 0.5;
    mixture->widths[mixture->count++] = 1;
}

static double density(const struct mixture *mixture, double place)
{
    double sum = 0;
    for (int i = 0; i < mixture->count; i++) {
        double mean = mixture->means[i], width = mixture->widths[i];
        double kept = erf((1 - mean) / width * M_SQRT1_2) + erf(mean / width * M_SQRT1_2);
        sum += exp(-pow((place - mean) / width, 2) / 2) / width / kept;
    }
    return sum / mixture->count;
}

static double draw_from(const struct mixture *mixture, struct random *random)
{
    int i = random_below(random, mixture->count);
    for (;;) {
        double place = mixture->means[i] + mixture->widths[i] * random_normal(random);
        if (place >= 0 && place <= 1)
            return place;
    }
}

/* Bergstra, Bardenet, Bengio and Kegl, 2011. 0 if every candidate has been tried. */
static double most_promising(const struct trials *trials, const struct lr_search_spec *spec,
                             struct random *random)
{
    struct mixture good = {0}, rest = {0};
    for (int i = 0; i < trials->count; i++) {
        int better = 0;
        for (int j = 0; j < trials->count; j++)
            better += is_ahead(trials, j, i);
        struct mixture *set = 10 * better < trials->count ? &good : &rest;
        set->means[set->count++] = place_of(spec, trials->items[i].lr);
    }
    fit(&good);
    fit(&rest);

    double best_rate = 0, best_ratio = 0;
    for (int i = 0; i < CANDIDATES; i++) {
        double rate = rate_at(spec, draw_from(&good, random)), place = place_of(spec, rate);
        double ratio = density(&good, place) / density(&rest, place);
        if (ratio > best_ratio && !was_tried(trials, rate)) {
            best_rate = rate;
            best_ratio = ratio;
        }
    }
    return best_rate;
}

void trials_add_by_tpe(struct trials *trials, const struct lr_search_spec *spec,
                       struct random *random)
{
    double rate = trials->count < FEWEST_TO_JUDGE_BY ? 0 : most_promising(trials, spec, random);
    for (int tries = 0; rate == 0 || (was_tried(trials, rate) && tries < 100000); tries++)
        rate = rate_at(spec, random_uniform(random, 0, 1));
    trials->items[trials->count++] = (struct trial){rate};
}

/* Of the complete trials at this look; NaN while they are too few. */
static double median_at(const struct trials *trials, int look)
{
    double scores[SPEC_MOST_TRIALS];
    int count = 0;
    for (int i = 0; i < trials->count; i++)
        if (trials->items[i].state == TRIAL_COMPLETE)
            scores[count++] = (double)trials->items[i].scores[look];
    if (count < FEWEST_TO_JUDGE_BY)
        return (double)NAN;
    qsort(scores, (size_t)count, sizeof *scores, by_value);
    return (scores[(count - 1) / 2] + scores[count / 2]) / 2;
}

void trials_look(struct trials *trials, double score, double loss)
{
    struct trial *trial = &trials->items[trials->count - 1];
    trial->loss = fminf(trial->looks > 0 ? trial->loss : INFINITY, (float)loss);
    trial->scores[trial->looks++] = (float)score;
    if (trial->looks == trials->looks)
        trial->state = TRIAL_COMPLETE;
    else if (merit(trials, trial) <
             metric_lead(trials->metric, median_at(trials, trial->looks - 1), 0))
        trial->state = TRIAL_PRUNED;
}
