/* The TPE by itself, for tests/bench/tpe.py to set beside Optuna's.
 *
 *     stoker-sampler SEED TRIALS JOBS AXIS...
 *
 * An axis is 0 for the reals from 0 to 1, N for so many choices, or -N for so many levels in order.
 * It prints a line for each point, and reads their losses in the same order, JOBS points behind. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "state/tpe.h"

enum { MOST_TRIALS = 1000 };

struct sampler {
    struct tpe_space space;
    struct tpe_history history;
    long levels[TPE_MOST_AXES];
    double points[MOST_TRIALS * TPE_MOST_AXES], losses[MOST_TRIALS];
};

static double *row(struct sampler *sampler, int index)
{
    return sampler->points + (ptrdiff_t)index * sampler->space.axes;
}

static bool snap(void *context, double *point)
{
    struct sampler *sampler = context;
    for (int axis = 0; axis < sampler->space.axes; axis++) {
        double levels = (double)sampler->levels[axis];
        if (levels > 0)
            point[axis] = (fmin(floor(point[axis] * levels), levels - 1) + 0.5) / levels;
    }
    for (int i = 0; i < sampler->history.ranked + sampler->history.pending; i++)
        if (memcmp(row(sampler, i), point, (size_t)sampler->space.axes * sizeof *point) == 0)
            return false;
    return true;
}

/* Moves the oldest pending point to its place among the ranked. */
static void rank(struct sampler *sampler, double loss)
{
    size_t bytes = (size_t)sampler->space.axes * sizeof(double);
    double point[TPE_MOST_AXES];
    int place = sampler->history.ranked++;
    sampler->history.pending--;
    memcpy(point, row(sampler, place), bytes);
    for (; place > 0 && sampler->losses[place - 1] > loss; place--) {
        sampler->losses[place] = sampler->losses[place - 1];
        memcpy(row(sampler, place), row(sampler, place - 1), bytes);
    }
    sampler->losses[place] = loss;
    memcpy(row(sampler, place), point, bytes);
}

int main(int count, char **words)
{
    static struct sampler sampler;
    if (count < 5 || count > 4 + TPE_MOST_AXES || strtol(words[2], NULL, 10) > MOST_TRIALS)
        return EXIT_FAILURE;
    uint64_t seed = strtoull(words[1], NULL, 10);
    long jobs = strtol(words[3], NULL, 10);
    sampler.space = (struct tpe_space){count - 4, .snap = snap, .context = &sampler};
    sampler.history.points = sampler.points;
    sampler.history.planned = (int)strtol(words[2], NULL, 10);
    for (int axis = 0; axis < sampler.space.axes; axis++) {
        sampler.levels[axis] = -strtol(words[4 + axis], NULL, 10);
        sampler.space.choices[axis] = (int)MAX(-sampler.levels[axis], 0);
    }

    for (int i = 0; i < sampler.history.planned; i++) {
        char line[64];
        if (sampler.history.pending == jobs) {
            if (!fgets(line, sizeof line, stdin))
                return EXIT_FAILURE;
            rank(&sampler, strtod(line, NULL));
        }
        if (!tpe_propose(&sampler.space, sampler.history, seed, row(&sampler, i)))
            return EXIT_FAILURE;
        sampler.history.pending++;
        for (int axis = 0; axis < sampler.space.axes; axis++)
            printf("%.17g%c", row(&sampler, i)[axis], axis + 1 < sampler.space.axes ? ' ' : '\n');
        if (fflush(stdout) != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
