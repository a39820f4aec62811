/* Squared Euclidean distances from rows of a matrix to all its rows, by the backend's matrix
 * product. Only the backend's thread may use it. */
#pragma once

#include "graph/program.h"

struct matrix {
    float *values;
    int rows, columns;
};

static inline float *matrix_row(struct matrix matrix, int row)
{
    return matrix.values + (size_t)row * (size_t)matrix.columns;
}

/* A zeroed one is closed. */
struct distances {
    struct backend *backend;
    struct matrix matrix;
    struct program *program;
    struct buffer all, block, products, scratch;
    float *squares;                /* of each row's length */
    struct matrix inputs, outputs; /* on the host, for the block from `first` */
    int first;
};

/* About what it allocates, on the host and the backend together. */
size_t distances_bytes(int rows, int columns);

/* Borrows the matrix. Call distances_close() whatever the result. */
enum status distances_open(struct distances *distances, struct backend *backend,
                           struct matrix matrix, struct error *err);
void distances_close(struct distances *distances);

/* Lends one row's, which may be changed, until the next call. Ask for each once, in order. */
enum status distances_from(struct distances *distances, int row, float **out, struct error *err);

/* The places of the `count` smallest values, smallest first, and ties by place. Infinite ones are
 * left out. Gives how many there are. */
int distances_nearest(const float *values, int length, int *places, int count);
