#include "ui/panels/columns.h"

#include <string.h>

enum { CUT_KEY = 6, SHORT_KEY = 12, WHOLE_KEY = 32, SEED_WIDTH = 9, FIRST_KEYS = 2 };

struct path columns_short_key(const struct space *space, int key)
{
    const char *name = space->dimensions[key].key, *dot = strrchr(name, '.');
    if (dot && string_equal(dot, ".type"))
        return path_format("%.*s", (int)(dot - name), name);
    for (int other = 0; dot && other < space->count; other++)
        if (other != key && string_ends_with(space->dimensions[other].key, dot))
            dot = NULL;
    return path_format("%s", dot && !string_to_integer(dot + 1, &(int64_t){0}) ? dot + 1 : name);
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

/* The most important first, each with room for its values and for so much of its name. */
static void grant_keys(struct columns *columns, const struct scoreboard *board, int count, int most)
{
    const struct space *space = &board->study.design.space;
    bool is_whole = most == WHOLE_KEY;
    for (int i = 0; i < MIN(count, space->count); i++) {
        int key = board->key_order[i];
        int name =
            length_of(is_whole ? space->dimensions[key].key : columns_short_key(space, key).text);
        int values = MIN(board->keys[key].longest, MAX(most, SHORT_KEY));
        grant(columns, COLUMN_FIRST_KEY + key, MAX(values, MIN(name, most)) + is_whole);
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
    const struct metric *metric = &metric_table[study->metric];
    struct columns columns = {.room = width + 1};
    bool has_seeds = study->design.seeds > 1;
    int digits = length_of(path_format("%d", study->trial_count).text);
    grant(&columns, COLUMN_TRIAL, MAX(has_seeds ? 2 * digits + 1 : digits, length_of("trial")));
    grant(&columns, COLUMN_STATE, STATE);
    grant(&columns, COLUMN_STEP,
          MAX(length_of(format_count(board->most_steps).text) + has_seeds, length_of("step")));
    grant(&columns, COLUMN_SCORE,
          MAX(SCORE - (metric->format == METRIC_SHARE), length_of(metric->name)));
    grant_keys(&columns, board, FIRST_KEYS, SHORT_KEY);
    int lack = has_seeds ? SEED_WIDTH : 0;
    for (int column = COLUMN_FIRST_KEY; column < COLUMN_COUNT; column++)
        lack -= columns.widths[column];
    if (lack > 0)
        grant(&columns, COLUMN_SEED, lack);
    grant(&columns, COLUMN_CURVE, CURVE);
    if (has_seeds && grant(&columns, COLUMN_GAP, GAP))
        grant(&columns, COLUMN_SPREAD, SPREAD);
    grant_keys(&columns, board, SPACE_MOST_KEYS, CUT_KEY);
    grant_keys(&columns, board, SPACE_MOST_KEYS, SHORT_KEY);
    grant(&columns, COLUMN_GAP, SCORE);
    for (int column = 0; column < COLUMN_COUNT; column++) /* some air, between the words */
        if (columns.widths[column] > 0 && (column <= COLUMN_SCORE || column >= COLUMN_FIRST_KEY))
            grant(&columns, column, columns.widths[column] + 1);
    columns.has_intervals = has_seeds && grant(&columns, COLUMN_GAP, INTERVAL);
    grant(&columns, COLUMN_CURVE, 3 * CURVE / 2);
    grant_keys(&columns, board, SPACE_MOST_KEYS, WHOLE_KEY);
    grant(&columns, COLUMN_TIME, TIME);
    grant(&columns, COLUMN_CURVE, 2 * CURVE);
    grant(&columns, COLUMN_HOST, HOST);
    grant(&columns, COLUMN_CURVE, REPORT_MOST_POINTS);
    return columns;
}
