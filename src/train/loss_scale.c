#include "train/loss_scale.h"

#include <math.h>

/* Exponents of two. The first and the steps are those of PyTorch's GradScaler. */
enum { FIRST = 16, LEAST = -8, MOST = 24, STEPS_TO_DOUBLE = 2000 };

static int exponent_at(struct loss_scale scale, int64_t step)
{
    int64_t exponent = FIRST - (int64_t)scale.halvings + (step - scale.since) / STEPS_TO_DOUBLE;
    return (int)MAX(MIN(exponent, MOST), LEAST);
}

struct loss_divisors loss_scale_at(struct loss_scale scale, int64_t step)
{
    int exponent = exponent_at(scale, step);
    return (struct loss_divisors){ldexpf(1, -exponent), ldexpf(1, exponent)};
}

bool loss_scale_halve(struct loss_scale *scale, int64_t step)
{
    int exponent = exponent_at(*scale, step);
    *scale = (struct loss_scale){FIRST - (exponent - 1), step};
    return exponent > LEAST;
}
