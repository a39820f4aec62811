/* Sharing work among threads: all that the kernels know of OpenMP. No share waits for another, so
 * where no parallel region may be active, one thread takes them all in turn. */
#pragma once

#include <stddef.h>

static inline int least(int a, int b)
{
    return a < b ? a : b;
}

static inline int most(int a, int b)
{
    return a > b ? a : b;
}

static inline int divide_up(int a, int b)
{
    return (a + b - 1) / b;
}

static inline int round_up(int a, int b)
{
    return divide_up(a, b) * b;
}

/* One thread's place among those that run a kernel. */
struct team {
    int rank, size;
};

/* A half-open range: what one thread takes. */
struct share {
    size_t begin, end;
};

enum { FEWEST_SHARED_ELEMENTS = 8192 }; /* fewer do not repay waking the other threads */

/* Calls `body` on every thread, or for a few `elements` on this one alone. Returns how many ran. */
int team_run(void (*body)(const void *job, struct team team), const void *job, size_t elements);

/* Likewise, for each of some rows that do not depend on each other. */
void team_rows(void (*body)(const void *job, size_t row), const void *job, size_t rows,
               size_t row_elements);

/* Calls `body` for each share, on as many threads. */
void team_each(void (*body)(const void *job, int share), const void *job, int shares);

/* This thread's part of [0, count), cut only at multiples of `grain`. */
static inline struct share team_share(struct team team, size_t count, size_t grain)
{
    size_t grains = (count + grain - 1) / grain;
    size_t begin = grains * (size_t)team.rank / (size_t)team.size * grain;
    size_t end = grains * (size_t)(team.rank + 1) / (size_t)team.size * grain;
    return (struct share){begin < count ? begin : count, end < count ? end : count};
}

/* Some neighbouring channels, rows or columns. */
struct span {
    int first, count;
};

/* Work that can be cut two ways: into groups of units, such as images, and into slices of channels.
 * Share s has group s / slices and slice s % slices, and none is empty. */
struct division {
    size_t units;
    int groups;
    int channels, slices, slice_channels;
};

/* A share of u units and c channels takes as long as u c + u unit_cost + c channel_cost. */
struct division_work {
    int threads;
    size_t units;
    int channels, grain;
    double unit_cost, channel_cost;
};

/* The quickest, by that measure. */
struct division division_choose(struct division_work work);

static inline int division_shares(struct division division)
{
    return division.groups * division.slices;
}

static inline struct share division_units(struct division division, int group)
{
    return team_share((struct team){group, division.groups}, division.units, 1);
}

static inline struct span division_channels(struct division division, int slice)
{
    int first = slice * division.slice_channels;
    return (struct span){first, least(division.slice_channels, division.channels - first)};
}
