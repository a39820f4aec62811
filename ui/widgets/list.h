/* Moving through rows. */
#pragma once

#include "base/format.h"
#include "ui/paint.h"

/* The row that a key leads to: an arrow, j, k, a page key, Home or End. */
int list_move(int row, int count, uint32_t key);

/* The first row to show, so that the selected one is in the middle where it can be. */
int list_first(int selected, int count, int height);

/* The start of a row, with a mark if it is selected. */
struct pen list_pen(struct area area, int row, bool is_selected);

/* Text in a column of this width, cut to fit, and then a gap. */
void list_cell(struct pen *pen, enum style style, int width, const char *text);

/* "3 of 40" */
struct formatted list_position(int selected, int count);
