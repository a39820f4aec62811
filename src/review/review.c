#include "review/review.h"

#include <math.h>
#include <stdlib.h>

/* An untrained model gets half of all labels wrong, which may be a thousand for each image. */
enum { BOUNDED_CASES = 250000, LEAST_OF_IMAGE = 4 };

void review_begin(struct review *review, enum review_kind kind, const struct dataset *dataset,
                  const struct split *split)
{
    bool is_bounded = review->is_bounded;
    review_free(review);
    *review = (struct review){is_bounded, dataset, split, kind};
}

void review_free(struct review *review)
{
    free(review->cases);
    free(review->queries);
    *review = (struct review){0};
}

enum status review_add(struct review *review, struct review_case found, struct error *err)
{
    if (!memory_reserve(&review->cases, &review->capacity, review->count + 1, sizeof found))
        return error_memory(err);
    review->cases[review->count++] = found;
    return STATUS_OK;
}

enum status review_add_query(struct review *review, struct review_case found,
                             struct review_query query, struct error *err)
{
    if (!memory_reserve(&review->queries, &review->query_capacity, review->count + 1, sizeof query))
        return error_memory(err);
    review->queries[review->count] = query;
    return review_add(review, found, err);
}

float review_certainty(const struct review_case *found)
{
    if (isnan(found->probability))
        return 0;
    return found->predicted == UNSET ? 1 - found->probability : found->probability;
}

static int compare_surest_first(const void *a, const void *b)
{
    const struct review_case *one = a, *other = b;
    float mine = review_certainty(one), theirs = review_certainty(other);
    return mine != theirs ? (mine < theirs) - (mine > theirs)
                          : MAX(one->truth, one->predicted) - MAX(other->truth, other->predicted);
}

void review_end_image(struct review *review, size_t first)
{
    size_t count = review->count - first;
    size_t most = (size_t)MAX(BOUNDED_CASES / review->split->count, LEAST_OF_IMAGE);
    if (!review->is_bounded || count <= most)
        return;
    qsort(review->cases + first, count, sizeof *review->cases, compare_surest_first);
    review->count = first + most;
    review->left_out += (int64_t)(count - most);
}
