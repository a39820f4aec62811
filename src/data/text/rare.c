#include "data/text/rare.h"

#include <stdlib.h>

#include "base/macros.h"

/* A word that is used once cannot spare that use. */
enum { FEWEST_USES = 2, MOST_USES = 9 };

static bool is_rare(int uses)
{
    return uses >= FEWEST_USES && uses <= MOST_USES;
}

/* By Good and Turing, new text has about as many unknown words as this has words that are used
 * once. So at most that many are hidden, evenly among the rare ones. */
enum status rare_words_hide(const struct vocabulary *vocabulary, struct tokens *tokens, int count,
                            struct error *err)
{
    int unknown = vocabulary->known_count, once = 0, rare = 0;
    int *uses = calloc((size_t)vocabulary->count, sizeof *uses);
    if (!uses)
        return error_memory(err);
    for (int i = 0; i < count; i++)
        uses[tokens_at(tokens, i)]++;
    for (int word = 0; word < unknown; word++) {
        once += uses[word] == 1;
        rare += is_rare(uses[word]);
    }
    for (int i = 0, credit = 0; i < count && uses[unknown] == 0; i++) {
        int word = tokens_at(tokens, i);
        if (!is_rare(uses[word]))
            continue;
        uses[word] = 0;
        if ((credit += MIN(once, rare)) >= rare) {
            credit -= rare;
            tokens_put(tokens, i, unknown);
        }
    }
    free(uses);
    return STATUS_OK;
}
