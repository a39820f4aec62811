#include "protocol/backlog.h"

#include <string.h>

enum { BYTES_AT_A_TIME = 100000 };

void backlog_add(struct backlog *backlog, const struct event *event)
{
    enum event_type type = event->type;
    backlog->end = event->records_end;
    backlog->was_rewound |= type == EVENT_REWOUND;
    if (type == EVENT_STARTED || type == EVENT_PLAN || type == EVENT_STATE || type == EVENT_PASS ||
        type == EVENT_NOTICE || type == EVENT_SETTLED) {
        text_clear(&backlog->latest[type]);
        text_append(&backlog->latest[type], event, event_bytes(type));
    }
}

static bool take_record(void *context, const struct event *record)
{
    struct text *events = context;
    if (events->length >= BYTES_AT_A_TIME)
        return false;
    if (record->type < EVENT_TYPE_COUNT && event_is_recorded(record->type)) {
        struct event news;
        memcpy(&news, record, event_bytes(record->type));
        news.is_past = false;
        text_append(events, &news, event_bytes(record->type));
    }
    return true;
}

/* If the records cannot be read, the watcher misses them, but the run does not. */
void backlog_read(struct backlog *backlog, struct text *events)
{
    if (backlog->was_rewound) {
        text_append(events, &(struct event){EVENT_REWOUND, .is_past = true},
                    event_bytes(EVENT_REWOUND));
        backlog->records.offset = 0;
        backlog->was_rewound = false;
    }
    records_read(&backlog->records, backlog->end, take_record, events, &(struct error){0});
    if (events->length >= BYTES_AT_A_TIME)
        return;
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        text_append(events, text_string(&backlog->latest[type]), backlog->latest[type].length);
    backlog_free(backlog);
}

void backlog_free(struct backlog *backlog)
{
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        text_free(&backlog->latest[type]);
    *backlog = (struct backlog){0};
}
