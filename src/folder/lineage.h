/* Which run a run was forked from. A run that is no fork has no lineage.json. Reading needs no
 * lock, so any thread of any process may do it. */
#pragma once

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"

#define FOLDER_LINEAGE "lineage.json"

struct lineage {
    struct path parent; /* absolute, and where it was then: it may have moved, or gone */
    int64_t step;       /* the parent's */
    /* A branch has its parent's past, up to that step. A sequel is a fork on changed data, which
     * takes the parent's model and counts its own steps from 0. */
    bool is_sequel;
};

/* False if the run is not known to be a fork. */
bool lineage_read(const char *run, struct lineage *lineage);

/* Of the runs beside `run` that descend from it, the one that was forked last; or else itself. */
struct path lineage_find_latest(const char *run);

/* All of lineage.json, which the caller deletes; or NULL. */
struct json *lineage_read_record(const char *run);

/* What a fork that was given data has found of it; otherwise zeroed. */
struct lineage_news {
    const struct changes *changes;
    const struct text *lines;
};

/* Durably. It also begins the run's log with lines that say the same. */
enum status lineage_write(const char *run, const struct lineage *lineage, struct lineage_news news,
                          struct error *err);
