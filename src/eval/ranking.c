#include "eval/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "eval/rerank.h"

enum { DRAWS = 10 };

struct place {
    float distance;
    int index; /* in the gallery, which settles ties */
};

struct ranking {
    const struct reid_set *set;
    struct ranking_options options;
    const struct reid_item *gallery;
    int size;
    int *members, *starts; /* the gallery's, an identity after another */
    struct place *matches;
    int *ahead; /* for each match, the misses between it and the match before */
    struct distances distances;
    struct reranker *reranker;
    struct pool pool;
};

static bool precedes(struct place a, struct place b)
{
    return a.distance < b.distance || (a.distance == b.distance && a.index < b.index);
}

static int in_order(const void *a, const void *b)
{
    return precedes(*(const struct place *)a, *(const struct place *)b) ? -1 : 1;
}

/* Drops the query's identity as its own camera saw it, and gives how many matches are left. */
static int find_matches(struct ranking *ranking, const struct reid_item *query, float *distances)
{
    int count = 0;
    for (int i = ranking->starts[query->identity]; i < ranking->starts[query->identity + 1]; i++) {
        int index = ranking->members[i];
        if (ranking->gallery[index].camera == query->camera)
            distances[index] = INFINITY;
        else
            ranking->matches[count++] = (struct place){distances[index], index};
    }
    qsort(ranking->matches, (size_t)count, sizeof *ranking->matches, in_order);
    return count;
}

/* The gallery is never sorted: each miss is only placed among the matches. */
static void place_misses(struct ranking *ranking, const struct reid_item *query,
                         const float *distances, int count)
{
    for (int i = 0; i < count; i++)
        ranking->ahead[i] = 0;
    for (int index = 0; index < ranking->size; index++) {
        struct place miss = {distances[index], index};
        if (!precedes(miss, ranking->matches[count - 1]) ||
            ranking->gallery[index].identity == query->identity)
            continue;
        int low = 0;
        for (int high = count - 1; low < high;) {
            int middle = (low + high) / 2;
            if (precedes(miss, ranking->matches[middle]))
                high = middle;
            else
                low = middle + 1;
        }
        ranking->ahead[low]++;
    }
}

/* CUHK03's protocol: in each draw, the gallery has one image of each identity. */
static void count_draws(const struct ranking *ranking, int row, const float *distances, int count,
                        struct accumulator *accumulator)
{
    for (int draw = 0; draw < DRAWS; draw++) {
        struct random random =
            random_stream(random_key(0, RANDOM_GALLERY, 0), (uint64_t)draw, (uint32_t)row);
        struct place match = ranking->matches[random_below(&random, count)];
        int misses = 0;
        for (int identity = 0; identity < ranking->set->identity_count; identity++) {
            int first = ranking->starts[identity], size = ranking->starts[identity + 1] - first;
            if (size == 0 || identity == ranking->set->items[row].identity)
                continue;
            int index = ranking->members[first + random_below(&random, size)];
            misses += precedes((struct place){distances[index], index}, match);
        }
        accumulator_add_rank(accumulator, misses);
    }
}

static enum status show(const struct ranking *ranking, const struct reid_item *query,
                        const float *distances, int first_match, struct error *err)
{
    struct ranking_watcher watcher = ranking->options.watcher;
    struct reid_item nearest[RANKING_MOST_SHOWN];
    int places[RANKING_MOST_SHOWN];
    int count = distances_nearest(distances, ranking->size, places, watcher.count);
    for (int i = 0; i < count; i++)
        nearest[i] = ranking->gallery[places[i]];
    return watcher.see(watcher.context, (struct ranked_query){query, nearest, count, first_match},
                       err);
}

static enum status score_query(struct ranking *ranking, int row, struct accumulator *accumulator,
                               struct error *err)
{
    const struct reid_item *query = &ranking->set->items[row];
    float *distances;
    TRY(distances_from(&ranking->distances, row, &distances, err));
    if (ranking->reranker)
        reranker_apply(ranking->reranker, row, distances);
    distances += ranking->set->query_count;
    int count = find_matches(ranking, query, distances);
    if (count > 0)
        place_misses(ranking, query, distances, count);
    if (ranking->options.watcher.see)
        TRY(show(ranking, query, distances, count > 0 ? 1 + ranking->ahead[0] : 0, err));
    if (count == 0) {
        accumulator->skipped++;
        return STATUS_OK;
    }
    accumulator_begin_unit(accumulator, (uint64_t)row);
    accumulator->sums.samples++;
    accumulator->averaged++;
    for (int hits = 1, rank = 0; hits <= count; hits++) {
        rank += ranking->ahead[hits - 1] + 1;
        accumulator->average_precisions += (double)hits / rank / count;
    }
    if (ranking->options.spec->protocol == PROTOCOL_CUHK03)
        count_draws(ranking, row, distances, count, accumulator);
    else
        accumulator_add_rank(accumulator, ranking->ahead[0]);
    return STATUS_OK;
}

static enum status index_gallery(struct ranking *ranking, struct error *err)
{
    size_t size = (size_t)ranking->size;
    int identities = ranking->set->identity_count;
    int *starts = ranking->starts = pool_alloc(&ranking->pool, (size_t)identities + 1, sizeof(int));
    ranking->members = pool_alloc(&ranking->pool, size, sizeof(int));
    ranking->ahead = pool_alloc(&ranking->pool, size, sizeof(int));
    ranking->matches = pool_alloc(&ranking->pool, size, sizeof *ranking->matches);
    if (!starts || !ranking->members || !ranking->ahead || !ranking->matches)
        return error_memory(err);
    for (int i = 0; i < ranking->size; i++)
        starts[ranking->gallery[i].identity]++;
    for (int identity = 1; identity <= identities; identity++)
        starts[identity] += starts[identity - 1];
    for (int i = ranking->size - 1; i >= 0; i--)
        ranking->members[--starts[ranking->gallery[i].identity]] = i;
    return STATUS_OK;
}

static enum status score_all(struct ranking *ranking, struct accumulator *accumulator,
                             struct error *err)
{
    const struct reid_set *set = ranking->set;
    struct ranking_options options = ranking->options;
    TRY(index_gallery(ranking, err));
    TRY(distances_open(&ranking->distances, options.backend, set->features, err));
    if (options.spec->rerank.enabled)
        TRY(reranker_new(&ranking->distances, &options.spec->rerank, options.progress,
                         &ranking->reranker, err));
    for (int row = 0; row < set->query_count; row++) {
        TRY(progress_report(options.progress, "ranking", row, set->query_count, err));
        TRY(score_query(ranking, row, accumulator, err));
    }
    return STATUS_OK;
}

/* Between rows of length 1, the squared distance is twice the cosine distance. False if a square is
 * not finite. */
static bool prepare_features(struct matrix features, bool normalises)
{
    for (int row = 0; row < features.rows; row++) {
        float *values = matrix_row(features, row);
        double square = 0;
        for (int i = 0; i < features.columns; i++)
            square += (double)values[i] * (double)values[i];
        if (!isfinite((float)(4 * square)))
            return false;
        for (int i = 0; normalises && i < features.columns; i++)
            values[i] = (float)((double)values[i] / fmax(sqrt(square), 1e-12));
    }
    return true;
}

enum status ranking_score(const struct reid_set *set, struct ranking_options options,
                          struct accumulator *accumulator, struct error *err)
{
    struct ranking ranking = {set, options, set->items + set->query_count,
                              set->features.rows - set->query_count};
    struct sample_sums *sums = &accumulator->sums;
    accumulator->gallery = ranking.size;
    accumulator_count_tops(accumulator, options.spec->ranks.items, options.spec->ranks.count);
    sums->draws = options.spec->protocol == PROTOCOL_CUHK03 ? DRAWS : 1;
    if (!prepare_features(set->features,
                          options.spec->normalize || options.spec->distance == DISTANCE_COSINE)) {
        accumulator->averaged = sums->samples = set->query_count;
        accumulator->average_precisions = (double)NAN;
        for (int i = 0; i < sums->top_count; i++)
            sums->tops[i].hits = (double)NAN;
        return STATUS_OK;
    }
    enum status status = set->features.rows > 0 ? score_all(&ranking, accumulator, err) : STATUS_OK;
    reranker_free(ranking.reranker);
    distances_close(&ranking.distances);
    pool_free(&ranking.pool);
    TRY(status);
    if (sums->samples == 0)
        return error_set(err, ERR_INPUT,
                         "no query has a match left among the images that could be read");
    return STATUS_OK;
}
