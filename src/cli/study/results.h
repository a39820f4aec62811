/* A study's results, as `stoker compare` gives them. */
#pragma once

#include "study/study.h"

/* Looks at the study first. A table of `most_rows` settings, or one JSON document of them all. */
enum status results_write(struct study *study, bool as_json, int most_rows, struct text *text,
                          struct error *err);

/* "studies/lr: running, with 12 of 18 trials done, 2 running", and the like. */
struct path results_heading(const struct study *study);

/* The command that gives it workers again. One that was submitted to Slurm is submitted anew, so
 * that it does not train on the login node. */
struct path results_resume_command(const struct study *study);
