/* A session: one process's time with a run. It starts the engine, watches it through the workbench,
 * a script or the plain log, and says how it ended. */
#pragma once

#include "cli/cli.h"
#include "engine/engine.h"
#include "ui/ui.h"

#define SESSION_OPTIONS \
    (EXPERIMENT_OPTIONS | OPTION_BIT(STOP_AT) | OPTION_BIT(TIME_LIMIT) | OPTION_BIT(HEADLESS) | \
     OPTION_BIT(DETACH) | OPTION_BIT(SCRIPT) | OPTION_BIT(NOTE))

/* With only `arguments` set, it is ready to run with the plain log, in this process. */
struct session {
    const struct arguments *arguments;
    bool has_workbench, detached;
    struct script *script; /* or NULL */
    struct folder folder;  /* a caller that resumes a run opens it */
    struct outcome outcome;
    struct text warnings;       /* that the workbench showed, to be left in the scrollback */
    struct error watch_failure; /* of the workbench or the script */
};

/* Chooses how the run will be watched, and forks if it may have to outlive its terminal; so call it
 * before there is a thread or a lock. Call session_end() whatever the result. */
enum status session_begin(struct session *session, const struct arguments *arguments,
                          struct error *err);
void session_end(struct session *session);

/* Runs the engine to its end. It fills in the options' folder, deadline and who is attending. A run
 * that fails is an outcome, not an error. */
enum status session_run(struct session *session, struct engine_options options, struct error *err);

/* Each returns the exit status. */
int session_report(const struct session *session);      /* says how the run ended */
int session_report_done(const struct session *session); /* there was at most a note to write */
void session_report_detached(const struct session *session, const char *folder);

/* Runs up to any --stop-at, and reports. */
int session_train(struct session *session, struct engine_options options);
