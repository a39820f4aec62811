/* Running another program to its end, with no shell, and keeping what it says. */
#pragma once

#include "base/text.h"

struct tool_result {
    bool has_succeeded;
    struct text output, errors; /* which the caller frees, whatever happens */
};

/* The words end in NULL, and the first is looked for on the PATH. That it fails is no error. */
enum status tool_run(char *const *words, struct tool_result *result, struct error *err);
