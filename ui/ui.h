/* The workbench. It learns of a run through events and its folder, and of a study through its
 * folder, and acts on either only through commands. It also shows an audit's findings, and a
 * sorted folder's guesses. All that it changes of the user's is their table of fixes, and such a
 * folder's links. One thread uses it, which is the
 * only one that enters curses. */
#pragma once

#include <stdatomic.h>

#include "protocol/channel.h"

/* Set by whoever takes the process's signals, who then wakes the channel. */
struct ui_signals {
    atomic_bool resized, suspended, hung_up;
    atomic_int told_to_end;     /* by this signal; the engine has been sent `stop` */
    atomic_bool holds_terminal; /* set by the workbench: stopping the process is its job now */
};

/* The caller sets `warnings`, and zeroes the rest. */
struct ui_result {
    struct text *warnings; /* gets those that were shown, a line each */
    bool saw_finish;       /* the engine's last event has been taken from the channel */
    bool detached;         /* the run is to go on with nobody attached */
    int signal;            /* that has ended it, if it `has_worker`; or 0 */
    struct path folder; /* of the engine's run, or else of the last that was shown; may be empty */
    struct path study;  /* that was open at the end; may be empty */
    int undecided;      /* of an audit's findings, at the end */
    struct error failure;
    struct text failed_screen; /* when a script's instruction failed; the caller frees it */
};

/* All is borrowed. */
struct ui_audit {
    const struct findings *findings; /* sorted */
    const char *name;                /* of what was audited */
    const char *fixes;               /* the table that takes the decisions */
};

struct ui_guesses {
    struct sorted *sorted;           /* which is open, and has images */
    const int *order;                /* in which to show them */
    const struct dataset *originals; /* by the same numbers */
};

/* What `stoker eval` has found. All is borrowed. */
struct ui_evaluation {
    const struct text *casebook; /* its bytes */
    const char *name;            /* of the model, as the user gave it */
    struct path model;           /* from which to explain an answer */
    const char *const *options;  /* with which it is opened, ending in NULL */
    struct path table;           /* that takes the decisions */
    struct path applied;         /* the table that made the labels, or empty */
};

struct ui_options {
    struct channel *channel; /* which signals wake */
    bool has_engine;         /* behind that channel */
    const char *run;         /* without one, a run to open; or NULL, for the list */
    /* `run` may be a study. With this, a worker has been started for it, which is stopped when the
     * workbench ends unless the result is `detached`. */
    bool has_worker;
    const struct ui_audit *audit;           /* to review, in place of all that; or NULL */
    const struct ui_guesses *guesses;       /* likewise */
    const struct ui_evaluation *evaluation; /* likewise */
};

/* Whether standard input and output are a terminal that the workbench can use. */
bool ui_has_terminal(void);

/* Takes over the terminal until the user quits or detaches, the run ends short of being done, or
 * the terminal goes away. Meanwhile standard output and error go to the run's log. */
void ui_run(struct ui_options options, struct ui_signals *signals, struct ui_result *result);

/* Undoes what a process that died in ui_run() left on the screen. */
void ui_reset_terminal(void);

struct script;

/* Reads and checks a whole script; "-" is standard input. The caller frees *out. */
enum status script_load(const char *path, struct script **out, struct error *err);
void script_free(struct script *script);

/* Drives the workbench with no terminal. Any engine must have been started held. */
void ui_run_script(struct ui_options options, const struct script *script,
                   struct ui_result *result);
