/* The product of two matrices that are in the cache, or on their way. */
#pragma once

#include "kernels/cpu/patch.h"
#include "kernels/cpu/prefetch.h"

/* The columns and rows that are summed at once, which fill the registers. */
enum { PANEL = LANES == 16 ? 4 * LANES : 2 * LANES, USUAL_ROWS = 6 };

/* Element (i, j) is at data[j / PANEL * panel + i * row + j % PANEL], so this describes both a
 * plain matrix and one that is packed panel by panel. Rows are whole vectors. */
struct panels {
    float *data;
    size_t row, panel;
};

/* c = a b, where a is [rows, depth] and b is [depth, columns]. */
struct multiplication {
    int rows, depth, columns;
    const float *a;
    size_t a_row, a_column; /* its strides, one of which is 1 */
    struct panels b, c;
    bool adds; /* to c */
    struct prefetch *prefetch;
    size_t b_floats; /* from b.data to the end of its array, if it is packed and not in the cache */
    const float *bias; /* a value a column, which is added last; or NULL */
};

/* About how many steps the inner loop of such a product takes. */
static inline size_t multiply_steps(int rows, int depth, int columns)
{
    return (size_t)divide_up(rows, USUAL_ROWS) * (size_t)depth * (size_t)divide_up(columns, PANEL);
}

/* c = a w^T + bias, where a is one row and w is [columns, depth], as a linear op's weights are. */
struct row_product {
    int depth, columns;
    const float *a, *w, *bias; /* the last may be NULL */
    bool bf16;                 /* w is rounded to it */
    float *c;                  /* whole vectors */
};

/* A product is summed in parts of this depth, so that a panel of b stays in the first-level cache.
 */
static inline int multiply_part_depth(int depth)
{
    return divide_up(depth, divide_up(depth, LANES == 16 ? 128 : 256));
}

#define multiply FOR_ISA(multiply)
#define multiply_row FOR_ISA(multiply_row)

/* An element's terms are summed in an order that depends on the depth alone. */
void multiply(const struct multiplication *product);

/* Gives the same bits with nothing packed, which one row would not repay. */
void multiply_row(const struct row_product *product);
