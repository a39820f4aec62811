/* From what an experiment says of its data to the splits' files. */
#include <unistd.h>

#include "data/detection.h"
#include "data/named.h"

enum { SHAPES_SIDE = 32 };

static enum status check_exists(const char *key, const char *path, struct error *err)
{
    return access(path, F_OK) == 0 ? STATUS_OK
                                   : error_system(err, ERR_INPUT, "data.%s: %s", key, path);
}

static enum status read_named(struct detection detection, struct error *err)
{
    const struct data_spec *spec = detection.options.spec;
    struct path folder = path_format("%s", spec->root ? spec->root : "");
    if (spec->root)
        TRY(check_exists("root", spec->root, err));
    else if (named_get((enum named_dataset)spec->dataset, false, detection.options.progress,
                       &folder, err) != STATUS_OK)
        return error_prefix(err, "data.dataset");
    TRY(detection_read_whole(detection, folder.text, err));
    for (struct source *source = detection.sources; source < detection.sources + SPLIT_COUNT;
         source++)
        named_name_classes((enum named_dataset)spec->dataset, source);
    return STATUS_OK;
}

static enum status generate(struct detection detection, struct error *err)
{
    const struct data_spec *spec = detection.options.spec;
    struct image_shape shape = {SHAPES_SIDE, SHAPES_SIDE, 3};
    if (spec->size.count > 0)
        shape =
            (struct image_shape){spec->size.items[0], spec->size.items[spec->size.count - 1], 3};
    TRY(shapes_read(&detection.sources[SPLIT_TRAIN], SPLIT_TRAIN, shape, err));
    return shapes_read(&detection.sources[SPLIT_TEST], SPLIT_TEST, shape, err);
}

/* A key that nothing has obeyed is a slip. A model that is scored may bring such keys along. */
static enum status check_obeyed(const struct data_spec *spec, const struct source *sources,
                                struct error *err)
{
    bool has_text = false, has_table = false, has_rows = false;
    for (const struct source *source = sources; source < sources + SPLIT_COUNT; source++) {
        has_text |= source->is_text;
        has_rows |= source->is_text && !source->sightings;
        has_table |= source->is_table;
    }
    const char *key = spec->encoding && !has_text                 ? "encoding"
                      : spec->separator && !has_table             ? "separator"
                      : spec->repeats != MERGE_AUTO && !has_rows  ? "repeats"
                      : spec->layout == LAYOUT_TABLE && !has_rows ? "layout"
                                                                  : NULL;
    return key ? error_set(err, ERR_INPUT, "data.%s: %s has no table for it to apply to", key,
                           sources[SPLIT_TRAIN].path)
               : STATUS_OK;
}

static enum status read_all(struct detection detection, struct error *err)
{
    const struct data_spec *spec = detection.options.spec;
    if (spec->dataset != UNSET)
        return (spec->dataset == DATASET_SHAPES ? generate : read_named)(detection, err);
    if (spec->path) {
        TRY(check_exists("path", spec->path, err));
        return detection_read_whole(detection, spec->path, err);
    }
    for (enum split_kind split = 0; split < SPLIT_COUNT; split++) {
        if (!spec->splits[split])
            continue;
        TRY(check_exists(split_names[split], spec->splits[split], err));
        TRY(detection_read_required(detection, spec->splits[split], split, err));
    }
    TRY(detection_read_shared(detection, SPLIT_TRAIN, err));
    return detection_read_shared(detection, SPLIT_VAL, err);
}

enum status sources_open(struct source_options options, struct source sources[SPLIT_COUNT],
                         struct error *err)
{
    TRY(read_all((struct detection){options, sources}, err));
    return options.is_for_scoring ? STATUS_OK : check_obeyed(options.spec, sources, err);
}

/* Data that cannot be opened is left to whoever needs it. */
bool sources_are_misnamed(const struct data_spec *spec, const struct progress *progress)
{
    if (spec->dataset == UNSET || !spec->root)
        return false;
    struct source sources[SPLIT_COUNT] = {{0}};
    bool is_misnamed = sources_open((struct source_options){spec, progress, SPEC_USUAL_FRAMES},
                                    sources, &(struct error){0}) == STATUS_OK &&
                       !named_is_source(spec, &sources[SPLIT_TRAIN]);
    for (int split = 0; split < SPLIT_COUNT; split++)
        source_free(&sources[split]);
    return is_misnamed;
}
