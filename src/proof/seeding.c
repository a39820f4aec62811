#include "proof/seeding.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

enum filling {
    PLAIN, /* floats from -2 to 2, or any bytes */
    OFF_CENTRE,
    POSITIVE,
    SHARE,
    SMALL,   /* so that a sum of millions does not overflow an f16 */
    WEIGHTS, /* as small as a model's, and exact in the activations' type */
    /* Sums and products of the next two are exact, and the third is off any value of those. */
    GRID,
    POSITIVE_GRID,
    OFF_GRID,
    RANGE,
    PICKS,
    ROWS,    /* numbers of the batch's rows, */
    CLASSES, /* of classes or else a 0 or 1 for each, */
    ENTRIES, /* or of a table's rows */
    STEP_SCALARS,
    UPDATE_SCALARS,
    REPORT,
};

static const enum filling fillings[OP_KIND_COUNT][OP_MAX_INPUTS] = {
    [OP_MIX] = {PLAIN, ROWS, SHARE},
    [OP_EMBEDDING] = {ENTRIES},
    [OP_EMBEDDING_BACKWARD] = {PLAIN, ENTRIES},
    [OP_DROPOUT] = {PLAIN, STEP_SCALARS},
    [OP_QUANTIZE] = {PLAIN, RANGE},
    [OP_QUANTIZE_BACKWARD] = {PLAIN, RANGE},
    [OP_QUANTIZE_ROWS] = {PLAIN, RANGE},
    [OP_ROUND_BIAS] = {PLAIN, RANGE, [5] = POSITIVE},
    [OP_OBSERVE] = {PLAIN, RANGE},
    [OP_CONV] = {PLAIN, WEIGHTS},
    [OP_CONV_BACKWARD_DATA] = {PLAIN, WEIGHTS},
    [OP_CONV_BACKWARD_WEIGHTS] = {SMALL},
    [OP_LINEAR] = {PLAIN, WEIGHTS},
    [OP_LINEAR_BACKWARD_DATA] = {PLAIN, WEIGHTS},
    [OP_BATCH_NORM] = {OFF_CENTRE, [NORM_VARIANCE] = POSITIVE},
    [OP_BATCH_NORM_BACKWARD] = {GRID, GRID, OFF_GRID, GRID, POSITIVE_GRID},
    [OP_FROZEN_NORM] = {[NORM_VARIANCE] = POSITIVE},
    [OP_LAYER_NORM] = {OFF_CENTRE},
    [OP_LAYER_NORM_BACKWARD] = {[SAMPLE_NORM_SAVED] = POSITIVE},
    [OP_GROUP_NORM] = {OFF_CENTRE},
    [OP_GROUP_NORM_BACKWARD] = {[SAMPLE_NORM_SAVED] = POSITIVE},
    [OP_RESPONSE_NORM_BACKWARD] = {[SAMPLE_NORM_SAVED] = POSITIVE},
    [OP_LSTM] = {PLAIN, WEIGHTS},
    [OP_LSTM_BACKWARD] = {PLAIN, WEIGHTS, SHARE},
    [OP_GRU] = {PLAIN, WEIGHTS},
    [OP_GRU_BACKWARD] = {PLAIN, WEIGHTS, SHARE},
    [OP_LOSS] = {GRID, CLASSES, STEP_SCALARS, ROWS, POSITIVE, PLAIN, SMALL},
    [OP_TRIPLET] = {GRID, CLASSES},
    [OP_TRIPLET_BACKWARD] = {PLAIN, PICKS},
    [OP_COMBINE] = {[2] = POSITIVE},
    [OP_MASK] = {PLAIN, GRID},
    [OP_UPDATE] = {PLAIN, UPDATE_SCALARS, REPORT, REPORT},
    [OP_BLEND] = {PLAIN, STEP_SCALARS},
    [OP_CARRY] = {PLAIN, STEP_SCALARS, REPORT},
};

/* From 0 to 1. There may be a hundred million to draw, for which Philox would be slow. */
static float draw(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (float)(*state >> 40) * 0x1p-24f;
}

static int limit_of(const struct op *op, const struct tensor_desc *desc, enum filling filling)
{
    if (filling == ENTRIES)
        return (op->kind == OP_EMBEDDING ? &op->inputs[1] : &op->outputs[0])->shape.dims[0];
    if (filling == CLASSES)
        return desc->dtype == DTYPE_U8 ? 2 : op->kind == OP_LOSS ? tensor_channels(op->inputs) : 3;
    return filling == ROWS ? desc->shape.dims[0] : UINT8_MAX + 1;
}

static void fill_integers(const struct op *op, const struct tensor_desc *desc, enum filling filling,
                          uint64_t *state, void *values)
{
    const double limit = limit_of(op, desc, filling);
    for (size_t i = 0, count = tensor_count(desc); i < count; i++) {
        int32_t value = (int32_t)((double)draw(state) * limit);
        if (desc->dtype == DTYPE_U8)
            ((uint8_t *)values)[i] = (uint8_t)value;
        else
            ((int32_t *)values)[i] = value;
    }
}

static float rounded_to(enum dtype dtype, float value)
{
    tensor_store(dtype, &value, 0, (double)value);
    return (float)tensor_load(dtype, &value, 0);
}

static void fill_floats(const struct op *op, const struct tensor_desc *desc, enum filling filling,
                        uint64_t *state, void *values)
{
    static const struct spread {
        float least, span, step; /* the last is 0 for any value */
    } spreads[] = {
        [PLAIN] = {-2, 4},
        [OFF_CENTRE] = {-1, 4},
        [POSITIVE] = {0.25f, 1},
        [SHARE] = {0, 1},
        [SMALL] = {-0.125f, 0.25f},
        [WEIGHTS] = {-1, 2},
        [GRID] = {-2, 4, 0.125f},
        [POSITIVE_GRID] = {0.25f, 1, 0.125f},
        [OFF_GRID] = {0x1p-12f - 1, 2, 0.125f},
        [PICKS] = {0, 1},
    };
    const struct spread spread = spreads[filling];
    const size_t count = tensor_count(desc);
    const float rows = (float)desc->shape.dims[0], gain = sqrtf(rows / (float)count);
    for (size_t i = 0; i < count; i++) {
        float value = draw(state) * spread.span;
        value = spread.least +
                (spread.step > 0 ? (float)(int)(value / spread.step) * spread.step : value);
        if (filling == WEIGHTS)
            value = rounded_to(op->inputs[0].dtype, value * gain);
        else if (filling == PICKS && i % PICK_WIDTH <= PICK_NEGATIVE)
            value = floorf(value * rows);
        tensor_store(desc->dtype, values, i, (double)value);
    }
}

static void fill(const struct op *op, const struct tensor_desc *desc, enum filling filling,
                 uint32_t place, void *values)
{
    struct random random = random_stream(op->kind, 0, place);
    uint64_t state = random_bits(&random);
    if (filling == RANGE) /* whose step is a power of two */
        memcpy(values, (const float[]){-0.75f, -0.75f + QUANTIZE_STEPS / 128.0f},
               2 * sizeof(float));
    else if (filling == STEP_SCALARS)
        *(struct step_scalars *)values = exercise_scalars;
    else if (filling == UPDATE_SCALARS)
        *(struct update_scalars *)values =
            (struct update_scalars){0.25f, 0.9f, 0.1f, 1.9f, 2, 0.4f};
    else if (filling == REPORT)
        *(struct step_report *)values = (struct step_report){.gradient_scale = 0.8f};
    else
        (dtype_is_float(desc->dtype) ? fill_floats : fill_integers)(op, desc, filling, &state,
                                                                    values);
}

static void copy(const struct tensor_desc *from_desc, const void *from, enum dtype dtype, void *to)
{
    if (from_desc->dtype == dtype)
        memcpy(to, from, tensor_bytes(from_desc));
    else
        for (size_t i = 0, count = tensor_count(from_desc); i < count; i++)
            tensor_store(dtype, to, i, tensor_load(from_desc->dtype, from, i));
}

enum status seeding_run_wide(const struct exercise *exercise, struct backend *cpu,
                             struct exercise *wide, struct error *err)
{
    struct op op = exercise->op;
    for (struct tensor_desc *desc = op.inputs; desc < op.inputs + OP_MAX_INPUTS; desc++)
        desc->dtype = dtype_is_half(desc->dtype) ? DTYPE_F32 : desc->dtype;
    for (struct tensor_desc *desc = op.outputs; desc < op.outputs + OP_MAX_OUTPUTS; desc++)
        desc->dtype = dtype_is_half(desc->dtype) ? DTYPE_F32 : desc->dtype;
    TRY(exercise_open(wide, &op, err));
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (exercise->in[i])
            copy(&exercise->op.inputs[i], exercise->in[i], op.inputs[i].dtype, wide->in[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (exercise->out[i] && op.outputs[i].dtype == exercise->op.outputs[i].dtype)
            memcpy(wide->out[i], exercise->out[i], tensor_bytes(&op.outputs[i]));
    return exercise_run(wide, cpu, err);
}

/* Gives a backward op whichever inputs its gradient rule takes from the forward one, of `x`. */
static enum status fill_from_forward(struct exercise *exercise, enum op_kind kind,
                                     struct tensor_desc x, struct backend *cpu, struct error *err)
{
    const struct gradient_operand *sources = op_type(kind)->steps[0].inputs;
    struct op op = {kind, exercise->op.params, {x}};
    struct exercise forward = {0}, wide = {0};
    TRY(op_type(kind)->infer(&op, err));
    enum status status = exercise_open(&forward, &op, err);
    if (status == STATUS_OK) {
        fill(&op, &x, PLAIN, 0, forward.in[0]);
        status = seeding_run_wide(&forward, cpu, &wide, err);
    }
    for (int i = 0; status == STATUS_OK && i < OP_MAX_INPUTS; i++) {
        int from = sources[i].index;
        if (sources[i].role == OPERAND_INPUT)
            copy(&x, forward.in[0], x.dtype, exercise->in[i]);
        else if (sources[i].role == OPERAND_OUTPUT)
            copy(&wide.op.outputs[from], wide.out[from], exercise->op.inputs[i].dtype,
                 exercise->in[i]);
    }
    exercise_free(&wide);
    exercise_free(&forward);
    return status;
}

enum status seeding_fill(struct exercise *exercise, struct backend *cpu, struct error *err)
{
    const struct op *op = &exercise->op;
    for (uint32_t i = 0; i < OP_MAX_INPUTS; i++)
        if (exercise->in[i])
            fill(op, &op->inputs[i], fillings[op->kind][i], i, exercise->in[i]);
    for (uint32_t i = 0; i < OP_MAX_OUTPUTS && (op->kind == OP_UPDATE || op->kind == OP_BLEND); i++)
        if (op->outputs[i].dtype == DTYPE_F32)
            fill(op, &op->outputs[i], POSITIVE, OP_MAX_INPUTS + i, exercise->out[i]);
    if (op->kind == OP_ATTENTION_BACKWARD)
        return fill_from_forward(exercise, OP_ATTENTION, op->outputs[0], cpu, err);
    if (op->kind == OP_MAX_POOL_BACKWARD)
        return fill_from_forward(exercise, OP_MAX_POOL, op->outputs[0], cpu, err);
    return STATUS_OK;
}
