/* One row times weights as they lie. They are turned in registers, so that each lane sums one
 * column's terms in multiply()'s order. */
#include "kernels/cpu/multiply.h"

enum { TURNED = 4 }; /* terms at once */

VECTOR_INLINE vec add_term(vec sum, float factor, vec weights, bool bf16)
{
    return vec_fma(vec_all(factor), bf16 ? vec_as_bf16(weights) : weights, sum);
}

/* Some terms of one vector of columns or two, which may be cut short only if there is one. The next
 * columns' weights follow these in memory, and are fetched meanwhile. */
VECTOR_INLINE void sum_part(const struct row_product *product, struct span columns,
                            struct span terms, int vectors, vec *sums)
{
    const size_t depth = (size_t)product->depth, width = (size_t)vectors * LANES;
    const float *w = product->w + (size_t)columns.first * depth;
    size_t term = (size_t)terms.first, end = term + (size_t)terms.count;
    for (; columns.count >= LANES && term + TURNED <= end; term += TURNED) {
        UNROLLED (line, vectors * LANES * TURNED / PATCH_GRAIN)
            fetch_soon((uintptr_t)w + (depth + term) * width * sizeof *w +
                       (size_t)line * CACHE_LINE);
        UNROLLED (v, vectors) {
            vec turned[TURNED];
            vecs_get_turned(w + (size_t)v * LANES * depth + term, depth, turned);
            UNROLLED (i, TURNED)
                sums[v] = add_term(sums[v], product->a[term + (size_t)i], turned[i], product->bf16);
        }
    }
    for (; term < end; term++) {
        UNROLLED (v, vectors) {
            vec weights = {0};
            for (int lane = 0; lane < least(columns.count, LANES); lane++)
                weights[lane] = w[(size_t)(v * LANES + lane) * depth + term];
            sums[v] = add_term(sums[v], product->a[term], weights, product->bf16);
        }
    }
}

VECTOR_INLINE void multiply_columns(const struct row_product *product, struct span columns,
                                    int vectors)
{
    const int deepest = multiply_part_depth(product->depth);
    vec totals[2] = {{0}};
    for (int done = 0; done < product->depth; done += deepest) {
        vec sums[2] = {{0}};
        sum_part(product, columns, (struct span){done, least(deepest, product->depth - done)},
                 vectors, sums);
        UNROLLED (v, vectors)
            totals[v] = done ? sums[v] + totals[v] : sums[v];
    }
    UNROLLED (v, vectors) {
        const int column = columns.first + v * LANES;
        if (product->bias)
            totals[v] += vec_load_f32(product->bias + column, least(columns.count, LANES));
        vec_put(product->c + column, totals[v]);
    }
}

/* Each sum waits for its last term, so two go abreast. */
void multiply_row(const struct row_product *product)
{
    int column = 0;
    for (; column + 2 * LANES <= product->columns; column += 2 * LANES)
        multiply_columns(product, (struct span){column, 2 * LANES}, 2);
    for (; column < product->columns; column += LANES)
        multiply_columns(product, (struct span){column, least(product->columns - column, LANES)},
                         1);
}
