/* After Bergstra, Bardenet, Bengio and Kegl (2011), and Watanabe (2023). The best few points make
 * one density and the rest another, each with a kernel over all the axes at once. Candidates are
 * drawn near the best, and the one with the highest ratio of the two densities is proposed.
 *
 * A pending point counts as the worst of the rest, which keeps jobs that run together apart. The
 * constants were chosen on some of tests/bench/functions.py, and on a table of real runs. */
#include "state/tpe.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "base/random.h"

enum {
    FEWEST_TO_JUDGE_BY = 3,
    CANDIDATES = 24,
    MOST_REFUSALS = 100, /* of candidates, before any new point will do */
    MOST_DRAWS = 20000,  /* in search of one */
};

static const double rest_narrowing = 0.75; /* of the rest's kernels, against the good ones' */
static const double choice_blur = 1.0 / 3; /* the share of a kernel that all choices have alike */
static const double strays = 0.5;          /* of a candidate's ordered axes, that go anywhere */

/* Part 0 is for a point's own draws, and each axis then has one. */
static struct random stream_of(uint64_t seed, int part, uint64_t time)
{
    return random_stream(random_key(seed, RANDOM_TRIAL, (uint64_t)part), time, 0);
}

static double place_at(const struct tpe_space *space, int axis, double share)
{
    return space->choices[axis] ? floor(share * space->choices[axis]) : share;
}

/* Halton's sequence, scrambled: the digits before each one choose a permutation of it. */
static double halton(uint64_t seed, int axis, int index)
{
    static const int primes[TPE_MOST_AXES] = {2,  3,  5,  7,   11,  13,  17,  19,  23,  29, 31,
                                              37, 41, 43, 47,  53,  59,  61,  67,  71,  73, 79,
                                              83, 89, 97, 101, 103, 107, 109, 113, 127, 131};
    int base = primes[axis];
    int64_t cell = 0, cells = 1;
    for (; cells < INT32_MAX; cells *= base, index /= base) {
        struct random random = stream_of(seed, 1 + axis, (uint64_t)(cells + cell));
        int factor = 1 + random_below(&random, base - 1), shift = random_below(&random, base);
        cell = cell * base + (index % base * factor + shift) % base;
    }
    return ((double)cell + 0.5) / (double)cells;
}

bool tpe_draw(const struct tpe_space *space, uint64_t seed, int count, double *point)
{
    assert(space->axes <= TPE_MOST_AXES);
    struct random random = stream_of(seed, 0, (uint64_t)count);
    for (int draws = 0; draws < MOST_DRAWS; draws++) {
        for (int axis = 0; axis < space->axes; axis++)
            point[axis] = place_at(
                space, axis, draws ? random_uniform(&random, 0, 1) : halton(seed, axis, count));
        if (space->snap(space->context, point))
            return true;
    }
    return false;
}

struct estimator {
    const struct tpe_space *space;
    const double *points;
    int count, good;              /* in all, and the first so many */
    double good_weight;           /* of those together */
    double widths[TPE_MOST_AXES]; /* of their kernels, on the ordered axes */
};

static const double *point_of(const struct estimator *estimator, int rank)
{
    return estimator->points + (ptrdiff_t)rank * estimator->space->axes;
}

/* Each density leans to its own end of the ranking. */
static double weight_of(const struct estimator *estimator, int rank)
{
    double place = rank + 1;
    return rank < estimator->good ? 1 / (place * place) : sqrt(place / estimator->count);
}

/* The standard deviation of the first so many points. */
static double spread_of(const struct estimator *estimator, int axis, int count)
{
    double mean = 0, variance = 0;
    for (int rank = 0; rank < count; rank++)
        mean += point_of(estimator, rank)[axis] / count;
    for (int rank = 0; rank < count; rank++)
        variance += pow(point_of(estimator, rank)[axis] - mean, 2) / count;
    return sqrt(variance);
}

/* From the best point to the nearest other place that has been tried; 1 if there is none. */
static double gap_of(const struct estimator *estimator, int axis)
{
    double gap = 1;
    for (int rank = 1; rank < estimator->count; rank++) {
        double away = fabs(point_of(estimator, rank)[axis] - point_of(estimator, 0)[axis]);
        gap = away > 0 ? fmin(gap, away) : gap;
    }
    return gap;
}

/* Kernels narrow as points gather, as the plan runs out, and on an axis where the leaders agree.
 * But they always reach the next value, or a search would never leave one of a few batch sizes. */
static struct estimator fit(const struct tpe_space *space, struct tpe_history history)
{
    struct estimator estimator = {space, history.points, history.ranked + history.pending,
                                  (int)ceil(0.6 * sqrt(history.ranked))};
    for (int rank = 0; rank < estimator.good; rank++)
        estimator.good_weight += weight_of(&estimator, rank);
    double progress = (double)estimator.count / MAX(history.planned, estimator.count);
    double width = 2.3 * (1 - 0.8 * progress) / sqrt(estimator.count);
    int leaders = MIN(estimator.good + 10, history.ranked);
    for (int axis = 0; axis < space->axes; axis++)
        estimator.widths[axis] = fmax(width * pow(spread_of(&estimator, axis, leaders) + 0.02, 0.6),
                                      0.7 * gap_of(&estimator, axis));
    return estimator;
}

/* Of one point's kernel, where an even spread over the space has 1. */
static double kernel_at(const struct estimator *estimator, int rank, const double *point)
{
    const double *centre = point_of(estimator, rank);
    double height = 1, squares = 0, scale = rank < estimator->good ? 1 : rest_narrowing;
    for (int axis = 0; axis < estimator->space->axes; axis++) {
        int choices = estimator->space->choices[axis];
        double width = scale * estimator->widths[axis], away = point[axis] - centre[axis];
        if (choices) {
            height *= choice_blur + (away == 0 ? (1 - choice_blur) * choices : 0);
        } else {
            height /= width * sqrt(2 * M_PI);
            squares += away * away / (width * width);
        }
    }
    return height * exp(-squares / 2);
}

/* The rest begin with an even spread, so that being far from every point is no promise. */
static double promise_of(const struct estimator *estimator, const double *point)
{
    double good = 0, rest = 1;
    for (int rank = 0; rank < estimator->count; rank++)
        *(rank < estimator->good ? &good : &rest) +=
            weight_of(estimator, rank) * kernel_at(estimator, rank, point);
    return good / rest;
}

/* From the good points' density, with kernels `reach` times as wide. */
static void draw_candidate(const struct estimator *estimator, double reach, struct random *random,
                           double *point)
{
    const struct tpe_space *space = estimator->space;
    double lot = random_uniform(random, 0, estimator->good_weight);
    int rank = 0;
    while (rank + 1 < estimator->good && (lot -= weight_of(estimator, rank)) > 0)
        rank++;
    for (int axis = 0; axis < space->axes; axis++) {
        double centre = point_of(estimator, rank)[axis];
        double width = fmin(reach * estimator->widths[axis], 1);
        double chance = space->choices[axis] ? choice_blur : strays / space->axes;
        if (random_uniform(random, 0, 1) < chance)
            point[axis] = place_at(space, axis, random_uniform(random, 0, 1));
        else if (space->choices[axis])
            point[axis] = centre;
        else
            do
                point[axis] = centre + width * random_normal(random);
            while (point[axis] < 0 || point[axis] > 1);
    }
}

bool tpe_propose(const struct tpe_space *space, struct tpe_history history, uint64_t seed,
                 double *point)
{
    int count = history.ranked + history.pending;
    if (history.ranked < FEWEST_TO_JUDGE_BY || count < MIN(space->axes + 5, history.planned / 3))
        return tpe_draw(space, seed, count, point);

    struct estimator estimator = fit(space, history);
    struct random random = stream_of(seed, 0, (uint64_t)count);
    double best = -1, candidate[TPE_MOST_AXES];
    /* Where few values can be tried, those near the best soon have been, so refusals widen it. */
    for (int accepted = 0, refused = 0; accepted < CANDIDATES && refused < MOST_REFUSALS;) {
        draw_candidate(&estimator, 1 + refused / 4.0, &random, candidate);
        if (!space->snap(space->context, candidate)) {
            refused++;
            continue;
        }
        accepted++;
        double promise = promise_of(&estimator, candidate);
        if (promise > best) {
            best = promise;
            memcpy(point, candidate, (size_t)space->axes * sizeof *point);
        }
    }
    return best >= 0 || tpe_draw(space, seed, count, point);
}
