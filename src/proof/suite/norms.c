/* Batch norm, and the norms that take each sample by itself. */
#include <math.h>

#include "proof/suite/judge.h"

static void norms(struct judge *judge, struct tensor_desc x)
{
    struct tensor_desc vector = floats(SHAPE(tensor_channels(&x))), none = {DTYPE_NONE};
    for (int variant = 0; variant < 2 * ACTIVATION_COUNT; variant++) {
        struct op op = {OP_BATCH_NORM,
                        {.norm = {1e-5f, (enum activation)(variant / 2)}},
                        {x, vector, vector, variant % 2 ? x : none}};
        judge_op(judge, op);

        op.inputs[NORM_MEAN] = op.inputs[NORM_VARIANCE] = vector;
        if (variant == 0) {
            op.kind = OP_FROZEN_NORM;
            op.inputs[NORM_ZEROS] = vector;
        }
        struct exercise exercise = exercise_new(judge, op);
        float *variances = exercise.in[NORM_VARIANCE];
        for (int c = 0; c < tensor_channels(&x); c++)
            variances[c] = 0.1f + fabsf(variances[c]);
        if (variant == 0) {
            judge_with_gradients(judge, &exercise);
            continue;
        }
        judge_exercise(judge, &exercise);
        exercise_free(&exercise);
    }
}

static void sample_norms(struct judge *judge, struct tensor_desc x)
{
    const int channels = tensor_channels(&x);
    struct tensor_desc vector = floats(SHAPE(channels));
    judge_op(judge, (struct op){OP_SCALE, .inputs = {x, vector}});
    judge_op(judge, (struct op){OP_LAYER_NORM, {.norm = {1e-3f}}, {x, vector, vector}});
    for (int groups = 1; groups <= MIN(channels, 17); groups++)
        if (channels % groups == 0)
            judge_op(judge, (struct op){OP_GROUP_NORM,
                                        {.norm = {1e-3f, .groups = groups}},
                                        {x, vector, vector}});
    struct exercise response =
        exercise_new(judge, (struct op){OP_RESPONSE_NORM, {.norm = {1e-6f}}, {x, vector, vector}});
    for (size_t i = 0; channels > 1 && i < tensor_count(&x); i += (size_t)channels)
        tensor_store(x.dtype, response.in[NORM_X], i, 0); /* a channel of no length */
    judge_with_gradients(judge, &response);
}

/* Squares taken about zero would lose this variance altogether. */
static void norm_of_a_large_mean(struct judge *judge)
{
    struct tensor_desc x = floats(SHAPE(4, 16, 16, 9)), vector = floats(SHAPE(9));
    struct exercise exercise =
        exercise_new(judge, (struct op){OP_BATCH_NORM, {.norm = {1e-5f}}, {x, vector, vector}});
    for (size_t i = 0; i < tensor_count(&x); i++)
        ((float *)exercise.in[NORM_X])[i] += 100;
    judge_with_gradients(judge, &exercise);
}

/* More bands of rows than a GPU has blocks for them, or more channels than one block takes. */
static void norm_of_many_rows(struct judge *judge, enum dtype dtype)
{
    const struct tensor_desc x = {dtype,
                                  dtype == DTYPE_F32 ? SHAPE(17, 32, 32, 17) : SHAPE(70, 264)};
    struct tensor_desc vector = floats(SHAPE(tensor_channels(&x)));
    judge_op(judge, (struct op){OP_BATCH_NORM, {.norm = {1e-5f}}, {x, vector, vector}});
}

void judge_norms(struct judge *judge, enum dtype dtype)
{
    for (int i = 0; i < COUNT_OF(judge_images); i++) {
        struct tensor_desc x = {dtype, judge_images[i]};
        norms(judge, x);
        sample_norms(judge, x);
    }
    norm_of_many_rows(judge, dtype);
    if (dtype == DTYPE_F32)
        norm_of_a_large_mean(judge);
}
