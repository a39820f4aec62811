/* A product of matrices in the host's memory, for arithmetic that is no part of a model. It works
 * on the caller's thread alone, so any number of threads may call it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Its rows lie one after another. */
struct plain_factor {
    const float *values;
    int rows, columns;
    bool is_transposed; /* before it is multiplied */
};

/* out = a b; or with `adds`, out += a b. */
enum status plain_product(struct plain_factor a, struct plain_factor b, bool adds, float *out,
                          struct error *err);
