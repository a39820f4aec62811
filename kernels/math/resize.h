/* Bicubic resizing along one axis, as PyTorch's interpolate() does it with align_corners false. An
 * image's weights are the products of its two axes'. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "kernels/math/inline.h"

struct resize_params {
    int height, width; /* of the result */
    bool antialias;
};

/* The inputs that one output is made from: those from `first`, and before `end`. */
struct resize_taps {
    int first, end, inputs;
    bool antialias;
    float centre, spread, total;
};

/* Keys's kernel, 1981. */
MATH_INLINE float resize_cubic(float distance, float a)
{
    float x = fabsf(distance);
    if (x >= 2.0f)
        return 0.0f;
    return x < 1.0f ? ((a + 2.0f) * x - (a + 3.0f)) * x * x + 1.0f
                    : (((x - 5.0f) * x + 8.0f) * x - 4.0f) * a;
}

/* Antialiasing leaves out what lies past an edge. Without it, the edge's own value stands there. */
MATH_INLINE float resize_weight(const struct resize_taps *taps, int input)
{
    float distance = (float)input - taps->centre;
    if (taps->antialias)
        return resize_cubic(distance / taps->spread, -0.5f) / taps->total;
    float weight = 0.0f;
    for (int step = input == 0 ? -2 : 0; step <= (input == taps->inputs - 1 ? 2 : 0); step++)
        weight += resize_cubic(distance + (float)step, -0.75f);
    return weight;
}

MATH_INLINE struct resize_taps resize_taps_of(int output, int inputs, int outputs, bool antialias)
{
    float scale = (float)inputs / (float)outputs, centre = scale * ((float)output + 0.5f) - 0.5f;
    float spread = antialias && scale > 1.0f ? scale : 1.0f, total = 0.0f;
    int first = (int)ceilf(centre - 2.0f * spread), end = (int)floorf(centre + 2.0f * spread) + 1;
    struct resize_taps taps = {first < 0 ? 0 : first,
                               end > inputs ? inputs : end,
                               inputs,
                               antialias,
                               centre,
                               spread,
                               1.0f};
    for (int input = taps.first; antialias && input < taps.end; input++)
        total += resize_weight(&taps, input);
    taps.total = antialias ? total : 1.0f;
    return taps;
}
