/* Attention. */
#include <math.h>

#include "proof/suite/judge.h"

/* Tokens and a head's channels straddle the tiles. Large scores would overflow a bare exp();
 * they are made of quarters, since otherwise rounding them would be the greatest error. */
static void attentions(struct judge *judge, enum dtype dtype, bool is_causal)
{
    static const struct {
        int batch, tokens, heads, channels;
        bool is_large;
    } cases[] = {
        {1, 1, 1, 1},    {2, 5, 3, 4},    {3, 17, 2, 9},  {2, 50, 3, 64},
        {1, 197, 2, 32}, {1, 33, 1, 256}, {1, 530, 1, 8}, {2, 20, 2, 16, true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct tensor_desc qkv = {
            dtype, SHAPE(cases[i].batch, cases[i].tokens, 3 * cases[i].heads * cases[i].channels)};
        struct exercise exercise = exercise_new(
            judge, (struct op){OP_ATTENTION, {.attention = {cases[i].heads, is_causal}}, {qkv}});
        for (size_t at = 0; cases[i].is_large && at < tensor_count(&qkv); at++)
            tensor_store(dtype, exercise.in[0], at,
                         at % 16 == 0 && at % 96 < 64
                             ? 20
                             : round(4 * tensor_load(dtype, exercise.in[0], at)) / 4);
        judge_with_gradients(judge, &exercise);
    }
}

void judge_attention(struct judge *judge, enum dtype dtype)
{
    attentions(judge, dtype, false);
    attentions(judge, dtype, true);
}
