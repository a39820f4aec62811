/* The worst of an evaluation, for a person to look at. The task says which those are, and why. It
 * is a plain value. */
#pragma once

#include "base/json_writer.h"
#include "data/dataset.h"

enum { REVIEW_MOST_CASES = 24, REVIEW_NEAREST = 10, REVIEW_PICTURE_SIDE = 32 };
enum { REVIEW_PROMPT_BYTES = 512, REVIEW_SAMPLE_BYTES = 4096 };

struct review_case {
    double badness;
    int position; /* in the split */
    /* The rest is for the task to use. */
    int truth, predicted;
    double probability;
    int nearest_count, nearest[REVIEW_NEAREST];
};

struct review_writer {
    const struct review *review;
    struct json_writer *json;
    struct image_tools tools;
    struct image seen, small;
    struct text hex;
};

/* Adds the task's own members to a case. */
typedef void review_case_writer(const struct review_case *found, struct review_writer *writer);

/* Set the first three members, and leave the rest zero. */
struct review {
    const struct dataset *dataset;
    const struct split *split;
    review_case_writer *write_case;
    int count;
    struct review_case cases[REVIEW_MOST_CASES]; /* the worst first */
    /* Or how the model continues a text, in words that are safe to print. */
    char prompt[REVIEW_PROMPT_BYTES], sample[REVIEW_SAMPLE_BYTES];
};

/* Whether a case so bad would be kept. Here and in the next, `review` may be NULL. */
bool review_wants(const struct review *review, double badness);
void review_offer(struct review *review, struct review_case found);

/* The member `cases`: each with its sample, the `image` that a table of fixes knows it as, and what
 * the task adds. And any `prompt` and `sample`. */
void review_write(const struct review *review, struct json_writer *json);

/* The members `file` and `picture`, which has a `width`, and its rows of `rgb` in hexadecimal. */
void review_write_sample(struct review_writer *writer, int position);
