/* What is known of the engines on one kind of GPU, under one driver, set of libraries and build of
 * Stoker. It is a file of JSON lines in the user's cache, to which any process may add.
 *
 * An engine has passed or failed on one card. An op's favourite is the first to have passed on any,
 * so that processes which time the engines at once, or on cards that are alike, come to one choice.
 * A line that cannot be read is passed over, and one that cannot be written is only forgotten. */
#pragma once

#include "base/memory.h"
#include "base/path.h"
#include "ops/backend.h"

#define VERDICT_OF_A_HANG "it did not finish in time"

/* One with no engine is a pardon: all that has failed for that op on that card is forgotten. */
struct verdict {
    const char *op, *engine, *card;
    const char *fault;  /* NULL if it passed */
    const char *remark; /* why there was no better engine to try; or NULL */
};

struct verdicts {
    struct path path;
    const char *card; /* this process's */
    size_t read_bytes;
    struct verdict *items;
    size_t count, capacity;
    struct pool pool;
};

/* Reads nothing yet. It borrows the backend. */
void verdicts_open(struct verdicts *verdicts, const struct backend *backend);
void verdicts_close(struct verdicts *verdicts);

/* Reads what has been added since. This and the next fail only for want of memory, and may move
 * the items, but not their strings. */
enum status verdicts_catch_up(struct verdicts *verdicts, struct error *err);

/* For this card. `is_kept` is false if the file could not be written. */
enum status verdicts_add(struct verdicts *verdicts, struct verdict verdict, bool *is_kept,
                         struct error *err);

/* The latest on this card, or NULL. */
const struct verdict *verdicts_find(const struct verdicts *verdicts, const char *op,
                                    const char *engine);

/* Whether it has on this card, under any knobs, in any op of that kind. */
bool verdicts_has_hung(const struct verdicts *verdicts, const char *op, const char *engine);

/* Of those that have not failed on this card; or NULL. */
const struct verdict *verdicts_favourite(const struct verdicts *verdicts, const char *op);
