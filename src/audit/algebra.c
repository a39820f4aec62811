#include "audit/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/plain_product.h"

/* Loops over this many at a time become vector code, with no sum reordered. */
enum { LANES = 8 };

struct matrix matrix_new(int rows, int columns)
{
    return (struct matrix){calloc((size_t)rows * (size_t)columns + 1, sizeof(float)), rows,
                           columns};
}

struct matrix matrix_gather(struct matrix matrix, const int *rows, struct matrix out)
{
    for (int i = 0; i < out.rows; i++)
        memcpy(matrix_row(out, i), matrix_row(matrix, rows[i]),
               (size_t)matrix.columns * sizeof(float));
    return out;
}

static struct plain_factor factor_of(struct matrix matrix, bool is_transposed)
{
    return (struct plain_factor){matrix.values, matrix.rows, matrix.columns, is_transposed};
}

enum status matrix_multiply(struct matrix a, struct matrix b, float *out, struct error *err)
{
    return plain_product(factor_of(a, false), factor_of(b, false), false, out, err);
}

enum status matrix_dot_rows(struct matrix a, struct matrix b, float *out, struct error *err)
{
    return plain_product(factor_of(a, false), factor_of(b, true), false, out, err);
}

enum status matrix_add_scatter(struct matrix a, float *out, struct error *err)
{
    return plain_product(factor_of(a, true), factor_of(a, false), true, out, err);
}

/* Gram and Schmidt's method, twice over, since once leaves rounding that grows from row to row. */
void matrix_orthonormalise(struct matrix matrix)
{
    const float least_square_share = 1e-10f;
    int length = matrix.columns;
    for (int i = 0; i < matrix.rows; i++) {
        float *row = matrix_row(matrix, i);
        vector_normalise(row, length);
        for (int j = 0; j < 2 * i; j++) {
            const float *earlier = matrix_row(matrix, j % i);
            vector_add(row, -vector_dot(row, earlier, length), earlier, length);
        }
        float square = vector_dot(row, row, length);
        vector_scale(row, square > least_square_share ? 1 / sqrtf(square) : 0, length);
    }
}

/* Gauss and Jordan's method, which for such a matrix needs no pivoting. */
void matrix_invert(struct matrix matrix)
{
    for (int i = 0; i < matrix.rows; i++) {
        float *pivot_row = matrix_row(matrix, i), pivot = pivot_row[i];
        pivot_row[i] = 1;
        vector_scale(pivot_row, 1 / pivot, matrix.columns);
        for (int j = 0; j < matrix.rows; j++) {
            float *row = matrix_row(matrix, j), factor = row[i];
            if (j == i)
                continue;
            row[i] = 0;
            vector_add(row, -factor, pivot_row, matrix.columns);
        }
    }
}

float vector_dot(const float *a, const float *b, int length)
{
    float sums[LANES] = {0}, sum = 0;
    int at = 0;
    for (; at + LANES <= length; at += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[at + lane] * b[at + lane];
    for (; at < length; at++)
        sum += a[at] * b[at];
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

void vector_add(float *restrict sum, float factor, const float *restrict term, int length)
{
#pragma omp simd
    for (int at = 0; at < length; at++)
        sum[at] += factor * term[at];
}

void vector_scale(float *vector, float factor, int length)
{
#pragma omp simd
    for (int at = 0; at < length; at++)
        vector[at] *= factor;
}

void vector_normalise(float *vector, int length)
{
    float square = vector_dot(vector, vector, length);
    vector_scale(vector, square > 0 ? 1 / sqrtf(square) : 0, length);
}

static int by_value(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

void vector_sort(float *vector, int length)
{
    qsort(vector, (size_t)length, sizeof *vector, by_value);
}
