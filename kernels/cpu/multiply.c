#include "kernels/cpu/multiply.h"

enum {
    MOST_ROWS = 8, /* where the panel is half as wide, or less */
    PANEL_VECTORS = PANEL / LANES,
    /* A last vector by itself would need a load for each multiplication, so it joins the panel
     * before it, and they take fewer rows at once. */
    MOST_VECTORS = PANEL_VECTORS + 1,
    MOST_PIECE_ROWS = 288,
    MOST_TURNED_ROWS = 96, /* of an `a` whose rows go across its cache lines */
};

/* One panel, to a depth that fits the cache. */
struct part {
    struct multiplication product;
    struct stretch next_b; /* the following part's, which comes before any prefetch */
    bool has_bias;
    vec bias[MOST_VECTORS];
};

VECTOR_INLINE struct stretch what_to_fetch(struct part *part, int rows)
{
    const size_t steps = (size_t)part->product.depth;
    if (part->next_b.bytes > 0)
        return stretch_take(&part->next_b, CACHE_LINE / 2, steps);
    return prefetch_take(part->product.prefetch, (size_t)divide_up(rows, USUAL_ROWS), steps);
}

struct strides {
    size_t a_row, a_column, b_row;
};

/* Where a vector of a row is, from the row's first. */
VECTOR_INLINE size_t vector_at(int v, size_t panel)
{
    return v < PANEL_VECTORS ? (size_t)v * LANES : panel;
}

VECTOR_INLINE void multiply_step(vec sums[MOST_ROWS][MOST_VECTORS], const float *a, size_t a_row,
                                 const float *b, size_t b_panel, int rows, int vectors)
{
    UNROLLED (i, rows) {
        vec factor = vec_all(a[(size_t)i * a_row]);
        UNROLLED (v, vectors)
            sums[i][v] = vec_accumulate(sums[i][v], factor, vec_get(b + vector_at(v, b_panel)));
    }
}

/* A product whose sums all fit in registers. The last three arguments are constants. Where a core
 * is shared, it is the count of instructions that limits this, so steps may be taken in fours. */
VECTOR_INLINE void multiply_strided(struct part *part, size_t first_row, struct strides strides,
                                    int rows, int vectors, bool in_fours)
{
    const struct multiplication *product = &part->product;
    const size_t c_row = product->c.row, c_panel = product->c.panel, b_panel = product->b.panel;
    const float *a = product->a + first_row * strides.a_row, *b = product->b.data;
    float *c = product->c.data + first_row * c_row;
    struct stretch fetch = what_to_fetch(part, rows);
    vec sums[MOST_ROWS][MOST_VECTORS] = {{{0}}};
    int left = product->depth;
    if (in_fours && fetch.bytes <= CACHE_LINE / 2) {
        UNROLLED (i, rows)
            UNROLLED (line, divide_up(vectors * LANES, PATCH_GRAIN))
                __builtin_prefetch(c + (size_t)i * c_row + line * PATCH_GRAIN);
        for (; left >= 4; left -= 4) {
            UNROLLED (step, 4) {
                if (step % 2 == 0)
                    fetch_soon((uintptr_t)fetch.next + (size_t)step * fetch.bytes);
                multiply_step(sums, a, strides.a_row, b, b_panel, rows, vectors);
                a += strides.a_column;
                b += strides.b_row;
            }
            fetch.next += 4 * fetch.bytes;
        }
    }
    for (; left > 0; left--, a += strides.a_column, b += strides.b_row) {
        fetch_soon((uintptr_t)fetch.next);
        fetch.next += fetch.bytes;
        multiply_step(sums, a, strides.a_row, b, b_panel, rows, vectors);
    }

    if (product->adds)
        UNROLLED (i, rows)
            UNROLLED (v, vectors)
                sums[i][v] += vec_get(c + (size_t)i * c_row + vector_at(v, c_panel));
    if (part->has_bias)
        UNROLLED (i, rows)
            UNROLLED (v, vectors)
                sums[i][v] += part->bias[v];
    UNROLLED (i, rows)
        UNROLLED (v, vectors)
            vec_put(c + (size_t)i * c_row + vector_at(v, c_panel), sums[i][v]);
}

static struct strides strides_of(const struct part *part)
{
    return (struct strides){part->product.a_row, part->product.a_column, part->product.b.row};
}

VECTOR_INLINE void multiply_rows(struct part *part, size_t first_row, int rows, int vectors)
{
    multiply_strided(part, first_row, strides_of(part), rows, vectors, rows * vectors >= 8);
}

/* Most of the work is in whole panels, with strides of which some are known. */
VECTOR_INLINE void multiply_usual(struct part *part, size_t end, struct strides strides)
{
    for (size_t row = 0; row < end; row += USUAL_ROWS)
        multiply_strided(part, row, strides, USUAL_ROWS, PANEL_VECTORS, true);
}

static __attribute__((noinline)) void multiply_packed(struct part *part, size_t end)
{
    multiply_usual(part, end, (struct strides){part->product.a_row, 1, PANEL});
}

static __attribute__((noinline)) void multiply_plain(struct part *part, size_t end)
{
    multiply_usual(part, end, (struct strides){part->product.a_row, 1, part->product.b.row});
}

static __attribute__((noinline)) void multiply_turned(struct part *part, size_t end)
{
    multiply_usual(part, end, (struct strides){1, part->product.a_column, part->product.b.row});
}

/* Few sums leave the multipliers waiting, so eight rows are done as two fours, not six and two. */
VECTOR_INLINE void multiply_panel(struct part *part, int vectors)
{
    size_t row = 0, rows = (size_t)part->product.rows;
    if (2 * vectors <= PANEL_VECTORS) {
        for (; row + MOST_ROWS <= rows; row += MOST_ROWS)
            multiply_rows(part, row, MOST_ROWS, vectors);
    }
    size_t end = vectors > PANEL_VECTORS ? 0 : rows - (rows - row) % USUAL_ROWS;
    if (end > row && (rows - end == 1 || rows - end == 2))
        end -= USUAL_ROWS;
    if (vectors == PANEL_VECTORS) {
        const struct strides strides = strides_of(part);
        (strides.a_column != 1    ? multiply_turned
         : strides.b_row == PANEL ? multiply_packed
                                  : multiply_plain)(part, end);
        row = end;
    }
    for (; row < end; row += USUAL_ROWS)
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

static void multiply_3(struct part *part)
{
    multiply_panel(part, 3);
}

#if LANES == 16
static void multiply_4(struct part *part)
{
    multiply_panel(part, 4);
}

static void multiply_5(struct part *part)
{
    multiply_panel(part, 5);
}

static void (*const by_vectors[])(struct part *part) = {multiply_1, multiply_2, multiply_3,
                                                        multiply_4, multiply_5};
#else
static void (*const by_vectors[])(struct part *part) = {multiply_1, multiply_2, multiply_3};
#endif

/* Which part of the whole. */
struct cut {
    int column, done;
};

static size_t b_offset(const struct multiplication *whole, struct cut cut)
{
    return (size_t)(cut.column / PANEL) * whole->b.panel + (size_t)cut.done * whole->b.row;
}

static int columns_of(const struct multiplication *whole, struct cut cut)
{
    const int left = whole->columns - cut.column;
    return left <= MOST_VECTORS * LANES ? left : PANEL;
}

/* Of a and c, the wider is gone through once, and the other has to stay in the cache. */
static struct cut cut_after(const struct multiplication *whole, struct cut cut, int deepest)
{
    const int end = cut.column + columns_of(whole, cut);
    if (whole->depth > whole->columns)
        return end < whole->columns ? (struct cut){end, cut.done}
                                    : (struct cut){0, cut.done + deepest};
    return cut.done + deepest < whole->depth ? (struct cut){cut.column, cut.done + deepest}
                                             : (struct cut){end, 0};
}

static void multiply_parts(const struct multiplication *whole)
{
    const int deepest = multiply_part_depth(whole->depth);
    const size_t b_floats = (size_t)deepest * whole->b.row;
    struct part part = {*whole};
    for (struct cut cut = {0}, next; cut.column < whole->columns && cut.done < whole->depth;
         cut = next) {
        const int columns = columns_of(whole, cut);
        next = cut_after(whole, cut, deepest);
        part.product.depth = least(deepest, whole->depth - cut.done);
        part.product.a = whole->a + (size_t)cut.done * whole->a_column;
        part.product.b.data = whole->b.data + b_offset(whole, cut);
        part.product.c.data = whole->c.data + (size_t)(cut.column / PANEL) * whole->c.panel;
        part.product.adds = whole->adds || cut.done > 0;
        part.next_b = (struct stretch){0};
        if (b_offset(whole, next) + b_floats <= whole->b_floats)
            part.next_b = (struct stretch){(const char *)(whole->b.data + b_offset(whole, next)),
                                           b_floats * sizeof(float)};
        part.has_bias = whole->bias && cut.done + deepest >= whole->depth;
        for (int c = 0; part.has_bias && c < columns; c += LANES)
            part.bias[c / LANES] =
                vec_load_f32(whole->bias + cut.column + c, least(columns - c, LANES));
        by_vectors[divide_up(columns, LANES) - 1](&part);
    }
}

/* Each panel reads all of a, which is therefore taken in pieces that the cache keeps. */
void multiply(const struct multiplication *product)
{
    const int pieces =
        divide_up(product->rows, product->a_column == 1 ? MOST_PIECE_ROWS : MOST_TURNED_ROWS);
    const int each = round_up(divide_up(product->rows, pieces), USUAL_ROWS * MOST_ROWS / 2);
    struct multiplication piece = *product;
    for (int row = 0; row < product->rows; row += each) {
        piece.rows = least(each, product->rows - row);
        piece.a = product->a + (size_t)row * product->a_row;
        piece.c.data = product->c.data + (size_t)row * product->c.row;
        multiply_parts(&piece);
    }
}
