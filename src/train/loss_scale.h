/* In f16, small gradients vanish unless the loss is multiplied up, and large ones overflow if it is
 * multiplied too far. So the scale doubles now and then, and is halved whenever a gradient
 * overflows. That step is then made again, and so no update is ever skipped. */
#pragma once

#include "state/state.h"

/* As the host writes them for a step. OP_COMBINE divides, so the first scales and the second undoes
 * that. */
struct loss_divisors {
    float scaling, unscaling;
};

struct loss_divisors loss_scale_at(struct loss_scale scale, int64_t step);

/* For a step that has overflowed. False if the scale is so small that it cannot be the cause. */
bool loss_scale_halve(struct loss_scale *scale, int64_t step);
