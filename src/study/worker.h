/* A worker takes a study's trials, and runs each as a process of its own. There may be any number,
 * on any machines that share the folder. None leads, and each takes over from those that have died.
 */
#pragma once

#include "study/study.h"

/* What this machine has for trials. */
struct worker_capacity {
    int jobs;
    int cores, threads; /* in all, and for a trial that has not begun */
    int gpus;           /* that the jobs take in turn; or 0 */
    double cache_mb;    /* for each trial; NaN leaves that to the experiment */
};

struct worker_options {
    struct worker_capacity capacity;
    const struct setting *runtime; /* for every trial */
    int runtime_count;
    double deadline;       /* by clock_seconds(); or infinity */
    bool leaves_when_idle; /* or else it stays, in case another worker dies */
    /* Is given the journal's news, which is safe to print. */
    void (*tell)(void *context, const struct text *lines);
    void *context;
};

struct worker_outcome {
    int signal; /* that stopped it, or 0 */
    bool is_out_of_time;
};

/* Returns once its trials have ended, and the study is over or it has been told to go. It takes the
 * process's signals: SIGINT and SIGTERM stop it, and SIGHUP does nothing. Call
 * worker_hold_signals() first, while there is one thread. */
void worker_hold_signals(void);
enum status worker_work(struct study *study, const struct worker_options *options,
                        struct worker_outcome *outcome, struct error *err);
