/* data.merge as a table, with its chains followed to their ends. */
#pragma once

#include "base/dictionary.h"
#include "experiment/spec.h"

/* A zeroed one merges nothing. */
struct merges {
    const struct data_spec *spec;
    struct dictionary keys; /* of every name that it has, on either side */
    struct merged_name {
        const char *name;
        int heir;        /* the name that it becomes in the end, which may be itself */
        bool is_target;  /* another becomes it */
        bool is_a_class; /* for the caller to mark */
    } * names;
    int count;
    struct pool pool;
};

/* Borrows the spec. Call merges_free() whatever the result. */
enum status merges_read(const struct data_spec *spec, struct merges *merges, struct error *err);
void merges_free(struct merges *merges);

/* `merges` may be NULL. The first gives NULL for a class that it does not name, and the second that
 * class itself. */
struct merged_name *merges_find(const struct merges *merges, const char *class);
const char *merges_apply(const struct merges *merges, const char *class);
