/* How far a trial has got, as its run folder shows and as the journal keeps it. */
#pragma once

#include "base/hash.h"
#include "protocol/event.h"

enum { REPORT_MOST_POINTS = 32 };

struct trial_report {
    int64_t step, total_steps; /* the second is 0 until it is known */
    int64_t saved_step;        /* of its summary */
    int threads;
    int changes;                                    /* of keys, by steering */
    int samples;                                    /* that it is validated on */
    char fingerprint[2 * sizeof(struct hash_text)]; /* of its data; empty until it is known */
    /* That of its best model; or until it is done, the best of its validations and of any score at
     * this very step. `loss` settles ties. Each is NaN if there is none. */
    double score, loss;
    int point_count; /* of its validation scores, thinned evenly if there are more */
    struct report_point {
        int64_t step;
        double score;
    } points[REPORT_MOST_POINTS];
    int64_t records_bytes; /* of metrics.jsonl, which any further training changes */

    /* What only the folder gives. */
    enum run_state state; /* as its summary has it */
    char error[200];
    struct report_reading {
        uint64_t mark;
        int validations, stride;
        int64_t latest_step;
        double score, loss, latest_score, latest_loss;
    } reading;
};

/* How many of an experiment's steering entries change a key. */
int report_count_changes(const struct experiment *experiment);

/* Of one that has not begun. */
struct trial_report report_none(void);

/* Brings it up to date, and reads only what is new if it can. A folder that is not there leaves it
 * as it was. */
void report_read(const char *run, int metric, struct trial_report *report);

/* Whether the folder has gone further than the report says. */
bool report_is_behind(const char *run, const struct trial_report *report);

/* As members of a record. */
void report_write(const struct trial_report *report, struct json_writer *writer);
struct trial_report report_parse(const struct json *record);
