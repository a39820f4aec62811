#include "state/trials.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "state/tpe.h"

enum { FEWEST_TO_JUDGE_BY = 5 };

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
                             : (rate - spec->min) / spec->step / fmax(intervals_of(spec), 1);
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

struct tried_rates {
    const struct trials *trials;
    const struct lr_search_spec *spec;
};

static bool snap(void *context, double *place)
{
    const struct tried_rates *tried = context;
    double rate = rate_at(tried->spec, *place);
    *place = place_of(tried->spec, rate);
    for (int i = 0; i < tried->trials->count; i++)
        if (tried->trials->items[i].lr == rate)
            return false;
    return true;
}

void trials_add_by_tpe(struct trials *trials, const struct lr_search_spec *spec, uint64_t seed)
{
    double places[SPEC_MOST_TRIALS], place;
    for (int i = 0; i < trials->count; i++) {
        int rank = 0;
        for (int other = 0; other < trials->count; other++)
            rank += is_ahead(trials, other, i);
        places[rank] = place_of(spec, trials->items[i].lr);
    }
    /* The plan is no larger than a linear grid, so there is always a new rate. */
    tpe_propose(&(struct tpe_space){1, .snap = snap, &(struct tried_rates){trials, spec}},
                (struct tpe_history){places, trials->count, .planned = trials->planned}, seed,
                &place);
    trials->items[trials->count++] = (struct trial){rate_at(spec, place)};
}

static int by_value(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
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
