/* What a recurrence does between its products: kernels/math/cell.h, a vector of units at a time. */
#pragma once

#include "kernels/cpu/team.h"
#include "kernels/cpu/vector.h"

/* Some hidden units of one stream, at one token. The arrays are that stream's. */
struct cells {
    const struct recurrence_args *args;
    size_t row; /* of the token, among all the streams' */
    struct span units;
    float *state;          /* by enum cell_state; backwards, its gradient by way of no weight */
    const float *products; /* the hidden state's share of each gate; backwards, h's gradient */
    size_t run;            /* from one gate's products to the next's */
    float *factors;        /* for the next product: h; backwards, the gradient of those shares */
};

#define cells_advance FOR_ISA(cells_advance)
#define cells_retreat FOR_ISA(cells_retreat)

void cells_advance(const struct cells *cells);
void cells_retreat(const struct cells *cells);
