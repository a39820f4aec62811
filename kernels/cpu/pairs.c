/* Rewrites matrices of floats as the operands of pairs.h. */
#include "kernels/cpu/pairs.h"

/* Zeros beyond its edges. */
VECTOR_INLINE vec get(struct float_matrix matrix, int row, int column)
{
    if (row >= matrix.rows || column >= matrix.columns)
        return (vec){0};
    return vec_load_f32(matrix.data + (size_t)row * matrix.row + column,
                        least(matrix.columns - column, LANES));
}

void pairs_make_first(struct float_matrix from, float *to)
{
    const int pairs = pairs_in(from.columns), whole = from.columns / (2 * LANES) * LANES;
    for (int row = 0; row < from.rows; row++, to += pairs_row(from.columns)) {
        const float *terms = from.data + (size_t)row * from.row;
        for (int at = 0; at < whole; at += LANES)
            vec_put(to + at,
                    vec_pair_neighbours(vec_get(terms + 2 * at), vec_get(terms + 2 * at + LANES)));
        for (int at = whole; at < pairs; at += LANES)
            vec_put(to + at,
                    vec_pair_neighbours(get(from, row, 2 * at), get(from, row, 2 * at + LANES)));
    }
}

/* Of a vector of columns, and the two rows that make this pair. */
VECTOR_INLINE vec pair_rows(struct float_matrix from, int pair, int column, bool is_inside)
{
    if (!is_inside)
        return vec_pair(get(from, 2 * pair, column), get(from, 2 * pair + 1, column));
    const float *first = from.data + 2 * (size_t)pair * from.row + column;
    return vec_pair(vec_get(first), vec_get(first + from.row));
}

VECTOR_INLINE void turn_square(struct float_matrix from, int pair, int column, float *to,
                               bool is_inside)
{
    const size_t stride = pairs_row(from.rows);
    vec square[LANES];
    UNROLLED (i, LANES)
        square[i] = pair_rows(from, pair + i, column, is_inside);
    vecs_transpose(square);
    UNROLLED (i, LANES)
        vec_put(to + (size_t)(column + i) * stride + pair, square[i]);
}

void pairs_make_first_turned(struct float_matrix from, float *to)
{
    for (int pair = 0; pair < pairs_in(from.rows); pair += LANES) {
        for (int column = 0; column < from.columns; column += LANES) {
            if (2 * (pair + LANES) <= from.rows && column + LANES <= from.columns)
                turn_square(from, pair, column, to, true);
            else
                turn_square(from, pair, column, to, false);
        }
    }
}

/* A few rows at a time, since every panel is written as they are read. */
void pairs_make_second(struct float_matrix from, int terms, float *to)
{
    enum { PAIRS = 4 };
    for (int pair = 0; pair < pairs_in(from.rows); pair += PAIRS) {
        for (int column = 0; column < from.columns; column += LANES) {
            const bool is_inside =
                2 * (pair + PAIRS) <= from.rows && column + LANES <= from.columns;
            float *place = to + pairs_column(terms, column) + pair * PAIR_PANEL;
            UNROLLED (i, PAIRS)
                vec_put(place + i * PAIR_PANEL, pair_rows(from, pair + i, column, is_inside));
        }
    }
}
