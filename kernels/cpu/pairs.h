/* Products in bf16. A processor multiplies those two at a time, so each operand is first rewritten
 * with its terms in pairs, and a pair takes a float's place. Sums are floats.
 *
 * Operands are padded to whole squares: with zeros along the depth, and otherwise with anything. So
 * c must have room for pairs_rows(), and what it gets beyond the last row means nothing. */
#pragma once

#include "kernels/cpu/multiply.h"

enum {
    PAIR_SIDE = 16, /* rows and pairs: of a square, which one of AMX's registers holds */
    PAIR_PANEL = 2 * LANES
};

static inline int pairs_rows(int rows)
{
    return round_up(rows, PAIR_SIDE);
}

static inline int pairs_in(int terms)
{
    return round_up(divide_up(terms, 2), PAIR_SIDE);
}

/* The first operand is [rows][pairs], with an odd number of cache lines to a row. */
static inline size_t pairs_row(int terms)
{
    return (size_t)(pairs_in(terms) | PAIR_SIDE);
}

static inline size_t pairs_first_floats(int rows, int terms)
{
    return (size_t)pairs_rows(rows) * pairs_row(terms);
}

/* The second is [panels][pairs][PAIR_PANEL]. This is where a column begins, or the whole ends. */
static inline size_t pairs_column(int terms, int column)
{
    return (size_t)(column / PAIR_PANEL) * (size_t)pairs_in(terms) * PAIR_PANEL +
           (size_t)(column % PAIR_PANEL);
}

static inline size_t pairs_second_floats(int terms, int columns)
{
    return pairs_column(terms, round_up(columns, PAIR_PANEL));
}

struct float_matrix {
    const float *data;
    size_t row; /* its stride */
    int rows, columns;
};

/* c = a b, where a is [rows, depth] and b is [depth, columns]. */
struct pair_product {
    enum multiplier multiplier;
    int rows, depth, columns;
    const float *a, *b;
    struct panels c;
    bool adds; /* to c */
    struct prefetch *prefetch;
};

#define pairs_make_first FOR_ISA(pairs_make_first)
#define pairs_make_first_turned FOR_ISA(pairs_make_first_turned)
#define pairs_make_second FOR_ISA(pairs_make_second)
#define pairs_multiply FOR_ISA(pairs_multiply)

/* From a matrix, and from its transpose. */
void pairs_make_first(struct float_matrix from, float *to);
void pairs_make_first_turned(struct float_matrix from, float *to);

/* `from` may be a part of an operand of so many `terms`, which begins at a whole square and panel.
 */
void pairs_make_second(struct float_matrix from, int terms, float *to);

/* An element's terms are summed in an order that depends on the depth alone. */
void pairs_multiply(const struct pair_product *product);
