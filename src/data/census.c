#include "data/census.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/crew.h"
#include "base/system.h"
#include "data/census_cache.h"
#include "data/image/framing.h"

enum { LEAST_FILE_COST = 4096, COST_WORTH_KEEPING = 4000000 };

/* It is the same for every experiment, so that one picture always has one hash. Checkpoints record
 * those, so whatever changes them needs a migration. */
static const struct framing small = {{THUMBNAIL_SIDE, THUMBNAIL_SIDE, 1}, RESIZE_STRETCH, 1};

struct work {
    const struct source *source;
    struct census *census;
    struct census_cache cache;
    uint64_t *keys; /* of the digests that are fit to keep */
    int count;
    double deadline;
    atomic_size_t cost; /* in bytes read */
    struct image_tools tools[CREW_MOST_WORKERS];
};

enum status census_read(const struct source *source, const struct sample *sample,
                        struct image_tools *tools, struct error *err)
{
    return source_read(source, sample, &small, true, tools, err);
}

static uint64_t hash_pixels(const uint8_t *pixels, struct image_shape shape)
{
    return hash_of_bytes(pixels, image_bytes(shape)) + (uint64_t)shape.width;
}

static struct image_digest read_file(struct work *work, int index, struct image_tools *tools)
{
    struct error err;
    text_clear(&tools->file);
    struct image_digest digest = {
        .status = census_read(work->source, &work->source->samples[index], tools, &err)};
    work->cost += MAX(tools->file.length, LEAST_FILE_COST);
    if (digest.status != STATUS_OK && digest.status != ERR_CORRUPT)
        return digest;
    digest.picture = digest.contents = hash_of_bytes(text_string(&tools->file), tools->file.length);
    if (digest.status != STATUS_OK)
        return digest;
    digest.extremes = tools->extremes;
    /* A deep image was brought to eight bits by levels of its own. */
    digest.picture = hash_pixels(tools->decoded.pixels, tools->decoded.shape) +
                     ((uint64_t)digest.extremes.least << 32) +
                     ((uint64_t)digest.extremes.most << 16);
    digest.shape = tools->stored;
    digest.status =
        framing_apply(&small, &tools->decoded, tools, work->census->thumbnails[index].levels, &err);
    return digest;
}

/* In a random order if time may run out, so that any part is a fair sample; otherwise as they lie
 * on disk. What is in the cache takes no time. */
static enum status take_one(void *context, int at, int worker, struct error *err)
{
    (void)err;
    struct work *work = context;
    bool has_time = clock_seconds() < work->deadline;
    if (!has_time && work->cache.bytes.length == 0)
        return STATUS_OK;
    int index = isfinite(work->deadline) ? random_permute(0, 0, work->count, at) : at;
    struct image_digest *digest = &work->census->digests[index];
    uint64_t key =
        census_cache_key(source_locate(work->source, &work->source->samples[index]).text);
    const struct census_entry *entry = census_cache_find(&work->cache, key);
    if (entry) {
        *digest = entry->digest;
        work->census->thumbnails[index] = entry->thumbnail;
    } else if (has_time) {
        *digest = read_file(work, index, &work->tools[worker]);
    }
    if (digest->contents && (digest->status == STATUS_OK || digest->status == ERR_CORRUPT))
        work->keys[index] = key;
    return STATUS_OK;
}

static enum status take_all(struct work *work, const struct progress *progress, struct error *err)
{
    struct crew_work all = {
        take_one, work, work->count, MAX(system_usable_cores(), 2), progress, "reading the images"};
    enum status status = crew_run(all, err);
    if (status != STATUS_OK) { /* what the cache had is not to be lost */
        work->deadline = -(double)INFINITY;
        all.progress = NULL;
        crew_run(all, err);
    }
    for (int worker = 0; worker < CREW_MOST_WORKERS; worker++)
        image_tools_free(&work->tools[worker]);
    struct image_tools tools = {0};
    /* Large images may fit in memory only one at a time. */
    for (int i = 0; i < work->count && status == STATUS_OK; i++)
        if (work->census->digests[i].status == ERR_MEMORY)
            work->census->digests[i] = read_file(work, i, &tools);
    image_tools_free(&tools);
    return status;
}

/* Work that is cancelled is kept too. */
static enum status take_files(struct work *work, const struct progress *progress, struct error *err)
{
    size_t count = (size_t)work->count + 1;
    if (!(work->census->thumbnails = calloc(count, sizeof *work->census->thumbnails)) ||
        !(work->keys = calloc(count, sizeof *work->keys)))
        return error_memory(err);
    census_cache_read(work->source, &work->cache);
    bool was_kept = work->cache.bytes.length > 0;
    enum status status = take_all(work, progress, err);
    census_cache_free(&work->cache);
    if (work->cost >= (was_kept ? 1 : COST_WORTH_KEEPING))
        census_cache_write(work->source, work->census, work->keys);
    free(work->keys);
    return status;
}

enum status census_take(const struct source *source, double seconds,
                        const struct progress *progress, struct census *census, struct error *err)
{
    *census = (struct census){calloc(source->sample_count + 1, sizeof *census->digests)};
    if (!census->digests)
        return error_memory(err);
    if (source->root)
        return take_files(&(struct work){source, census, .count = (int)source->sample_count,
                                         .deadline = clock_seconds() + seconds},
                          progress, err);
    for (size_t i = 0; i < source->sample_count; i++) {
        /* What is drawn follows from its place. */
        size_t place = i + (size_t)source->samples[i].skipped;
        uint64_t hash =
            source->draw
                ? hash_of_bytes((const size_t[]){source->kind, place}, 2 * sizeof place)
                : hash_pixels(source->pixels + place * image_bytes(source->shape), source->shape);
        census->digests[i] = (struct image_digest){hash, hash, source->shape};
    }
    return STATUS_OK;
}

void census_free(struct census *census)
{
    free(census->digests);
    free(census->thumbnails);
    *census = (struct census){0};
}
