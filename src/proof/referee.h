/* The self-check: no program runs on a GPU until each of its ops has proved sound there. A referee
 * sees them as they are planned, and keeps the engine that it has chosen for each.
 *
 * Choices rest on timings, so a run keeps a record of them, which a later referee follows. */
#pragma once

#include "base/text.h"
#include "ops/backend.h"

/* Gives the backend one. `record` may be NULL. One that is not `timed` takes the first engine to
 * pass wherever the record is silent, and so needs no record of its own. */
enum status referee_appoint(struct backend *backend, const char *record, bool is_timed,
                            struct error *err);

/* The rest do nothing for a backend that has no referee. */

/* Its choices so far as JSON, with those of the record that it was given. */
void referee_write_record(const struct backend *backend, struct text *record);

/* Appends ", engines HASH", of its choices so far. */
void referee_name_choices(const struct backend *backend, char *name, size_t size);

/* Adds a line for each engine that it has passed over, and each op that has had to do without one.
 */
void referee_explain(const struct backend *backend, struct text *lines);
