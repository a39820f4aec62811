/* The orientation that a PNG's text chunks may hold. libpng would inflate all of them, and a file
 * may have any number, so only the first with each wanted keyword is opened here. */
#include <endian.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "data/image/exif.h"

enum { SIGNATURE = 8, HEAD = 8, CHECK = 4, MOST_INFLATED = 1 << 20 };

struct bytes {
    const uint8_t *at;
    size_t length;
};

/* What follows the first `mark`; or nothing. */
static struct bytes after(struct bytes bytes, int mark)
{
    const uint8_t *found = memchr(bytes.at, mark, bytes.length);
    size_t passed = found ? (size_t)(found + 1 - bytes.at) : bytes.length;
    return (struct bytes){bytes.at + passed, bytes.length - passed};
}

static void read_exif(struct bytes text, uint8_t *workspace, struct orientation_tags *tags)
{
    (void)workspace;
    exif_read(text.at, text.length, ORIENTATION_ANY, tags);
}

/* ImageMagick's: an empty line, the profile's name, its length, and then lines of hexadecimal. */
static void read_profile(struct bytes text, uint8_t *workspace, struct orientation_tags *tags)
{
    static const char digits[16] = "0123456789abcdef";
    text = after(after(after(text, '\n'), '\n'), '\n');
    size_t count = 0;
    for (size_t i = 0; i < text.length && count / 2 < MOST_INFLATED; i++) {
        const char *digit =
            text.at[i] > ' ' ? memchr(digits, text.at[i] | 0x20, sizeof digits) : NULL;
        if (!digit)
            continue;
        workspace[count / 2] =
            (uint8_t)((count % 2 ? workspace[count / 2] << 4 : 0) | (digit - digits));
        count++;
    }
    exif_read(workspace, count / 2, ORIENTATION_ANY, tags);
}

static void read_xmp(struct bytes text, uint8_t *workspace, struct orientation_tags *tags)
{
    (void)workspace;
    exif_read_xmp(text.at, text.length, ORIENTATION_ANY, tags);
}

/* The text may lie at the start of `workspace`, which has MOST_INFLATED bytes. */
static const struct keyword {
    const char *name;
    void (*read)(struct bytes text, uint8_t *workspace, struct orientation_tags *tags);
} keywords[] = {
    {"exif", read_exif},
    {"Raw profile type exif", read_profile},
    {"XML:com.adobe.xmp", read_xmp},
};

/* After its keyword, zTXt has a method; and iTXt a flag, a method, a language and a translation. */
static enum status read_chunk(char kind, struct bytes text, const struct keyword *keyword,
                              struct orientation_tags *tags, struct error *err)
{
    bool is_deflated = kind == 'z' || (kind == 'i' && *text.at);
    size_t passed = MIN(text.length, kind == 'i' ? 2 : kind == 'z' ? 1 : 0);
    text = (struct bytes){text.at + passed, text.length - passed};
    if (kind == 'i')
        text = after(after(text, 0), 0);

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    uint8_t *workspace = malloc(MOST_INFLATED);
    enum status status = inflater && workspace ? STATUS_OK : error_memory(err);
    size_t length;
    if (status == STATUS_OK && !is_deflated)
        keyword->read(text, workspace, tags);
    else if (status == STATUS_OK &&
             libdeflate_zlib_decompress(inflater, text.at, text.length, workspace, MOST_INFLATED,
                                        &length) == LIBDEFLATE_SUCCESS)
        keyword->read((struct bytes){workspace, length}, workspace, tags);
    libdeflate_free_decompressor(inflater);
    free(workspace);
    return status;
}

enum status exif_read_png_text(const struct text *file, struct orientation_tags *tags,
                               struct error *err)
{
    bool is_met[COUNT_OF(keywords)] = {false};
    for (size_t at = SIGNATURE, length; at + HEAD <= file->length; at += HEAD + length + CHECK) {
        const char *type = file->data + at + 4, *body = file->data + at + HEAD;
        uint32_t stated;
        memcpy(&stated, file->data + at, sizeof stated);
        length = MIN(be32toh(stated), file->length - at - HEAD);
        bool is_text = memcmp(type, "tEXt", 4) == 0 || memcmp(type, "zTXt", 4) == 0 ||
                       memcmp(type, "iTXt", 4) == 0;
        for (int i = 0; is_text && i < COUNT_OF(keywords); i++) {
            size_t named = strlen(keywords[i].name) + 1;
            if (is_met[i] || length <= named || memcmp(body, keywords[i].name, named) != 0)
                continue;
            is_met[i] = true;
            TRY(read_chunk(*type, (struct bytes){(const uint8_t *)body + named, length - named},
                           &keywords[i], tags, err));
        }
    }
    return STATUS_OK;
}
