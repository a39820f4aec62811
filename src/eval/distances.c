#include "eval/distances.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 256 };

size_t distances_bytes(int rows, int columns)
{
    return (size_t)rows * ((size_t)columns + 2 * (size_t)BLOCK_ROWS) * sizeof(float);
}

static enum status plan(struct distances *distances, struct error *err)
{
    int rows = distances->matrix.rows, columns = distances->matrix.columns;
    struct graph graph = {0};
    struct value block = {{DTYPE_F32, SHAPE(distances->inputs.rows, columns)}, {&distances->block}};
    struct value all = {{DTYPE_F32, SHAPE(rows, columns)}, {&distances->all}};
    int x = graph_value(&graph, block), weights = graph_value(&graph, all);
    graph_apply(&graph, "distances", OP_LINEAR, NO_PARAMS, INPUTS(x, weights));
    graph_place_output(&graph, 0, (struct home){&distances->products});
    TRY(program_new(distances->backend, &graph, &distances->program, err));
    distances->block.bytes = tensor_bytes(&block.desc);
    distances->all.bytes = tensor_bytes(&all.desc);
    distances->products.bytes = (size_t)distances->inputs.rows * (size_t)rows * sizeof(float);
    distances->scratch.bytes = MAX(program_scratch_bytes(distances->program), 1);
    return STATUS_OK;
}

enum status distances_open(struct distances *distances, struct backend *backend,
                           struct matrix matrix, struct error *err)
{
    int block = MIN(matrix.rows, BLOCK_ROWS);
    *distances = (struct distances){backend,
                                    matrix,
                                    .inputs = {NULL, block, matrix.columns},
                                    {NULL, block, matrix.rows},
                                    -block};
    TRY(plan(distances, err));
    distances->squares = calloc((size_t)matrix.rows, sizeof(float));
    distances->inputs.values = calloc(1, distances->block.bytes);
    distances->outputs.values = malloc(distances->products.bytes);
    if (!distances->squares || !distances->inputs.values || !distances->outputs.values)
        return error_memory(err);
    for (int row = 0; row < matrix.rows; row++) {
        double square = 0;
        for (const float *value = matrix_row(matrix, row); value < matrix_row(matrix, row + 1);
             value++)
            square += (double)*value * (double)*value;
        distances->squares[row] = (float)square;
    }
    TRY(buffer_allocate(backend, &distances->all, err));
    TRY(buffer_allocate(backend, &distances->block, err));
    TRY(buffer_allocate(backend, &distances->products, err));
    TRY(buffer_allocate(backend, &distances->scratch, err));
    TRY(buffer_upload(backend, &distances->all, matrix.values, err));
    return program_start(distances->program, &distances->scratch,
                         (struct routine_ports){{&distances->block}, 1, &distances->products}, err);
}

void distances_close(struct distances *distances)
{
    program_free(distances->program);
    buffer_release(distances->backend, &distances->all);
    buffer_release(distances->backend, &distances->block);
    buffer_release(distances->backend, &distances->products);
    buffer_release(distances->backend, &distances->scratch);
    free(distances->squares);
    free(distances->inputs.values);
    free(distances->outputs.values);
    *distances = (struct distances){0};
}

enum status distances_from(struct distances *distances, int row, float **out, struct error *err)
{
    struct matrix matrix = distances->matrix;
    if (row == 0 || row >= distances->first + distances->inputs.rows) {
        size_t rows = (size_t)MIN(distances->inputs.rows, matrix.rows - row);
        distances->first = row;
        memcpy(distances->inputs.values, matrix_row(matrix, row),
               rows * (size_t)matrix.columns * sizeof(float));
        TRY(program_submit(distances->program, (const void *[]){distances->inputs.values}, err));
        TRY(program_collect(distances->program, distances->outputs.values, err));
    }
    float *values = *out = matrix_row(distances->outputs, row - distances->first);
    for (int other = 0; other < matrix.rows; other++) {
        float square = distances->squares[row] + distances->squares[other] - 2 * values[other];
        values[other] = MAX(square, 0);
    }
    return STATUS_OK;
}

int distances_nearest(const float *values, int length, int *places, int count)
{
    int found = 0;
    float bar = INFINITY;
    for (int place = 0; place < length && count > 0; place++) {
        if (!(values[place] < bar))
            continue;
        int at = found < count ? found++ : count - 1;
        for (; at > 0 && values[places[at - 1]] > values[place]; at--)
            places[at] = places[at - 1];
        places[at] = place;
        bar = found == count ? values[places[count - 1]] : INFINITY;
    }
    return found;
}
