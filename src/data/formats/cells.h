/* The labels in a table's cell. What a comma or a space means there depends on the whole column. */
#pragma once

#include "data/formats/columns.h"

enum { CELLS_LONGEST = PATH_MAX }; /* since one is cut up in a struct path */

struct cells {
    struct manifest *manifest;
    const char *marks; /* from data.separator, or NULL */
    bool commas_separate;
    bool has_decimal_commas; /* 3,0 is 3 */
    bool has_amounts;        /* 10,000 and 10 000 are one label each */
    bool has_whole_numbers;  /* so 10.000 is not 10 */
    struct dictionary known; /* classes: a cell that is one is taken as it is */
    struct dictionary gaps;  /* the column's words for no label */
};

/* Looks over the columns of labels, and asks about what they leave in doubt. Call cells_free()
 * whatever the result. */
enum status cells_survey(struct cells *cells, const struct columns *columns, struct error *err);
void cells_free(struct cells *cells);

/* Gives the next image the labels in a cell. */
enum status cells_take(const struct cells *cells, const char *cell, const char *heading,
                       struct error *err);

/* Where the ".0" or ",00" of such a number begins, or NULL. */
const char *cells_find_zeros(const char *cell);
