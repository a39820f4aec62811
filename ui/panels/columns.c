#include "ui/panels/columns.h"

#include <string.h>

enum { NARROW_KEY = 12, WIDE_KEY = 32, SEED_WIDTH = 9, FIRST_KEYS = 2 };

const char *columns_short_key(const struct space *space, int key)
{
    const char *name = space->dimensions[key].key, *dot = strrchr(name, '.');
    for (int other = 0; dot && other < space->count; other++)
        if (other != key && string_ends_with(space->dimensions[other].key, dot))
            return name;
    return dot && !string_equal(dot, ".type") && !string_to_integer(dot + 1, &(int64_t){0})
               ? dot + 1
               : name;
}

/* Makes a column at least so wide, if there is the room. */
static bool grant(struct columns *columns, int column, int width)
{
    int more = width - columns->widths[column] + (columns->widths[column] == 0);
    if (more > columns->room)
        return false;
    columns->room -= MAX(more, 0);
    columns->widths[column] = MAX(columns->widths[column], width);
    return true;
}

static int length_of(const char *text)
{
    return (int)strlen(text);
}

/* The most important first. Each has a space of its own to spare, since values vary in length. */
static void grant_keys(struct columns *columns, const struct scoreboard *board, int count, int most)
{
    const struct space *space = &board->study.design.space;
    for (int i = 0; i < MIN(count, space->count); i++) {
        int key = board->key_order[i];
        const char *name =
            most > NARROW_KEY ? space->dimensions[key].key : columns_short_key(space, key);
        grant(columns, COLUMN_FIRST_KEY + key,
              MIN(MAX(board->keys[key].longest, length_of(name)), most) + (most > NARROW_KEY));
    }
}

/* Each in its turn, from the most needed. */
struct columns columns_fit(const struct scoreboard *board, int width)
{
    enum {
        STATE = 8,
        SCORE = 7,
        SPREAD = 5,
        CURVE = 8,
        GAP = 11,
        INTERVAL = 38,
        TIME = 8,
        HOST = 12
    };
    const struct study *study = &board->study;
    struct columns columns = {.room = width + 1};
    bool has_seeds = study->design.seeds > 1;
    int digits = length_of(path_format("%d", study->trial_count).text);
    grant(&columns, COLUMN_TRIAL, MAX(has_seeds ? 2 * digits + 1 : digits, length_of("trial")));
    grant(&columns, COLUMN_STATE, STATE);
    grant(&columns, COLUMN_STEP,
          MAX(length_of(format_count(board->most_steps).text), length_of("step")));
    grant(&columns, COLUMN_SCORE, MAX(SCORE, length_of(metric_table[study->metric].name)));
    grant_keys(&columns, board, FIRST_KEYS, NARROW_KEY);
    int lack = has_seeds ? SEED_WIDTH : 0;
    for (int column = COLUMN_FIRST_KEY; column < COLUMN_COUNT; column++)
        lack -= columns.widths[column];
    if (lack > 0)
        grant(&columns, COLUMN_SEED, lack);
    grant(&columns, COLUMN_CURVE, CURVE);
    if (has_seeds && grant(&columns, COLUMN_GAP, GAP))
        grant(&columns, COLUMN_SPREAD, SPREAD);
    grant_keys(&columns, board, SPACE_MOST_KEYS, NARROW_KEY);
    grant(&columns, COLUMN_GAP, SCORE);
    for (int column = 0; column < COLUMN_COUNT; column++) /* some air, between the words */
        if (columns.widths[column] > 0 && (column <= COLUMN_STEP || column >= COLUMN_FIRST_KEY))
            grant(&columns, column, columns.widths[column] + 1);
    columns.has_intervals = has_seeds && grant(&columns, COLUMN_GAP, INTERVAL);
    grant(&columns, COLUMN_CURVE, 3 * CURVE / 2);
    grant_keys(&columns, board, SPACE_MOST_KEYS, WIDE_KEY);
    grant(&columns, COLUMN_TIME, TIME);
    grant(&columns, COLUMN_CURVE, 2 * CURVE);
    grant(&columns, COLUMN_HOST, HOST);
    grant(&columns, COLUMN_CURVE, REPORT_MOST_POINTS);
    return columns;
}
