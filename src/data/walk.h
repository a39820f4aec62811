/* Which samples each row of each batch gets, in a pass that takes every one once.
 *
 * Samples that stand alone come in order, one to a row. Those that follow from one another are cut
 * into a stream for each row, and the row takes up its stream where it left off. Streams differ in
 * length by one at most, and there are never so many that one fails to fill half a row. */
#pragma once

#include <stdint.h>

struct walk {
    int samples, rows;
    int sequence_length; /* the samples that a row takes at a turn; 0 if they stand alone */
};

struct stretch {
    int first, count;
};

/* Rows that have samples come before those that have none, and so do a row's turns. */
int walk_count_rows(struct walk walk, int64_t turn);
int walk_count_turns(struct walk walk, int row);

/* Of a row that has some. */
struct stretch walk_stretch(struct walk walk, int64_t turn, int row);
