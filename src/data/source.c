#include "data/source.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

struct path source_locate(const struct source *source, const struct sample *sample)
{
    if (!sample->name)
        return path_format("%s, image %d", source->path, sample_number(sample) + 1);
    return path_join(*sample->name == '/' ? "" : source->root, sample->name);
}

struct path source_relate(const char *folder, const char *file)
{
    struct path from = path_format("%s", folder), climb = {""};
    if (!string_after(file, path_join(folder, "").text) && !realpath(folder, from.text))
        return path_format("%s", file);
    while (!string_after(file, path_join(from.text, "").text)) {
        from = path_folder(from.text);
        climb = path_join(climb.text, "..");
    }
    return path_join(climb.text, string_after(file, path_join(from.text, "").text));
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

void source_keep(struct source *source, size_t position, size_t *kept)
{
    struct sample sample = source->samples[position];
    sample.skipped += (int)(position - *kept);
    sample.index -= (int)(position - *kept);
    if (source->sightings)
        source->sightings[*kept] = source->sightings[position];
    source->samples[(*kept)++] = sample;
}

bool source_has_labels(const struct source *source)
{
    for (size_t i = 0; i < source->sample_count; i++)
        if (sample_label(&source->samples[i], 0) != UNSET)
            return true;
    return false;
}

void sample_relabel(struct sample *sample, const int *places)
{
    int *labels = sample->labels;
    if (sample->label != UNSET)
        sample->label = places[sample->label];
    if (!labels)
        return;
    int *end = labels;
    for (const int *label = labels; *label != UNSET; label++) {
        const int *same = labels;
        *end = places[*label];
        while (*same != *end)
            same++;
        end += same == end && *end != UNSET;
    }
    *end = UNSET;
    if (sample->label == UNSET)
        sample->label = labels[0];
}

enum status source_choose_labels(struct source *source, struct error *err)
{
    size_t *counts = calloc(source->class_count + 1, sizeof *counts);
    struct sample *end = source->samples + source->sample_count;
    if (!counts)
        return error_memory(err);
    for (const struct sample *sample = source->samples; sample < end; sample++)
        for (const int *label = sample->labels; *label != UNSET; label++)
            counts[*label]++;
    for (struct sample *sample = source->samples; sample < end; sample++) {
        sample->label = source->is_multi_label ? MAX(sample->labels[0], 0) : sample->labels[0];
        for (const int *label = sample->labels; *label != UNSET; label++)
            sample->label = counts[*label] < counts[sample->label] ? *label : sample->label;
    }
    free(counts);
    return STATUS_OK;
}

struct ordering {
    const char *const *names;
    int (*compare)(const char *a, const char *b);
};

static int by_name(const void *a, const void *b, void *context)
{
    const struct ordering *ordering = context;
    return ordering->compare(ordering->names[*(const int *)a], ordering->names[*(const int *)b]);
}

static enum status sort_classes(struct source *source, struct ordering ordering,
                                const bool *is_kept, struct pool *pool, struct error *err)
{
    size_t count = 0;
    int *order = pool_alloc(pool, source->class_count, sizeof *order),
        *places = pool_alloc(pool, source->class_count, sizeof *places);
    const char **names = pool_alloc(pool, source->class_count, sizeof *names);
    if (!order || !places || !(ordering.names = names))
        return error_memory(err);
    for (size_t c = 0; c < source->class_count; c++) {
        names[c] = source->classes[c];
        if (!is_kept || is_kept[c])
            order[count++] = (int)c;
    }
    qsort_r(order, count, sizeof *order, by_name, &ordering);
    for (size_t i = 0; i < count; i++) {
        places[order[i]] = (int)i;
        source->classes[i] = names[order[i]];
    }
    source->class_count = count;
    for (size_t i = 0; i < source->sample_count; i++)
        sample_relabel(&source->samples[i], places);
    return STATUS_OK;
}

enum status source_sort_classes(struct source *source, int (*compare)(const char *, const char *),
                                const bool *is_kept, struct error *err)
{
    struct pool pool = {0};
    enum status status =
        sort_classes(source, (struct ordering){NULL, compare}, is_kept, &pool, err);
    pool_free(&pool);
    return status;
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
