/* The confusion matrix, and the pairs of classes that are most confused. */
#pragma once

#include "ui/evaluation/crosstab.h"
#include "ui/paint.h"

/* With the cursor on a cell, the matrix scrolls to show the counts about it. With only a `truth`,
 * or neither, all of it is drawn, however small that makes it. */
void confusion_draw(const struct casebook *book, const struct crosstab *cells,
                    struct casebook_filter cursor, struct area area);
