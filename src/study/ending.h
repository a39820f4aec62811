/* Recording how a spell of a trial's training has ended. */
#pragma once

#include "study/journal.h"

/* Of its process. */
struct trial_exit {
    int status; /* as wait() gives it */
    const char *last_words;
};

/* `exit` is NULL if nobody saw it, and `report` is the folder's. */
enum status ending_record(struct journal_lock *lock, int trial, const struct trial_report *report,
                          const struct trial_exit *exit, struct error *err);

/* Records the trials that somebody has finished, or trained further, without a worker. Both calls
 * also point the study's link at its best run. */
enum status ending_record_by_hand(struct journal_lock *lock, struct error *err);
