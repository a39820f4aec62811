/* Where everything goes, as pure functions of the size. */
#pragma once

#include <stdbool.h>

enum { LAYOUT_LEAST_WIDTH = 60, LAYOUT_LEAST_HEIGHT = 18 };

struct rect {
    int x, y, width, height;
};

struct screen_layout {
    bool too_small;
    struct rect header, tabs, body, message, footer;
};

struct screen_layout layout_screen(int width, int height);

enum train_panel {
    PANEL_LOSS,
    PANEL_ACCURACY,
    PANEL_LR,
    PANEL_EMA,
    PANEL_ETA,
    PANEL_GRADIENT, /* these two only on a large screen */
    PANEL_MACHINE,
    PANEL_COMPRESSION, /* only for a run that has it, and not on the lowest screens */
    PANEL_COUNT
};

/* The panels tile the body exactly. One that has no place is empty. */
struct train_layout {
    struct rect panels[PANEL_COUNT];
};

struct train_layout layout_train(int width, int height, bool compresses);

/* A study's views: a table, over its charts, over some words. Any may be empty. */
struct study_layout {
    struct rect table, curves, keys, words;
};

/* Each height is what that part would like. The table has the room first, on a low screen. */
struct study_layout layout_trials(int width, int height, int table_height, int words_height);

/* Of `count` charts in a box, how many columns and rows fit. The second gives one's place. */
struct chart_grid {
    struct rect box;
    int columns, rows;
};

struct chart_grid layout_grid(struct rect box, int count);
struct rect layout_cell(struct chart_grid grid, int index);

/* A box of this size in the middle of `width` by `height`, shrunk to fit. */
struct rect layout_centred(int width, int height, int box_width, int box_height);
