/* What the CPU's and the GPU's kernels are both given, here and in the rules' own headers.
 * Activations are `void *`: bf16 if the arguments say so, else f32. Arithmetic is always f32. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "kernels/math/activation.h"
#include "kernels/math/dropout.h"
#include "kernels/math/loss.h"
#include "kernels/math/optimizer.h"
#include "kernels/math/pixels.h"
#include "kernels/math/quantize.h"
#include "kernels/math/resize.h"
#include "kernels/math/triplet.h"
#include "kernels/math/unit.h"
#include "kernels/math/window.h"

/* y = f(x, other), over `count` elements. */
struct map_args {
    size_t count;
    bool bf16;
    const void *x, *other;
    void *y;
};

/* What batch norm finds of a batch. */
struct norm_statistics {
    float *saved;           /* [2, channels]: mean, 1 / deviation */
    float *mean, *variance; /* the variance is unbiased */
};
