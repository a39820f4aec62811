/* The self-check: no program runs on a GPU until each of its ops has proved sound there. A referee
 * sees them as they are planned, and keeps the engine that it has chosen for each.
 *
 * Choices rest on timings, so a run keeps a record of them, which a later referee follows. */
#pragma once

#include "base/text.h"
#include "ops/backend.h"

/* What it does where its record is silent. The first two check a recorded engine too. */
enum referee_way {
    REFEREE_TIMES,  /* takes the fastest engine to pass */
    REFEREE_CHECKS, /* takes the first to pass, and so needs no record of its own */
    REFEREE_TRUSTS, /* leaves the choice to the backend */
};

/* Gives the backend one. `record` may be NULL. */
enum status referee_appoint(struct backend *backend, const char *record, enum referee_way way,
                            struct error *err);

/* The rest do nothing for a backend that has no referee. */

/* Its choices so far as JSON, with those of the record that it was given. */
void referee_write_record(const struct backend *backend, struct text *record);

/* Writes a short hash of its choices so far, if it has made any. */
void referee_name_choices(const struct backend *backend, char *name, size_t size);

/* Adds a line for each engine that it has passed over, and each op that has had to do without one.
 */
void referee_explain(const struct backend *backend, struct text *lines);
