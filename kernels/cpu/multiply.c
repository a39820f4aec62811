#include "kernels/cpu/multiply.h"

enum {
    MOST_ROWS = 8, /* where the panel is half as wide, or less */
    MOST_VECTORS = PANEL / LANES,
    /* Of a panel of b, which stays in the first-level cache. */
    MOST_DEPTH = LANES == 16 ? 128 : 256,
};

/* One panel, to a depth that fits the cache. */
struct part {
    struct multiplication product;
    struct stretch next_b; /* the following part's, which comes before any prefetch */
};

VECTOR_INLINE struct stretch what_to_fetch(struct part *part, int rows)
{
    struct prefetch *prefetch = part->product.prefetch;
    const size_t steps = (size_t)part->product.depth;
    if (part->next_b.bytes > 0)
        return stretch_take(&part->next_b, CACHE_LINE / 2, steps);
    while (prefetch->count > 0 && prefetch->stretches[prefetch->count - 1].bytes == 0)
        prefetch->count--;
    if (prefetch->count == 0)
        return (struct stretch){(const char *)part, 0};
    return stretch_take(&prefetch->stretches[prefetch->count - 1],
                        prefetch->pace * (size_t)divide_up(rows, USUAL_ROWS), steps);
}

/* A product whose sums all fit in registers. The last two arguments are constants. */
VECTOR_INLINE void multiply_rows(struct part *part, size_t first_row, int rows, int vectors)
{
    const struct multiplication *product = &part->product;
    const size_t a_row = product->a_row, a_column = product->a_column, b_row = product->b.row;
    const float *a = product->a + first_row * a_row, *b = product->b.data;
    struct stretch fetch = what_to_fetch(part, rows);
    vec sums[MOST_ROWS][MOST_VECTORS] = {{{0}}};
    for (int left = product->depth; left > 0; left--, a += a_column, b += b_row) {
        fetch_soon((uintptr_t)fetch.next);
        fetch.next += fetch.bytes;
        UNROLLED (i, rows) {
            vec factor = vec_all(a[(size_t)i * a_row]);
            UNROLLED (v, vectors)
                sums[i][v] = vec_fma(factor, vec_get(b + v * LANES), sums[i][v]);
        }
    }

    const size_t c_row = product->c.row;
    const bool adds = product->adds;
    float *c = product->c.data + first_row * c_row;
    UNROLLED (i, rows) {
        UNROLLED (v, vectors)
            vec_put(c + v * LANES, adds ? sums[i][v] + vec_get(c + v * LANES) : sums[i][v]);
        c += c_row;
    }
}

/* Few sums leave the multipliers waiting, so eight rows are done as two fours, not six and two. */
VECTOR_INLINE void multiply_panel(struct part *part, int vectors)
{
    size_t row = 0, rows = (size_t)part->product.rows;
    if (2 * vectors <= MOST_VECTORS) {
        for (; row + MOST_ROWS <= rows; row += MOST_ROWS)
            multiply_rows(part, row, MOST_ROWS, vectors);
    }
    for (; row + USUAL_ROWS <= rows && rows - row != 8 && rows - row != 7; row += USUAL_ROWS)
        multiply_rows(part, row, USUAL_ROWS, vectors);
    for (; row + 4 <= rows; row += 4)
        multiply_rows(part, row, 4, vectors);
    for (; row + 2 <= rows; row += 2)
        multiply_rows(part, row, 2, vectors);
    if (row < rows)
        multiply_rows(part, row, 1, vectors);
}

/* Inlined into one function, these would leave the compiler short of registers. */
static void multiply_1(struct part *part)
{
    multiply_panel(part, 1);
}

static void multiply_2(struct part *part)
{
    multiply_panel(part, 2);
}

#if LANES == 16
static void multiply_3(struct part *part)
{
    multiply_panel(part, 3);
}

static void multiply_4(struct part *part)
{
    multiply_panel(part, 4);
}

static void (*const by_vectors[])(struct part *part) = {multiply_1, multiply_2, multiply_3,
                                                        multiply_4};
#else
static void (*const by_vectors[])(struct part *part) = {multiply_1, multiply_2};
#endif

static struct part part_of(const struct multiplication *whole, size_t panel, int done, int depth)
{
    struct part part = {*whole};
    size_t b_at = panel * whole->b.panel + (size_t)done * whole->b.row;
    size_t b_floats = (size_t)depth * whole->b.row, b_end = b_at + b_floats;
    part.product.depth = depth;
    part.product.a += (size_t)done * whole->a_column;
    part.product.b.data += b_at;
    part.product.c.data += panel * whole->c.panel;
    part.product.adds |= done > 0;
    if (b_end + b_floats <= whole->b_floats)
        part.next_b =
            (struct stretch){(const char *)(whole->b.data + b_end), b_floats * sizeof(float)};
    return part;
}

void multiply(const struct multiplication *product)
{
    int deepest = divide_up(product->depth, divide_up(product->depth, MOST_DEPTH));
    for (int column = 0; column < product->columns; column += PANEL) {
        int vectors = least(divide_up(product->columns - column, LANES), MOST_VECTORS);
        for (int done = 0; done < product->depth; done += deepest) {
            struct part part = part_of(product, (size_t)(column / PANEL), done,
                                       least(deepest, product->depth - done));
            by_vectors[vectors - 1](&part);
        }
    }
}
