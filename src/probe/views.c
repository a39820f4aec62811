#include "probe/views.h"

#include <stdlib.h>
#include <string.h>

#include "data/augment.h"

struct place {
    const struct split *split;
    int position;
    bool is_mirrored;
};

int view_at(const struct dataset *dataset, enum split_kind split, int position, bool is_mirrored)
{
    for (enum split_kind earlier = 0; earlier < split; earlier++)
        position += dataset->splits[earlier].count;
    return 2 * position + is_mirrored;
}

int view_count(const struct dataset *dataset)
{
    return view_at(dataset, SPLIT_COUNT, 0, false);
}

static struct place place_of(const struct dataset *dataset, int view)
{
    struct place place = {dataset->splits, view / 2, view % 2};
    while (place.position >= place.split->count)
        place.position -= place.split++->count;
    return place;
}

int view_of_draw(const struct dataset *dataset, const struct data_spec *training, uint64_t seed,
                 struct draw draw)
{
    bool is_mirrored = false;
    for (int i = 0; i < training->augment.count; i++) {
        struct random random = draw_random(draw, seed, RANDOM_AUGMENT, i);
        is_mirrored ^= augment_happens(&training->augment.items[i], &random);
    }
    return view_at(dataset, SPLIT_TRAIN, draw.position, is_mirrored);
}

/* A file that the census could not open is like no other. */
uint64_t view_id(const struct dataset *dataset, int view)
{
    struct place place = place_of(dataset, view);
    uint64_t contents = dataset_digest(dataset, place.split, place.position)->contents;
    const uint64_t facts[] = {contents, contents ? place.is_mirrored : (uint64_t)view};
    return hash_of_bytes(facts, sizeof facts);
}

bool view_is_sound(const struct dataset *dataset, int view)
{
    struct place place = place_of(dataset, view);
    return dataset_digest(dataset, place.split, place.position)->status == STATUS_OK;
}

struct tools {
    struct image_tools image;
    uint8_t *spare; /* room for one image */
    bool has_flaws; /* the census could not read some image of the split */
};

static enum status open_tools(struct batch_reader *reader, struct error *err)
{
    struct tools *tools = reader->tools;
    for (int i = 0; i < reader->split->count; i++)
        tools->has_flaws |= dataset_digest(reader->dataset, reader->split, i)->status != STATUS_OK;
    tools->spare = malloc(image_bytes(reader->dataset->framing.shape));
    return tools->spare ? STATUS_OK : error_memory(err);
}

static void close_tools(struct batch_reader *reader)
{
    struct tools *tools = reader->tools;
    image_tools_free(&tools->image);
    free(tools->spare);
}

static struct tensor_desc describe_number(const struct dataset *dataset)
{
    (void)dataset;
    return (struct tensor_desc){DTYPE_I32, SHAPE(1)};
}

static enum status check_image(struct batch_reader *reader, int position, struct error *err)
{
    const struct dataset *dataset = reader->dataset;
    struct tools *tools = reader->tools;
    if (!tools->has_flaws || dataset_digest(dataset, reader->split, position)->status == STATUS_OK)
        return STATUS_OK;
    return dataset_read(dataset, reader->split, position, &dataset->framing, &tools->image,
                        tools->spare, err);
}

static enum status read_number(struct batch_reader *reader, int position, void *view,
                               struct error *err)
{
    enum split_kind split = (enum split_kind)(reader->split - reader->dataset->splits);
    *(int *)view = view_at(reader->dataset, split, position, false);
    return check_image(reader, position, err);
}

static enum status draw_number(struct batch_reader *reader, struct draw draw, void *view,
                               struct error *err)
{
    *(int *)view = view_of_draw(reader->dataset, reader->training, reader->seed, draw);
    return check_image(reader, draw.position, err);
}

const struct batch_source batch_source_views = {
    describe_number, sizeof(struct tools), open_tools,         close_tools,
    read_number,     draw_number,          .is_instant = true,
};

static struct tensor_desc describe_pixels(const struct dataset *dataset)
{
    return batch_source_images.describe(dataset);
}

/* The census read this image, and its batch is drawn already, so none can stand in for it. */
static enum status read_pixels(struct batch_reader *reader, int item, void *pixels,
                               struct error *err)
{
    const struct view_reader *owner = reader->context;
    const struct framing *framing = &reader->dataset->framing;
    struct tools *tools = reader->tools;
    if (item >= owner->count) {
        memset(pixels, 0, image_bytes(framing->shape));
        return STATUS_OK;
    }
    struct place place = place_of(reader->dataset, owner->views[item]);
    const struct source *source = place.split->source;
    if (source_read(source, &place.split->samples[place.position], framing, false, &tools->image,
                    err) != STATUS_OK)
        return err->status = err->status == ERR_MEMORY ? ERR_MEMORY : ERR_IO;
    const struct text *file = &tools->image.file;
    owner->has_changed[item] =
        source->root && hash_of_bytes(text_string(file), file->length) !=
                            dataset_digest(reader->dataset, place.split, place.position)->contents;
    TRY(framing_apply(framing, &tools->image.decoded, &tools->image, pixels, err));
    if (place.is_mirrored)
        augment_mirror((struct canvas){framing->shape, pixels, tools->spare});
    return STATUS_OK;
}

static const struct batch_source listed_pixels = {
    describe_pixels, sizeof(struct tools), open_tools, close_tools, read_pixels,
};

enum status view_reader_open(struct view_reader *reader, const struct dataset *dataset,
                             int capacity, int threads, struct error *err)
{
    *reader = (struct view_reader){calloc((size_t)capacity, sizeof(int)), 0,
                                   calloc((size_t)capacity, sizeof(bool))};
    if (!reader->views || !reader->has_changed)
        return error_memory(err);
    struct loader_options options = {dataset->scored,          capacity, MIN(threads, capacity),
                                     .source = &listed_pixels, reader,   capacity};
    return loader_new(dataset, options, &reader->loader, err);
}

void view_reader_close(struct view_reader *reader)
{
    loader_free(reader->loader);
    free(reader->views);
    free(reader->has_changed);
    *reader = (struct view_reader){0};
}

enum status view_reader_read(struct view_reader *reader, const void **pixels, struct error *err)
{
    struct batch batch;
    TRY(loader_get(reader->loader, 0, &batch, err));
    *pixels = batch.inputs;
    return STATUS_OK;
}
