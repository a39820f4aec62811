/* An evaluation as it is handed to whoever shows it: its scores, its cases, and where their images
 * are. A run keeps some under views/, and `stoker eval` makes one of any model.
 *
 * Its bytes are a line of JSON, which is the head; the cases; any queries; and two strings for each
 * image of the split. The first is its name in a table of fixes. The second is what
 * dataset_sample_name() gives, or is empty where that is the first, taken from the data's `home`.
 * The form belongs to this release alone, and whatever else is met is refused. */
#pragma once

#include "metrics/scores.h"
#include "review/review.h"
#include "tensor/variant.h"

/* Which weights were scored, and on what. */
struct casebook_key {
    int64_t step; /* UNSET if they are no checkpoint's */
    enum variant variant;
    int split; /* UNSET for all of some data that has no splits */
};

static inline bool casebook_key_equal(struct casebook_key a, struct casebook_key b)
{
    return a.step == b.step && a.variant == b.variant && a.split == b.split;
}

struct casebook_contents {
    struct casebook_key key;
    bool by_hand;
    const char *precision;               /* in which it was computed */
    const struct experiment *experiment; /* whose data says how the images are read */
    const struct accumulator *accumulator;
    const struct review *review;
};

/* The two halves of its bytes. The second is the same for every evaluation of a split. */
void casebook_write_cases(struct casebook_contents contents, struct text *bytes);
void casebook_write_images(const struct review *review, struct text *bytes);

/* A zeroed one is empty. Every number in its cases has been checked against its lists. */
struct casebook {
    struct json *head;
    struct casebook_key key;
    bool has_only_scores; /* it was made of a head alone */
    enum review_kind kind;
    const char **labels; /* classes, or identities */
    int label_count;
    struct review_case *cases;
    struct review_query *queries;
    int count;
    struct path home;
    const char **images;
    int image_count;
    struct pool pool;
};

/* Each replaces what the casebook held, and after a failure leaves it empty. The last takes the
 * scores and tables of an evaluation as a summary or a checkpoint has them, which may be NULL. */
enum status casebook_parse(struct casebook *book, const struct text *bytes, struct error *err);
enum status casebook_read(struct casebook *book, const char *path, struct error *err);
enum status casebook_of_scores(struct casebook *book, const struct json *scores,
                               enum split_kind split, struct error *err);
void casebook_free(struct casebook *book);

/* NULL for UNSET. */
static inline const char *casebook_label(const struct casebook *book, int label)
{
    return label >= 0 && label < book->label_count ? book->labels[label] : NULL;
}

/* As dataset_sample_name(). The name by which a table of fixes knows it is book->images[image]. */
struct path casebook_file(const struct casebook *book, int image);

/* With a `predicted` class, one cell of the confusion matrix. Otherwise the mistakes that concern
 * the class `truth`, or if that is UNSET too, all of them. */
struct casebook_filter {
    int truth, predicted;
};

#define CASEBOOK_ALL_MISTAKES ((struct casebook_filter){UNSET, UNSET})

/* Some cases, by their numbers. A zeroed one is empty. */
struct case_list {
    struct listed_case {
        int number;
        float badness;
    } * items; /* the caller frees them */
    size_t capacity;
    int count;
};

/* The worst come first: the surest of mistakes, and the least sure of right answers. */
enum status casebook_select(const struct casebook *book, struct casebook_filter filter,
                            struct case_list *list, struct error *err);
