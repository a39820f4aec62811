/* What the suite's cases are written with. They are tables and loops that check nothing themselves,
 * so a failure jumps out of them, to suite_run(). */
#pragma once

#include <setjmp.h>

#include "base/random.h"
#include "proof/exercise.h"

struct judge {
    struct backend *reference, *candidate;
    struct random random;
    bool *seen; /* or NULL */
    struct error *err;
    jmp_buf failure;
};

/* The groups. */
void judge_elements(struct judge *judge, enum dtype dtype);
void judge_norms(struct judge *judge, enum dtype dtype);
void judge_pooling(struct judge *judge, enum dtype dtype);
void judge_products(struct judge *judge, enum dtype dtype);
void judge_attention(struct judge *judge, enum dtype dtype);
void judge_sequences(struct judge *judge, enum dtype dtype);
void judge_steps(struct judge *judge, enum dtype dtype);

static const struct shape judge_images[] = {
    {4, {2, 1, 3, 1}},  {4, {3, 5, 4, 3}},   {4, {2, 4, 4, 8}},    {4, {2, 7, 5, 15}},
    {4, {1, 6, 6, 16}}, {4, {5, 9, 11, 17}}, {4, {4, 12, 12, 33}}, {4, {2, 3, 3, 530}},
};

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
struct exercise exercise_new(struct judge *judge, struct op op);

/* Runs the exercise on both backends, and compares every output; the candidate must also repeat
 * itself bit for bit, and keep within its outputs. Leaves the reference's outputs in the exercise.
 */
void judge_exercise(struct judge *judge, struct exercise *exercise);

/* The same, and then each op of its gradient rule. Frees the exercise. */
void judge_with_gradients(struct judge *judge, struct exercise *exercise);

/* Fails, with the exercise's op and this claim about it, unless that `holds`. */
void judge_expect(struct judge *judge, const struct exercise *exercise, bool holds,
                  const char *claim);

/* judge_with_gradients(), on a new exercise. */
void judge_op(struct judge *judge, struct op op);
