/* Signals are blocked in every thread and taken by one, which turns them into commands for the
 * engine and flags for the workbench. So no code runs in a handler. */
#pragma once

#include "ui/ui.h"

struct signals {
    struct channel *channel; /* the caller sets these two, and zeroes the rest */
    bool has_engine;
    atomic_bool
        is_unheeded; /* nobody reads the flags yet, so what asks for an end has it at once */
    struct ui_signals for_ui;
};

/* Call it before any other thread exists, so that they all inherit the mask. */
enum status signals_start(struct signals *signals, struct error *err);

/* The thread stays, so that SIGINT or SIGTERM can end a process that waits for a frozen terminal.
 */
void signals_stop(void);
