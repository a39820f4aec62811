/* What a model makes of one image, for whoever writes that down. All is borrowed. */
#pragma once

#include "inference/saved_model.h"
#include "sorting/sorted.h"

struct verdict {
    const struct saved_model *saved;
    const char *file;
    const float *logits;
    const struct guess *guesses; /* the likeliest first */
    int guess_count;
    int shown; /* of those, as --topk has it: at least 1 */
};

/* Whether each class has a probability of its own, and so an image may have several. */
static inline bool verdict_is_multiple(const struct saved_model *saved)
{
    return loss_is_binary(&saved->experiment->loss);
}

/* Of such a model: whether the class's probability is at least a half. */
static inline bool verdict_affirms(const struct verdict *verdict, int class)
{
    return verdict_is_multiple(verdict->saved) && verdict->logits[class] >= 0;
}
