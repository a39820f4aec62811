/* What a run's folder says of it, short of its history; and finding runs. None of it needs the
 * lock, so any thread of any process may call it. */
#pragma once

#include "base/file.h"
#include "folder/folder.h"
#include "folder/footing.h"
#include "protocol/event.h"

/* Of the plan's metric. What is not known is NaN. */
struct overview_score {
    int64_t step; /* of the weights */
    double value;
    struct interval interval;
    struct footing footing;
    double unrounded; /* the value, whose four decimals cannot count the images of a large split */
};

struct overview {
    enum run_state state; /* a run that was killed is `stopped`, whatever its summary says */
    bool is_live;         /* or may be, on another machine */
    int64_t step;
    double modified;                           /* Unix */
    struct started_event run;                  /* with its folder */
    struct plan_event plan;                    /* with no rates ahead */
    struct overview_score scores[SPLIT_COUNT]; /* the best validation, and the test */
    char weights_hash[32], error[400];
};

/* What cannot be read is left zero. */
void overview_read(const char *folder, struct overview *overview);

/* The time for which the run has worked, in all its sessions and as of its last summary. If that
 * does not say, it is the time of its own steps, which takes a reading of all its records. */
double overview_find_seconds(const char *folder);

/* The state of a run with this summary, which may be NULL. */
enum run_state overview_find_state(const char *folder, const struct json *summary, bool *is_live);

/* A zeroed one is empty. */
struct overviews {
    struct overview *items;
    size_t count, capacity;
};

/* Adds the runs in `parent`, other than those that it has, and sorts them all by name. */
enum status overviews_gather(struct overviews *overviews, const char *parent, struct error *err);

/* As the member `runs`. */
void overviews_write(const struct overviews *overviews, struct json_writer *writer);

/* Adds those of their best validations, and then those of their tests. */
void overviews_list_footings(const struct overviews *overviews, struct footings *footings);
void overviews_free(struct overviews *overviews);
