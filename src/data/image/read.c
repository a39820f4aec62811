/* From a file to upright eight-bit pixels, by the codec of its kind. */
#include <jconfig.h>
#include <math.h>
#include <png.h>
#include <tiffio.h>
#include <unistd.h>

#include "base/file.h"
#include "data/image/exif.h"
#include "data/image/framing.h"
#include "data/image/kinds.h"
#include "data/image/levels.h"

#define QUOTED(text) #text
#define EXPANDED(macro) QUOTED(macro)

static enum status decode(const char *path, struct decoding *decoding, struct error *err)
{
    struct image_tools *tools = decoding->tools;
    struct rendering rendering = decoding->rendering;
    const struct image_kind *kind =
        image_kind_of(path, text_string(&tools->file), tools->file.length);
    if (tools->file.length == 0)
        return error_set(err, ERR_CORRUPT, "the file is empty");
    if (!kind || !kind->decode)
        return error_set(err, ERR_CORRUPT, "not a " IMAGE_KINDS " image%s%s", kind ? ", but " : "",
                         kind ? kind->name : "");
    if (!image_kind_is_read(kind, rendering.skipped_formats))
        return error_set(err, ERR_CORRUPT, "%s, which is not among data.formats", kind->name);
    TRY(kind->decode(decoding, err));

    struct image *image = &tools->decoded;
    tools->extremes = (struct extremes){0};
    if (decoding->is_deep && rendering.levels.black == rendering.levels.white) {
        tools->extremes = levels_measure(image, decoding->lowest);
        rendering.levels = levels_guess_depth(image, decoding->lowest);
    }
    if (decoding->is_deep)
        levels_narrow(image, decoding->lowest, rendering.levels);
    if (image->shape.channels % 2 == 0)
        levels_lay_over(image, rendering.background);
    TRY(exif_make_upright(tools, decoding->orientation, err));
    tools->stored = (struct image_shape){(int)lround(image->down.length * decoding->reduction),
                                         (int)lround(image->across.length * decoding->reduction),
                                         image->shape.channels};
    return STATUS_OK;
}

enum status image_read(const char *path, const struct framing *framing, bool whole,
                       struct image_tools *tools, struct error *err)
{
    uint64_t bytes;
    int fd;
    TRY(file_open(path, &fd, &bytes, err));
    text_clear(&tools->file);
    enum status status = bytes > IMAGE_LARGEST_FILE
                             ? error_set(err, ERR_CORRUPT, "%s: larger than the limit of %d MB",
                                         path, IMAGE_LARGEST_FILE / 1000000)
                             : file_read_open(fd, path, IMAGE_LARGEST_FILE, &tools->file, err);
    close(fd);
    TRY(status);
    struct decoding decoding = {framing,      framing ? framing->rendering : (struct rendering){0},
                                whole,        tools,
                                EXIF_UPRIGHT, 1};
    return decode(path, &decoding, err) == STATUS_OK ? STATUS_OK : error_prefix(err, "%s", path);
}

/* WebP's, BMP's and GIF's pixels are fixed by their formats. */
const char *image_decoders(void)
{
    return "libpng " PNG_LIBPNG_VER_STRING ", libjpeg-turbo " EXPANDED(
        LIBJPEG_TURBO_VERSION) ", libtiff " EXPANDED(TIFFLIB_VERSION);
}
