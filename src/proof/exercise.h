/* An op with its operands in host memory, and running that on any backend through nothing but the
 * backend interface. */
#pragma once

#include "ops/backend.h"

/* Lies after every operand on a backend, and fills the workspace. It is a NaN in every type. */
enum { EXERCISE_FENCE_BYTES = 256, EXERCISE_POISON = 0xff };

/* An absent operand is NULL. An output may hold a starting value. */
struct exercise {
    struct op op;
    void *in[OP_MAX_INPUTS], *out[OP_MAX_OUTPUTS];
};

static const struct step_scalars exercise_scalars = {7, 0.3f, 0.1f, 0.05f, 0.02f};

/* Every operand is zeros. Call exercise_free() whatever the result. */
enum status exercise_open(struct exercise *exercise, const struct op *op, struct error *err);
void exercise_free(struct exercise *exercise);

/* Replaces the outputs. Fails too if the op writes to an input, or past an operand's end. */
enum status exercise_run(struct exercise *exercise, struct backend *backend, struct error *err);
