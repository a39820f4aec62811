/* The worst of an evaluation, for a person to look at: the most confident mistakes, or the queries
 * whose first match ranks lowest. It is a plain value. */
#pragma once

#include "eval/judge.h"

enum { REVIEW_MOST_CASES = 24, REVIEW_NEAREST = 10, REVIEW_PICTURE_SIDE = 32 };

/* Set the first three members, and leave the rest zero. */
struct review {
    const struct dataset *dataset;
    const struct split *split;
    bool is_binary; /* its logits are each a class's own */
    int count;
    struct review_case {
        double badness;
        int position;
        int truth, predicted; /* of multi-label data, one of them is UNSET */
        double probability;
        int nearest_count, nearest[REVIEW_NEAREST];
    } cases[REVIEW_MOST_CASES]; /* the worst first */
};

/* Makes the judgement fill it. */
void review_attend(struct review *review, struct judgement *judgement);

/* The member `cases`: each with its `file`, `truth`, `predicted`, `chance` and `picture`, or for a
 * query its `first_match` and `nearest`, each with `match`. A picture has a `width`, and its rows
 * of `rgb` in hexadecimal. */
void review_write(const struct review *review, struct json_writer *writer);
