#include "data/image/exif.h"

#include <string.h>

#include "base/strings.h"

enum { TIFF_MAGIC = 42, ORIENTATION_TAG = 0x0112, ENTRY_BYTES = 12, VALUE_AT = 8 };

struct tiff {
    const uint8_t *bytes;
    size_t length;
};

/* Zero beyond the end. */
static size_t read_number(struct tiff tiff, size_t at, size_t bytes)
{
    size_t value = 0;
    for (size_t i = 0; i < bytes && at + bytes <= tiff.length; i++)
        value = value << 8 | tiff.bytes[at + (tiff.bytes[0] == 'M' ? i : bytes - 1 - i)];
    return value;
}

/* A whole number, of the type that the entry says. */
static size_t read_value(struct tiff tiff, size_t entry)
{
    enum { BYTE = 1, LONG = 4, RATIONAL = 5, SIGNED_LONG = 9, SIGNED_RATIONAL = 10 };
    size_t type = read_number(tiff, entry + 2, 2), four = read_number(tiff, entry + VALUE_AT, 4);
    if (type == RATIONAL || type == SIGNED_RATIONAL)
        return read_number(tiff, four, 4) / MAX(read_number(tiff, four + 4, 4), 1);
    return type == LONG || type == SIGNED_LONG
               ? four
               : read_number(tiff, entry + VALUE_AT, type == BYTE ? 1 : 2);
}

void exif_read(const uint8_t *segment, size_t length, enum orientation_source source,
               struct orientation_tags *tags)
{
    static const char heading[6] = "Exif\0";
    struct tiff tiff = {segment, length};
    bool takes_any = source == ORIENTATION_ANY;
    while (tiff.length >= sizeof heading && memcmp(tiff.bytes, heading, sizeof heading) == 0 &&
           (takes_any || tiff.bytes == segment))
        tiff = (struct tiff){tiff.bytes + sizeof heading, tiff.length - sizeof heading};
    if (read_number(tiff, 2, 2) != TIFF_MAGIC)
        return;
    size_t directory = read_number(tiff, 4, 4), entries = read_number(tiff, directory, 2);
    for (size_t i = 0; i < entries && tags->exif == EXIF_UNTOLD; i++) {
        size_t entry = directory + 2 + i * ENTRY_BYTES;
        if (read_number(tiff, entry, 2) != ORIENTATION_TAG)
            continue;
        size_t value = takes_any ? read_value(tiff, entry) : read_number(tiff, entry + VALUE_AT, 2);
        if (value > EXIF_UPRIGHT && value <= 8)
            tags->exif = (int)value;
        else if (takes_any)
            tags->exif = EXIF_UPRIGHT;
    }
}

/* It is an attribute or an element. */
void exif_read_xmp(const void *packet, size_t length, enum orientation_source source,
                   struct orientation_tags *tags)
{
    static const char name[16] = "tiff:Orientation";
    const char *at = packet, *end = at + length;
    while (source == ORIENTATION_ANY && tags->xmp == EXIF_UNTOLD &&
           (at = memmem(at, (size_t)(end - at), name, sizeof name))) {
        char rest[4] = "";
        at += sizeof name;
        memcpy(rest, at, MIN((size_t)(end - at), 3));
        const char *digit = *rest == '>' ? rest + 1 : string_after(rest, "=\"");
        if (digit && *digit >= '0' && *digit <= '9')
            tags->xmp = *digit >= '1' && *digit <= '8' ? *digit - '0' : EXIF_UPRIGHT;
    }
}

static struct axis_span mirrored(struct axis_span span, int pixels, bool mirrors)
{
    return (struct axis_span){mirrors ? pixels - span.start - span.length : span.start,
                              span.length};
}

enum status exif_make_upright(struct image_tools *tools, int orientation, struct error *err)
{
    /* Whether the stored image's columns and rows run backwards, and whether they change places. */
    static const struct {
        bool mirror_x, mirror_y, transpose;
    } ways[] = {
        [2] = {true, false, false}, [3] = {true, true, false}, [4] = {false, true, false},
        [5] = {false, false, true}, [6] = {false, true, true}, [7] = {true, true, true},
        [8] = {true, false, true},
    };
    if (orientation == EXIF_UPRIGHT)
        return STATUS_OK;
    struct image_shape from = tools->decoded.shape, to = from;
    bool transpose = ways[orientation].transpose;
    if (transpose)
        to = (struct image_shape){from.width, from.height, from.channels};
    TRY(image_reshape(&tools->spare, to, err));

    size_t channels = (size_t)from.channels;
    uint8_t *out = tools->spare.pixels;
    for (int y = 0; y < to.height; y++) {
        for (int x = 0; x < to.width; x++, out += channels) {
            int row = transpose ? x : y, column = transpose ? y : x;
            row = ways[orientation].mirror_y ? from.height - 1 - row : row;
            column = ways[orientation].mirror_x ? from.width - 1 - column : column;
            memcpy(out, tools->decoded.pixels + (size_t)(row * from.width + column) * channels,
                   channels);
        }
    }

    struct image stored = tools->decoded;
    struct axis_span down = mirrored(stored.down, from.height, ways[orientation].mirror_y);
    struct axis_span across = mirrored(stored.across, from.width, ways[orientation].mirror_x);
    tools->decoded = tools->spare;
    tools->decoded.down = transpose ? across : down;
    tools->decoded.across = transpose ? down : across;
    tools->spare = stored;
    return STATUS_OK;
}
