#include "data/image/image.h"

#include <inttypes.h>
#include <stdlib.h>

struct rendering rendering_of(const struct data_spec *spec)
{
    unsigned skipped = spec->formats.count ? (1U << IMAGE_FORMATS) - 1 : 0;
    for (int i = 0; i < spec->formats.count; i++)
        skipped &= ~(1U << spec->formats.items[i]);
    return (struct rendering){skipped, (enum orientation_source)spec_choice(spec->orientation),
                              spec_levels(spec), (enum background)spec_choice(spec->background)};
}

enum status image_check_size(int64_t height, int64_t width, struct error *err)
{
    if (height * width > IMAGE_MOST_PIXELS)
        return error_set(err, ERR_CORRUPT,
                         "%" PRId64 "x%" PRId64 " is more than the limit of %d million pixels",
                         width, height, IMAGE_MOST_PIXELS / 1000000);
    return STATUS_OK;
}

enum status image_reshape(struct image *image, struct image_shape shape, struct error *err)
{
    TRY(image_check_size(shape.height, shape.width, err));
    if (!memory_reserve(&image->pixels, &image->capacity, image_bytes(shape) + IMAGE_SLACK, 1))
        return error_memory(err);
    image->shape = shape;
    image->down = (struct axis_span){0, shape.height};
    image->across = (struct axis_span){0, shape.width};
    return STATUS_OK;
}

void image_tools_free(struct image_tools *tools)
{
    text_free(&tools->file);
    free(tools->decoded.pixels);
    free(tools->spare.pixels);
    free(tools->grey.pixels);
    free(tools->taps);
    *tools = (struct image_tools){0};
}
