/* The rows of keys that are in force, in the order of the footer and the help. */
#pragma once

#include "ui/view.h"

enum { KEYMAP_MOST_ACTIONS = 48 };

struct keymap {
    const struct action *actions[KEYMAP_MOST_ACTIONS];
    int count;
};

/* A view's own rows with those that its set of tabs share; and a dialog's, which shuts
 * those out. */
struct keymap keymap_of_view(const struct view_row *row);
struct keymap keymap_of_dialog(const struct action *actions);

/* Carries out the first row that has the key. False if none has. */
bool keymap_press(const struct keymap *keymap, struct context *context, uint32_t key);

/* What the footer says of an action now, or NULL. */
const char *keymap_footer(const struct context *context, const struct action *action);
