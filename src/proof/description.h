/* An op in words, with all that decides which code runs it. Ops that differ only in a number that
 * is calculated with, such as a rate or a seed, have one description. */
#pragma once

#include "ops/backend.h"

struct description {
    char text[512];
};

/* As "conv 3x3 stride 1 padding 1 of BF16 [8, 32, 32, 16], F32 [16, 3, 3, 16] to BF16 [...]". */
struct description description_of(const struct backend *backend, const struct op *op);
