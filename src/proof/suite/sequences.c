/* Embeddings, recurrences and the states that they carry. */
#include <math.h>
#include <string.h>

#include "proof/suite/judge.h"

/* In a short table a row recurs up to hundreds of times, and in a long one most are not used. */
static void embeddings(struct judge *judge, enum dtype dtype)
{
    static const struct {
        int streams, tokens, entries, channels;
    } cases[] = {{1, 1, 1, 1},    {2, 7, 3, 17},  {3, 5, 900, 16}, {9, 64, 65, 40},
                 {2, 9, 11, 530}, {5, 131, 3, 8}, {4, 96, 1, 5},   {3, 30, 7, 131}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct tensor_desc tokens = {DTYPE_I32, SHAPE(cases[i].streams, cases[i].tokens)};
        struct exercise exercise = exercise_new(
            judge, (struct op){OP_EMBEDDING,
                               {.convert_to = dtype},
                               {tokens, floats(SHAPE(cases[i].entries, cases[i].channels))}});
        fill_below(judge, exercise.in[0], (int)tensor_count(&tokens), cases[i].entries);
        judge_with_gradients(judge, &exercise);
    }
}

struct recurrence_case {
    int streams, tokens, width;
    bool saturates;
};

/* Weights are as small as a model's, or else the state would be chaotic. */
static struct exercise recurrence(struct judge *judge, enum dtype dtype, enum op_kind kind,
                                  struct recurrence_case sizes, bool saves)
{
    const int shares = (kind == OP_LSTM ? LSTM_GATES : GRU_GATES) * sizes.width;
    const int states = kind == OP_LSTM ? LSTM_STATES : GRU_STATES;
    struct tensor_desc gates = {dtype, SHAPE(sizes.streams, sizes.tokens, shares)};
    struct exercise exercise = exercise_new(
        judge, (struct op){kind,
                           {.saves = saves},
                           {gates, floats(SHAPE(shares, sizes.width)), floats(SHAPE(shares)),
                            floats(SHAPE(sizes.streams, states, sizes.width))}});
    for (int i = 0; i < shares * sizes.width; i++)
        ((float *)exercise.in[RECURRENCE_WEIGHTS])[i] *= 0.6f / sqrtf((float)sizes.width);
    for (size_t i = 0; sizes.saturates && i < tensor_count(&gates); i += 2)
        tensor_store(dtype, exercise.in[RECURRENCE_GATES], i, 100 * random_normal(&judge->random));
    return exercise;
}

/* Threads take some of the streams, or where those are few and wide, some of the units. */
static void recurrences(struct judge *judge, enum dtype dtype, enum op_kind kind)
{
    static const struct recurrence_case cases[] = {
        {1, 1, 1},   {3, 4, 1},        {2, 5, 7},   {1, 9, 16},  {5, 1, 17},
        {15, 3, 24}, {4, 40, 9},       {35, 2, 70}, {1, 1, 275}, {1, 3, 200},
        {1, 6, 200}, {3, 6, 33, true}, {3, 3, 264},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct exercise exercise = recurrence(judge, dtype, kind, cases[i], true);
        judge_with_gradients(judge, &exercise);
        exercise = recurrence(judge, dtype, kind, cases[i], false);
        judge_exercise(judge, &exercise);
        exercise_free(&exercise);
    }
    /* The divergence guard relies on a NaN in any gate reaching the stream's last output. */
    const struct recurrence_case small = {1, 3, 5};
    for (int gate = 0; gate < (kind == OP_LSTM ? LSTM_GATES : GRU_GATES); gate++) {
        struct exercise exercise = recurrence(judge, dtype, kind, small, true);
        tensor_store(dtype, exercise.in[RECURRENCE_GATES], (size_t)gate * (size_t)small.width,
                     (double)NAN);
        judge_exercise(judge, &exercise);
        double last =
            tensor_load(dtype, exercise.out[RECURRENCE_Y], tensor_count(exercise.op.outputs) - 1);
        judge_expect(judge, &exercise, isnan(last), "pass a NaN on");
        judge_with_gradients(judge, &exercise);
    }
}

/* A CPU packs no weights for a single row, which must still get the bits that it gets in a batch.
 * Here the candidate is its own reference, and so leaves its outputs in the exercises. */
static void alone_and_in_a_batch(struct judge *judge, enum dtype dtype)
{
    struct backend *reference = judge->reference;
    struct exercise exercises[2][2];
    for (int rows = 1; rows <= 2; rows++) {
        exercises[0][rows - 1] =
            recurrence(judge, dtype, OP_GRU, (struct recurrence_case){rows, 2, 275}, false);
        exercises[1][rows - 1] =
            exercise_new(judge, (struct op){OP_LINEAR, .inputs = {{dtype, SHAPE(rows, 530)},
                                                                  floats(SHAPE(107, 530)),
                                                                  floats(SHAPE(107))}});
    }
    for (int i = 0; i < COUNT_OF(exercises); i++) {
        struct exercise *alone = &exercises[i][0], *batch = &exercises[i][1];
        for (int input = 0; alone->in[input]; input++)
            memcpy(alone->in[input], batch->in[input], tensor_bytes(&alone->op.inputs[input]));
        judge->reference = judge->candidate;
        judge_exercise(judge, alone);
        judge_exercise(judge, batch);
        judge->reference = reference;
        judge_expect(judge, alone,
                     memcmp(alone->out[0], batch->out[0], tensor_bytes(alone->op.outputs)) == 0,
                     "give a row the bits that it gets in a batch");
        exercise_free(alone);
        exercise_free(batch);
    }
}

static void carries(struct judge *judge, struct tensor_desc state, bool halted)
{
    for (int ends = 0; ends <= 1; ends++) {
        struct exercise exercise = exercise_new(
            judge, (struct op){OP_CARRY,
                               .inputs = {state, RECORD(step_scalars), RECORD(step_report)},
                               {state}});
        ((struct step_scalars *)exercise.in[1])->ends_streams = ends;
        ((struct step_report *)exercise.in[2])->halted = halted;
        const float *kept = exercise.out[0], want = halted ? *kept
                                                    : ends ? 0
                                                           : *(float *)exercise.in[0];
        judge_exercise(judge, &exercise);
        judge_expect(judge, &exercise, *kept == want, "carry a state unless halted or ended");
        exercise_free(&exercise);
    }
}

void judge_sequences(struct judge *judge, enum dtype dtype)
{
    embeddings(judge, dtype);
    recurrences(judge, dtype, OP_LSTM);
    recurrences(judge, dtype, OP_GRU);
    if (!judge->candidate->is_gpu)
        alone_and_in_a_batch(judge, dtype);
    for (int halted = 0; dtype == DTYPE_F32 && halted <= 1; halted++) {
        carries(judge, floats(SHAPE(1, 1, 1)), halted);
        carries(judge, floats(SHAPE(33, 2, 130)), halted);
    }
}
