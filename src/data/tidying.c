/* What is left of data.exclude and data.merge once the formats have read the sources through the
 * sieve: images that are no files, and the classes. */
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "data/formats/formats.h"
#include "data/opening.h"

static enum status exclude_numbered(struct dataset *dataset, struct source *source,
                                    struct sieve *sieve, struct error *err)
{
    size_t kept = 0;
    struct hash hash; /* a fingerprint would not otherwise show which are gone */
    hash_begin(&hash);
    hash_add_string(&hash, source->contents.text);
    for (size_t i = 0; i < source->sample_count; i++) {
        const struct sample *sample = &source->samples[i];
        if (sieve_excludes_name(sieve, dataset_image_name(dataset, source, sample).text))
            hash_add_integer(&hash, sample_number(sample));
        else
            source_keep(source, i, &kept);
    }
    if (kept < source->sample_count)
        source->contents = hash_end(&hash);
    source->sample_count = kept;
    if (kept == 0 && source->kind == SPLIT_TRAIN)
        return error_set(err, ERR_INPUT, "%s: data.exclude leaves it no images", source->path);
    if (kept == 0)
        source_free(source);
    return STATUS_OK;
}

/* Marks the names that are classes, and gives the count of those that are to become another. */
static int mark_classes(const struct dataset *dataset, const struct merges *merges)
{
    for (const struct source *source = dataset->sources; source < dataset->sources + SPLIT_COUNT;
         source++) {
        for (size_t c = 0; c < source->class_count; c++) {
            struct merged_name *found = merges_find(merges, source->classes[c]);
            if (found)
                found->is_a_class = true;
        }
    }
    int count = 0;
    for (int i = 0; i < merges->count; i++)
        count += merges->names[i].is_a_class && merges->names[i].heir != i;
    return count;
}

static bool is_inherited(struct renamings inherited, const struct merges *merges,
                         const struct merged_name *name)
{
    for (int i = 0; i < inherited.count; i++)
        if (merges_find(merges, inherited.items[i].from) == name)
            return true;
    return false;
}

static enum status check_names(const struct dataset *dataset, const struct merges *merges,
                               struct renamings inherited, struct error *err)
{
    const struct source *train = &dataset->sources[SPLIT_TRAIN];
    for (const struct merged_name *name = merges->names; name < merges->names + merges->count;
         name++) {
        if (name->is_a_class || name->is_target || is_inherited(inherited, merges, name))
            continue;
        struct nearest nearest = {name->name};
        for (size_t c = 0; c < train->class_count; c++)
            nearest_offer(&nearest, train->classes[c]);
        return error_set(err, ERR_INPUT,
                         "data.merge: there is no class \"%s\"; the nearest is \"%s\"", name->name,
                         nearest.best ? nearest.best : "");
    }
    return STATUS_OK;
}

/* A run that has begun cannot change its experiment, and a model may be scored on any data. */
static enum status merge(struct dataset *dataset, struct dataset_options options,
                         const struct merges *merges, struct error *err)
{
    if (dataset->labeling->is_open_set)
        return error_set(err, ERR_INPUT, "data.merge: %s cannot be merged; rename their images",
                         dataset->labeling->noun);
    dataset->tidying.merged = mark_classes(dataset, merges);
    if (!options.has_begun && !options.saved_split && !options.purpose)
        TRY(check_names(dataset, merges, options.inherited, err));
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        TRY(classes_merge(&dataset->sources[kind], merges, err));
    return STATUS_OK;
}

enum status dataset_tidy(struct dataset *dataset, struct dataset_options options,
                         struct sieve *sieve, struct error *err)
{
    for (struct source *source = dataset->sources; source < dataset->sources + SPLIT_COUNT;
         source++)
        if (source->sample_count > 0 && !source->root && options.spec->exclude.count > 0)
            TRY(exclude_numbered(dataset, source, sieve, err));
    dataset->tidying = (struct tidying){.files = sieve->files, .folders = sieve->folders};
    return sieve->merges.count > 0 ? merge(dataset, options, &sieve->merges, err) : STATUS_OK;
}

struct path dataset_describe_tidying(const struct dataset *dataset)
{
    struct tidying tidying = dataset->tidying;
    if (tidying.merged + tidying.files + tidying.folders == 0)
        return (struct path){""};
    return path_format(
        "%s merged; %s and %s excluded", format_phrase(tidying.merged, "class", "classes").text,
        format_plural(tidying.files, "file").text, format_plural(tidying.folders, "folder").text);
}
