#include "audit/discriminant.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 256 };

/* A share of the mean variance is added to each direction's: the first, and the second for each
 * dimension that there is to an example. */
static const float shrinkage = 0.1f, scarcity_shrinkage = 2, least_ridge = 1e-6f;

struct fit {
    struct examples examples;
    struct matrix means, sizes, covariance, block;
};

/* Returns the examples' whole weight. */
static double find_means(const struct fit *fit)
{
    struct examples examples = fit->examples;
    double total = 0;
    for (int i = 0; i < examples.vectors.rows; i++) {
        if (examples.weights[i] == 0)
            continue;
        vector_add(matrix_row(fit->means, examples.labels[i]), examples.weights[i],
                   matrix_row(examples.vectors, i), fit->means.columns);
        fit->sizes.values[examples.labels[i]] += examples.weights[i];
        total += (double)examples.weights[i];
    }
    for (int c = 0; c < examples.classes; c++)
        if (fit->sizes.values[c] > 0)
            vector_scale(matrix_row(fit->means, c), 1 / fit->sizes.values[c], fit->means.columns);
    return total;
}

static enum status find_covariance(const struct fit *fit, double total, struct error *err)
{
    struct examples examples = fit->examples;
    int width = examples.vectors.columns, filled = 0;
    for (int i = 0; i < examples.vectors.rows; i++) {
        if (examples.weights[i] == 0)
            continue;
        float *row = matrix_row(fit->block, filled++);
        memcpy(row, matrix_row(examples.vectors, i), (size_t)width * sizeof *row);
        vector_add(row, -1, matrix_row(fit->means, examples.labels[i]), width);
        vector_scale(row, (float)sqrt((double)examples.weights[i] / total), width);
        if ((filled %= BLOCK_ROWS) == 0)
            TRY(matrix_add_scatter(fit->block, fit->covariance.values, err));
    }
    return filled
               ? matrix_add_scatter(matrix_rows(fit->block, 0, filled), fit->covariance.values, err)
               : STATUS_OK;
}

static float trace_of(struct matrix square)
{
    float trace = 0;
    for (int i = 0; i < square.rows; i++)
        trace += matrix_row(square, i)[i];
    return trace;
}

/* The mean of a few examples lies further from everything than the true one does, by `spread` over
 * their number. That is taken back, or every image of a small class would seem to be another's. */
static enum status solve(const struct fit *fit, struct discriminant *discriminant,
                         struct error *err)
{
    struct matrix covariance = fit->covariance;
    int width = covariance.rows;
    double total = find_means(fit);
    TRY(find_covariance(fit, total, err));
    float share = shrinkage + scarcity_shrinkage * (float)(width / fmax(total, 1));
    float ridge = fmaxf(share * trace_of(covariance) / (float)width, least_ridge);
    for (int i = 0; i < width; i++)
        matrix_row(covariance, i)[i] += ridge;
    matrix_invert(covariance);
    TRY(matrix_dot_rows(fit->means, covariance, discriminant->directions.values, err));
    float spread = (float)width - ridge * trace_of(covariance);
    for (int c = 0; c < fit->examples.classes; c++) {
        float size = fit->sizes.values[c];
        float square =
            vector_dot(matrix_row(fit->means, c), matrix_row(discriminant->directions, c), width);
        discriminant->offsets[c] = size > 0 ? (spread / fmaxf(size, 1) - square) / 2 : -INFINITY;
    }
    return STATUS_OK;
}

enum status discriminant_fit(struct discriminant *discriminant, struct examples examples,
                             struct error *err)
{
    int width = examples.vectors.columns;
    struct fit fit = {examples, matrix_new(examples.classes, width),
                      matrix_new(1, examples.classes), matrix_new(width, width),
                      matrix_new(BLOCK_ROWS, width)};
    *discriminant = (struct discriminant){matrix_new(examples.classes, width),
                                          matrix_new(1, examples.classes).values};
    bool has_room = fit.means.values && fit.sizes.values && fit.covariance.values &&
                    fit.block.values && discriminant->directions.values && discriminant->offsets;
    enum status status = has_room ? solve(&fit, discriminant, err) : error_memory(err);
    free(fit.means.values);
    free(fit.sizes.values);
    free(fit.covariance.values);
    free(fit.block.values);
    return status;
}

void discriminant_free(struct discriminant *discriminant)
{
    free(discriminant->directions.values);
    free(discriminant->offsets);
    *discriminant = (struct discriminant){0};
}

enum status discriminant_apply(const struct discriminant *discriminant, struct matrix vectors,
                               const int *rows, int count,
                               void (*hear)(void *context, int row, const float *logits),
                               void *context, struct error *err)
{
    struct matrix block = matrix_new(BLOCK_ROWS, vectors.columns),
                  logits = matrix_new(BLOCK_ROWS, discriminant->directions.rows);
    enum status status = block.values && logits.values ? STATUS_OK : error_memory(err);
    for (int done = 0; done < count && status == STATUS_OK; done += BLOCK_ROWS) {
        block.rows = MIN(BLOCK_ROWS, count - done);
        matrix_gather(vectors, rows + done, block);
        status = matrix_dot_rows(block, discriminant->directions, logits.values, err);
        for (int i = 0; i < block.rows && status == STATUS_OK; i++) {
            vector_add(matrix_row(logits, i), 1, discriminant->offsets, logits.columns);
            hear(context, rows[done + i], matrix_row(logits, i));
        }
    }
    free(block.values);
    free(logits.values);
    return status;
}
