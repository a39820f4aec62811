#include "tensor/tensor.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "kernels/math/bf16.h"

static const struct {
    const char *name;
    size_t bytes;
    bool is_float;
} dtypes[DTYPE_COUNT] = {
    [DTYPE_NONE] = {"none", 0, false}, [DTYPE_F32] = {"F32", 4, true},
    [DTYPE_BF16] = {"BF16", 2, true},  [DTYPE_U8] = {"U8", 1, false},
    [DTYPE_I32] = {"I32", 4, false},   [DTYPE_F16] = {"F16", 2, true},
    [DTYPE_F64] = {"F64", 8, true},    [DTYPE_I8] = {"I8", 1, false},
    [DTYPE_I16] = {"I16", 2, false},   [DTYPE_I64] = {"I64", 8, false},
    [DTYPE_BOOL] = {"BOOL", 1, false},
};

size_t dtype_bytes(enum dtype dtype)
{
    return dtypes[dtype].bytes;
}

const char *dtype_name(enum dtype dtype)
{
    return dtypes[dtype].name;
}

enum dtype dtype_from_name(const char *name)
{
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++)
        if (string_equal(dtypes[dtype].name, name))
            return dtype;
    return DTYPE_NONE;
}

bool dtype_is_float(enum dtype dtype)
{
    return dtypes[dtype].is_float;
}

size_t shape_count(const struct shape *shape)
{
    size_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= (size_t)shape->dims[i];
    return count;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

struct shape_text shape_format(const struct shape *shape)
{
    struct shape_text result = {"[]"};
    for (int i = 0; i < shape->rank; i++) {
        size_t end = strlen(result.text) - 1;
        string_format(result.text + end, sizeof result.text - end, "%s%d]", i ? ", " : "",
                      shape->dims[i]);
    }
    return result;
}

size_t tensor_count(const struct tensor_desc *desc)
{
    return shape_count(&desc->shape);
}

size_t tensor_bytes(const struct tensor_desc *desc)
{
    return tensor_count(desc) * dtype_bytes(desc->dtype);
}

int tensor_channels(const struct tensor_desc *desc)
{
    return desc->shape.dims[desc->shape.rank - 1];
}

size_t tensor_rows(const struct tensor_desc *desc)
{
    return tensor_count(desc) / (size_t)tensor_channels(desc);
}

static double half_to_double(uint16_t half)
{
    int exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    double size = exponent == 0    ? fraction * 0x1p-24
                  : exponent == 31 ? (double)(fraction ? NAN : INFINITY)
                                   : (fraction + 1024) * 0x1p-25 * (1 << exponent);
    return size * (1 - 2 * (half >> 15)); /* a branch on the sign would be mispredicted by half */
}

/* Rounds to nearest, ties to even. A fraction that rounds up to 2 carries into the exponent. */
static uint16_t half_from_float(float value)
{
    enum { SIGN = 0x8000, INFINITE = 0x7c00, NOT_A_NUMBER = 0x7e00, DROPPED = 13 };
    const uint32_t rebias = (127 - 15) << 23;
    float size = fabsf(value);
    uint32_t bits, sign = signbit(value) ? SIGN : 0;
    memcpy(&bits, &size, sizeof bits);
    if (!(size < 0x1p16f))
        return (uint16_t)(isnan(size) ? NOT_A_NUMBER : sign | INFINITE);
    if (size < 0x1p-14f)
        return (uint16_t)(sign | (uint32_t)lrintf(size * 0x1p24f));
    return (uint16_t)(sign | (bits - rebias + 0xfff + (bits >> DROPPED & 1)) >> DROPPED);
}

double tensor_load(enum dtype dtype, const void *data, size_t index)
{
    const char *at = (const char *)data + index * dtypes[dtype].bytes;
    if (dtype == DTYPE_F32) {
        float value;
        memcpy(&value, at, sizeof value);
        return (double)value;
    }
    if (dtype == DTYPE_F64) {
        double value;
        memcpy(&value, at, sizeof value);
        return value;
    }
    assert(dtype_is_half(dtype));
    uint16_t half;
    memcpy(&half, at, sizeof half);
    return dtype == DTYPE_BF16 ? (double)bf16_to_float(half) : half_to_double(half);
}

void tensor_store(enum dtype dtype, void *data, size_t index, double value)
{
    assert(dtype == DTYPE_F32 || dtype_is_half(dtype));
    if (dtype == DTYPE_F32)
        ((float *)data)[index] = (float)value;
    else
        ((uint16_t *)data)[index] =
            (dtype == DTYPE_BF16 ? bf16_from_float : half_from_float)((float)value);
}

struct tensor_desc tensor_batch_of(struct tensor_desc sample, int count)
{
    struct tensor_desc batch = {sample.dtype, SHAPE(count)};
    assert(sample.shape.rank < COUNT_OF(batch.shape.dims));
    for (int axis = 0; axis < sample.shape.rank; axis++)
        batch.shape.dims[batch.shape.rank++] = sample.shape.dims[axis];
    return batch;
}
