/* The CSV file of `predict -o`, which streams, and takes its name only once it is whole. Its files
 * are named so that it can be opened as data where it lies. */
#pragma once

#include "base/durable.h"
#include "cli/predict/verdict.h"

/* A zeroed one is closed. */
struct table {
    struct durable_file file;
    bool is_open;
    bool is_here; /* in the working folder */
    int rows;
    struct text row;
};

/* Fails unless the name is free, or is that of such a table that nobody has changed. */
enum status table_check_output(const char *path, struct error *err);

/* Call table_close() whatever the result. */
enum status table_begin(struct table *table, const char *path, const struct saved_model *saved,
                        int shown, struct error *err);
enum status table_add(struct table *table, const struct verdict *verdict, struct error *err);
enum status table_commit(struct table *table, struct error *err);
void table_close(struct table *table);
