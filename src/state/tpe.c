/* After Bergstra, Bardenet, Bengio and Kegl (2011), and Watanabe (2023). The best points and the
 * rest each make a density. Candidates are drawn from the first, and the one at which it most
 * exceeds the second is proposed. */
#include "state/tpe.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CANDIDATES = 24, MOST_GOOD = 25, MOST_TRIES = 20000 };
enum stream { STREAM_DIGITS, STREAM_ANYWHERE, STREAM_CANDIDATES };

static struct random stream_of(uint64_t seed, enum stream stream, uint64_t time, int item)
{
    return random_stream(random_key(seed, RANDOM_TRIAL, stream), time, (uint32_t)item);
}

static double place_at(const struct tpe_space *space, int axis, double share)
{
    return space->choices[axis] ? floor(share * space->choices[axis]) : share;
}

/* Halton's sequence, with Owen's scrambling: each digit is permuted by those before it. */
static double halton(uint64_t seed, int axis, int index)
{
    static const int primes[TPE_MOST_AXES] = {2,  3,  5,  7,   11,  13,  17,  19,  23,  29, 31,
                                              37, 41, 43, 47,  53,  59,  61,  67,  71,  73, 79,
                                              83, 89, 97, 101, 103, 107, 109, 113, 127, 131};
    int base = primes[axis];
    uint64_t key = random_key(seed, RANDOM_TRIAL, (uint64_t)(axis + 1) << 32);
    uint64_t cell = 0, cells = 1;
    for (; cells < UINT32_MAX; cells *= (uint64_t)base, index /= base)
        cell =
            cell * (uint64_t)base + (uint64_t)random_permute(key, cells + cell, base, index % base);
    return ((double)cell + 0.5) / (double)cells;
}

bool tpe_draw(const struct tpe_space *space, uint64_t seed, int count, double *point)
{
    assert(space->axes <= TPE_MOST_AXES);
    struct random random = stream_of(seed, STREAM_ANYWHERE, (uint64_t)count, 0);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        for (int axis = 0; axis < space->axes; axis++)
            point[axis] = place_at(
                space, axis, tries ? random_uniform(&random, 0, 1) : halton(seed, axis, count));
        if (space->snap(space->context, point))
            return true;
    }
    return false;
}

struct density {
    const struct tpe_space *space;
    const double *points;
    int count;
    double widths[TPE_MOST_AXES], stray;
};

static double density_at(const struct density *density, const double *point)
{
    const struct tpe_space *space = density->space;
    double sum = 1;
    for (int i = 0; i < density->count; i++) {
        const double *centre = density->points + (size_t)i * (size_t)space->axes;
        double product = 1;
        for (int axis = 0; axis < space->axes; axis++) {
            double width = density->widths[axis], away = (point[axis] - centre[axis]) / width;
            double near = space->choices[axis] ? (away == 0) * space->choices[axis]
                                               : exp(-away * away / 2) / width / sqrt(2 * M_PI);
            product *= density->stray + (1 - density->stray) * near;
        }
        sum += product;
    }
    return sum;
}

static void draw_from(const struct density *density, struct random *random, double *point)
{
    const struct tpe_space *space = density->space;
    const double *centre =
        density->points + (size_t)random_below(random, density->count) * (size_t)space->axes;
    for (int axis = 0; axis < space->axes; axis++)
        if (random_uniform(random, 0, 1) < density->stray)
            point[axis] = place_at(space, axis, random_uniform(random, 0, 1));
        else if (space->choices[axis])
            point[axis] = centre[axis];
        else
            do
                point[axis] = centre[axis] + density->widths[axis] * random_normal(random);
            while (point[axis] < 0 || point[axis] > 1);
}

enum status tpe_propose(const struct tpe_space *space, struct tpe_history history, uint64_t seed,
                        double *point, bool *is_found, struct error *err)
{
    (void)err;
    int count = history.ranked + history.pending;
    *is_found = false;
    if (history.ranked >= 3 && count >= MIN(2 * space->axes + 3, 10)) {
        struct density good = {space, history.points, MIN((history.ranked + 9) / 10, MOST_GOOD),
                               .stray = 0.1};
        for (int axis = 0; axis < space->axes; axis++)
            good.widths[axis] = fmax(0.03, 0.2 - 0.17 * count / MAX(history.planned, 1));
        struct density rest = good;
        rest.points += (size_t)good.count * (size_t)space->axes;
        rest.count = count - good.count;

        struct random random = stream_of(seed, STREAM_CANDIDATES, (uint64_t)count, 0);
        double best = 0, candidate[TPE_MOST_AXES];
        for (int i = 0; i < CANDIDATES; i++) {
            draw_from(&good, &random, candidate);
            if (!space->snap(space->context, candidate))
                continue;
            double ratio = density_at(&good, candidate) / density_at(&rest, candidate);
            if (ratio > best) {
                best = ratio;
                memcpy(point, candidate, (size_t)space->axes * sizeof *point);
                *is_found = true;
            }
        }
    }
    *is_found = *is_found || tpe_draw(space, seed, count, point);
    return STATUS_OK;
}
