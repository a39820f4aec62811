#include "ui/review/album.h"

#include <math.h>
#include <stdlib.h>

#include "ui/widgets/thumbnail.h"

enum { LONGEST_SIDE = 256 };

static enum status stretch(struct album *album, const struct image *image, int height, int width,
                           struct image *out, struct error *err)
{
    struct framing framing = {{height, width, 3}, RESIZE_STRETCH, 1};
    TRY(image_reshape(out, framing.shape, err));
    return framing_apply(&framing, image, &album->tools, out->pixels, err);
}

static enum status read_page(struct album *album, struct album_page *page, struct error *err)
{
    struct dataset_image image = dataset_image_at(album->dataset, page->image);
    struct framing framing = {{LONGEST_SIDE / 2, LONGEST_SIDE / 2, 3},
                              RESIZE_STRETCH,
                              1,
                              .rendering = album->dataset->framing.rendering};
    TRY(source_read(image.split->source, image.sample, &framing, true, &album->tools, err));
    struct image_shape stored = page->stored = album->tools.stored;
    double scale = fmin((double)LONGEST_SIDE / MAX(stored.height, stored.width), 1);
    return stretch(album, &album->tools.decoded, MAX((int)lround(scale * stored.height), 1),
                   MAX((int)lround(scale * stored.width), 1), &page->small, err);
}

const struct album_page *album_page(struct album *album, int image)
{
    struct album_page *oldest = album->pages;
    for (struct album_page *page = album->pages; page < album->pages + ALBUM_PAGES; page++) {
        if (page->seen_at > 0 && page->image == image) {
            page->seen_at = ++album->clock;
            return page;
        }
        if (page->seen_at < oldest->seen_at)
            oldest = page;
    }
    *oldest = (struct album_page){image, ++album->clock, .small = oldest->small};
    read_page(album, oldest, &oldest->failure);
    return oldest;
}

/* A cell is twice as tall as it is wide. */
struct rect album_fit(const struct album_page *page, int width, int height)
{
    if (page->failure.status != STATUS_OK)
        return (struct rect){0, 0, width, height};
    double across = 2.0 * page->stored.width / page->stored.height;
    return (struct rect){0, 0, (int)fmin(fmax(round(height * across), 1), width),
                         (int)fmin(fmax(round(width / across), 1), height)};
}

void album_draw(struct album *album, const struct album_page *page, struct area area)
{
    struct error err = page->failure;
    if (area.rect.width == 0 || area.rect.height == 0)
        return;
    if (err.status == STATUS_OK && stretch(album, &page->small, 2 * area.rect.height,
                                           area.rect.width, &album->fitted, &err) == STATUS_OK)
        thumbnail_draw_image(area, &album->fitted);
    else
        paint_wrapped(area, STYLE_WARNING, err.message);
}

void album_free(struct album *album)
{
    for (int i = 0; i < ALBUM_PAGES; i++)
        free(album->pages[i].small.pixels);
    free(album->fitted.pixels);
    image_tools_free(&album->tools);
}
