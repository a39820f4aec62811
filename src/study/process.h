/* One spell of a trial's training: a child process, which is `stoker train --resume`. */
#pragma once

#include <sys/types.h>

#include "study/study.h"

struct trial_process {
    pid_t id; /* 0 if there is none */
    int trial, threads;
    int errors;       /* the descriptor of its standard error */
    bool is_stopping; /* it has been sent SIGTERM */
};

struct process_options {
    const struct setting *runtime; /* which come before the trial's own settings */
    int runtime_count;
    double seconds; /* that it may train for; or infinity */
};

/* It saves and ends if the calling thread does. */
enum status process_start(struct trial_process *process, const struct study *study,
                          struct process_options options, struct error *err);
void process_stop(struct trial_process *process);

/* Does not wait. If it has ended, gives its wait status and the last that it said, and clears it.
 */
bool process_reap(struct trial_process *process, int *status, struct path *last_words);
