/* What a tensor is, apart from where it lives. Tensors are dense and row-major. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The engine computes in the first five; the rest occur only in files. */
enum dtype {
    DTYPE_NONE, /* marks an absent operand */
    DTYPE_F32,
    DTYPE_BF16,
    DTYPE_U8,
    DTYPE_I32,
    DTYPE_F16,
    DTYPE_F64,
    DTYPE_I8,
    DTYPE_I16,
    DTYPE_I64,
    DTYPE_BOOL,
    DTYPE_COUNT
};

enum { SHAPE_MAX_RANK = 6 };

struct shape {
    int rank;
    int dims[SHAPE_MAX_RANK];
};

struct tensor_desc {
    enum dtype dtype;
    struct shape shape;
};

struct shape_text {
    char text[80];
};

#define SHAPE(...) \
    ((struct shape){(int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int)), {__VA_ARGS__}})

size_t dtype_bytes(enum dtype dtype);
const char *dtype_name(enum dtype dtype);     /* as safetensors spells it */
enum dtype dtype_from_name(const char *name); /* DTYPE_NONE if unknown */
bool dtype_is_float(enum dtype dtype);

static inline bool dtype_is_half(enum dtype dtype)
{
    return dtype == DTYPE_BF16 || dtype == DTYPE_F16;
}

size_t shape_count(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);
struct shape_text shape_format(const struct shape *shape); /* [64, 3, 7, 7] */

size_t tensor_count(const struct tensor_desc *desc);
size_t tensor_bytes(const struct tensor_desc *desc);

/* A tensor seen as rows of its last dimension: pixels by channels, or samples by features. */
int tensor_channels(const struct tensor_desc *desc);
size_t tensor_rows(const struct tensor_desc *desc);

/* One element of a floating-point tensor in host memory, which need not be aligned. An f64 cannot
 * be stored. */
double tensor_load(enum dtype dtype, const void *data, size_t index);
void tensor_store(enum dtype dtype, void *data, size_t index, double value);

/* So many of a sample, one after another. */
struct tensor_desc tensor_batch_of(struct tensor_desc sample, int count);
