/* Plain text for a terminal of 80 columns: tables whose columns fit their cells, and sentences. All
 * that goes in is made printable. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

enum { TABULAR_WIDTH = 80, TABULAR_MOST_COLUMNS = 10 };

/* Set `alignments`, and leave the rest zero. The first row is the heading, and a column that is
 * empty below it is left out. */
struct tabular {
    const char *alignments; /* a < or a > for each column */
    struct text cells;      /* each ends in a tab, and each row in its remark and a line end */
    int widths[TABULAR_MOST_COLUMNS];
    bool is_used[TABULAR_MOST_COLUMNS];
    int column, row;
};

void tabular_add(struct tabular *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* A remark that is not empty goes under the row. */
void tabular_end_row(struct tabular *table, const char *remark);

/* Appends the table, and frees it. */
void tabular_finish(struct tabular *table, struct text *text);

/* Breaks the words into lines, which start `indent` columns in. */
void tabular_add_prose(struct text *text, int indent, const char *words);
