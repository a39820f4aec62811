/* A study at one moment, with all that takes a pass over its trials worked out, so that a frame
 * costs only its drawing. It knows nothing of drawing. A zeroed scoreboard is an empty one. */
#pragma once

#include "study/standings.h"
#include "ui/series.h"
#include "ui/study/band.h"
#include "ui/study/forecast.h"

/* A varied key, as an axis. A list's values are its categories, and lie at 0, 1, 2 and so on. */
struct scoreboard_key {
    double importance;       /* or NaN */
    double *places;          /* of each setting; NaN if it has no number where one is needed */
    struct summary range;    /* of those */
    int category_count;      /* 0 for a range */
    struct formatted *names; /* of each category */
    struct summary *scores;  /* of each category's trials that are done */
    int longest;             /* of its values, in bytes */
};

/* The scores that a chart spans. */
struct scoreboard_span {
    struct summary usual; /* all but those far worse than the rest, which would flatten them */
    struct summary close; /* the better half */
};

struct scoreboard {
    /* Its arrays are copies. The rest is borrowed, and is such as never changes. */
    struct study study;
    const char *state_word;
    enum run_state state; /* that a run would have: training, paused, stopped or done */
    int workers;          /* that are alive */
    double time;          /* Unix */
    struct forecast forecast;
    int64_t steps, most_steps; /* of all the trials, and of the furthest */
    int64_t common_total;      /* of every trial's steps, if they agree; or 0 */
    double reach;              /* of the longest curve, as a share of its run */

    struct standings standings;
    struct path conclusion;
    struct scoreboard_setting {
        int place; /* in the standings */
        struct gap gap;
        struct band band;
    } * settings;
    struct scoreboard_key keys[SPACE_MOST_KEYS];
    int key_order[SPACE_MOST_KEYS]; /* the most important first */
    struct scoreboard_span scores, curves;
    struct pool pool;
};

/* `study` must stay open while it is used. Call scoreboard_free() whatever the result. */
enum status scoreboard_make(struct scoreboard *board, const struct study *study, struct error *err);
void scoreboard_free(struct scoreboard *board);

/* What a run would be called that stood as the study does. */
enum run_state scoreboard_state_of(const char *word);

static inline const struct standing *scoreboard_standing(const struct scoreboard *board,
                                                         int setting)
{
    return &board->standings.items[board->settings[setting].place];
}
