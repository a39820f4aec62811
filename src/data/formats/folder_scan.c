#include "data/formats/folder_scan.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/format.h"
#include "base/strings.h"
#include "data/no_class.h"

enum { DEEPEST = 64 };

/* The folders that lead to the one being read, so that a link back to one is not followed. */
struct ancestor {
    struct stat info;
    const struct ancestor *parent;
};

int scan_count_folders(const char *path, int other_than)
{
    struct listing inside;
    int count = listing_read(path, &inside, &(struct error){0}) != STATUS_OK;
    for (const struct listing_entry *entry = inside.entries; entry < inside.entries + inside.count;
         entry++) {
        bool is_wanted = other_than == UNSET;
        for (enum split_kind split = 0; split < SPLIT_COUNT; split++)
            is_wanted |= (int)split != other_than && names_resemble_split(entry->name, split);
        count += is_wanted && entry->is_folder && !names_are_litter(entry->name);
    }
    listing_free(&inside);
    return count;
}

int folders_count(const char *path)
{
    return scan_count_folders(path, UNSET);
}

static enum status omit(struct omission *omission, const char *name)
{
    if (omission->count++ == 0)
        omission->example = path_format("%s", name);
    return STATUS_OK;
}

static void tell_omitted(struct source *source, const struct omission *omission, const char *of_one,
                         const char *of_several)
{
    if (omission->count > 0)
        text_add_line(&source->warnings, "%s%sleft out %s, such as %s", source->path,
                      *source->path ? ": " : "",
                      format_phrase(omission->count, of_one, of_several).text,
                      omission->example.text);
}

static enum status scan_folder(struct scan *scan, const char *relative,
                               const struct ancestor *parent, struct error *err);

int scan_find_split(const char *path)
{
    static const char *const words[] = {"set", "data", "image", "img", NULL};
    const char *name = path_name(path);
    struct path letters = path_format("%.*s", (int)strcspn(name, "0123456789"), name);
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        if (names_resemble_split(name, split) &&
            (names_split(letters.text) != UNSET || names_mention(words, name) ||
             folders_count(path) > 0))
            return (int)split;
    return UNSET;
}

static bool holds_training(const struct scan *scan)
{
    return scan->source->kind == SPLIT_TRAIN || scan->is_shared;
}

/* Whether the experiment says that a folder among the classes is none. */
static enum status set_aside(struct scan *scan, const char *path, bool *is_aside, struct error *err)
{
    struct source *source = scan->source;
    const struct data_spec *spec = scan->options.spec;
    int split =
        spec->split_by == SPLIT_BY_FOLDER && holds_training(scan) ? scan_find_split(path) : UNSET;
    *is_aside = true;
    for (enum split_kind other = SPLIT_VAL; other < SPLIT_COUNT; other++)
        if (spec->splits[other] && file_is_same(path, spec->splits[other]))
            return STATUS_OK;
    *is_aside = split != UNSET;
    if (*is_aside && folders_count(path) > 0 && !source->split_folders[split]) {
        source->split_folders[split] = pool_string(&source->pool, path);
        return source->split_folders[split] ? STATUS_OK : error_memory(err);
    }
    if (names_say_unlabelled(path_name(path)))
        TRY(question_is_missing(scan->options, source->path, "the folder", path_name(path),
                                scan->options.known.names != NULL, is_aside, err));
    if (*is_aside)
        text_add_line(&source->warnings, "%s: left out, since it is not a class", path);
    return STATUS_OK;
}

static enum status scan_class(struct scan *scan, const char *name, const struct ancestor *top,
                              struct error *err)
{
    struct source *source = scan->source;
    struct path path = path_join(source->path, name);
    size_t before = source->sample_count;
    bool is_aside;
    TRY(set_aside(scan, path.text, &is_aside, err));
    if (is_aside)
        return STATUS_OK;
    int64_t foreign = scan->foreign.count, sifted = scan->sifted;
    scan->class_likes = 0;
    TRY(source_add_class(source, name, err));
    TRY(scan_folder(scan, name, top, err));
    if (scan->class_likes > 1)
        scan->holder = path_format("%s", name);
    if (source->sample_count > before)
        return STATUS_OK;
    source->class_count--;
    if (scan->sifted > sifted)
        return STATUS_OK;
    if (scan->foreign.count > foreign && !scan->skipped_formats && !scan->options.has_begun &&
        !scan->keeps_unreadable)
        return error_set(err, ERR_INPUT,
                         "%s: this class has no " IMAGE_KINDS
                         " image; convert its %s, or name the folder in data.exclude",
                         path.text, format_plural(scan->foreign.count - foreign, "picture").text);
    text_add_line(&source->warnings, "%s: left out, since it has no images", path.text);
    return STATUS_OK;
}

/* With data.split_by, a class's folder may hold its splits, as in cat/train and cat/test. */
static bool is_of_another_split(struct scan *scan, const struct listing_entry *entry)
{
    struct source *source = scan->source;
    int split = entry->is_folder ? MAX(names_split(entry->name), SPLIT_TRAIN) : SPLIT_TRAIN;
    if (scan->options.spec->split_by != SPLIT_BY_FOLDER || !holds_training(scan))
        return false;
    source->shares_file |= split != SPLIT_TRAIN;
    return split != (int)source->kind;
}

/* Whether a class has that name; or the class before has such a folder too, and the two differ only
 * in a number, as folds do. */
static bool is_named_as_class(const struct source *source, const char *name)
{
    const char *own = source->classes[source->class_count - 1], *inner = path_name(name);
    const char *before = source->class_count > 1 ? source->classes[source->class_count - 2] : "";
    size_t letters = strcspn(own, "0123456789");
    bool are_folds = letters > 0 && own[letters] && strncmp(own, before, letters) == 0 &&
                     isdigit((unsigned char)before[letters]) && !isdigit((unsigned char)*inner);
    return (!string_equal(inner, own) && !isdigit((unsigned char)*inner) &&
            path_is_folder(path_join(source->root, inner).text)) ||
           (are_folds &&
            path_is_folder(path_join(path_join(source->root, before).text, inner).text));
}

static enum status scan_inner(struct scan *scan, const char *name, bool is_in_class,
                              const struct ancestor *folder, struct error *err)
{
    size_t before = scan->source->sample_count;
    TRY(scan_folder(scan, name, folder, err));
    if (is_in_class && scan->source->sample_count > before)
        scan->class_likes += is_named_as_class(scan->source, name);
    if (names_split(path_name(name)) > SPLIT_TRAIN)
        *(is_in_class && scan->source->sample_count > before ? &scan->inner_split
                                                             : &scan->test_folder) =
            path_format("%s", name);
    return STATUS_OK;
}

static bool is_sifted(struct scan *scan, const char *path, bool is_folder, bool at_top)
{
    struct source *source = scan->source;
    struct sieve *sieve = scan->options.sieve;
    bool is_left_out =
        sieve &&
        (sieve_excludes(sieve, path, is_folder) ||
         (!at_top && sieve_passes_over(sieve, path, source->classes[source->class_count - 1])));
    scan->sifted += is_left_out;
    source->is_sifted |= is_left_out;
    return is_left_out;
}

/* It has guesses that are no labels. Images that are only to be predicted need none. */
static bool is_marked(struct scan *scan, const char *name)
{
    struct path path = path_join(scan->source->root, name);
    if (!scan->options.spec || !path_exists(path_join(path.text, NO_CLASS_MARK).text))
        return false;
    text_add_line(&scan->source->warnings,
                  "%s: left out, since `predict` made it and it is not a class", path.text);
    return true;
}

/* At the top, a folder starts a class, and a file belongs to none. */
static enum status scan_entry(struct scan *scan, const char *relative,
                              const struct listing_entry *entry, const struct ancestor *folder,
                              struct error *err)
{
    struct source *source = scan->source;
    bool at_top = *relative == '\0';
    struct path name = path_join(relative, entry->name);
    bool is_in_class = !at_top && scan->options.spec && folder->parent && !folder->parent->parent;
    if (names_are_litter(entry->name) || (is_in_class && is_of_another_split(scan, entry)))
        return STATUS_OK;
    struct path path = path_join(source->root, name.text);
    if (is_sifted(scan, path.text, entry->is_folder, at_top))
        return STATUS_OK;
    if (entry->is_folder && is_marked(scan, name.text))
        return STATUS_OK;
    if (entry->is_folder)
        return at_top ? scan_class(scan, name.text, folder, err)
                      : scan_inner(scan, name.text, is_in_class, folder, err);
    if (!entry->is_file && !(scan->keeps_unreadable && image_is_named(entry->name)))
        return omit(&scan->dead_ends, name.text);
    bool is_foreign = image_is_foreign(path.text, scan->skipped_formats);
    if (is_foreign && !scan->keeps_unreadable)
        return omit(&scan->foreign, name.text);
    if (!is_foreign && !image_is_named(entry->name) && !image_is_inside(path.text))
        return omit(&scan->strangers, name.text);
    if (at_top && (!scan->keeps_strays || scan->is_shared))
        return omit(&scan->strays, name.text);
    hash_add_integer(&scan->sizes, (int64_t)entry->size);
    return source_add_sample(source, name.text, at_top ? UNSET : (int)source->class_count - 1, err);
}

static enum status scan_folder(struct scan *scan, const char *relative,
                               const struct ancestor *parent, struct error *err)
{
    struct path path = path_join(scan->source->root, relative);
    struct ancestor self = {.parent = parent};
    if (stat(path.text, &self.info) != 0)
        return error_system(err, ERR_INPUT, "%s", path.text);
    int depth = 0;
    for (; parent; parent = parent->parent, depth++)
        if (parent->info.st_dev == self.info.st_dev && parent->info.st_ino == self.info.st_ino)
            return STATUS_OK;
    if (depth > DEEPEST)
        return error_set(err, ERR_INPUT, "%.300s: folders are nested more than %d deep", path.text,
                         DEEPEST);

    struct listing listing;
    enum status status = source_list_folder(path.text, &listing, err);
    for (size_t i = 0; status == STATUS_OK && i < listing.count; i++) {
        if (!self.parent) {
            scan->done = (int)i;
            scan->total = (int)listing.count;
        }
        if (i % 1024 == 0)
            status = progress_report(scan->options.progress, "finding the images", scan->done,
                                     scan->total, err);
        if (status == STATUS_OK)
            status = scan_entry(scan, relative, &listing.entries[i], &self, err);
    }
    listing_free(&listing);
    return status;
}

void scan_tell_omitted(const struct scan *scan)
{
    tell_omitted(scan->source, &scan->strangers, "file that is not a " IMAGE_KINDS " image",
                 "files that are not " IMAGE_KINDS " images");
    if (scan->skipped_formats)
        tell_omitted(scan->source, &scan->foreign, "image that is not of data.formats",
                     "images that are not of data.formats");
    else
        tell_omitted(scan->source, &scan->foreign,
                     "image that must first be converted to JPEG or PNG",
                     "images that must first be converted to JPEG or PNG");
    tell_omitted(scan->source, &scan->dead_ends, "link that leads to no file or folder",
                 "links that lead to no file or folder");
    tell_omitted(scan->source, &scan->strays, "image that is in no class's folder",
                 "images that are in no class's folder");
}

enum status scan_classes(struct scan *scan, struct error *err)
{
    hash_begin(&scan->sizes);
    TRY(scan_folder(scan, "", NULL, err));
    scan->source->contents = hash_end(&scan->sizes);
    return STATUS_OK;
}

enum status folders_read_unlabelled(struct source *source, char *const *paths, int count,
                                    const struct progress *progress, struct error *err)
{
    struct scan scan = {source, {.progress = progress}, .keeps_unreadable = true};
    hash_begin(&scan.sizes);
    *source = (struct source){"", SPLIT_TEST, .root = ""};
    for (int i = 0; i < count; i++) {
        size_t before = source->sample_count;
        TRY(path_is_folder(paths[i]) ? scan_folder(&scan, paths[i], NULL, err)
                                     : source_add_sample(source, paths[i], UNSET, err));
        if (source->sample_count == before)
            return error_set(err, ERR_INPUT, "%s: it holds no " IMAGE_KINDS " images", paths[i]);
    }
    scan_tell_omitted(&scan);
    return STATUS_OK;
}
