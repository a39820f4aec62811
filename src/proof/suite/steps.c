/* The ops that follow a model in a step, which are all in f32. */
#include <math.h>
#include <string.h>

#include "proof/suite/judge.h"

static void rounded_biases(struct judge *judge, struct tensor_desc weights)
{
    struct tensor_desc vector = floats(SHAPE(weights.shape.dims[0])), none = {DTYPE_NONE};
    for (int variant = 0; variant < 3; variant++) {
        struct tensor_desc norm = variant ? vector : none;
        struct exercise exercise =
            exercise_new(judge, (struct op){OP_ROUND_BIAS,
                                            {.norm = {1e-5f}},
                                            {vector, floats(SHAPE(2)), weights, norm, norm, norm}});
        memcpy(exercise.in[1], (const float[]){0, variant < 2 ? 900 : 0}, 2 * sizeof(float));
        for (float *variance = exercise.in[5], *at = variance;
             at && at < variance + vector.shape.dims[0]; at++)
            *at = fabsf(*at);
        judge_with_gradients(judge, &exercise);
    }
}

/* The logits are the later rows of a batch. */
static void loss(struct judge *judge, struct tensor_desc logits, struct loss_params params,
                 bool is_plain)
{
    int batch = (int)tensor_rows(&logits) + params.first_row, classes = tensor_channels(&logits);
    struct tensor_desc indices = {DTYPE_I32, SHAPE(batch)};
    struct op op = {OP_LOSS,
                    {.loss = params},
                    {logits, indices, RECORD(step_scalars)},
                    {logits, RECORD(step_report)}};
    bool is_hot = !is_plain && params.rule != RULE_SOFTMAX;
    if (is_hot)
        op.inputs[LOSS_TARGETS] = (struct tensor_desc){DTYPE_U8, SHAPE(batch, classes)};
    if (!is_plain) {
        op.inputs[LOSS_PARTNERS] = indices;
        op.inputs[LOSS_CLASS_WEIGHTS] = floats(SHAPE(classes));
    }
    if (params.rule == RULE_KL || params.rule == RULE_BERNOULLI_KL)
        op.inputs[LOSS_PEER] = op.inputs[LOSS_EARLIER] = logits;

    struct exercise exercise = exercise_new(judge, op);
    float *weights = exercise.in[LOSS_CLASS_WEIGHTS];
    for (int c = 0; weights && c < classes; c++)
        weights[c] = fabsf(weights[c]);
    for (int i = 0; is_hot && i < batch * classes; i++)
        ((uint8_t *)exercise.in[LOSS_TARGETS])[i] &= 1;
    fill_below(judge, is_hot ? NULL : exercise.in[LOSS_TARGETS], batch, classes);
    fill_below(judge, exercise.in[LOSS_PARTNERS], batch, batch);
    *(struct step_scalars *)exercise.in[LOSS_SCALARS] = exercise_scalars;
    *(struct step_report *)exercise.out[1] = (struct step_report){0.5f, 0.25f, 2};
    judge_with_gradients(judge, &exercise);
}

static void losses(struct judge *judge, struct tensor_desc logits)
{
    for (enum loss_rule rule = 0; rule < RULE_COUNT; rule++) {
        struct loss_params params = {rule, 0, 0.05f, 7, 0.35f, false, 0, 0.05f, 0, 4, 0.7f};
        loss(judge, logits, params, true);
        params.first_row = 3;
        params.arc = true;
        params.confidence_penalty = params.gamma_pos = 0.2f;
        loss(judge, logits, params, false);
    }
}

/* Text's rows are tokens. Of logits that tie the first is the reply, and a NaN comes through. */
static void losses_of_tokens(struct judge *judge, int streams, int classes)
{
    const struct tensor_desc logits = floats(SHAPE(streams, 7, classes));
    loss(judge, logits, (struct loss_params){RULE_SOFTMAX, 3}, true);
    loss(judge, logits, (struct loss_params){RULE_SOFTMAX, 0, 0.05f, 7, 0.35f}, true);
    struct exercise exercise = exercise_new(
        judge, (struct op){OP_LOSS,
                           .inputs = {logits, {DTYPE_I32, SHAPE(streams, 7)}, RECORD(step_scalars)},
                           {logits, RECORD(step_report)}});
    float *values = exercise.in[LOSS_LOGITS];
    for (size_t i = 0; i < tensor_count(&logits); i++)
        values[i] = (float)(random_below(&judge->random, 3) * 60 - 300);
    fill_below(judge, exercise.in[LOSS_TARGETS], streams * 7, MIN(classes, 3));
    ((struct step_scalars *)exercise.in[LOSS_SCALARS])->target_share = 0.1f;
    judge_exercise(judge, &exercise);
    values[classes - 1] = NAN;
    ((struct step_report *)exercise.out[1])->halted =
        true; /* so that its figures are not compared */
    ((int32_t *)exercise.in[LOSS_TARGETS])[0] = classes / 2;
    values[0] = -100;
    judge_with_gradients(judge, &exercise);
}

/* With one class there is no negative, and with many an anchor is often its own only positive. */
static void triplets(struct judge *judge, struct tensor_desc x, int classes)
{
    const int batch = x.shape.dims[0] + 2;
    const union op_params params = {.triplet = {2, 0.3f, 0.05f}};
    struct exercise picks =
        exercise_new(judge, (struct op){OP_TRIPLET, params, {x, {DTYPE_I32, SHAPE(batch)}}});
    fill_below(judge, picks.in[1], batch, classes);
    judge_exercise(judge, &picks);
    struct exercise back = exercise_new(judge, (struct op){OP_TRIPLET_BACKWARD,
                                                           params,
                                                           {x, picks.op.outputs[0]},
                                                           {x, RECORD(step_report)}});
    memcpy(back.in[0], picks.in[0], tensor_bytes(&x));
    memcpy(back.in[1], picks.out[0], tensor_bytes(&picks.op.outputs[0]));
    judge_with_gradients(judge, &back);
    exercise_free(&picks);
}

/* With a fault in the gradients (0), the statistics (1) or the loss (2), or with none (3). */
static void guards(struct judge *judge, struct tensor_desc values)
{
    for (int fault = 0; fault < 4; fault++) {
        struct op op = {OP_GUARD,
                        {.clip_norm = 10},
                        {values, values},
                        {RECORD(step_report), RECORD(step_report)}};
        struct exercise exercise = exercise_new(judge, op);
        struct step_report *report = exercise.out[0], *verdict = exercise.out[1];
        report->loss = fault == 2 ? NAN : 1;
        report->halted = fault < 3; /* so that its figures, which are unsound, are not compared */
        if (fault < 2)
            ((float *)exercise.in[fault])[tensor_count(&values) - 1] = fault ? NAN : INFINITY;
        judge_exercise(judge, &exercise);
        judge_expect(judge, &exercise, verdict->halted == (fault < 3),
                     "halt on a fault, and only then");
        exercise_free(&exercise);
    }
}

static void sums(struct judge *judge, struct tensor_desc values)
{
    judge_op(judge, (struct op){OP_ALL_REDUCE, .outputs = {values}}); /* with no peers */
    struct exercise mask = exercise_new(judge, (struct op){OP_MASK, .inputs = {values, values}});
    for (size_t i = 0; i < tensor_count(&values); i++)
        ((float *)mask.in[1])[i] = (float)random_below(&judge->random, 2);
    judge_with_gradients(judge, &mask);
    judge_op(judge, (struct op){OP_LENGTH, .inputs = {values}});
    judge_op(judge, (struct op){OP_LENGTH, .inputs = {values, values}});
    judge_op(judge, (struct op){OP_COMBINE, {.combine = {1}}, {values}});
    judge_op(judge, (struct op){OP_COMBINE, {.combine = {0.3f, 0.7f}}, {values, values}});
    judge_op(judge, (struct op){OP_COMBINE,
                                {.combine = {0.5f, 1, 1e-12f, true}},
                                {values, values, floats(SHAPE(1))}});
}

static void updates(struct judge *judge, struct tensor_desc values, bool halted)
{
    const struct tensor_desc report = RECORD(step_report);
    for (int variant = 0; variant < 2 * UPDATE_RULE_COUNT; variant++) {
        bool odd = variant % 2;
        struct op op = {OP_UPDATE,
                        {.update = {(enum update_rule)(variant / 2), odd, !odd, 0.01f, 1e-8f}},
                        {values, RECORD(update_scalars), report, report},
                        {values, values, values, values}};
        struct exercise exercise = exercise_new(judge, op);
        *(struct update_scalars *)exercise.in[1] =
            (struct update_scalars){0.05f, 0.9f, 0.01f, 1.9f, 12, odd ? 0.4f : 0};
        ((struct step_report *)exercise.in[2])->gradient_scale = 0.8f;
        ((struct step_report *)exercise.in[3])->halted = halted;
        float *squares = exercise.out[2], *weights = exercise.out[0], before = *weights;
        for (size_t i = 0; i < tensor_count(&values); i++)
            squares[i] = fabsf(squares[i]);
        judge_exercise(judge, &exercise);
        judge_expect(judge, &exercise, (*weights == before) == halted,
                     "change the weights unless halted");
        exercise_free(&exercise);
    }
}

static void blends(struct judge *judge, struct tensor_desc values, bool halted)
{
    for (int is_ema = 0; is_ema <= 1; is_ema++) {
        struct op op = {OP_BLEND,
                        {.blend = {0.1f, is_ema, is_ema}},
                        {values, RECORD(step_scalars)},
                        {values, RECORD(step_report)}};
        struct exercise exercise = exercise_new(judge, op);
        *(struct step_scalars *)exercise.in[1] = exercise_scalars;
        ((struct step_report *)exercise.out[1])->halted = halted;
        float *average = exercise.out[0], before = *average;
        judge_exercise(judge, &exercise);
        judge_expect(judge, &exercise, (*average == before) == halted,
                     "change the average unless halted");
        exercise_free(&exercise);
    }
}

void judge_steps(struct judge *judge, enum dtype dtype)
{
    (void)dtype;
    static const int matrices[][2] = {{1, 2}, {33, 10}, {17, 1000}, {8200, 3}};
    for (int i = 0; i < COUNT_OF(matrices); i++) {
        struct tensor_desc matrix = floats(SHAPE(matrices[i][0], matrices[i][1]));
        losses(judge, matrix);
        rounded_biases(judge, matrix);
        judge_op(judge, (struct op){OP_UNIT_ROWS, {.row_length = 30}, {matrix}});
    }
    static const int batches[][3] = {{1, 4, 2}, {6, 3, 1}, {33, 17, 5}, {40, 130, 30}, {9, 300, 3}};
    for (int i = 0; i < COUNT_OF(batches); i++)
        triplets(judge, floats(SHAPE(batches[i][0], batches[i][1])), batches[i][2]);
    static const int counts[] = {1, 17, 1025, 20011};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        guards(judge, floats(SHAPE(counts[i])));
        sums(judge, floats(SHAPE(counts[i])));
        for (int halted = 0; halted <= 1; halted++) {
            updates(judge, floats(SHAPE(counts[i])), halted);
            blends(judge, floats(SHAPE(counts[i])), halted);
        }
    }
    static const int vocabularies[][2] = {{1, 3}, {2, 16}, {20, 65}, {1, 2500}};
    for (int i = 0; i < COUNT_OF(vocabularies); i++)
        losses_of_tokens(judge, vocabularies[i][0], vocabularies[i][1]);
}
