/* The shape that lets a run outlive its terminal.
 *
 * A process cannot fork once OpenMP has started, yet detaching must give the shell its prompt
 * back. So the process forks first. The parent, the supervisor, is all that the shell knows of: it
 * relays signals and the exit status, and restores the terminal after a crash. The child does the
 * work, and dies with the supervisor until it is released. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Returns only in the child. Call it while there is one thread. */
enum status supervisor_fork(struct error *err);

/* From the thread that forked: lets the supervisor exit with status 0, and leaves its Unix session.
 * Output is appended to the file `log` from now on, or discarded if that is NULL. */
void supervisor_release(const char *log);
