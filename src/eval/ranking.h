/* Re-identification: each query's gallery, in order of distance, and how well that went. */
#pragma once

#include "base/progress.h"
#include "eval/distances.h"
#include "experiment/spec.h"
#include "metrics/accumulator.h"

/* An image or a tracklet. */
struct reid_item {
    int identity, camera;
    int position; /* in the split, of its first frame */
};

/* The queries, and then the gallery. */
struct reid_set {
    struct matrix features;
    const struct reid_item *items;
    int query_count, identity_count;
};

enum { RANKING_MOST_SHOWN = 100 };

struct ranked_query {
    const struct reid_item *query, *nearest;
    int count;       /* of the nearest */
    int first_match; /* its rank, from 1; or 0 if the gallery has none */
};

/* A zeroed one is not told. */
struct ranking_watcher {
    int count; /* of the nearest that it wants */
    enum status (*see)(void *context, struct ranked_query ranked, struct error *err);
    void *context;
};

struct ranking_options {
    struct backend *backend;
    const struct reid_spec *spec;
    const struct progress *progress;
    struct ranking_watcher watcher;
};

/* Adds STATISTIC_CMC and STATISTIC_QUERY_AP to an accumulator that is empty. It may scale the
 * features. If any is not finite, the scores are NaN. */
enum status ranking_score(const struct reid_set *set, struct ranking_options options,
                          struct accumulator *accumulator, struct error *err);
