/* Making a validation split of part of the training one. */
#pragma once

#include "data/families.h"

#define HOLD_OUT_USUAL_FRACTION 0.1

/* What each way of filling the data set's `is_held` is given. */
struct hold_out {
    struct dataset *dataset;
    const struct data_spec *spec;
    const struct pictures *seen; /* by the starting weights, and so not to be held out */
    /* For each sample, the side that it must be on; or NULL. Only the open ones are dealt out. */
    enum hold_side *sides;
    struct families families;
    struct pool pool;
};

static inline bool hold_out_is_open(const struct hold_out *hold_out, int position)
{
    return !hold_out->sides || hold_out->sides[position] == SIDE_OPEN;
}

/* A share of each class, with no copies or groups parted. */
enum status hold_out_by_class(struct hold_out *hold_out, struct error *err);
