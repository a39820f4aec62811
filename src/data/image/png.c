#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/file.h"
#include "data/image/codecs.h"
#include "data/image/exif.h"

struct decoder {
    png_structp png;
    png_infop info;
    const struct text *file;
    size_t at;
    bool lacked_memory;
    struct error damage;
};

/* libpng tells of a lack of memory only in words, and outside the pixels only by a warning. It must
 * not pass for damage, or training would go on with another image. */
static png_voidp on_allocate(png_structp png, png_alloc_size_t bytes)
{
    struct decoder *decoder = png_get_mem_ptr(png);
    void *memory = malloc(bytes);
    decoder->lacked_memory |= !memory;
    return memory;
}

static void on_free(png_structp png, png_voidp memory)
{
    (void)png;
    free(memory);
}

static void on_error(png_structp png, png_const_charp message)
{
    struct decoder *decoder = png_get_error_ptr(png);
    error_format(&decoder->damage, ERR_CORRUPT, "a damaged PNG: %s", message);
    png_longjmp(png, 1);
}

/* Warnings are about chunks, and bytes to spare, that do not change the pixels read. */
static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep bytes, size_t count)
{
    struct decoder *decoder = png_get_io_ptr(png);
    if (count > decoder->file->length - decoder->at)
        png_error(png, "the file ends too early");
    memcpy(bytes, decoder->file->data + decoder->at, count);
    decoder->at += count;
    /* For some chunks libpng allocates whatever their headers claim, in spite of its limit. */
    if (png_get_io_state(png) & PNG_IO_CHUNK_HDR &&
        png_get_uint_32(bytes) > decoder->file->length - decoder->at)
        png_error(png, "the file ends too early");
}

/* Stoker has its own limits, and of the optional chunks needs only tRNS, which stays, and eXIf. */
static void configure(struct decoder *decoder)
{
    png_structp png = decoder->png;
    png_set_read_fn(png, decoder, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, decoder->file->length);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
}

static enum status read_pixels(png_structp png, png_infop info, struct decoding *decoding,
                               struct error *err)
{
    struct image *image = &decoding->tools->decoded;
    png_read_info(png, info);
    TRY(image_check_size(png_get_image_height(png, info), png_get_image_width(png, info), err));
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    struct image_shape shape = {(int)png_get_image_height(png, info),
                                (int)png_get_image_width(png, info), png_get_channels(png, info)};
    TRY(png_get_bit_depth(png, info) > 8 ? codec_reshape_deep(decoding, shape, err)
                                         : image_reshape(image, shape, err));
    size_t row_bytes = png_get_rowbytes(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t row = 0; row < (size_t)shape.height; row++)
            png_read_row(png, image->pixels + row * row_bytes, NULL);
    return STATUS_OK;
}

/* Apart, so that no variable of the caller's lives across the jump. */
static enum status read_guarded(struct decoder *decoder, struct decoding *decoding,
                                struct error *err)
{
    if (setjmp(png_jmpbuf(decoder->png))) {
        *err = decoder->damage;
        return err->status;
    }
    configure(decoder);
    return read_pixels(decoder->png, decoder->info, decoding, err);
}

/* Some writers put eXIf after the pixels. Damage there costs no pixel, and is let pass. */
static void read_end(const struct decoder *decoder)
{
    if (!setjmp(png_jmpbuf(decoder->png)))
        png_read_end(decoder->png, decoder->info);
}

static enum status read_orientation(const struct decoder *decoder, struct decoding *decoding,
                                    struct error *err)
{
    struct orientation_tags tags = {0};
    png_bytep exif;
    png_uint_32 bytes;
    read_end(decoder);
    if (png_get_eXIf_1(decoder->png, decoder->info, &bytes, &exif))
        exif_read(exif, bytes, decoding->rendering.orientation, &tags);
    if (decoding->rendering.orientation == ORIENTATION_ANY)
        TRY(exif_read_png_text(decoder->file, &tags, err));
    decoding->orientation = exif_orientation(tags);
    return STATUS_OK;
}

enum status codec_png(struct decoding *decoding, struct error *err)
{
    struct decoder decoder = {.file = &decoding->tools->file};
    decoder.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &decoder, on_error, on_warning,
                                           &decoder, on_allocate, on_free);
    decoder.info = png_create_info_struct(decoder.png);
    enum status status = decoder.info ? read_guarded(&decoder, decoding, err) : error_memory(err);
    if (status == STATUS_OK)
        status = read_orientation(&decoder, decoding, err);
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    return decoder.lacked_memory ? error_memory(err) : status;
}

/* A text chunk that follows the header of each picture that Stoker writes. */
enum { MARK_AT = 33 };
static const char mark[] = "\0\0\0\x0f"
                           "tEXtSoftware\0Stoker"
                           "\xd6\x12\x2f\xab";

static enum status check_output(const char *path, struct error *err)
{
    return file_check_replaceable(path, file_has_at(path, MARK_AT, mark, sizeof mark - 1), err);
}

enum status image_encode_png(const struct image *image, struct text *bytes, struct error *err)
{
    png_image png = {.version = PNG_IMAGE_VERSION,
                     (png_uint_32)image->shape.width,
                     (png_uint_32)image->shape.height,
                     image->shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
    png_alloc_size_t count = PNG_IMAGE_PNG_SIZE_MAX(png);
    char *encoded = malloc(count);
    bool is_made =
        encoded && png_image_write_to_memory(&png, encoded, &count, 0, image->pixels, 0, NULL);
    text_clear(bytes);
    if (is_made) {
        text_append(bytes, encoded, MARK_AT);
        text_append(bytes, mark, sizeof mark - 1);
        text_append(bytes, encoded + MARK_AT, count - MARK_AT);
    }
    free(encoded);
    return is_made ? text_check(bytes, err) : error_memory(err);
}

enum status image_write_png(const char *path, const struct image *image, struct error *err)
{
    TRY(check_output(path, err));
    struct text bytes = {0};
    enum status status = image_encode_png(image, &bytes, err);
    if (status == STATUS_OK)
        status = durable_save_shared(path, &bytes, err);
    text_free(&bytes);
    return status;
}
