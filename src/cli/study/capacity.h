/* Sharing this machine among a study's trials. */
#pragma once

#include "study/worker.h"

/* `given` is the experiment as this worker was given it. Warns if its jobs cannot be had. */
struct worker_capacity capacity_find(const struct study *study, const struct experiment *given);

/* The size of its job array, if it goes to Slurm. */
int capacity_count_workers(const struct study *study, const struct experiment *given);
