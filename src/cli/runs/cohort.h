/* Runs whose scores are on one footing, and what can be said of the lead of the best of them. */
#pragma once

#include "folder/overview.h"

struct cohort {
    struct footing footing;
    struct cohort_member {
        int run; /* its place among all that are compared */
        int64_t step;
        double value;
        struct interval interval;
        /* These are as in struct rescored, and only if the cohort is paired. */
        struct interval gap;
        int telling;
    } * members;
    int count;
    bool is_paired;
};

/* A zeroed one is empty. */
struct cohorts {
    struct footings footings;
    struct cohort *items; /* one for each of those */
    struct pool pool;
};

/* By the scores that the runs have stored for that split. Call cohorts_free() whatever the result.
 */
enum status cohorts_find(const struct overviews *runs, enum split_kind split,
                         struct cohorts *cohorts, struct error *err);
void cohorts_free(struct cohorts *cohorts);

/* Whether only a paired comparison could tell its lead from noise. */
bool cohort_is_unsettled(const struct cohort *cohort);

/* A table of its scores, under `title`, and a sentence on the lead. */
void cohort_write_text(const struct cohort *cohort, const char *title, struct text *text);

/* As members of the object that is being written. */
void cohort_write_json(const struct cohort *cohort, struct json_writer *writer);

/* A sentence on why the scores of these two cannot be compared. */
struct path cohort_tell_apart(const struct cohort *first, const struct cohort *other);
