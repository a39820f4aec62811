/* One backbone's vectors of a data set's views: in memory as far as that goes, and in its file.
 * Once open it allocates only to make room. A zeroed one is closed. */
#pragma once

#include "probe/feature_file.h"
#include "probe/views.h"

struct feature_cache {
    struct feature_file file;
    struct feature_entry *entries; /* one for each id, in their order */
    int *entry_of;                 /* for each view; copies of one image share theirs */
    int entry_count;
    char *rows; /* nothing is evicted from them, since each epoch wants every vector once */
    int row_count, row_capacity;
};

/* Call feature_cache_close() whatever the result. */
enum status feature_cache_open(struct feature_cache *cache, const struct dataset *dataset,
                               uint64_t key, int width, size_t memory_bytes, struct error *err);
void feature_cache_close(struct feature_cache *cache);

/* Takes in what has been added to the file, by any process. */
void feature_cache_refresh(struct feature_cache *cache);

/* For so many more, if need be at the cost of this backbone's vectors of other images. */
void feature_cache_make_room(struct feature_cache *cache, int count);

bool feature_cache_has(const struct feature_cache *cache, int view);

/* Says that it is about to be asked for: a shuffled epoch goes by the time that memory takes. */
void feature_cache_prefetch(const struct feature_cache *cache, int view);

/* It can fail for one that it seemed to have. */
bool feature_cache_get(struct feature_cache *cache, int view, float *vector);

/* The vector may be lost, if there is no room. Unless it `lasts`, it stays out of the file. */
void feature_cache_put(struct feature_cache *cache, int view, const float *vector, bool lasts);

/* As feature_file_claim(). */
bool feature_cache_claim(const struct feature_cache *cache, int view);
