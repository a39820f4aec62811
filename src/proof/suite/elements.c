/* The ops that make a model's input, go element by element, or move values about. */
#include <math.h>
#include <string.h>

#include "proof/suite/judge.h"

static void elementwise(struct judge *judge, struct tensor_desc x)
{
    enum dtype other = x.dtype == DTYPE_F32 ? DTYPE_BF16 : DTYPE_F32;
    judge_op(judge, (struct op){OP_CONVERT, {.convert_to = other}, {x}});
    judge_op(judge, (struct op){OP_CONVERT, {.convert_to = x.dtype}, {x}});
    judge_op(judge, (struct op){OP_FLATTEN, .inputs = {x}});
    judge_op(judge, (struct op){OP_ADD, .inputs = {x, x}});
    for (enum activation kind = ACTIVATION_RELU; kind < ACTIVATION_COUNT; kind++)
        judge_op(judge, (struct op){OP_ACTIVATION, {.activation = kind}, {x}});

    const uint32_t spans[] = {1, (uint32_t)(tensor_count(&x) / (size_t)x.shape.dims[0])};
    for (int i = 0; i < COUNT_OF(spans); i++) {
        struct exercise dropout = exercise_new(
            judge,
            (struct op){OP_DROPOUT, {.dropout = {99, 0.5f, spans[i]}}, {x, RECORD(step_scalars)}});
        *(struct step_scalars *)dropout.in[1] = exercise_scalars;
        judge_with_gradients(judge, &dropout);
    }
    struct tensor_desc gates = {x.dtype, SHAPE(x.shape.dims[0], 1, 1, x.shape.dims[3])};
    judge_op(judge, (struct op){OP_GATE, .inputs = {x, gates}});
}

/* With a range that is not set, one from zero, and one that cuts off both ends. */
static void quantizers(struct judge *judge, struct tensor_desc x)
{
    static const float ranges[][2] = {{0, 0}, {0, 1.5f}, {-0.7f, 1.1f}};
    static const enum op_kind kinds[] = {OP_QUANTIZE, OP_OBSERVE, OP_QUANTIZE_ROWS};
    judge_op(judge, (struct op){OP_OBSERVE, {.headroom = 1}, {x}});
    for (int kind = 0; kind < COUNT_OF(kinds) - (x.dtype != DTYPE_F32); kind++) {
        for (int i = 0; i < COUNT_OF(ranges); i++) {
            struct exercise exercise =
                exercise_new(judge, (struct op){kinds[kind], .inputs = {x, floats(SHAPE(2))}});
            memcpy(exercise.in[1], ranges[i], sizeof ranges[i]);
            memset(exercise.in[0], 0, i == 1 ? tensor_bytes(&x) / (size_t)x.shape.dims[0] : 0);
            judge_with_gradients(judge, &exercise);
        }
    }
}

static void inputs(struct judge *judge, struct tensor_desc x)
{
    const int *dims = x.shape.dims, batch = dims[0];
    union op_params params = {
        .normalize = {x.dtype, {0.02f, 0.01f, 0.03f}, {-2, -1, -3}, batch / 2, batch - batch / 2}};
    for (int channels = 1; channels <= 3; channels += 2) {
        struct tensor_desc pixels = {DTYPE_U8, SHAPE(batch, dims[1], dims[2], channels)};
        judge_op(judge, (struct op){OP_NORMALIZE, params, {pixels}});
        struct exercise mix = exercise_new(
            judge,
            (struct op){OP_MIX,
                        params,
                        {pixels, {DTYPE_I32, SHAPE(batch)}, floats(SHAPE(dims[1] * dims[2]))}});
        fill_below(judge, mix.in[1], batch, batch);
        judge_with_gradients(judge, &mix);
    }
}

static void arrangements(struct judge *judge, struct tensor_desc x)
{
    const int *dims = x.shape.dims, count = dims[1] * dims[2];
    struct tensor_desc tokens = {x.dtype, SHAPE(dims[0], count, dims[3])};
    judge_op(judge, (struct op){OP_SLICE, {.slice = {0, 1, count}}, {tokens}});
    judge_op(judge, (struct op){OP_SLICE, {.slice = {1, count - 2, count}}, {tokens}});
    judge_op(judge, (struct op){OP_PAD, {.slice = {5, count, count + 5}}, {tokens}});
    judge_op(
        judge,
        (struct op){OP_REPEAT, {.repeat = {dims[0], x.dtype}}, {floats(SHAPE(1, count, dims[3]))}});
    for (int antialias = 0; x.dtype == DTYPE_F32 && antialias <= 1; antialias++)
        judge_op(judge, (struct op){OP_RESIZE, {.resize = {7, 2, antialias}}, {x}});
}

/* The divergence guard relies on a NaN coming through. */
static void not_a_number(struct judge *judge, struct tensor_desc x)
{
    struct tensor_desc vector = floats(SHAPE(tensor_channels(&x)));
    const struct op ops[] = {
        {OP_ACTIVATION, {.activation = ACTIVATION_RELU}, {x}},
        {OP_MAX_POOL, {.window = {3, 3, 2, 1}}, {x}},
        {OP_BATCH_NORM, {.norm = {1e-5f, ACTIVATION_RELU}}, {x, vector, vector}},
        {OP_LAYER_NORM, {.norm = {1e-5f}}, {x, vector, vector}},
    };
    for (int i = 0; i < COUNT_OF(ops); i++) {
        struct exercise exercise = exercise_new(judge, ops[i]);
        tensor_store(x.dtype, exercise.in[0], 0, (double)NAN);
        judge_exercise(judge, &exercise);
        judge_expect(judge, &exercise, isnan(tensor_load(x.dtype, exercise.out[0], 0)),
                     "pass a NaN on");
        exercise_free(&exercise);
    }
}

void judge_elements(struct judge *judge, enum dtype dtype)
{
    for (int i = 0; i < COUNT_OF(judge_images); i++) {
        struct tensor_desc x = {dtype, judge_images[i]};
        inputs(judge, x);
        elementwise(judge, x);
        quantizers(judge, x);
        arrangements(judge, x);
        not_a_number(judge, x);
    }
}
