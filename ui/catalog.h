/* What the Runs view lists: studies, runs, and the experiments from which to start one. It knows
 * nothing of drawing. A zeroed catalog is an empty one, and what cannot be read is left out. */
#pragma once

#include "folder/overview.h"

struct catalog_study {
    enum run_state state;
    const char *state_word;
    double share, best, modified; /* of its work, that is done; the best setting's score; Unix */
    int metric, trials;
};

struct catalog_entry {
    const struct overview *run; /* an experiment has neither of these */
    const struct catalog_study *study;
    const char *name, *about;
    bool is_marked;
};

struct catalog {
    struct catalog_entry *entries;
    size_t count, capacity;
    struct overviews runs; /* these two hold what the entries point to */
    struct pool names;
};

/* The studies and the runs here, in studies/ and runs/, and beside `run`, which may be empty; then
 * the experiments here, and the shipped ones. Marks stay on their runs. */
void catalog_read(struct catalog *catalog, const char *run);
void catalog_free(struct catalog *catalog);
