/* What each image of a source is, found by reading them all on every core. What took long to find
 * is kept in the user's cache, and stands for as long as the file is untouched. */
#pragma once

#include "data/source.h"

struct image_digest {
    uint64_t contents;        /* a hash of its file; 0 if that was not read */
    uint64_t picture;         /* of its pixels; or if it has none, that again */
    struct image_shape shape; /* its own */
    struct extremes extremes; /* of an image of more than 8 bits */
    enum status status;       /* of reading it */
};

enum { THUMBNAIL_SIDE = 8, THUMBNAIL_PIXELS = THUMBNAIL_SIDE * THUMBNAIL_SIDE };

struct thumbnail {
    uint8_t levels[THUMBNAIL_PIXELS];
};

/* Each has an item for each of the source's samples. A zeroed one is empty. */
struct census {
    struct image_digest *digests;
    struct thumbnail *thumbnails; /* only for files */
};

/* Whether there was time to try it. */
static inline bool digest_is_taken(const struct image_digest *digest)
{
    return digest->contents != 0 || digest->status != STATUS_OK;
}

/* After `seconds` it makes do with a random part. Call census_free() whatever the result. */
enum status census_take(const struct source *source, double seconds,
                        const struct progress *progress, struct census *census, struct error *err);
void census_free(struct census *census);

/* Reads one image as the census does, for the reason why that failed. */
enum status census_read(const struct source *source, const struct sample *sample,
                        struct image_tools *tools, struct error *err);
