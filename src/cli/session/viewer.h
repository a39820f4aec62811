/* The workbench in a process that trains nothing. */
#pragma once

#include "cli/session/signals.h"

/* Gives the options their channel. `script` may be NULL, for the terminal. Call it while there is
 * one thread. It prints the screen on which a script has failed, and any failure is the result's.
 */
void viewer_show(struct ui_options options, const struct script *script, struct ui_result *result);

/* The same in steps, for a process with work to do first: only viewer_open() needs there to be one
 * thread. Call viewer_close() whatever its result. */
struct viewer {
    const struct script *script;
    struct signals signals;
};

enum status viewer_open(struct viewer *viewer, const struct script *script, struct error *err);
void viewer_run(struct viewer *viewer, struct ui_options options, struct ui_result *result);
void viewer_close(struct viewer *viewer);
