/* The batch-hard triplet loss (Hermans, Beyer and Leibe, 2017), a row at a time: first each anchor
 * picks its rows, and then each row gathers its gradient, so that no two write to one place. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "kernels/math/inline.h"
#include "kernels/math/step.h"

/* An anchor's picks: the two rows, by how much it pulls at each, and its share of the loss. */
enum { PICK_POSITIVE, PICK_NEGATIVE, PICK_PULL, PICK_PUSH, PICK_LOSS, PICK_WIDTH };

struct triplet_params {
    int first_row; /* of these features within the batch */
    float margin;
    float row_share; /* what one anchor counts for, the loss's weight included */
};

/* With `labels`, which cover the whole batch, y is the picks. With `picks` it is the gradient. */
struct triplet_args {
    struct triplet_params params;
    int rows, columns;
    const float *x;
    const int32_t *labels;
    const float *picks;
    float *y;
    struct step_report *report; /* or NULL */
};

MATH_INLINE const float *triplet_features(const struct triplet_args *args, int row)
{
    return args->x + (size_t)row * (size_t)args->columns;
}

MATH_INLINE float triplet_square(const struct triplet_args *args, int first, int second)
{
    const float *a = triplet_features(args, first), *b = triplet_features(args, second);
    float square = 0.0f;
    for (int i = 0; i < args->columns; i++)
        square += (a[i] - b[i]) * (a[i] - b[i]);
    return square;
}

#define TRIPLET_LEAST_SQUARE 1e-12f

/* An anchor's hardest rows so far, and the squares of their distances. */
struct triplet_rows {
    int positive, negative;
    float farthest, nearest;
};

/* An anchor is a positive of its own. One that has no negative costs nothing. */
MATH_INLINE struct triplet_rows triplet_no_rows(int anchor)
{
    struct triplet_rows rows = {anchor, anchor, TRIPLET_LEAST_SQUARE, INFINITY};
    return rows;
}

MATH_INLINE void triplet_consider(const struct triplet_args *args, int anchor, int row,
                                  float square, struct triplet_rows *rows)
{
    const int32_t *labels = args->labels + args->params.first_row;
    if (labels[row] == labels[anchor] && square > rows->farthest) {
        rows->farthest = square;
        rows->positive = row;
    } else if (labels[row] != labels[anchor] && square < rows->nearest) {
        rows->nearest = square;
        rows->negative = row;
    }
}

MATH_INLINE void triplet_write_pick(const struct triplet_args *args, int anchor,
                                    struct triplet_rows rows)
{
    const float least = TRIPLET_LEAST_SQUARE, share = args->params.row_share;
    float farthest = rows.farthest, nearest = rows.nearest;
    float excess = sqrtf(farthest) - sqrtf(nearest < least ? least : nearest) + args->params.margin;
    float *pick = args->y + (size_t)anchor * PICK_WIDTH;
    pick[PICK_POSITIVE] = (float)rows.positive;
    pick[PICK_NEGATIVE] = (float)rows.negative;
    pick[PICK_PULL] = excess > 0.0f && rows.positive != anchor ? share / sqrtf(farthest) : 0.0f;
    pick[PICK_PUSH] = excess > 0.0f && nearest > least ? -share / sqrtf(nearest) : 0.0f;
    pick[PICK_LOSS] = excess > 0.0f ? share * excess : 0.0f;
}

MATH_INLINE void triplet_pick(const struct triplet_args *args, int anchor)
{
    struct triplet_rows rows = triplet_no_rows(anchor);
    for (int row = 0; row < args->rows; row++)
        triplet_consider(args, anchor, row, triplet_square(args, anchor, row), &rows);
    triplet_write_pick(args, anchor, rows);
}

MATH_INLINE void triplet_add(const struct triplet_args *args, int row, int other, float factor)
{
    const float *own = triplet_features(args, row), *theirs = triplet_features(args, other);
    float *gradient = args->y + (size_t)row * (size_t)args->columns;
    for (int i = 0; i < args->columns; i++)
        gradient[i] += factor * (own[i] - theirs[i]);
}

/* The first row also adds the loss to the report. */
MATH_INLINE void triplet_gather(const struct triplet_args *args, int row)
{
    float loss = 0.0f;
    for (int i = 0; i < args->columns; i++)
        args->y[(size_t)row * (size_t)args->columns + (size_t)i] = 0.0f;
    for (int anchor = 0; anchor < args->rows; anchor++) {
        const float *pick = args->picks + (size_t)anchor * PICK_WIDTH;
        for (int side = 0; side < 2; side++) {
            int picked = (int)pick[PICK_POSITIVE + side];
            if (anchor == row || picked == row)
                triplet_add(args, row, anchor == row ? picked : anchor, pick[PICK_PULL + side]);
        }
        loss += pick[PICK_LOSS];
    }
    if (row == 0 && args->report)
        args->report->loss += loss;
}

MATH_INLINE void triplet_row(const struct triplet_args *args, int row)
{
    if (args->labels)
        triplet_pick(args, row);
    else
        triplet_gather(args, row);
}
