/* For image_read(): each codec decodes tools->file into tools->decoded, with 1 to 4 channels, of
 * which an even one out is alpha. */
#pragma once

#include "data/image/image.h"

struct decoding {
    const struct framing *framing; /* may be NULL */
    struct rendering rendering;
    bool whole;
    struct image_tools *tools;
    int orientation; /* a codec sets it, if the file has one */
    int reduction;   /* and this, if it decodes at a smaller scale */
    /* In a deep image a sample is a uint16_t, which holds its value less `lowest`. */
    bool is_deep;
    int lowest;
};

/* As image_reshape(), for a deep image. */
static inline enum status codec_reshape_deep(struct decoding *decoding, struct image_shape shape,
                                             struct error *err)
{
    struct image *image = &decoding->tools->decoded;
    TRY(image_reshape(image, (struct image_shape){shape.height, shape.width, 2 * shape.channels},
                      err));
    image->shape = shape;
    decoding->is_deep = true;
    return STATUS_OK;
}

enum status codec_png(struct decoding *decoding, struct error *err);
enum status codec_jpeg(struct decoding *decoding, struct error *err);
enum status codec_webp(struct decoding *decoding, struct error *err);
enum status codec_bmp(struct decoding *decoding, struct error *err);
enum status codec_tiff(struct decoding *decoding, struct error *err);
enum status codec_gif(struct decoding *decoding, struct error *err);
