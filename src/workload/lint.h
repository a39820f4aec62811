/* Warnings about the parts of a sound experiment that cannot do what they seem meant to. */
#pragma once

#include "workload/workload.h"

/* Adds a line for each. The workload's steering must have passed steering_check(). */
void lint_experiment(const struct workload *workload, const struct experiment *experiment,
                     struct text *warnings);
