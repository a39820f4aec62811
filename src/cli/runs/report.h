/* What `stoker compare` says of several runs. */
#pragma once

#include "cli/runs/cohort.h"
#include "experiment/differences.h"
#include "inference/rescoring.h"

/* A zeroed one is empty. */
struct compare_report {
    struct overviews runs;
    struct differences differences;
    struct cohorts cohorts[SPLIT_COUNT]; /* of the scores that the runs stored */
    struct rescoring rescoring;          /* these two have runs only with --rescore */
    struct cohort rescored;
};

void compare_report_write_text(const struct compare_report *report, struct text *text);
void compare_report_write_json(const struct compare_report *report, struct text *text);
