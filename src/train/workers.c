#include "train/workers.h"

#include "comm/comm.h"

/* A process is one rank, whatever trainers it makes, so these are the process's. */
static bool has_left, is_abandoned;

void workers_broadcast(struct work *work)
{
    if (comm_ranks().count == 1 || has_left || is_abandoned)
        return;
    comm_broadcast(work, sizeof *work);
    has_left = work->kind == WORK_LEAVE;
}

void workers_abandon(void)
{
    is_abandoned = comm_ranks().count > 1;
}

bool workers_are_in_step(void)
{
    return !is_abandoned;
}
