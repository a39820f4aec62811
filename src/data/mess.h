/* What data.merge and data.exclude could put right in a data set. It is only ever an offer, since
 * "a" and "A" may be two letters. mess.c finds it, and mess_words.c writes it. */
#pragma once

#include "data/dataset.h"

/* A zeroed one is empty. */
struct mess {
    struct remedy {
        const char *name; /* a class, or a file or folder as data.exclude names it; printable */
        const char *heir; /* the class that it is to become, or NULL to exclude it */
        const char *reason;
    } * remedies;
    size_t count, capacity;
    struct pool pool;
};

/* Of a data set that was opened from this spec. It sees only the images that the census has read.
 * Call mess_free() whatever the result. */
enum status mess_find(const struct dataset *dataset, const struct data_spec *spec,
                      struct mess *mess, struct error *err);
void mess_free(struct mess *mess);

/* Adds the remedies to the spec's own, in lists from the pool. Their names are borrowed. */
enum status mess_accept(const struct mess *mess, struct data_spec *spec, struct pool *pool,
                        struct error *err);

/* A line for each of the first few remedies. */
void mess_describe(const struct mess *mess, struct text *text);

/* The keys `merge` and `exclude` of an experiment file: what the spec has, and then the remedies,
 * as comments that may each be taken up alone. */
void mess_write_keys(const struct mess *mess, const struct data_spec *spec, struct text *text);

/* As a member of the object that is being written, unless it is empty. */
void mess_write_json(const struct mess *mess, const char *key, struct json_writer *writer);
