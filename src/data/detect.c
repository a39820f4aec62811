/* Reads one split, in the first format that claims it. */
#include "data/detection.h"

const struct format *const detection_formats[] = {&format_folders, &format_table, &format_list,
                                                  &format_cifar,   &format_idx,   NULL};

/* The other splits are read in the light of the training split. */
static struct source_options options_for(struct detection detection, enum split_kind kind)
{
    struct source_options options = detection.options;
    const struct source *train = &detection.sources[SPLIT_TRAIN];
    if (kind == SPLIT_TRAIN || train->sample_count == 0)
        return options;
    options.train = train;
    if (!options.known.names)
        options.known = (struct known_classes){train->classes, (int)train->class_count};
    return options;
}

static enum status read_split(struct detection detection, const char *path, enum split_kind kind,
                              struct error *err)
{
    struct source *source = &detection.sources[kind];
    struct source_options options = options_for(detection, kind);
    const struct format *const *format = detection_formats;
    struct path table = {""};
    if (path_is_folder(path))
        TRY(described_find_table(options, path, kind, &table, err));
    source->kind = kind;
    if (!(source->path = pool_string(&source->pool, *table.text ? table.text : path)))
        return error_memory(err);
    while (!(*format)->claims(source->path))
        format++;
    TRY((*format)->read(source, options, err));
    TRY(classes_unify(source, options, err));
    return text_check(&source->warnings, err);
}

enum status detection_read_optional(struct detection detection, const char *path,
                                    enum split_kind kind, struct error *err)
{
    struct source *source = &detection.sources[kind];
    TRY(read_split(detection, path, kind, err));
    if (source->sample_count > 0)
        return STATUS_OK;
    if (!source->shares_file && !source->is_sifted)
        text_add_line(&detection.sources[SPLIT_TRAIN].warnings,
                      "%s: left out, since it has no labels", path);
    source_free(source);
    return STATUS_OK;
}

enum status detection_read_required(struct detection detection, const char *path,
                                    enum split_kind kind, struct error *err)
{
    TRY(read_split(detection, path, kind, err));
    if (detection.sources[kind].sample_count == 0 && detection.sources[kind].is_sifted)
        return error_set(err, ERR_INPUT, "%s: data.exclude leaves it no images", path);
    if (detection.sources[kind].sample_count == 0)
        return error_set(err, ERR_INPUT, "%s: it names no labelled images%s%s", path,
                         detection.sources[kind].shares_file ? " for " : "",
                         detection.sources[kind].shares_file ? split_names[kind] : "");
    return STATUS_OK;
}

enum status detection_read_shared(struct detection detection, enum split_kind from,
                                  struct error *err)
{
    const struct source *sources = detection.sources;
    for (enum split_kind kind = SPLIT_VAL; kind < SPLIT_COUNT; kind++) {
        const char *folder = sources[from].split_folders[kind];
        if (!sources[kind].path && (folder || sources[from].shares_file))
            TRY(detection_read_optional(detection, folder ? folder : sources[from].path, kind,
                                        err));
    }
    return STATUS_OK;
}

enum status detection_read_single(struct detection detection, const char *path, struct error *err)
{
    TRY(detection_read_required(detection, path, SPLIT_TRAIN, err));
    return detection_read_shared(detection, SPLIT_TRAIN, err);
}
