/* metrics.jsonl, log.txt and TensorBoard's file, written by the engine thread as events happen.
 * What a full disk refuses stays in memory and is written when there is room, so no record is lost
 * or torn. */
#pragma once

#include "folder/folder.h"
#include "protocol/plain_log.h"

struct journal_file {
    bool is_open;
    int fd;
    struct path path; /* for messages */
    int64_t length;
    struct text unwritten;
};

/* A zeroed one is closed, and keeps what it is given until it is opened. */
struct journal {
    struct folder *folder; /* borrowed */
    struct journal_file metrics, log, scalars;
    double scalars_written_at;
    struct plain_log plain;
};

enum status journal_open(struct journal *journal, struct folder *folder, struct error *err);
/* For a new run. Otherwise journal_cut() does it. */
enum status journal_open_scalars(struct journal *journal, struct error *err);
void journal_close(struct journal *journal);

enum status journal_add(struct journal *journal, const struct event *event, struct error *err);

/* Writes metrics.jsonl and log.txt again, whole, if they have been deleted. */
enum status journal_restore(struct journal *journal, struct error *err);

/* Makes every record so far durable. */
enum status journal_sync(struct journal *journal, struct error *err);

struct journal_cut {
    int64_t last_step; /* UNSET keeps nothing */
    const char *aside; /* a folder that gets the records cut off, or NULL */
    void (*visit)(void *context, const struct event *event); /* gets those kept; may be NULL */
    void *context;
};

/* Cuts metrics.jsonl back to a step. A torn last line goes too, as do a test's score and the
 * peers', which the run will take again at its end. TensorBoard's file is made afresh from what
 * stays, so that the two always agree. */
enum status journal_cut(struct journal *journal, const struct journal_cut *cut, struct error *err);
