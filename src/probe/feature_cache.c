#include "probe/feature_cache.h"

#include <stdlib.h>
#include <string.h>

struct feature_entry {
    uint64_t id;
    int64_t place; /* in the file, or UNSET */
    int row;       /* in memory, or UNSET */
};

static struct feature_entry *find(const struct feature_cache *cache, uint64_t id)
{
    return bsearch(&id, cache->entries, (size_t)cache->entry_count, sizeof *cache->entries,
                   hash_compare);
}

static struct feature_entry *entry_for(const struct feature_cache *cache, int view)
{
    return &cache->entries[cache->entry_of[view]];
}

static void index_views(struct feature_cache *cache, const struct dataset *dataset)
{
    struct feature_entry *entries = cache->entries;
    int views = view_count(dataset);
    for (int view = 0; view < views; view++)
        entries[view] = (struct feature_entry){view_id(dataset, view), UNSET, .row = view};
    qsort(entries, (size_t)views, sizeof *entries, hash_compare);
    for (int i = 0; i < views; i++) {
        struct feature_entry entry = entries[i];
        if (i == 0 || entry.id != entries[cache->entry_count - 1].id)
            entries[cache->entry_count++] = (struct feature_entry){entry.id, UNSET, UNSET};
        cache->entry_of[entry.row] = cache->entry_count - 1;
    }
}

enum status feature_cache_open(struct feature_cache *cache, const struct dataset *dataset,
                               uint64_t key, int width, size_t memory_bytes, struct error *err)
{
    size_t views = (size_t)view_count(dataset);
    *cache = (struct feature_cache){.entries = calloc(views, sizeof *cache->entries),
                                    calloc(views, sizeof *cache->entry_of)};
    if (!cache->entries || !cache->entry_of)
        return error_memory(err);
    TRY(feature_file_open(&cache->file, key, width, err));
    index_views(cache, dataset);

    /* The rows take memory only as they are filled. If it is refused, the file must do. */
    size_t rows = MIN(views, memory_bytes / cache->file.vector_bytes);
    cache->rows = rows > 0 ? memory_aligned(rows * cache->file.vector_bytes) : NULL;
    cache->row_capacity = cache->rows ? (int)rows : 0;
    feature_cache_refresh(cache);
    return STATUS_OK;
}

void feature_cache_close(struct feature_cache *cache)
{
    feature_file_close(&cache->file);
    free(cache->entries);
    free(cache->entry_of);
    free(cache->rows);
    *cache = (struct feature_cache){0};
}

static char *row_of(const struct feature_cache *cache, const struct feature_entry *entry)
{
    return cache->rows + (size_t)entry->row * cache->file.vector_bytes;
}

static void remember(struct feature_cache *cache, struct feature_entry *entry, const float *vector)
{
    if (entry->row != UNSET || cache->row_count == cache->row_capacity)
        return;
    entry->row = cache->row_count++;
    memcpy(row_of(cache, entry), vector, cache->file.vector_bytes);
}

static void take_record(void *cache, int64_t place, const struct feature_record *record)
{
    struct feature_entry *entry = find(cache, record->id);
    if (!entry)
        return;
    entry->place = place;
    remember(cache, entry, record->vector);
}

void feature_cache_refresh(struct feature_cache *cache)
{
    feature_file_scan(&cache->file, take_record, cache);
}

static bool is_wanted(void *cache, uint64_t id)
{
    return find(cache, id) != NULL;
}

void feature_cache_make_room(struct feature_cache *cache, int count)
{
    if (feature_file_make_room(&cache->file, count) ||
        !feature_file_compact(&cache->file, is_wanted, cache))
        return;
    feature_cache_refresh(cache);
    feature_file_make_room(&cache->file, count);
}

bool feature_cache_has(const struct feature_cache *cache, int view)
{
    const struct feature_entry *entry = entry_for(cache, view);
    return entry->row != UNSET || entry->place != UNSET;
}

void feature_cache_prefetch(const struct feature_cache *cache, int view)
{
    const struct feature_entry *entry = entry_for(cache, view);
    if (entry->row != UNSET)
        __builtin_prefetch(row_of(cache, entry));
}

bool feature_cache_get(struct feature_cache *cache, int view, float *vector)
{
    struct feature_entry *entry = entry_for(cache, view);
    if (entry->row != UNSET)
        memcpy(vector, row_of(cache, entry), cache->file.vector_bytes);
    else if (entry->place != UNSET &&
             !feature_file_read(&cache->file, entry->place, entry->id, vector))
        entry->place = UNSET;
    return feature_cache_has(cache, view);
}

void feature_cache_put(struct feature_cache *cache, int view, const float *vector, bool lasts)
{
    struct feature_entry *entry = entry_for(cache, view);
    feature_cache_refresh(cache);
    if (lasts && entry->place == UNSET)
        feature_file_append(&cache->file, entry->id, vector);
    remember(cache, entry, vector);
}

bool feature_cache_claim(const struct feature_cache *cache, int view)
{
    return feature_file_claim(&cache->file, entry_for(cache, view)->id);
}
