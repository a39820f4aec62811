/* What the other subcommands do when they are given a study's folder. Each returns the exit status.
 */
#pragma once

#include "cli/cli.h"

/* study.c */
int cli_resume_study(const struct arguments *arguments);

/* viewing.c */
int cli_compare_study(const struct arguments *arguments);
int cli_follow_study(const struct arguments *arguments); /* in plain lines */
int cli_control_study(const struct arguments *arguments, const char *line);

/* exporting.c. The first says whether -o names a file for trials, and not for a model. */
bool cli_exports_trials(const struct arguments *arguments);
int cli_export_trials(const struct arguments *arguments);

/* If a run that was resumed by hand is a study's trial, its study may have a new best. */
void cli_settle_study_of(const char *run);
