/* The engine thread: it owns all training state, takes commands between steps, and publishes
 * events. It never prints and never exits. */
#pragma once

#include "base/hash.h"
#include "folder/environment.h"
#include "folder/folder.h"
#include "protocol/channel.h"

/* All that it points to is the engine's to use until engine_join() returns. */
struct engine_options {
    struct experiment *experiment;  /* a new run's, or the one that its folder records */
    struct runtime_spec runtime;    /* for this session */
    struct folder *folder;          /* open to resume it; otherwise the engine creates it */
    const char *out;                /* where; NULL for runs/NAME-N */
    const struct setting *settings; /* steering to add on resuming */
    int setting_count;
    const char *remark; /* to pass on as a warning, or NULL */
    const char *note;   /* to take the place of the run's, or NULL */

    int64_t stop_at;  /* or UNSET */
    int stop_percent; /* above 0, in its place: so much of the run, where it is also scored */
    double deadline;  /* by clock_seconds(); INFINITY for none */
    bool attended;    /* the channel's watcher can answer a pause or a divergence */
    bool held;        /* it works only as COMMAND_WAIT allows */
    const char *fingerprint; /* that the data must have, or NULL */
    bool replaying;          /* of the steering, only `set` is carried out */
};

struct outcome {
    enum run_state state; /* done, stopped, diverged or failed */
    struct error error;   /* for the last two */
    bool out_of_time, stopped_early;
    int signal; /* that stopped it, or 0 */

    bool started;                          /* the rest is known only if so */
    int64_t step, total_steps, saved_step; /* the last may be UNSET */
    struct hash_text weights_hash;
    struct environment environment;
    struct eval_result best, test;
    int metric;
};

struct engine;

enum status engine_start(const struct engine_options *options, struct channel *channel,
                         struct engine **out, struct error *err);

/* Waits for the thread, which ends after EVENT_FINISHED, and frees the engine. */
void engine_join(struct engine *engine, struct outcome *outcome);
