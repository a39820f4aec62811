#include "ui/picture/raster.h"

#include <ft2build.h>
#include FT_FREETYPE_H
#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/path.h"
#include "base/system.h"
#include "data/image/image.h"

struct raster {
    int width, height;
    struct image image;
    FT_Library library;
    FT_Face regular, bold; /* the second may be NULL */
};

static uint8_t mix_level(uint8_t under, uint8_t over, double share)
{
    return (uint8_t)lround(under + (over - under) * share);
}

struct rgb raster_mix(struct rgb under, struct rgb over, double share)
{
    return (struct rgb){mix_level(under.red, over.red, share),
                        mix_level(under.green, over.green, share),
                        mix_level(under.blue, over.blue, share)};
}

static void cover(struct raster *raster, int x, int y, struct rgb ink, double share)
{
    if (x < 0 || y < 0 || x >= raster->width || y >= raster->height)
        return;
    uint8_t *pixel = raster->image.pixels + 3 * (size_t)(y * raster->width + x);
    pixel[0] = mix_level(pixel[0], ink.red, share);
    pixel[1] = mix_level(pixel[1], ink.green, share);
    pixel[2] = mix_level(pixel[2], ink.blue, share);
}

void raster_fill(struct raster *raster, int left, int top, int width, int height, struct rgb ink,
                 double share)
{
    for (int y = top; y < top + height; y++)
        for (int x = left; x < left + width; x++)
            cover(raster, x, y, ink, share);
}

void raster_line(struct raster *raster, struct spot from, struct spot to, double width,
                 struct rgb ink)
{
    double dx = to.x - from.x, dy = to.y - from.y, square = fmax(dx * dx + dy * dy, 1e-9),
           reach = width / 2 + 1;
    for (int y = (int)(fmin(from.y, to.y) - reach); y <= (int)(fmax(from.y, to.y) + reach); y++) {
        for (int x = (int)(fmin(from.x, to.x) - reach); x <= (int)(fmax(from.x, to.x) + reach);
             x++) {
            double along = fmin(fmax(((x - from.x) * dx + (y - from.y) * dy) / square, 0), 1);
            double share =
                width / 2 + 0.5 - hypot(x - from.x - along * dx, y - from.y - along * dy);
            if (share > 0)
                cover(raster, x, y, ink, fmin(share, 1));
        }
    }
}

int raster_character(struct raster *raster, int left, int baseline, uint32_t point, bool bold,
                     struct rgb ink)
{
    FT_Face face = bold && raster->bold && FT_Get_Char_Index(raster->bold, point) ? raster->bold
                                                                                  : raster->regular;
    if (FT_Load_Char(face, point, FT_LOAD_RENDER | FT_LOAD_NO_BITMAP) != 0)
        return 0;
    const FT_Bitmap *bitmap = &face->glyph->bitmap;
    for (int y = 0; y < (int)bitmap->rows; y++)
        for (int x = 0; x < (int)bitmap->width; x++)
            cover(raster, left + face->glyph->bitmap_left + x,
                  baseline - face->glyph->bitmap_top + y, ink,
                  bitmap->buffer[y * bitmap->pitch + x] / 255.0);
    return (int)(face->glyph->advance.x / 64);
}

static FT_Face open_face(const struct raster *raster, const char *path, int size)
{
    FT_Face face;
    if (FT_New_Face(raster->library, path, 0, &face) != 0)
        return NULL;
    FT_Set_Char_Size(face, size, 0, 72, 72);
    return face;
}

static enum status open_fonts(struct raster *raster, int size, struct error *err)
{
    static const char *const folders[] = {"truetype/dejavu", "dejavu-sans-mono-fonts", "dejavu",
                                          "TTF"};
    const char *chosen = getenv("STOKER_FONT");
    if (FT_Init_FreeType(&raster->library) != 0)
        return error_memory(err);
    if (chosen && !(raster->regular = open_face(raster, chosen, size)))
        return error_set(err, ERR_INPUT, "STOKER_FONT: %s is not a font", chosen);
    for (int i = 0; i < COUNT_OF(folders) && !raster->regular; i++) {
        struct path stem = path_format("/usr/share/fonts/%s/DejaVuSansMono", folders[i]);
        raster->regular = open_face(raster, path_format("%s.ttf", stem.text).text, size);
        raster->bold = open_face(raster, path_format("%s-Bold.ttf", stem.text).text, size);
    }
    if (!raster->regular) /* the tarball and the wheel bring their own */
        raster->regular = open_face(
            raster,
            path_join(path_folder(system_program().text).text, "../share/stoker/DejaVuSansMono.ttf")
                .text,
            size);
    if (!raster->regular)
        return error_set(err, ERR_IO,
                         "a picture needs a font: install the package fonts-dejavu-core, or name a "
                         "file in STOKER_FONT");
    return STATUS_OK;
}

enum status raster_new(int width, int height, struct rgb paper, int font_size, struct raster **out,
                       struct error *err)
{
    struct raster *raster = *out = malloc(sizeof *raster);
    if (!raster)
        return error_memory(err);
    *raster = (struct raster){width, height};
    TRY(open_fonts(raster, font_size, err));
    TRY(image_reshape(&raster->image, (struct image_shape){height, width, 3}, err));
    for (struct rgb *pixel = (struct rgb *)raster->image.pixels,
                    *end = pixel + (ptrdiff_t)width * height;
         pixel < end; pixel++)
        *pixel = paper;
    return STATUS_OK;
}

void raster_free(struct raster *raster)
{
    if (!raster)
        return;
    FT_Done_FreeType(raster->library);
    free(raster->image.pixels);
    free(raster);
}

enum status raster_save(const struct raster *raster, const char *path, struct error *err)
{
    return image_write_png(path, &raster->image, err);
}
