/* A run, a study and an audit each have a set of tabs. The table of views says which views those
 * are, and this one what they share. */
#pragma once

#include "ui/view.h"

struct tab_set {
    const struct action *actions;
    void (*draw_header)(const struct context *context, struct area area);
    const char *(*state)(const struct context *context); /* for a screen that is too small */
    int (*draw_help)(struct area area); /* what follows the keys; returns the rows that it needs */
    void (*draw_beside)(const struct context *context, struct area area); /* may be NULL */
};

extern const struct tab_set tab_sets[TABS_COUNT];
