#include "proof/suite/judge.h"

#include <string.h>

#include "proof/closeness.h"
#include "proof/description.h"

static const double f32_tolerance = 2e-5;

static void must(struct judge *judge, const struct op *op, enum status status)
{
    if (status == STATUS_OK)
        return;
    error_prefix(judge->err, "%s", description_of(judge->candidate, op).text);
    longjmp(judge->failure, 1);
}

void judge_expect(struct judge *judge, const struct exercise *exercise, bool holds,
                  const char *claim)
{
    if (!holds)
        must(judge, &exercise->op, error_set(judge->err, ERR_BACKEND, "it should %s", claim));
}

static void draw(struct judge *judge, const struct tensor_desc *desc, uint8_t *data)
{
    for (size_t i = 0; data && i < tensor_count(desc); i++) {
        if (dtype_is_float(desc->dtype))
            tensor_store(desc->dtype, data, i, random_normal(&judge->random));
        else if (desc->dtype == DTYPE_U8 && desc->shape.rank > 1)
            data[i] = (uint8_t)random_bits(&judge->random);
    }
}

struct exercise exercise_new(struct judge *judge, struct op op)
{
    struct exercise exercise;
    if (op_type(op.kind)->infer)
        must(judge, &op, op_type(op.kind)->infer(&op, judge->err));
    must(judge, &op, exercise_open(&exercise, &op, judge->err));
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        draw(judge, &op.inputs[i], exercise.in[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        draw(judge, &op.outputs[i], exercise.out[i]);
    return exercise;
}

static struct exercise run_copy(struct judge *judge, const struct exercise *exercise)
{
    const struct op *op = &exercise->op;
    struct exercise copy;
    must(judge, op, exercise_open(&copy, op, judge->err));
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (copy.in[i])
            memcpy(copy.in[i], exercise->in[i], tensor_bytes(&op->inputs[i]));
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (copy.out[i])
            memcpy(copy.out[i], exercise->out[i], tensor_bytes(&op->outputs[i]));
    must(judge, op, exercise_run(&copy, judge->candidate, judge->err));
    return copy;
}

void judge_exercise(struct judge *judge, struct exercise *exercise)
{
    const struct op *op = &exercise->op;
    struct exercise got = run_copy(judge, exercise), again = run_copy(judge, exercise);
    must(judge, op, exercise_run(exercise, judge->reference, judge->err));
    if (judge->seen)
        judge->seen[op->kind] = true;
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        const struct closeness closeness = {judge->candidate, op, i, op->outputs[i].dtype,
                                            f32_tolerance};
        if (!exercise->out[i])
            continue;
        must(judge, op, closeness_check(&closeness, got.out[i], exercise->out[i], judge->err));
        judge_expect(judge, exercise,
                     memcmp(got.out[i], again.out[i], tensor_bytes(&op->outputs[i])) == 0,
                     "give the same bits twice");
    }
    exercise_free(&got);
    exercise_free(&again);
}

static void judge_gradient_step(struct judge *judge, const struct exercise *forward,
                                const struct gradient_step *step)
{
    struct op op = {step->kind, forward->op.params};
    const void *sources[OP_MAX_INPUTS] = {NULL};
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        struct gradient_operand from = step->inputs[i];
        if (from.role == OPERAND_INPUT) {
            op.inputs[i] = forward->op.inputs[from.index];
            sources[i] = forward->in[from.index];
        } else if (from.role == OPERAND_EARLIER) {
            op.inputs[i] = forward->op.inputs[step[-1].gradient_of[from.index].index];
        } else if (from.role != OPERAND_NONE) {
            op.inputs[i] = forward->op.outputs[from.index];
            sources[i] = from.role == OPERAND_OUTPUT ? forward->out[from.index] : NULL;
        }
    }
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (step->gradient_of[i].role != OPERAND_NONE)
            op.outputs[i] = forward->op.inputs[step->gradient_of[i].index];
    if (op.kind == OP_CONVERT)
        op.params.convert_to = op.outputs[0].dtype;
    if (op.kind == OP_BATCH_NORM_BACKWARD && random_below(&judge->random, 2))
        op.inputs[NORM_BACK_MORE_DY] = op.inputs[NORM_BACK_DY];

    struct exercise exercise = exercise_new(judge, op);
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (sources[i] && exercise.in[i])
            memcpy(exercise.in[i], sources[i], tensor_bytes(&op.inputs[i]));
    judge_exercise(judge, &exercise);
    exercise_free(&exercise);
}

void judge_with_gradients(struct judge *judge, struct exercise *exercise)
{
    const struct op_type *type = op_type(exercise->op.kind);
    judge_exercise(judge, exercise);
    for (int i = 0; i < type->step_count; i++)
        judge_gradient_step(judge, exercise, &type->steps[i]);
    exercise_free(exercise);
}

void judge_op(struct judge *judge, struct op op)
{
    struct exercise exercise = exercise_new(judge, op);
    judge_with_gradients(judge, &exercise);
}
