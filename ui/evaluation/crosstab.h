/* A confusion matrix, as those of its cells that are not empty. A zeroed one has no classes. */
#pragma once

#include "review/casebook.h"

struct crosstab_cell {
    int truth, predicted, count;
};

struct crosstab {
    int classes;
    struct crosstab_cell *items; /* row by row */
    struct crosstab_cell *pairs; /* those off the diagonal again, the largest first */
    int count, pair_count;
    int *totals; /* of each row */
};

/* Fills one that is empty. It counts the cases, so that a cell and its pictures cannot disagree. A
 * casebook that has none gives its table instead. With neither, or with no memory, it has no
 * classes. */
void crosstab_fill(struct crosstab *cells, const struct casebook *book);
void crosstab_free(struct crosstab *cells);

int crosstab_count(const struct crosstab *cells, int truth, int predicted);

/* Its place among the pairs, or UNSET. */
int crosstab_find_pair(const struct crosstab *cells, int truth, int predicted);

/* The column that lies next to `predicted` in the direction `by`, which is 1 or -1; or UNSET at the
 * edge. In a large matrix, that is the next one that is not empty or is on the diagonal. */
int crosstab_next_column(const struct crosstab *cells, int truth, int predicted, int by);
