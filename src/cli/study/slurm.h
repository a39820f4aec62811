/* Handing a study to Slurm, as a job array in which each task is one worker. */
#pragma once

#include "cli/cli.h"
#include "study/study.h"

#define SLURM_SCRIPT "slurm.sh"

/* Writes that in the study's folder, submits it, and says how to watch it. Returns the exit
 * status. If Slurm does not take it, the study stays as it is, to be submitted again. */
int slurm_submit(const struct arguments *arguments, const struct study *study, int workers);
