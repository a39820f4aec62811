/* Reading metrics.jsonl, also while it is being written. */
#pragma once

#include "protocol/event.h"

/* A place in the file. Set `path`, and leave the rest zero. */
struct records {
    struct path path;
    int64_t offset;
};

/* Takes one event. Returning false ends the reading, and leaves that record unread. */
typedef bool records_visitor(void *context, const struct event *event);

/* Visits each whole line from the place on, up to the byte `end`. One of a type that this release
 * does not know has the type EVENT_TYPE_COUNT; one that makes no sense, or is past the limit, is
 * passed over. A missing file is empty. */
enum status records_read(struct records *records, int64_t end, records_visitor *visit,
                         void *context, struct error *err);

/* Of the bytes just before the place. It changes if the file is cut back and written again. */
uint64_t records_mark(const struct records *records);

/* Of the last update, from the file's end alone; or UNSET. */
int64_t records_last_step(const char *path);

/* One line, of the file or of a live run's socket. False if it makes no sense. */
bool records_parse(const char *line, size_t length, struct event *event);
