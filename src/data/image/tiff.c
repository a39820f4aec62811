/* The first page of a TIFF or BigTIFF. Grey and RGB are read sample by sample, to keep their depth.
 * Any other colour space is left to libtiff, which makes eight-bit RGB of it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <tiffio.h>

#include "base/strings.h"
#include "data/image/codecs.h"
#include "data/image/exif.h"

/* The widest pixel is four samples of two bytes. */
enum { MOST_BITS = 16, LARGEST_BLOCK = IMAGE_MOST_PIXELS * 8 };

struct stream {
    const struct text *file;
    uint64_t at;
    char damage[256]; /* the first that libtiff met in its present call */
    bool lacked_memory;
};

struct page {
    TIFF *tiff;
    struct stream *stream;
    uint32_t height, width, block_height, block_width; /* a block is a strip or a tile */
    uint16_t bits, samples, photometric, format, planes;
    int colours, alpha; /* the latter is an EXTRASAMPLE_ */
};

static tmsize_t on_read(thandle_t handle, void *bytes, tmsize_t wanted)
{
    struct stream *stream = handle;
    size_t at = MIN(stream->at, stream->file->length);
    size_t count = MIN((size_t)wanted, stream->file->length - at);
    memcpy(bytes, stream->file->data + at, count);
    stream->at += count;
    return (tmsize_t)count;
}

static toff_t on_size(thandle_t handle)
{
    return ((const struct stream *)handle)->file->length;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    struct stream *stream = handle;
    stream->at = offset + (whence == SEEK_CUR   ? stream->at
                           : whence == SEEK_END ? on_size(handle)
                                                : 0);
    return stream->at;
}

static int on_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* libtiff tells of a lack of memory only in words, and it must not pass for damage. */
PRINTF_LIKE(4, 0)
static int on_error(TIFF *tiff, void *handle, const char *module, const char *format,
                    va_list arguments)
{
    (void)tiff, (void)module;
    struct stream *stream = handle;
    stream->lacked_memory |= errno == ENOMEM;
    if (!*stream->damage)
        string_vformat(stream->damage, sizeof stream->damage, format, arguments);
    return true;
}

/* Warnings are about tags, except that libjpeg only warns as it invents pixels. */
PRINTF_LIKE(4, 0)
static int on_warning(TIFF *tiff, void *handle, const char *module, const char *format,
                      va_list arguments)
{
    char words[64] = "";
    va_list copy;
    va_copy(copy, arguments);
    string_vformat(words, sizeof words, format, copy);
    va_end(copy);
    if (strcasestr(words, "premature end") || strstr(words, "bad Huffman code"))
        on_error(tiff, handle, module, format, arguments);
    return true;
}

static enum status refuse(const struct stream *stream, struct error *err)
{
    if (stream->lacked_memory)
        return error_memory(err);
    return error_set(err, ERR_CORRUPT, "a damaged TIFF: %s",
                     *stream->damage ? stream->damage : "its pixels cannot be read");
}

static enum status read_layout(struct page *page, struct error *err)
{
    TIFF *tiff = page->tiff;
    uint16_t compression, planar, extra_count, *extras;
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page->height);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page->width);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &page->bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &page->samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &page->format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &compression);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page->photometric))
        page->photometric = page->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    page->planes = planar == PLANARCONFIG_SEPARATE ? page->samples : 1;
    page->colours = page->photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
    page->alpha =
        extra_count > 0 && page->samples > page->colours ? extras[0] : EXTRASAMPLE_UNSPECIFIED;
    page->block_width = page->width;
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &page->block_height);
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &page->block_width);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &page->block_height);
        page->block_height = MIN(page->block_height, page->height);
    }

    if (page->height == 0 || page->width == 0 || page->block_height == 0 || page->block_width == 0)
        return refuse(page->stream, err);
    TRY(image_check_size(MIN(page->height, INT32_MAX), MIN(page->width, INT32_MAX), err));
    TRY(image_check_size(MIN(page->block_height, INT32_MAX), MIN(page->block_width, INT32_MAX),
                         err));
    if (!TIFFIsCODECConfigured(compression))
        return error_set(err, ERR_CORRUPT, "a TIFF of compression %d, which libtiff lacks",
                         compression);
    /* Given spare bytes, libdeflate leaves part of a block unwritten, and libtiff allows it. */
    if (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE)
        TIFFSetField(tiff, TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
    if (page->bits > MOST_BITS || page->format > SAMPLEFORMAT_INT)
        return error_set(err, ERR_CORRUPT,
                         "a TIFF of %d-bit %s; convert it to integers of 8 or 16 bits", page->bits,
                         page->format == SAMPLEFORMAT_IEEEFP ? "floats" : "samples");
    if (page->samples > (page->photometric == PHOTOMETRIC_SEPARATED ? 4 : page->colours + 1) ||
        (page->colours == 1 && page->samples == 2 && page->alpha == EXTRASAMPLE_UNSPECIFIED) ||
        (page->photometric == PHOTOMETRIC_RGB && page->samples < 3))
        return error_set(err, ERR_CORRUPT, "a TIFF of %d bands, which are neither grey nor RGB",
                         page->samples);
    return STATUS_OK;
}

/* Whole words are in the machine's order. Other samples are packed from a byte's high bits down. */
static uint32_t sample_in(const uint8_t *row, size_t index, size_t bits)
{
    uint16_t word;
    if (bits == 8)
        return row[index];
    if (bits == MOST_BITS) {
        memcpy(&word, row + index * sizeof word, sizeof word);
        return word;
    }
    const uint8_t *at = row + index * bits / 8;
    uint32_t three = (uint32_t)(at[0] << 16 | at[1] << 8 | at[2]);
    return three >> (24 - bits - index * bits % 8) & ((1U << bits) - 1);
}

static void put_sample(struct image *image, bool is_deep, size_t index, uint32_t value)
{
    if (is_deep)
        memcpy(image->pixels + index * sizeof(uint16_t), &(uint16_t){(uint16_t)value},
               sizeof(uint16_t));
    else
        image->pixels[index] = (uint8_t)value;
}

/* A deep colour keeps its value. All else is stretched to the whole of a byte or a word. */
static void put_block(const struct page *page, const uint8_t *block, uint32_t top, uint32_t left,
                      int plane, struct decoding *decoding)
{
    struct image *image = &decoding->tools->decoded;
    size_t channels = (size_t)image->shape.channels, step = page->samples / page->planes;
    size_t row_bytes = howmany(page->block_width * step * page->bits, 8);
    size_t rows = MIN(page->block_height, page->height - top),
           columns = MIN(page->block_width, page->width - left);
    uint32_t most = (1U << page->bits) - 1;
    for (size_t within = 0, c = (size_t)plane; within < step && c < channels; within++, c++) {
        bool is_colour = c < (size_t)page->colours;
        uint32_t full = !decoding->is_deep ? UINT8_MAX : is_colour ? most : UINT16_MAX;
        uint32_t flipped = (page->format == SAMPLEFORMAT_INT ? (most + 1) / 2 : 0) ^
                           (is_colour && page->photometric == PHOTOMETRIC_MINISWHITE ? most : 0);
        for (size_t y = 0; y < rows; y++) {
            for (size_t x = 0; x < columns; x++) {
                uint32_t value =
                    sample_in(block + y * row_bytes, x * step + within, page->bits) ^ flipped;
                put_sample(image, decoding->is_deep,
                           ((top + y) * page->width + left + x) * channels + c,
                           full == most ? value : value * full / most);
            }
        }
    }
}

/* Colours that were multiplied by their alpha. */
static void divide_by_alpha(struct image *image, bool is_deep)
{
    size_t channels = (size_t)image->shape.channels, bits = is_deep ? MOST_BITS : 8;
    uint32_t most = (1U << bits) - 1;
    for (size_t at = 0; at < image_bytes(image->shape); at += channels) {
        uint32_t alpha = sample_in(image->pixels, at + channels - 1, bits);
        for (size_t i = at; alpha > 0 && i < at + channels - 1; i++)
            put_sample(image, is_deep, i,
                       MIN(sample_in(image->pixels, i, bits) * most / alpha, most));
    }
}

/* Where a file lists too few, libtiff would read the others from its header. */
static bool has_every_block(TIFF *tiff)
{
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t number = 0; number < count; number++)
        if (TIFFGetStrileOffset(tiff, number) == 0)
            return false;
    return true;
}

static enum status read_samples(const struct page *page, struct decoding *decoding,
                                struct error *err)
{
    TIFF *tiff = page->tiff;
    struct image *image = &decoding->tools->decoded, *block = &decoding->tools->spare;
    struct image_shape shape = {(int)page->height, (int)page->width,
                                page->colours + (page->alpha != EXTRASAMPLE_UNSPECIFIED)};
    TRY(page->bits > 8 ? codec_reshape_deep(decoding, shape, err)
                       : image_reshape(image, shape, err));
    decoding->lowest = page->format == SAMPLEFORMAT_INT ? -(1 << (page->bits - 1)) : 0;
    TRY(image_reshape(block,
                      (struct image_shape){(int)page->block_height, (int)page->block_width,
                                           page->samples / page->planes * howmany(page->bits, 8)},
                      err));
    tmsize_t capacity = (tmsize_t)image_bytes(block->shape);
    uint32_t number = 0;
    for (int plane = 0; plane < page->planes; plane++) {
        for (uint32_t top = 0; top < page->height; top += page->block_height) {
            for (uint32_t left = 0; left < page->width; left += page->block_width) {
                memset(block->pixels, 0, (size_t)capacity); /* a codec may not fill it */
                tmsize_t count = (TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                    tiff, number++, block->pixels, capacity);
                if (count <= 0 || *page->stream->damage)
                    return refuse(page->stream, err);
                put_block(page, block->pixels, top, left, plane, decoding);
            }
        }
    }
    if (page->alpha == EXTRASAMPLE_ASSOCALPHA)
        divide_by_alpha(image, decoding->is_deep);
    return STATUS_OK;
}

/* Asked for the file's own orientation, libtiff turns nothing. */
static enum status read_converted(const struct page *page, struct image *image, struct error *err)
{
    char problem[1024];
    TIFFRGBAImage converter;
    TRY(image_reshape(image, (struct image_shape){(int)page->height, (int)page->width, 4}, err));
    if (!TIFFRGBAImageBegin(&converter, page->tiff, true, problem))
        return errno == ENOMEM
                   ? error_memory(err)
                   : error_set(err, ERR_CORRUPT, "a TIFF that libtiff cannot make RGB of: %.200s",
                               problem);
    converter.req_orientation = converter.orientation;
    bool is_read =
        TIFFRGBAImageGet(&converter, (uint32_t *)(void *)image->pixels, page->width, page->height);
    TIFFRGBAImageEnd(&converter);
    return is_read && !*page->stream->damage ? STATUS_OK : refuse(page->stream, err);
}

static int read_orientation(TIFF *tiff)
{
    struct orientation_tags tags = {0};
    uint16_t orientation;
    uint32_t length;
    const void *packet;
    if (TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation))
        tags.exif = orientation;
    if (TIFFGetField(tiff, TIFFTAG_XMLPACKET, &length, &packet))
        exif_read_xmp(packet, length, ORIENTATION_ANY, &tags);
    return exif_orientation(tags);
}

/* A file that opens may have had errors in tags that change no pixel. */
static enum status decode(struct page *page, struct decoding *decoding, struct error *err)
{
    if (!page->tiff || page->stream->lacked_memory)
        return refuse(page->stream, err);
    *page->stream->damage = '\0';
    TRY(read_layout(page, err));
    if (!has_every_block(page->tiff))
        return error_set(err, ERR_CORRUPT, "a damaged TIFF: some of its rows are missing");
    decoding->orientation = read_orientation(page->tiff);
    return page->photometric <= PHOTOMETRIC_RGB
               ? read_samples(page, decoding, err)
               : read_converted(page, &decoding->tools->decoded, err);
}

enum status codec_tiff(struct decoding *decoding, struct error *err)
{
    struct stream stream = {&decoding->tools->file};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return error_memory(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, &stream);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, &stream);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, LARGEST_BLOCK);
    errno = 0;
    /* It is opened only to read, so nothing calls the writer. */
    struct page page = {TIFFClientOpenExt("the file", "r", &stream, on_read, on_read, on_seek,
                                          on_close, on_size, NULL, NULL, options),
                        &stream};
    TIFFOpenOptionsFree(options);
    enum status status = decode(&page, decoding, err);
    if (page.tiff)
        TIFFClose(page.tiff);
    return status;
}
