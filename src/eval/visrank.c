#include "eval/visrank.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { HEIGHT = 128, BORDER = 4, GAP = 6, QUERY_GAP = 24 };

static const uint8_t grey[] = {96, 96, 96}, green[] = {0, 200, 0}, red[] = {230, 0, 0};

static enum status draw_tile(struct visrank *visrank, const struct reid_item *item, int left,
                             const uint8_t *colour, struct error *err)
{
    struct image_shape shape = visrank->tile.shape;
    struct framing framing = {shape, RESIZE_STRETCH, 1,
                              .rendering = visrank->dataset->framing.rendering};
    TRY(source_read(visrank->split->source, &visrank->split->samples[item->position], &framing,
                    true, &visrank->tools, err));
    TRY(framing_apply(&framing, &visrank->tools.decoded, &visrank->tools, visrank->tile.pixels,
                      err));
    for (int y = -BORDER; y < shape.height + BORDER; y++) {
        for (int x = -BORDER; x < shape.width + BORDER; x++) {
            bool is_inside = y >= 0 && y < shape.height && x >= 0 && x < shape.width;
            memcpy(visrank->sheet.pixels +
                       3 * (size_t)((y + BORDER) * visrank->sheet.shape.width + left + x + BORDER),
                   is_inside ? visrank->tile.pixels + 3 * (size_t)(y * shape.width + x) : colour,
                   3);
        }
    }
    return STATUS_OK;
}

/* The query's own name, less any folder `query` and its extension, and with no slash. */
static struct path name_for(const char *query)
{
    const char *within = string_after(query, "query/");
    struct path name = path_format("%s", within ? within : query);
    for (char *slash = name.text; (slash = strchr(slash, '/'));)
        *slash = '_';
    return path_format("%s.png", path_stem(name.text).text);
}

enum status visrank_draw(struct visrank *visrank, struct ranked_query ranked, struct error *err)
{
    const struct reid_item *query = ranked.query, *nearest = ranked.nearest;
    struct image_shape own = visrank->dataset->framing.shape;
    int width = CLAMP(HEIGHT * own.width / own.height, 8, 4 * HEIGHT);
    int step = width + 2 * BORDER + GAP;
    TRY(image_reshape(&visrank->tile, (struct image_shape){HEIGHT, width, 3}, err));
    TRY(image_reshape(
        &visrank->sheet,
        (struct image_shape){HEIGHT + 2 * BORDER, (ranked.count + 1) * step + QUERY_GAP - GAP, 3},
        err));
    memset(visrank->sheet.pixels, 255, image_bytes(visrank->sheet.shape));
    TRY(draw_tile(visrank, query, 0, grey, err));
    for (int i = 0; i < ranked.count; i++)
        TRY(draw_tile(visrank, &nearest[i], QUERY_GAP + (i + 1) * step,
                      nearest[i].identity == query->identity ? green : red, err));
    return image_write_png(
        path_join(visrank->folder, name_for(visrank->split->samples[query->position].name).text)
            .text,
        &visrank->sheet, err);
}

void visrank_free(struct visrank *visrank)
{
    image_tools_free(&visrank->tools);
    free(visrank->tile.pixels);
    free(visrank->sheet.pixels);
}
