/* What a score was taken on. Two scores can be compared only if they are on one footing: the same
 * metric, of the same samples with the same labels. */
#pragma once

#include "data/dataset.h"
#include "metrics/scores.h"

struct footing {
    int metric;
    enum medium_kind medium;
    enum split_kind split;
    int samples, gallery;  /* as in struct scores; no samples if there is no score */
    struct hash_text hash; /* by sample_keys_hash(); empty if the run did not record it */
    /* Of all the run's data. It stands in for the hash, but can show only that two are the same. */
    struct fingerprint data;
    enum protocol protocol; /* of a ranking */
};

/* Whether it is a mean over draws from the gallery, as cuhk03's rankK is. That is another score
 * than the plain one, and counts no whole queries. With METRIC_NONE, whether any of its scores is.
 */
bool footing_is_drawn(const struct footing *footing);

/* What follows the words for such a one; or "". */
const char *footing_qualifier(const struct footing *footing);

/* Of their samples, whatever their metrics. */
enum footing_match { FOOTING_SAME, FOOTING_OTHER, FOOTING_UNKNOWN };
enum footing_match footing_match(const struct footing *a, const struct footing *b);

/* "images", "queries" or "tokens"; and "72 validation images". */
const char *footing_noun(const struct footing *footing);
struct path footing_describe(const struct footing *footing);

/* Footings that are not known to be the same, in the order in which they were met. A zeroed list is
 * empty. */
struct footings {
    struct footing *items;
    size_t count, capacity;
};

/* Its place in the list, to which it is added if it is new. UNSET if it has no samples, or if
 * memory ran out. */
int footings_add(struct footings *footings, const struct footing *footing);
int footings_find(const struct footings *footings, const struct footing *footing);
void footings_free(struct footings *footings);

/* Whether two of them are of one split, so that their scores would be taken for alike. */
bool footings_clash(const struct footings *footings);

/* As footing_describe(), but it tells apart two of one size: "72 other validation images". */
struct path footings_describe(const struct footings *footings, int place);

/* What marks the scores of that place: a to z, and then aa. */
struct formatted footings_letter(int place);
