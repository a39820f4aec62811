/* Shares a list of jobs among threads, of which the caller's is one. */
#pragma once

#include "base/progress.h"

enum { CREW_MOST_WORKERS = 32 };

struct crew_work {
    /* `worker` is below CREW_MOST_WORKERS, and no two calls have the same one at once. */
    enum status (*run)(void *context, int item, int worker, struct error *err);
    void *context;
    int count;                       /* of items, which are begun in order */
    int threads;                     /* at most; it makes do with as many as it can start */
    const struct progress *progress; /* which only the caller's thread tells; or NULL */
    const char *activity;
};

/* After a failure, which it returns, no more items are begun. */
enum status crew_run(struct crew_work work, struct error *err);
