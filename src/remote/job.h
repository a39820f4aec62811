/* Work that a viewer leaves to another `stoker` process, so that it can neither stall the screen
 * nor touch a run. A zeroed job is over. */
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "protocol/event.h"

enum job_kind {
    JOB_EVALUATE,     /* a checkpoint, on `split` */
    JOB_REVIEW,       /* the same, as the bytes of a casebook */
    JOB_EXPORT,       /* a checkpoint, to `destination` */
    JOB_EXPLAIN,      /* a model's map for an `image`, as JSON */
    JOB_LIST_BATCH,   /* the files of a run's `step` */
    JOB_FIND_CHANGES, /* in a run's `data`, as JSON, and at a low priority */
    /* These three start a run, with `settings`, and leave it training. */
    JOB_TRAIN,  /* an experiment */
    JOB_RESUME, /* a run or a study */
    JOB_FORK,   /* a run, from `step`; or from its latest checkpoint, if that is UNSET */
};

struct job_request {
    enum job_kind kind;
    struct path subject; /* the checkpoint, the run or the experiment */
    int64_t step;
    enum split_kind split;
    bool spares_cores; /* a model then takes one thread */
    const char *destination;
    const char *image, *class;
    const struct text *input;   /* an image's bytes, in place of its name; or NULL */
    const char *variant;        /* or NULL */
    const char *const *options; /* further ones for a model, ending in NULL; or NULL */
    const char *data;           /* that a fork is to go on with, or NULL */
    const char *settings;       /* KEY=VALUE each, with spaces between them */
};

struct job {
    enum job_kind kind;
    pid_t process;  /* 0 unless it is running */
    int streams[2]; /* while it is: its standard output and error */
    /* While it runs, the last thing that it said; afterwards its result, or why it failed. */
    struct text output;
    bool has_failed;
    struct path run; /* that it has started, or empty */
};

/* Borrows the request during the call. Any earlier job is ended first. */
enum status job_start(struct job *job, const struct job_request *request, struct error *err);

static inline bool job_is_running(const struct job *job)
{
    return job->process > 0;
}

/* Does not wait. True if it has just finished. Call it now and then even with no job running, when
 * it reaps those that job_end() left: the caller must have no other children. */
bool job_poll(struct job *job);

/* Kills it, unless it is starting a run, which is left to go on. */
void job_end(struct job *job);
