/* The workbench in a process that trains nothing. */
#pragma once

#include "ui/ui.h"

/* Gives the options their channel. `script` may be NULL, for the terminal. Call it while there is
 * one thread. It prints the screen on which a script has failed, and any failure is the result's.
 */
void viewer_show(struct ui_options options, const struct script *script, struct ui_result *result);
