/* A census as it is kept between runs. It only saves time, so one that is missing or damaged, or
 * cannot be written, is no error. */
#pragma once

#include "data/census.h"

struct census_entry {
    uint64_t key;
    struct image_digest digest;
    struct thumbnail thumbnail;
};

/* A zeroed one is empty. Any thread may search it. */
struct census_cache {
    struct text bytes;
};

/* It changes whenever the file does. 0 if the file is not there, or was changed so lately that the
 * next change might get the same time. */
uint64_t census_cache_key(const char *path);

void census_cache_read(const struct source *source, struct census_cache *cache);
const struct census_entry *census_cache_find(const struct census_cache *cache, uint64_t key);
void census_cache_free(struct census_cache *cache);

/* Of the samples whose key is not 0. */
void census_cache_write(const struct source *source, const struct census *census,
                        const uint64_t *keys);
