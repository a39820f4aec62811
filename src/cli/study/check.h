/* Checking a study's settings before any is tried. */
#pragma once

#include "study/study.h"

/* Reads each setting as an experiment; and opens its data, builds its model and plans its memory,
 * unless it differs from another only in such keys as the learning rate. Of a space that is only
 * sampled, it takes the lists' values and the ranges' ends.
 *
 * If it `runs_elsewhere`, nothing is refused for this machine's want of a GPU or of memory.
 *
 * That is done in a child process, so that this one keeps no threads and no GPU. Call it while
 * there is one thread. It prints any warnings. */
enum status study_check(const struct study_design *design, bool runs_elsewhere,
                        struct study_findings *findings, struct error *err);
