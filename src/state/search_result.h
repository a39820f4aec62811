/* What a search for a learning rate has found so far: a plain value, which can travel in events. */
#pragma once

#include "base/json_writer.h"
#include "state/sweep.h"
#include "state/trials.h"

enum search_mode { SEARCH_RANGE, SEARCH_GRID, SEARCH_TPE };
extern const char *const search_mode_names[];

struct search_result {
    enum search_mode mode;
    bool cancelled;
    struct sweep sweep; /* for trials, only its range and its reason */
    struct trials trials;
};

/* 0 if there is none; the sweep's `reason` then says why. */
double search_result_suggestion(const struct search_result *result);

/* One line, with no end. */
void search_result_describe(const struct search_result *result, struct text *line);

/* As members of the object that is being written, or read. */
void search_result_write(const struct search_result *result, struct json_writer *writer);
void search_result_read(const struct json *object, struct search_result *result);
