/* Running a study's worker: in this process, or in one that is left to itself. */
#pragma once

#include <sys/types.h>

#include "cli/cli.h"
#include "study/study.h"

struct working {
    const struct arguments *arguments;
    struct study *study;
    const struct experiment *given; /* for its runtime and its jobs */
};

/* Prints the journal's news as it goes. Returns the exit status. */
int working_run(struct working working);

struct detached_worker {
    pid_t process;
    int pipe; /* which gives its exit status, or ends if it is killed */
};

/* It is no child of this process, has a Unix session of its own, and prints to the study's log. It
 * has joined the study, or ended, by the time that this returns. Call it while there is one thread.
 */
enum status working_detach(struct working working, struct detached_worker *worker,
                           struct error *err);

bool working_has_ended(struct detached_worker worker);

/* Has it save and end, unless it has ended already, and returns its exit status. */
int working_stop(struct detached_worker worker);
