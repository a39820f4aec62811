/* Handing a division's units to its shares. Each takes its own first, so an image stays near one
 * core from op to op. Where no sum runs across units, it then helps the others of its slice: on a
 * busy machine, or one with cores of two kinds, some always fall behind. No bit depends on that. */
#pragma once

#include <stdatomic.h>

#include "kernels/cpu/team.h"
#include "kernels/cpu/workspace.h"

struct queue {
    struct division division;
    size_t unit, step; /* items in a unit, and how many are taken at once */
    bool allows_help;
    struct queue_count {
        _Alignas(64) atomic_size_t taken;
    } * counts; /* one a share */
};

/* One share's place in it. */
struct queue_turn {
    const struct queue *queue;
    int share;
    int emptied; /* of the groups, from its own on */
    size_t end;  /* of the items of the group that it last took from */
};

static inline void queue_place(struct queue *queue, struct workspace *workspace)
{
    queue->counts =
        workspace_take(workspace, (size_t)division_shares(queue->division), sizeof *queue->counts);
}

/* Before any share begins. */
static inline void queue_fill(const struct queue *queue)
{
    for (int share = 0; share < division_shares(queue->division); share++)
        atomic_init(&queue->counts[share].taken, 0);
}

/* False when there are none left. A share that has not begun is not helped: it is not behind if one
 * thread is taking them all in turn. */
static inline bool queue_take(struct queue_turn *turn, struct share *items)
{
    const struct queue *queue = turn->queue;
    const struct division division = queue->division;
    for (; turn->emptied < (queue->allows_help ? division.groups : 1); turn->emptied++) {
        const int owner =
            (turn->share + turn->emptied * division.slices) % division_shares(division);
        const struct share units = division_units(division, owner / division.slices);
        const size_t first = units.begin * queue->unit, end = units.end * queue->unit;
        atomic_size_t *taken = &queue->counts[owner].taken;
        const size_t seen = atomic_load_explicit(taken, memory_order_relaxed);
        if (first + seen >= end || (seen == 0 && owner != turn->share))
            continue;
        const size_t begin =
            first + atomic_fetch_add_explicit(taken, queue->step, memory_order_relaxed);
        if (begin < end) {
            *items = (struct share){begin, end - begin < queue->step ? end : begin + queue->step};
            turn->end = end;
            return true;
        }
    }
    return false;
}
