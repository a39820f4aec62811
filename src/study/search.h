/* Which setting a study tries next. It is a function of the journal and of the experiment's seed.
 */
#pragma once

#include "study/journal.h"

/* A value for each of a space's keys. */
struct candidate {
    struct path texts[SPACE_MOST_KEYS];
    const char *values[SPACE_MOST_KEYS]; /* which point to those */
};

/* The `number`th setting of a space of lists, in which the last key changes fastest. */
void search_grid_setting(const struct space *space, int64_t number, const char **values);

/* Adds one to the journal; or, if there is no new one to be found, ends the budget there. */
enum status search_add_setting(struct journal_lock *lock, struct error *err);
