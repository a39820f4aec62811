/* `stoker audit` on a folder that `predict` has sorted into: the review of its guesses, their list,
 * and adding the labelled images to the user's data. No model is run. */
#pragma once

#include "cli/cli.h"
#include "sorting/sorted.h"

/* Whether the arguments ask for this, and not for an audit of the folder as data. */
bool guesses_are_meant(const struct arguments *arguments);

/* Returns the exit status. */
int guesses_run(const struct arguments *arguments);

/* Adds a line on what the folder holds. */
void guesses_describe(const struct sorted *sorted, struct text *lines);
