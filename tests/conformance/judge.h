/* Holds one backend to `ref`, an op at a time, through nothing but the backend interface. */
#pragma once

#include "tests/support/support.h"

struct judge {
    struct backend *reference, *candidate;
    struct random random;
    bool seen[OP_KIND_COUNT];
};

/* An op with its operands in host memory. An output may hold a starting value. */
struct trial {
    struct op op;
    void *in[OP_MAX_INPUTS], *out[OP_MAX_OUTPUTS];
};

static const struct step_scalars judge_scalars = {7, 0.3f, 0.1f, 0.05f, 0.02f};

static inline struct tensor_desc floats(struct shape shape)
{
    return (struct tensor_desc){DTYPE_F32, shape};
}

#define RECORD(type) ((struct tensor_desc){DTYPE_U8, SHAPE(sizeof(struct type))})

static inline void fill_below(struct judge *judge, int32_t *values, int count, int limit)
{
    for (int i = 0; values && i < count; i++)
        values[i] = random_below(&judge->random, limit);
}

/* Infers the outputs if the op has a shape rule, and makes every operand: floats are normal, bytes
 * uniform, and the rest zero. */
struct trial trial_new(struct judge *judge, struct op op);
void trial_free(struct trial *trial);

/* Runs the trial on both backends, and compares every output; the candidate must also repeat itself
 * bit for bit, and keep within its outputs. Leaves the reference's outputs in the trial. */
void judge_trial(struct judge *judge, struct trial *trial);

/* The same, and then each op of its gradient rule. Frees the trial. */
void judge_with_gradients(struct judge *judge, struct trial *trial);

/* The same, on a new trial. */
void judge_op(struct judge *judge, struct op op);
