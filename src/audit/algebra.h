/* The linear algebra of an audit. Each call works on the caller's thread alone, so any number of
 * threads may make them, and no result depends on how many do. */
#pragma once

#include "eval/distances.h"

/* Cleared. Its `values` are NULL if memory ran out; the caller frees them. */
struct matrix matrix_new(int rows, int columns);

/* Borrows some of its rows. */
static inline struct matrix matrix_rows(struct matrix matrix, int first, int count)
{
    return (struct matrix){matrix_row(matrix, first), count, matrix.columns};
}

/* Fills `out` with copies of these rows, and returns it. */
struct matrix matrix_gather(struct matrix matrix, const int *rows, struct matrix out);

/* out = a b; out = a b'; and out += a' a. Their shapes follow from those of `a` and `b`. */
enum status matrix_multiply(struct matrix a, struct matrix b, float *out, struct error *err);
enum status matrix_dot_rows(struct matrix a, struct matrix b, float *out, struct error *err);
enum status matrix_add_scatter(struct matrix a, float *out, struct error *err);

/* Makes each row of length 1 and at right angles to those before it; or zero, if it adds nothing to
 * them. */
void matrix_orthonormalise(struct matrix matrix);

/* In place. It must be symmetric and positive definite. */
void matrix_invert(struct matrix matrix);

float vector_dot(const float *a, const float *b, int length);
void vector_add(float *restrict sum, float factor, const float *restrict term, int length);
void vector_scale(float *vector, float factor, int length);

void vector_sort(float *vector, int length);

/* To a length of 1, unless it has none. */
void vector_normalise(float *vector, int length);
