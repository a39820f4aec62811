/* A study as a journal of Optuna's, which its JournalStorage and its dashboard open. */
#pragma once

#include "study/study.h"

void optuna_write(const struct study *study, struct text *text);

/* Whether every line of the file is one that optuna_write() makes. Optuna adds to a journal that
 * it has open, and what it has added must not be lost. */
bool optuna_is_ours(const char *path);
