/* The columns of a study's table: which have room, and how much. */
#pragma once

#include "ui/study/scoreboard.h"

/* The keys' columns stand after the first of these. */
enum column {
    COLUMN_TRIAL,
    COLUMN_STATE,
    COLUMN_STEP,
    COLUMN_SCORE,
    COLUMN_SPREAD,
    COLUMN_CURVE,
    COLUMN_GAP,
    COLUMN_TIME,
    COLUMN_HOST,
    COLUMN_SEED, /* what the keys' columns lack, for a trial's seed to stand under them */
    COLUMN_FIRST_KEY,
    COLUMN_COUNT = COLUMN_FIRST_KEY + SPACE_MOST_KEYS
};

struct columns {
    int widths[COLUMN_COUNT]; /* 0 for one that is left out; a space follows each of the others */
    int room;                 /* that is left over */
    bool has_intervals;       /* in COLUMN_GAP */
};

struct columns columns_fit(const struct scoreboard *board, int width);

/* "lr" for optimizer.lr and "optimizer" for optimizer.type, unless that would not tell which it is.
 */
struct path columns_short_key(const struct space *space, int key);
