/* Which entries of a data set's folder are its splits. */
#include <string.h>

#include "base/strings.h"
#include "data/detection.h"

enum { MOST_WRAPPERS = 4 };

/* A folder and its entries. */
struct place {
    const char *path;
    struct listing listing;
};

static bool is_data_folder(const struct listing_entry *entry)
{
    return entry->is_folder && !names_are_litter(entry->name);
}

/* Unpacking an archive often leaves a folder that holds nothing but the data's own. A lone class
 * has images in it, and is no such thing. */
static enum status unwrap_once(struct path *path, bool *moved, struct error *err)
{
    struct listing outer, inner = {0};
    const char *only = NULL;
    int folders = 0;
    enum status status = source_list_folder(path->text, &outer, err);
    for (size_t i = 0; i < outer.count; i++) {
        folders +=
            is_data_folder(&outer.entries[i]) + 2 * format_table.claims(outer.entries[i].name);
        only = is_data_folder(&outer.entries[i]) ? outer.entries[i].name : only;
    }
    *moved = status == STATUS_OK && folders == 1 && only;
    if (*moved)
        status = source_list_folder(path_join(path->text, only).text, &inner, err);
    bool has_images = false, has_labels = false;
    for (size_t i = 0; i < inner.count; i++) {
        has_images |= image_is_named(inner.entries[i].name);
        has_labels |=
            format_table.claims(inner.entries[i].name) || is_data_folder(&inner.entries[i]);
    }
    if ((*moved &= status == STATUS_OK && (!has_images || has_labels)))
        *path = path_join(path->text, only);
    listing_free(&outer);
    listing_free(&inner);
    return status;
}

static bool has_any(const struct source *sources)
{
    return sources[SPLIT_TRAIN].path || sources[SPLIT_VAL].path || sources[SPLIT_TEST].path;
}

static bool has_split(const struct place *place, const struct format *format, enum split_kind split)
{
    for (size_t i = 0; i < place->listing.count; i++)
        if (format->resembles(place->path, &place->listing.entries[i], split))
            return true;
    return false;
}

/* Empty if there is none. With no format, it is the table that belongs to no split. */
static enum status locate(struct source_options options, const struct place *place,
                          const struct format *format, enum split_kind split, struct path *found,
                          struct error *err)
{
    bool moved = false;
    TRY(candidates_choose(options, place->path, &place->listing, format, split, found, err));
    struct path inner = *found;
    if (*found->text && format == &format_folders) /* as in train/train/cat */
        TRY(unwrap_once(&inner, &moved, err));
    if (moved && strcasecmp(path_name(inner.text), path_name(found->text)) == 0)
        *found = inner;
    return STATUS_OK;
}

/* Beside class folders, anything else may have been meant as data. Folders beside a list hold its
 * images. */
static void note_unused(const struct place *place, struct source *sources)
{
    bool uses_folders = path_is_folder(sources[SPLIT_TRAIN].path);
    for (const struct listing_entry *entry = place->listing.entries;
         entry < place->listing.entries + place->listing.count; entry++) {
        struct path path = path_join(place->path, entry->name);
        bool is_used = false, is_split = false;
        for (enum split_kind split = 0; split < SPLIT_COUNT; split++) {
            const char *rest =
                sources[split].path ? string_after(sources[split].path, path.text) : NULL;
            is_used |= rest && (!*rest || *rest == '/');
            is_split |= format_table.resembles(place->path, entry, split) ||
                        (uses_folders ? format_list.resembles(place->path, entry, split) != 0
                                      : !sources[split].path &&
                                            format_folders.resembles(place->path, entry, split));
        }
        if (!is_used && is_split)
            text_add_line(
                &sources[SPLIT_TRAIN].warnings,
                "%s: left out; to use it, name the splits as data.train, data.val and data.test",
                path.text);
        else if (!is_used && uses_folders && is_data_folder(entry))
            text_add_line(&sources[SPLIT_TRAIN].warnings,
                          "%s: left out, since it is not a val or test split of class folders; if "
                          "it is a class, name its parent as data.train",
                          path.text);
    }
}

static enum status read_splits(struct detection detection, const struct place *place,
                               const struct format *format, struct error *err)
{
    const struct source *train = &detection.sources[SPLIT_TRAIN];
    for (enum split_kind split = SPLIT_TRAIN; split < SPLIT_COUNT; split++) {
        struct path found;
        if (detection.sources[split].path)
            continue;
        /* A folder that turned out to have its own table is likely to be one of several. */
        bool is_described = format == &format_folders && train->is_text &&
                            has_split(place, &format_described, split);
        TRY(locate(detection.options, place, is_described ? &format_described : format, split,
                   &found, err));
        if (*found.text)
            TRY(split == SPLIT_TRAIN ? detection_read_single(detection, found.text, err)
                                     : detection_read_optional(detection, found.text, split, err));
    }
    if (detection.sources[SPLIT_TRAIN].path)
        note_unused(place, detection.sources);
    return detection_read_shared(detection, SPLIT_VAL, err);
}

/* Two folders that could be classes are; but one, or such as images/ and train/, hold a table's
 * images. */
static bool has_classes(const struct place *place)
{
    int classes = 0;
    for (const struct listing_entry *entry = place->listing.entries;
         entry < place->listing.entries + place->listing.count; entry++)
        classes += is_data_folder(entry) && names_split(entry->name) == UNSET &&
                   !strcasestr(entry->name, "image");
    return classes >= 2;
}

/* Beside class folders, a train.txt that names no images is somebody's notes. */
static enum status read_unless_notes(struct detection detection, const struct place *place,
                                     const struct format *format, struct error *err)
{
    struct source *train = &detection.sources[SPLIT_TRAIN];
    bool has_begun = detection.options.has_begun;
    enum status status = read_splits(detection, place, format, err);
    if (status != ERR_INPUT || (format != &format_table && format != &format_list) ||
        !train->path || train->sample_count > 0 || !has_classes(place) ||
        detection.options.spec->layout == LAYOUT_TABLE || (train->names_images && has_begun))
        return status;
    struct error cause = *err;
    if (train->names_images || (train->may_name_images && !train->only_describes && !has_begun))
        return error_set(err, ERR_INPUT,
                         "%s. Or if the folders beside it are the classes, add --set "
                         "data.layout=folders",
                         cause.message);
    progress_note(detection.options.progress, "taking the folders as the classes, and not %s",
                  cause.message);
    source_free(train);
    return STATUS_OK;
}

static bool has_images_inside(const char *folder)
{
    struct source source = {0};
    struct path path = path_format("%s", folder);
    bool has = folders_read_unlabelled(&source, (char *[]){path.text}, 1, NULL,
                                       &(struct error){0}) == STATUS_OK;
    source_free(&source);
    return has;
}

/* With no other split, train/ may be a class of trains. Gives a folder that would be another. */
static const char *find_sibling_class(const struct place *place, const char *train)
{
    static const char *const leftovers[] = {"image", "pred", "sample", "data", "extra", NULL};
    const char *sibling = NULL;
    for (const struct listing_entry *entry = place->listing.entries;
         entry < place->listing.entries + place->listing.count; entry++) {
        const char *name = entry->name;
        if (names_resemble_split(name, SPLIT_VAL) || names_resemble_split(name, SPLIT_TEST))
            return NULL;
        if (!sibling && is_data_folder(entry) && !names_resemble_split(name, SPLIT_TRAIN) &&
            !names_are_auxiliary(name) && !names_mention(leftovers, name) &&
            !path_is_folder(path_join(train, name).text) &&
            has_images_inside(path_join(place->path, name).text))
            sibling = name;
    }
    return sibling;
}

/* The folders in train/ may be no classes: a table beside it may label what is in them. */
static enum status read_split_folders(struct detection detection, const struct place *place,
                                      struct error *err)
{
    static const struct format *const candidates[] = {&format_table, &format_list, NULL};
    struct source_options options = detection.options;
    struct progress quiet;
    struct path train, table;
    TRY(locate(source_options_quiet(options, &quiet), place, &format_folders, SPLIT_TRAIN, &train,
               err));
    for (int i = 0; i < COUNT_OF(candidates); i++) {
        bool is_taken;
        TRY(locate(source_options_quiet(options, &quiet), place, candidates[i], SPLIT_TRAIN, &table,
                   err));
        if (!candidates[i] && names_resemble_split(table.text, SPLIT_TRAIN))
            break; /* it has had its turn */
        TRY(candidates_weigh_table(options, table.text, train.text, SPLIT_TRAIN, &is_taken, err));
        if (is_taken)
            return candidates[i] ? read_splits(detection, place, candidates[i], err)
                                 : detection_read_single(detection, table.text, err);
    }
    enum split_by_choice split_by = options.spec->split_by;
    const char *sibling =
        split_by == SPLIT_BY_FOLDER ? NULL : find_sibling_class(place, train.text);
    if (sibling && split_by == SPLIT_BY_NONE)
        return detection_read_single(detection, place->path, err);
    if (sibling && !options.known.names) {
        struct path doubt = path_format("its folder %s could be a split, or a class as %s is",
                                        path_name(train.text), sibling);
        TRY(question_ask(options,
                         (struct question){place->path,
                                           doubt.text,
                                           {"it is a split", "split_by", "folder"},
                                           {"it is a class", "split_by", "none"}},
                         err));
    }
    return read_splits(detection, place, &format_folders, err);
}

/* The first format that finds a training split has them all. For scoring, any split will do, unless
 * the experiment says what such folders are among the classes. */
static enum status read_layout(struct detection detection, const struct place *place,
                               struct error *err)
{
    const struct data_spec *spec = detection.options.spec;
    bool has_folders = has_classes(place), wants_tables = spec->layout != LAYOUT_FOLDERS;
    bool takes_any =
        detection.options.is_for_scoring && !(has_folders && spec->split_by != SPLIT_BY_AUTO);
    enum split_kind end = takes_any ? SPLIT_COUNT : SPLIT_VAL;
    if (sightings_are_in(place->path))
        return sightings_read(place->path, detection.options, detection.sources, err);
    if (has_split(place, &format_folders, SPLIT_TRAIN))
        return read_split_folders(detection, place, err);
    for (enum split_kind split = 0; split < end; split++)
        for (const struct format *const *format = detection_formats; *format; format++)
            if ((wants_tables || (*format != &format_table && *format != &format_list)) &&
                has_split(place, *format, split))
                return read_unless_notes(detection, place, *format, err);
    if (has_folders || !wants_tables)
        return STATUS_OK;
    struct path table;
    TRY(locate(detection.options, place, NULL, SPLIT_TRAIN, &table, err));
    if (*table.text)
        return detection_read_single(detection, table.text, err);
    for (enum split_kind split = 0; split < end; split++)
        if (has_split(place, &format_described, split))
            return read_splits(detection, place, &format_described, err);
    return STATUS_OK;
}

enum status detection_read_whole(struct detection detection, const char *given, struct error *err)
{
    struct path path = path_format("%s", given);
    bool moved = path_is_folder(given);
    for (int depth = 0; moved && depth < MOST_WRAPPERS; depth++) {
        struct place place = {path.text};
        enum status status = source_list_folder(path.text, &place.listing, err);
        if (status == STATUS_OK)
            status = read_layout(detection, &place, err);
        listing_free(&place.listing);
        if (status != STATUS_OK || has_any(detection.sources))
            return status;
        TRY(unwrap_once(&path, &moved, err));
    }
    return detection_read_single(detection, path.text, err);
}
