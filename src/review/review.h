/* What a model answered for each image of a split, kept for a person to look at. The task says what
 * a case is. It holds no names and no pixels, so gathering it costs an evaluation next to nothing.
 */
#pragma once

#include "data/dataset.h"

enum { REVIEW_NEAREST = 10, REVIEW_PROMPT_BYTES = 512, REVIEW_SAMPLE_BYTES = 4096 };

enum review_kind {
    REVIEW_NO_CASES,
    REVIEW_CLASSES, /* one for each image, right or wrong */
    REVIEW_LABELS,  /* one for each label that was missed, or is not there */
    REVIEW_QUERIES, /* one for each query whose nearest is of another identity */
    REVIEW_KINDS
};

/* These two are stored as they lie in memory. Images go by their position in the split. */
struct review_case {
    int32_t image;
    int32_t truth, predicted; /* one of them may be UNSET */
    float probability; /* of what was predicted, or else of the truth; NaN if there is none */
};

struct review_query {
    int32_t first_match; /* its rank, from 1 */
    int32_t nearest_count, nearest[REVIEW_NEAREST];
    uint32_t matches; /* a bit for each of those */
};

/* A zeroed one is empty. */
struct review {
    bool is_bounded; /* where labels are many, it keeps only the worst few of each image */
    const struct dataset *dataset;
    const struct split *split;
    enum review_kind kind;
    struct review_case *cases;
    struct review_query *queries; /* one for each case, or NULL */
    size_t count, capacity, query_capacity;
    int64_t left_out;
    /* Or how the model continues a text, in words that are safe to print. */
    char prompt[REVIEW_PROMPT_BYTES], sample[REVIEW_SAMPLE_BYTES];
};

/* Empties it for another evaluation. It stays bounded if it was. */
void review_begin(struct review *review, enum review_kind kind, const struct dataset *dataset,
                  const struct split *split);
void review_free(struct review *review);

enum status review_add(struct review *review, struct review_case found, struct error *err);
enum status review_add_query(struct review *review, struct review_case found,
                             struct review_query query, struct error *err);

/* For a task that has several cases an image: those from `first` on are all that one image has. */
void review_end_image(struct review *review, size_t first);

/* How sure the model was of what it said, be that a class or that a label is not there. */
float review_certainty(const struct review_case *found);
