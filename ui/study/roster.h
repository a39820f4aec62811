/* A scoreboard as the user has arranged it: the order of its settings, and the cursor. All of a
 * study's views share one. */
#pragma once

#include "ui/study/scoreboard.h"

enum roster_sort { SORT_STANDING, SORT_TRIAL, SORT_STATE, SORT_STEP, SORT_FIRST_KEY };

struct roster {
    struct scoreboard board;
    struct roster_row {
        double key;
        int place, setting;
    } * rows;
    size_t capacity;
    int count, row; /* the second is the cursor's */
    int seed;       /* which of that setting's trials, from 0 */
    bool is_pinned; /* the cursor stays with its setting; until it is moved, it stays at the top */

    int sort; /* an enum roster_sort, and one more for each further key */
    bool is_reversed, shows_all_seeds, is_zoomed;
    int key_row; /* in the board's order of keys */
};

/* After the board or the sort has changed. A roster that has no memory for its rows has none. */
void roster_arrange(struct roster *roster);
void roster_free(struct roster *roster);

/* Under the cursor; or UNSET, if there are none. */
int roster_setting(const struct roster *roster);
int roster_trial(const struct roster *roster);
