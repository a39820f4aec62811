#include "tests/conformance/sequences.h"

#include <math.h>
#include <string.h>

/* In a short table a row recurs up to hundreds of times, and in a long one most are not used. */
static void embeddings(struct judge *judge, enum dtype dtype)
{
    static const struct {
        int streams, tokens, entries, channels;
    } cases[] = {{1, 1, 1, 1},    {2, 7, 3, 17},  {3, 5, 900, 16}, {9, 64, 65, 40},
                 {2, 9, 11, 530}, {5, 131, 3, 8}, {4, 96, 1, 5},   {3, 30, 7, 131}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct tensor_desc tokens = {DTYPE_I32, SHAPE(cases[i].streams, cases[i].tokens)};
        struct trial trial = trial_new(
            judge, (struct op){OP_EMBEDDING,
                               {.convert_to = dtype},
                               {tokens, floats(SHAPE(cases[i].entries, cases[i].channels))}});
        fill_below(judge, trial.in[0], (int)tensor_count(&tokens), cases[i].entries);
        judge_with_gradients(judge, &trial);
    }
}

struct recurrence_case {
    int streams, tokens, width;
    bool saturates;
};

/* Weights are as small as a model's, or else the state would be chaotic. */
static struct trial recurrence(struct judge *judge, enum dtype dtype, enum op_kind kind,
                               struct recurrence_case sizes, bool saves)
{
    const int shares = (kind == OP_LSTM ? LSTM_GATES : GRU_GATES) * sizes.width;
    const int states = kind == OP_LSTM ? LSTM_STATES : GRU_STATES;
    struct tensor_desc gates = {dtype, SHAPE(sizes.streams, sizes.tokens, shares)};
    struct trial trial = trial_new(
        judge, (struct op){kind,
                           {.saves = saves},
                           {gates, floats(SHAPE(shares, sizes.width)), floats(SHAPE(shares)),
                            floats(SHAPE(sizes.streams, states, sizes.width))}});
    for (int i = 0; i < shares * sizes.width; i++)
        ((float *)trial.in[RECURRENCE_WEIGHTS])[i] *= 0.6f / sqrtf((float)sizes.width);
    for (size_t i = 0; sizes.saturates && i < tensor_count(&gates); i += 2)
        tensor_store(dtype, trial.in[RECURRENCE_GATES], i, 100 * random_normal(&judge->random));
    return trial;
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
        struct trial trial = recurrence(judge, dtype, kind, cases[i], true);
        judge_with_gradients(judge, &trial);
        trial = recurrence(judge, dtype, kind, cases[i], false);
        judge_trial(judge, &trial);
        trial_free(&trial);
    }
    /* The divergence guard relies on a NaN in any gate reaching the stream's last output. */
    const struct recurrence_case small = {1, 3, 5};
    for (int gate = 0; gate < (kind == OP_LSTM ? LSTM_GATES : GRU_GATES); gate++) {
        struct trial trial = recurrence(judge, dtype, kind, small, true);
        tensor_store(dtype, trial.in[RECURRENCE_GATES], (size_t)gate * (size_t)small.width,
                     (double)NAN);
        judge_trial(judge, &trial);
        assert_true(
            isnan(tensor_load(dtype, trial.out[RECURRENCE_Y], tensor_count(trial.op.outputs) - 1)));
        judge_with_gradients(judge, &trial);
    }
}

/* A CPU packs no weights for a single row, which must still get the bits that it gets in a batch.
 * Here the candidate is its own reference, and so leaves its outputs in the trials. */
static void alone_and_in_a_batch(struct judge *judge, enum dtype dtype)
{
    struct judge itself = {judge->candidate, judge->candidate, judge->random};
    struct trial trials[2][2];
    for (int rows = 1; rows <= 2; rows++) {
        trials[0][rows - 1] =
            recurrence(judge, dtype, OP_GRU, (struct recurrence_case){rows, 2, 275}, false);
        trials[1][rows - 1] =
            trial_new(judge, (struct op){OP_LINEAR, .inputs = {{dtype, SHAPE(rows, 530)},
                                                               floats(SHAPE(107, 530)),
                                                               floats(SHAPE(107))}});
    }
    for (int i = 0; i < COUNT_OF(trials); i++) {
        struct trial *alone = &trials[i][0], *batch = &trials[i][1];
        for (int input = 0; alone->in[input]; input++)
            memcpy(alone->in[input], batch->in[input], tensor_bytes(&alone->op.inputs[input]));
        judge_trial(&itself, alone);
        judge_trial(&itself, batch);
        assert_memory_equal(alone->out[0], batch->out[0], tensor_bytes(alone->op.outputs));
        trial_free(alone);
        trial_free(batch);
    }
}

static void carries(struct judge *judge, struct tensor_desc state, bool halted)
{
    for (int ends = 0; ends <= 1; ends++) {
        struct trial trial = trial_new(
            judge, (struct op){OP_CARRY,
                               .inputs = {state, RECORD(step_scalars), RECORD(step_report)},
                               {state}});
        ((struct step_scalars *)trial.in[1])->ends_streams = ends;
        ((struct step_report *)trial.in[2])->halted = halted;
        const float *kept = trial.out[0], want = halted ? *kept : ends ? 0 : *(float *)trial.in[0];
        judge_trial(judge, &trial);
        assert_true(*kept == want);
        trial_free(&trial);
    }
}

void judge_sequences(struct judge *judge)
{
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_BF16; dtype++) {
        embeddings(judge, dtype);
        recurrences(judge, dtype, OP_LSTM);
        recurrences(judge, dtype, OP_GRU);
        if (!judge->candidate->is_gpu)
            alone_and_in_a_batch(judge, dtype);
    }
    for (int halted = 0; halted <= 1; halted++) {
        carries(judge, floats(SHAPE(1, 1, 1)), halted);
        carries(judge, floats(SHAPE(33, 2, 130)), halted);
    }
}
