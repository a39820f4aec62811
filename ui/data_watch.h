/* Whether the data of the run that is shown has changed since the run read it. Another process does
 * the looking, at a low priority, and the longer that takes the less often it is asked. */
#pragma once

#include "remote/job.h"
#include "ui/board.h"
#include "ui/paint.h"

/* A zeroed one watches nothing. */
struct data_watch {
    struct path run;
    struct path data; /* as --data takes it; empty if the run has none that could change */
    bool was_finished;
    double began, due; /* the latest look and the next, by clock_seconds() */
    struct job look;
    char news[256]; /* what has changed, or nothing */
};

/* Follows the board's run, or with NULL none. `is_just_read` tells that a run which is new to it
 * has this moment read its data. Does not wait. Returns whether the news has changed. */
bool data_watch_follow(struct data_watch *watch, const struct board *board, bool is_just_read);
void data_watch_end(struct data_watch *watch);

/* The news and its key, in one row. */
void data_watch_draw(const struct data_watch *watch, struct area row);
