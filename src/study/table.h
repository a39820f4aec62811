/* A study as CSV: a row for each trial, and after the fixed columns one for each varied key. */
#pragma once

#include "base/format.h"
#include "study/study.h"

void table_write(const struct study *study, struct text *text);

/* Whether the file begins with those fixed columns. */
bool table_is_ours(const char *path);

/* In ISO 8601, as UTC to the millisecond. */
struct formatted table_timestamp(double unix_time);
