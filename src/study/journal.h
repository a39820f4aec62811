/* The file of a study's records: a line of JSON each. A line that a kill has cut short makes no
 * sense, and is passed over by all alike. */
#pragma once

#include "study/history.h"

/* Reads what has been added. It needs no lock. */
enum status journal_catch_up(struct study *study, struct error *err);

/* While it is held, nobody else writes, and the study is up to date. */
struct journal_lock {
    struct study *study;
    int fd;
    struct text record;
    struct json_writer writer;
};

/* Call journal_unlock() whatever the result. */
enum status journal_lock(struct journal_lock *lock, struct study *study, struct error *err);
void journal_unlock(struct journal_lock *lock);

/* Begins a record, for the caller to add its members. It is on disk, and in the study, once it has
 * been committed. That may move the study's arrays. */
struct json_writer *journal_begin(struct journal_lock *lock, enum record_type type);
enum status journal_commit(struct journal_lock *lock, struct error *err);

/* Whole records. `trial` is UNSET for a type that has no members. */
enum status journal_note(struct journal_lock *lock, enum record_type type, int trial,
                         struct error *err);
enum status journal_add_setting(struct journal_lock *lock, const char *const *values, bool by_hand,
                                struct error *err);
enum status journal_promote(struct journal_lock *lock, int setting, int level, bool by_hand,
                            struct error *err);
enum status journal_set_budget(struct journal_lock *lock, int settings, struct error *err);
