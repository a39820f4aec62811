/* Eight-bit images, grey or RGB, with their channels together. An image keeps its memory from one
 * use to the next; a zeroed one is empty.
 *
 * read.c calls the table in kinds.c, which names the codecs. image.c lies below them all. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "experiment/spec.h"

enum { IMAGE_MOST_PIXELS = 128000000, IMAGE_LARGEST_FILE = 512000000 };

/* Bytes after the last pixel that vector code may read. */
enum { IMAGE_SLACK = 16 };

#define IMAGE_KINDS "PNG, JPEG, WebP, BMP, TIFF or GIF"

struct image_shape {
    int height, width, channels;
};

/* A stretch of one axis, in pixels. */
struct axis_span {
    double start, length;
};

struct image {
    struct image_shape shape;
    /* Where the picture lies. Decoded at a reduced scale, it may not fill its last pixels. */
    struct axis_span down, across;
    uint8_t *pixels;
    size_t capacity;
};

/* How a file's contents become eight-bit pixels. A zeroed one has the defaults, and gives each deep
 * image the levels of the depth that it seems to have. */
struct rendering {
    unsigned skipped_formats; /* a bit for each enum image_format */
    enum orientation_source orientation;
    struct levels levels;
    enum background background;
};

struct rendering rendering_of(const struct data_spec *spec);

/* The least and the most of some deep images' samples. A zeroed one is of no image. */
struct extremes {
    bool are_known;
    int least, most;
};

/* What one thread needs in order to read images. A zeroed one is ready. */
struct image_tools {
    struct text file;
    struct image decoded, spare, grey;
    struct image_shape stored; /* the last image's own, upright, before any reduction */
    struct extremes extremes;  /* its own, if it is deep and was read with no levels given */
    int32_t *taps;
    size_t tap_capacity;
};

static inline size_t image_bytes(struct image_shape shape)
{
    return (size_t)shape.height * (size_t)shape.width * (size_t)shape.channels;
}

/* ITU-R 601. */
static inline uint8_t image_luma(const uint8_t *rgb)
{
    return (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16);
}

/* Past the limit is ERR_CORRUPT. */
enum status image_check_size(int64_t height, int64_t width, struct error *err);

/* Makes room for this shape, unless it is past the limit. What the pixels held is lost. */
enum status image_reshape(struct image *image, struct image_shape shape, struct error *err);

struct framing;

/* read.c: reads a file, whatever its name says, into tools->decoded: upright, in eight bits and
 * with no transparency. Given the framing that it is meant for, a large JPEG comes at a reduced
 * scale; and unless it is wanted `whole`, only the pixels that the framing reads are sure to be
 * there.
 *
 * A file that can be read but not decoded is ERR_CORRUPT. */
enum status image_read(const char *path, const struct framing *framing, bool whole,
                       struct image_tools *tools, struct error *err);

/* kinds.c: by its extension; and by its first bytes. */
bool image_is_named(const char *name);
bool image_is_inside(const char *path);

/* Whether it is a picture, but of a format that is skipped or that Stoker cannot read. */
bool image_is_foreign(const char *path, unsigned skipped_formats);

void image_tools_free(struct image_tools *tools);

/* png.c. The first replaces what `bytes` held, and the second no file but one that it wrote. */
enum status image_encode_png(const struct image *image, struct text *bytes, struct error *err);
enum status image_write_png(const char *path, const struct image *image, struct error *err);

/* read.c: the versions of the libraries that decide what pixels a file has. */
const char *image_decoders(void);
