/* Events that a stalled watcher has yet to see, in constant memory. The recorded ones are read back
 * from metrics.jsonl. Of those that say how things stand only the latest is kept, and the rest are
 * out of date by the time that they could be shown. */
#pragma once

#include "protocol/records.h"

/* A zeroed one is closed. */
struct backlog {
    bool is_open, was_rewound;
    struct records records; /* from the first that is missed */
    int64_t end;
    struct text latest[EVENT_TYPE_COUNT];
};

void backlog_add(struct backlog *backlog, const struct event *event);

/* Appends the next few of an open gap's events, each as its event_bytes(). It closes after the
 * last. */
void backlog_read(struct backlog *backlog, struct text *events);

void backlog_free(struct backlog *backlog);
