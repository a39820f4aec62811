/* The real terminal. While it is held, curses has it through descriptors of its own, and standard
 * output and error lead elsewhere, so that no library can write across the screen. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct terminal {
    struct screen *screen; /* curses's */
    FILE *output;
    int saved_error;
    int strays; /* what was written to the standard streams before the run had a log, or -1 */
};

enum status terminal_open(struct terminal *terminal, struct error *err);

/* Restores the screen, the modes and the standard streams. */
void terminal_close(struct terminal *terminal);

/* From now on the standard streams are appended to this file. */
void terminal_redirect_output(struct terminal *terminal, const char *log);

void terminal_follow_size(const struct terminal *terminal);
bool terminal_is_foreground(void);

/* As newterm(), with the modes that the workbench wants of any screen. It leaves signals alone. */
struct screen *terminal_start_curses(const char *type, FILE *output, FILE *input);
