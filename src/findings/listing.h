/* Sorted findings in writing: for a program, for a terminal, and for a browser. */
#pragma once

#include "findings/findings.h"

void findings_write_json(const struct findings *findings, struct text *text);

/* A few lines on the whole: the counts, how far the judge can be trusted, and what leaks cost. */
void findings_write_summary(const struct findings *findings, struct text *text);

/* The first so many of each kind, a line each. */
void findings_write_list(const struct findings *findings, int most, struct text *text);

/* report.c: one page, with its pictures inside. It replaces no file but an earlier report, which
 * the first says ahead of time. */
enum status findings_check_report(const char *path, struct error *err);
enum status findings_write_report(const struct findings *findings, const char *path,
                                  const struct progress *progress, struct error *err);
