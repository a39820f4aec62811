/* The batch source of pixels. */
#include "data/augment.h"
#include "data/batch_source.h"

struct tools {
    struct image_tools image;
    struct augment_tools augment;
};

static struct tensor_desc describe(const struct dataset *dataset)
{
    struct image_shape shape = dataset->framing.shape;
    return (struct tensor_desc){DTYPE_U8, SHAPE(shape.height, shape.width, shape.channels)};
}

static enum status open_tools(struct batch_reader *reader, struct error *err)
{
    struct tools *tools = reader->tools;
    return reader->training ? augment_tools_init(&tools->augment, reader->dataset->framing.shape,
                                                 reader->training, err)
                            : STATUS_OK;
}

static void close_tools(struct batch_reader *reader)
{
    struct tools *tools = reader->tools;
    image_tools_free(&tools->image);
    augment_tools_free(&tools->augment);
}

static enum status read_image(struct batch_reader *reader, int position, void *pixels,
                              struct error *err)
{
    struct tools *tools = reader->tools;
    return dataset_read(reader->dataset, reader->split, position, &reader->dataset->framing,
                        &tools->image, pixels, err);
}

static enum status draw_image(struct batch_reader *reader, struct draw draw, void *pixels,
                              struct error *err)
{
    const struct data_spec *spec = reader->training;
    struct tools *tools = reader->tools;
    struct framing framing = reader->dataset->framing;
    int crop = augment_find_crop(spec);
    if (crop != UNSET) {
        framing.random_crop = &spec->augment.items[crop];
        framing.random = draw_random(draw, reader->seed, RANDOM_AUGMENT, crop);
    }
    TRY(dataset_read(reader->dataset, reader->split, draw.position, &framing, &tools->image, pixels,
                     err));
    tools->augment.canvas.pixels = pixels;
    for (int i = 0; i < spec->augment.count; i++) {
        struct random random = draw_random(draw, reader->seed, RANDOM_AUGMENT, i);
        augment_apply(&spec->augment.items[i], &random, &tools->augment);
    }
    return STATUS_OK;
}

const struct batch_source batch_source_images = {
    describe, sizeof(struct tools), open_tools, close_tools, read_image, draw_image,
};
