/* Pictures that are the same, once resized, compressed again, or made lighter or darker. */
#pragma once

#include "data/census.h"

/* Look-alikes beyond this many may be no copies but a kind of picture, such as one part under one
 * camera. */
enum { SIMILARITY_MOST_COPIES = 4 };

struct similarity_search {
    const struct thumbnail *const *thumbnails; /* a NULL one is passed over */
    int count;
    void (*meet)(void *context, int first, int second); /* may be told of a pair more than once */
    void *context;
};

/* Finds nearly all the pairs whose thumbnails are alike, in time that grows about linearly. */
enum status similarity_find(struct similarity_search search, struct error *err);

/* A closer look at two files: whether they share their shades and fine detail too, as copies do and
 * two shots of one scene do not. One that cannot be read is like nothing. */
bool similarity_confirm(const char *first, const char *second, struct image_tools *tools);
