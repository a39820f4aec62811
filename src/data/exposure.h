/* The pictures that a model has been trained on, and those that were held out from it. They go by
 * their pixels, so the record stays true when files are added, renamed or moved, and it travels
 * with the weights. Of a text it has passages in their place: see text/passages.h. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Once sorted, each is there once. A zeroed set is empty. */
struct pictures {
    uint64_t *hashes;
    size_t count, capacity;
};

struct exposure {
    struct pictures trained, held;
};

/* The metadata that holds it in a file of weights. */
#define EXPOSURE_KEY "stoker_seen"

static inline bool exposure_fits_header(const struct exposure *exposure)
{
    return exposure->trained.count + exposure->held.count <= 6000000;
}

/* Call pictures_sort() before the set is next searched. A hash of 0 is no picture. */
enum status pictures_add(struct pictures *pictures, uint64_t hash, struct error *err);
void pictures_sort(struct pictures *pictures);
bool pictures_have(const struct pictures *pictures, uint64_t hash);

/* Leaves it sorted. */
enum status pictures_join(struct pictures *pictures, const struct pictures *more,
                          struct error *err);

/* Three words: a version, the pictures that were trained on, and those that were held out. A
 * picture is twelve hexadecimal digits. */
void exposure_write(const struct exposure *exposure, struct text *text);

/* Adds to what it holds. Call exposure_free() whatever the result. */
enum status exposure_read(const char *text, struct exposure *exposure, struct error *err);

void exposure_free(struct exposure *exposure);
