/* All that a run's bits depend on besides its experiment file. */
#pragma once

#include "base/json_writer.h"

enum environment_item {
    ENVIRONMENT_BUILD,
    ENVIRONMENT_LIBRARIES,
    ENVIRONMENT_ENGINES,
    ENVIRONMENT_PROCESSOR,
    ENVIRONMENT_DEVICE,
    ENVIRONMENT_PRECISION,
    ENVIRONMENT_THREADS,
    ENVIRONMENT_RANKS,
    ENVIRONMENT_STARTING_WEIGHTS,
    ENVIRONMENT_DATA,
    ENVIRONMENT_COUNT
};

struct environment {
    char items[ENVIRONMENT_COUNT][384]; /* empty where there is no such thing */
    char changes[1024];                 /* that came part-way through the run, in words */
};

void environment_set(struct environment *environment, enum environment_item item,
                     const char *format, ...) PRINTF_LIKE(3, 4);

/* As members of the object that is being written, or read. */
void environment_write(const struct environment *environment, struct json_writer *writer);
void environment_read(const struct json *object, struct environment *environment);

/* Appends each item that differs, as "threads was 2 and is 4". */
void environment_compare(const struct environment *was, const struct environment *is,
                         struct text *differences);
