#include "audit/components.h"

#include <stdlib.h>

#include "base/random.h"

/* Only the space that the basis spans matters, and that settles long before each direction does. */
enum { ITERATIONS = 4 };

static void centre(const struct components *components, struct matrix vectors)
{
    for (int i = 0; i < vectors.rows; i++) {
        vector_normalise(matrix_row(vectors, i), vectors.columns);
        vector_add(matrix_row(vectors, i), -1, components->mean.values, vectors.columns);
    }
}

/* Subspace iteration: each pass through the sample turns the basis towards where it varies. */
static enum status iterate(struct matrix basis, struct matrix sample, struct matrix shares,
                           struct error *err)
{
    struct random random = random_stream(random_key(0, RANDOM_AUDIT, 0), 0, 0);
    for (float *value = basis.values; value < matrix_row(basis, basis.rows); value++)
        *value = (float)random_uniform(&random, -1, 1);
    for (int i = 0; i < ITERATIONS; i++) {
        TRY(matrix_dot_rows(basis, sample, shares.values, err));
        TRY(matrix_multiply(shares, sample, basis.values, err));
        matrix_orthonormalise(basis);
    }
    return STATUS_OK;
}

enum status components_find(struct components *components, struct matrix sample, struct error *err)
{
    int count = MIN(COMPONENTS_MOST, MIN(sample.rows, sample.columns));
    *components =
        (struct components){matrix_new(1, sample.columns), matrix_new(count, sample.columns)};
    if (!components->mean.values || !components->basis.values)
        return error_memory(err);
    for (int i = 0; i < sample.rows; i++) {
        vector_normalise(matrix_row(sample, i), sample.columns);
        vector_add(components->mean.values, 1 / (float)sample.rows, matrix_row(sample, i),
                   sample.columns);
    }
    centre(components, sample);
    struct matrix shares = matrix_new(count, sample.rows);
    enum status status =
        shares.values ? iterate(components->basis, sample, shares, err) : error_memory(err);
    free(shares.values);
    return status;
}

void components_free(struct components *components)
{
    free(components->mean.values);
    free(components->basis.values);
    *components = (struct components){0};
}

enum status components_project(const struct components *components, struct matrix vectors,
                               float *out, struct error *err)
{
    struct matrix projected = {out, vectors.rows, components->basis.rows};
    centre(components, vectors);
    TRY(matrix_dot_rows(vectors, components->basis, out, err));
    for (int i = 0; i < projected.rows; i++)
        vector_normalise(matrix_row(projected, i), projected.columns);
    return STATUS_OK;
}
