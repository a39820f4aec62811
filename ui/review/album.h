/* A data set's images for the screen, each read when it is first drawn. The latest few are kept.
 * Set the data set, which is borrowed, and leave the rest zero. */
#pragma once

#include "data/dataset.h"
#include "ui/paint.h"

enum { ALBUM_PAGES = 16 };

struct album {
    const struct dataset *dataset;
    struct album_page {
        int image;
        int64_t seen_at;           /* 0 if it is empty */
        struct image_shape stored; /* the image's own */
        struct image small;
        struct error failure;
    } pages[ALBUM_PAGES];
    int64_t clock;
    struct image_tools tools;
    struct image fitted;
};

/* It lasts until ALBUM_PAGES others have been asked for. */
const struct album_page *album_page(struct album *album, int image);

/* The most cells that it can take of a box, in its own aspect. */
struct rect album_fit(const struct album_page *page, int width, int height);

/* Fills the area; or says there why the image cannot be read. */
void album_draw(struct album *album, const struct album_page *page, struct area area);

void album_free(struct album *album);
