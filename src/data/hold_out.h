/* Making a validation split of part of the training one. */
#pragma once

#include "data/families.h"

#define HOLD_OUT_USUAL_FRACTION 0.1

/* What each way of filling the data set's `is_held` is given. */
struct hold_out {
    struct dataset *dataset;
    const struct data_spec *spec;
    const struct pictures *seen; /* by the starting weights, and so not to be held out */
    struct families families;
    struct pool pool;
};

/* A share of each class, with no copies or groups parted. */
enum status hold_out_by_class(struct hold_out *hold_out, struct error *err);
