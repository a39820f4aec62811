/* The file is its entries in order of key, and then their checksum. */
#include "data/census_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/caches.h"
#include "base/clock.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/system.h"

static const double coarsest_tick_seconds = 2;

/* A program can set a file's time of modification back, but not its time of change. */
uint64_t census_cache_key(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 ||
        (double)info.st_ctim.tv_sec + 1 + coarsest_tick_seconds > clock_unix())
        return 0;
    const int64_t facts[] = {
        (int64_t)hash_of_string(path), (int64_t)info.st_ino, info.st_size,
        info.st_mtim.tv_sec,           info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
        info.st_ctim.tv_nsec};
    return hash_of_bytes(facts, sizeof facts);
}

static struct path path_of(const struct source *source)
{
    struct path name = path_format("%s %d", path_resolve(NULL, source->path).text, source->kind);
    return path_in_cache(path_format(CACHE_CENSUS "/%016" PRIx64, hash_of_string(name.text)).text);
}

/* Another release, or other libraries, may find other pixels. */
static uint64_t checksum(const void *entries, size_t bytes)
{
    return hash_of_bytes(entries, bytes) ^
           hash_of_string(path_format("%s %s", system_version(), image_decoders()).text);
}

void census_cache_read(const struct source *source, struct census_cache *cache)
{
    struct text *bytes = &cache->bytes;
    uint64_t sum;
    bool is_sound =
        file_read(path_of(source).text, (SOURCE_MOST_SAMPLES + 1UL) * sizeof(struct census_entry),
                  bytes, &(struct error){0}) == STATUS_OK &&
        bytes->length % sizeof(struct census_entry) == sizeof sum;
    if (is_sound)
        memcpy(&sum, bytes->data + bytes->length - sizeof sum, sizeof sum);
    if (!is_sound || sum != checksum(bytes->data, bytes->length - sizeof sum))
        text_free(bytes);
}

const struct census_entry *census_cache_find(const struct census_cache *cache, uint64_t key)
{
    size_t count = cache->bytes.length / sizeof(struct census_entry);
    return key && count
               ? bsearch(&key, cache->bytes.data, count, sizeof(struct census_entry), hash_compare)
               : NULL;
}

void census_cache_free(struct census_cache *cache)
{
    text_free(&cache->bytes);
}

void census_cache_write(const struct source *source, const struct census *census,
                        const uint64_t *keys)
{
    struct census_entry *entries = calloc(source->sample_count, sizeof *entries);
    struct path path = path_of(source);
    struct durable_file file;
    struct error err;
    if (entries && durable_make_folder(path_folder(path.text).text, &err) == STATUS_OK &&
        durable_begin_shared(&file, path.text, &err) == STATUS_OK) {
        size_t count = 0;
        for (size_t i = 0; i < source->sample_count; i++)
            if (keys[i])
                entries[count++] =
                    (struct census_entry){keys[i], census->digests[i], census->thumbnails[i]};
        qsort(entries, count, sizeof *entries, hash_compare);
        durable_write(&file, entries, count * sizeof *entries);
        durable_write(&file, &(uint64_t){checksum(entries, count * sizeof *entries)},
                      sizeof(uint64_t));
        durable_commit(&file, &err);
    }
    free(entries);
}
