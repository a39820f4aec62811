#include "data/source.h"

#include <stdlib.h>
#include <string.h>

struct path source_locate(const struct source *source, const struct sample *sample)
{
    if (!sample->name)
        return path_format("%s, image %d", source->path, sample_number(sample) + 1);
    return path_join(*sample->name == '/' ? "" : source->root, sample->name);
}

enum status source_read(const struct source *source, const struct sample *sample,
                        const struct framing *framing, bool whole, struct image_tools *tools,
                        struct error *err)
{
    if (source->root)
        return image_read(source_locate(source, sample).text, framing, whole, tools, err);
    size_t bytes = image_bytes(source->shape);
    tools->stored = source->shape;
    if (source->draw)
        return source->draw(source, sample, tools, err);
    TRY(image_reshape(&tools->decoded, source->shape, err));
    memcpy(tools->decoded.pixels, source->pixels + (size_t)sample_number(sample) * bytes, bytes);
    return STATUS_OK;
}

enum status source_add_sample(struct source *source, const char *name, int label, struct error *err)
{
    if (source->sample_count >= SOURCE_MOST_SAMPLES)
        return error_set(err, ERR_INPUT, "%s: more than the limit of %d million images",
                         source->path, SOURCE_MOST_SAMPLES / 1000000);
    struct sample sample = {name ? pool_string(&source->pool, name) : NULL,
                            (int)source->sample_count, label};
    if ((name && !sample.name) || !memory_reserve(&source->samples, &source->sample_capacity,
                                                  source->sample_count + 1, sizeof sample))
        return error_memory(err);
    source->samples[source->sample_count++] = sample;
    return STATUS_OK;
}

enum status source_add_class(struct source *source, const char *name, struct error *err)
{
    if (source->class_count >= SPEC_MOST_CLASSES)
        return error_set(err, ERR_INPUT, "%s: more than the limit of %d classes", source->path,
                         SPEC_MOST_CLASSES);
    /* Class names go into JSON and onto terminals. */
    struct text printable = {0};
    text_add_printable(&printable, name);
    name = printable.failed ? NULL : pool_string(&source->pool, text_string(&printable));
    text_free(&printable);
    if (!name || !memory_reserve(&source->classes, &source->class_capacity, source->class_count + 1,
                                 sizeof name))
        return error_memory(err);
    source->classes[source->class_count++] = name;
    return STATUS_OK;
}

void source_free(struct source *source)
{
    text_free(&source->warnings);
    free(source->samples);
    free(source->sightings);
    free(source->classes);
    free(source->pixels);
    pool_free(&source->pool);
    *source = (struct source){0};
}
