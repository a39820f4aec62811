#include "kernels/cpu/team.h"

#include <math.h>
#include <omp.h>

int team_run(void (*body)(const void *job, struct team team), const void *job, size_t elements)
{
    int size = 1;
    if (elements >= FEWEST_SHARED_ELEMENTS && omp_get_max_active_levels() == 0) {
        size = omp_get_max_threads();
        for (int rank = 0; rank < size; rank++)
            body(job, (struct team){rank, size});
        return size;
    }
#pragma omp parallel if (elements >= FEWEST_SHARED_ELEMENTS)
    {
        struct team team = {omp_get_thread_num(), omp_get_num_threads()};
        if (team.rank == 0)
            size = team.size;
        body(job, team);
    }
    return size;
}

void team_rows(void (*body)(const void *job, size_t row), const void *job, size_t rows,
               size_t row_elements)
{
#pragma omp parallel for schedule(static) if (rows * row_elements >= FEWEST_SHARED_ELEMENTS)
    for (size_t row = 0; row < rows; row++)
        body(job, row);
}

void team_each(void (*body)(const void *job, int share), const void *job, int shares)
{
#pragma omp parallel for schedule(static, 1) if (shares > 1)
    for (int share = 0; share < shares; share++)
        body(job, share);
}

struct division division_choose(struct division_work work)
{
    struct division best = {0};
    double best_cost = (double)INFINITY;
    for (int slices = 1; slices <= work.threads; slices++) {
        int each = least(round_up(divide_up(work.channels, slices), work.grain), work.channels);
        struct division division = {work.units, 0, work.channels, divide_up(work.channels, each),
                                    each};
        division.groups = work.threads / division.slices;
        if ((size_t)division.groups > work.units)
            division.groups = (int)work.units;
        size_t units = (work.units + (size_t)division.groups - 1) / (size_t)division.groups;
        double cost = (double)units * (each + work.unit_cost) + each * work.channel_cost;
        if (cost < best_cost) {
            best = division;
            best_cost = cost;
        }
    }
    return best;
}
