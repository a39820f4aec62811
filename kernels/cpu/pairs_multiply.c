/* The product of pairs.h, by vectors or by AMX's tiles. A part of one panel of b stays in the
 * first-level cache while all the rows of a go by. */
#include "kernels/cpu/pairs.h"
#ifdef KERNELS_AVX512
#include "kernels/cpu/amx.h"
#endif

enum { DEEPEST = 256 }; /* pairs in a part: 32 kB of the widest panel */

struct part {
    const float *a, *b;
    float *c;
    size_t a_row, c_row;
    int rows, pairs;
    bool adds;
    bool is_wide; /* of two vectors, and not one */
    struct prefetch *prefetch;
    struct prefetch next_b;
};

/* Called for each square's depth of so many rows. `prefetch` counts multiply()'s steps. */
VECTOR_INLINE void fetch_meanwhile(struct part *part, int rows)
{
    prefetch_step(&part->next_b, (size_t)rows);
    prefetch_step(part->prefetch, (size_t)rows * 2 * PAIR_SIDE * PAIR_PANEL / (USUAL_ROWS * PANEL));
}

enum { VECTOR_ROWS = LANES / 2 }; /* whose sums fill half of the registers */

VECTOR_INLINE void multiply_vectors(struct part *part, size_t row, int vectors)
{
    const size_t a_row = part->a_row;
    const float *a = part->a + row * a_row, *b = part->b;
    float *c = part->c + row * part->c_row;
    vec sums[VECTOR_ROWS][2] = {{{0}}};
    for (int left = part->pairs; left > 0; left -= PAIR_SIDE) {
        fetch_meanwhile(part, VECTOR_ROWS);
        for (const float *end = a + least(left, PAIR_SIDE); a < end; a++, b += PAIR_PANEL) {
            UNROLLED (i, VECTOR_ROWS) {
                const vec factors = vec_all_bits(a + (size_t)i * a_row);
                UNROLLED (v, vectors)
                    sums[i][v] = vec_accumulate_pairs(sums[i][v], factors, vec_get(b + v * LANES));
            }
        }
    }
    UNROLLED (i, VECTOR_ROWS) {
        UNROLLED (v, vectors) {
            float *place = c + (size_t)i * part->c_row + v * LANES;
            vec_put(place, part->adds ? sums[i][v] + vec_get(place) : sums[i][v]);
        }
    }
}

static void by_vectors(struct part *part)
{
    for (size_t row = 0; row < (size_t)part->rows; row += VECTOR_ROWS) {
        if (part->is_wide)
            multiply_vectors(part, row, 2);
        else
            multiply_vectors(part, row, 1);
    }
}

#ifdef KERNELS_AVX512

#define BEGIN_SUMS(tile, place) \
    do { \
        if (part->adds) \
            AMX_LOAD(tile, place, c_row); \
        else \
            AMX_ZERO(tile); \
    } while (0)

/* Tiles 0 to 3 are a square of sums, 4 and 5 are of a, and 6 and 7 of b. The last two arguments are
 * constants. */
VECTOR_INLINE void multiply_tiles(struct part *part, size_t row, bool is_tall, bool is_wide)
{
    const size_t a_row = part->a_row, c_row = part->c_row;
    const float *a = part->a + row * a_row, *b = part->b;
    float *upper = part->c + row * c_row, *lower = is_tall ? upper + PAIR_SIDE * c_row : NULL;
    BEGIN_SUMS(0, upper);
    if (is_wide)
        BEGIN_SUMS(1, upper + LANES);
    if (is_tall)
        BEGIN_SUMS(2, lower);
    if (is_tall && is_wide)
        BEGIN_SUMS(3, lower + LANES);
    for (const float *end = a + part->pairs; a < end; a += PAIR_SIDE, b += PAIR_SIDE * PAIR_PANEL) {
        AMX_STREAM(4, a, a_row);
        AMX_LOAD(6, b, PAIR_PANEL);
        AMX_MULTIPLY(0, 4, 6);
        if (is_wide) {
            AMX_LOAD(7, b + LANES, PAIR_PANEL);
            AMX_MULTIPLY(1, 4, 7);
        }
        if (is_tall) {
            AMX_STREAM(5, a + PAIR_SIDE * a_row, a_row);
            AMX_MULTIPLY(2, 5, 6);
        }
        if (is_tall && is_wide)
            AMX_MULTIPLY(3, 5, 7);
        fetch_meanwhile(part, is_tall ? 2 * PAIR_SIDE : PAIR_SIDE);
    }
    AMX_STORE(0, upper, c_row);
    if (is_wide)
        AMX_STORE(1, upper + LANES, c_row);
    if (is_tall)
        AMX_STORE(2, lower, c_row);
    if (is_tall && is_wide)
        AMX_STORE(3, lower + LANES, c_row);
}

VECTOR_INLINE void multiply_tile_rows(struct part *part, bool is_wide)
{
    size_t row = 0;
    for (; row + PAIR_SIDE < (size_t)part->rows; row += 2 * PAIR_SIDE)
        multiply_tiles(part, row, true, is_wide);
    if (row < (size_t)part->rows)
        multiply_tiles(part, row, false, is_wide);
}

static void by_tiles(struct part *part)
{
    if (part->is_wide)
        multiply_tile_rows(part, true);
    else
        multiply_tile_rows(part, false);
}

#endif

/* Parts lie in b in the order in which they are taken. */
static void multiply_parts(const struct pair_product *whole, void (*multiply_part)(struct part *))
{
    const int pairs = divide_up(whole->depth, 2);
    const int deepest = round_up(divide_up(pairs, divide_up(pairs, DEEPEST)), PAIR_SIDE);
    const size_t b_floats = pairs_second_floats(whole->depth, whole->columns);
    struct part part = {
        .a_row = pairs_row(whole->depth), whole->c.row, whole->rows, .prefetch = whole->prefetch};
    for (int column = 0; column < whole->columns; column += PAIR_PANEL) {
        part.c = whole->c.data + (size_t)(column / PANEL) * whole->c.panel + column % PANEL;
        part.is_wide = whole->columns - column > LANES;
        for (int done = 0; done < pairs; done += deepest) {
            part.pairs = least(deepest, pairs - done);
            const size_t at = pairs_column(whole->depth, column) + (size_t)done * PAIR_PANEL;
            const size_t floats = (size_t)round_up(part.pairs, PAIR_SIDE) * PAIR_PANEL;
            part.a = whole->a + done;
            part.b = whole->b + at;
            part.adds = whole->adds || done > 0;
            part.next_b.count = 0;
            if (at + 2 * floats <= b_floats)
                prefetch_add(&part.next_b, footprint_with((struct footprint){0}, part.b),
                             floats * sizeof(float), 1, 1);
            prefetch_spread(&part.next_b,
                            (size_t)divide_up(part.pairs, PAIR_SIDE) * (size_t)part.rows);
            multiply_part(&part);
        }
    }
}

void pairs_multiply(const struct pair_product *product)
{
#ifdef KERNELS_AVX512
    if (product->multiplier == MULTIPLIER_AMX) {
        amx_begin();
        multiply_parts(product, by_tiles);
        amx_end();
        return;
    }
#endif
    multiply_parts(product, by_vectors);
}
