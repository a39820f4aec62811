/* Re-identification data. Each part is a folder whose entries are named ID_cCAMERA..., as in
 * Market-1501, or a list of `path id camera`. An entry that is a folder is a tracklet of frames. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/dictionary.h"
#include "base/strings.h"
#include "data/formats/formats.h"

enum { JUNK = -1 };

enum part { PART_TRAIN, PART_QUERY, PART_GALLERY, PART_COUNT };

struct reader {
    struct source *source;
    struct source_options options;
    struct dictionary identities;
    size_t capacity;
    struct hash hash;
    bool is_query;
};

/* Empty if there is none. */
static struct path find_part(const char *folder, enum part part)
{
    static const char *const names[PART_COUNT][4] = {
        {"train.txt", "bounding_box_train", "train"},
        {"query.txt", "query"},
        {"gallery.txt", "bounding_box_test", "gallery"}};
    for (const char *const *name = names[part]; *name; name++)
        if (path_exists(path_join(folder, *name).text))
            return path_join(folder, *name);
    return (struct path){""};
}

bool sightings_are_in(const char *folder)
{
    return (*find_part(folder, PART_QUERY).text && *find_part(folder, PART_GALLERY).text) ||
           path_is_folder(path_join(folder, "bounding_box_train").text);
}

static enum status find_identity(struct reader *reader, int64_t id, int *label, struct error *err)
{
    struct source *source = reader->source;
    struct path name = path_format("%lld", (long long)id);
    if ((*label = dictionary_find(&reader->identities, name.text)) >= 0)
        return STATUS_OK;
    *label = (int)source->class_count;
    TRY(source_add_class(source, name.text, err));
    return dictionary_add(&reader->identities, source->classes[*label], *label, err);
}

static enum status add_frame(struct reader *reader, const char *name, uint64_t bytes, int label,
                             struct sighting sighting, struct error *err)
{
    struct source *source = reader->source;
    if (!memory_reserve(&source->sightings, &reader->capacity, source->sample_count + 1,
                        sizeof sighting))
        return error_memory(err);
    source->sightings[source->sample_count] = sighting;
    hash_add_integer(&reader->hash, (int64_t)bytes);
    hash_add_integer(&reader->hash, sighting.camera);
    return source_add_sample(source, name, label, err);
}

static int in_time(const void *a, const void *b)
{
    return strverscmp(((const struct listing_entry *)a)->name,
                      ((const struct listing_entry *)b)->name);
}

/* The middle frame of each of so many equal stretches. */
static enum status add_frames(struct reader *reader, const char *name, struct listing *listing,
                              int label, struct sighting sighting, struct error *err)
{
    struct path folder = path_join(*name == '/' ? "" : reader->source->root, name);
    size_t count = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (listing->entries[i].is_file && image_is_named(listing->entries[i].name) &&
            !sieve_excludes(reader->options.sieve,
                            path_join(folder.text, listing->entries[i].name).text, false))
            listing->entries[count++] = listing->entries[i];
    if (count == 0)
        return error_set(err, ERR_INPUT, "%s: this tracklet has no frames", folder.text);
    qsort(listing->entries, count, sizeof *listing->entries, in_time);
    for (size_t i = 0, wanted = MIN(count, (size_t)reader->options.frames); i < wanted; i++) {
        const struct listing_entry *frame = &listing->entries[(2 * i + 1) * count / (2 * wanted)];
        TRY(add_frame(reader, path_join(name, frame->name).text, frame->size, label, sighting,
                      err));
    }
    return STATUS_OK;
}

static enum status add(struct reader *reader, const char *name, int64_t id, int64_t camera,
                       struct error *err)
{
    struct sighting sighting = {(int)camera, (int)reader->source->sample_count, reader->is_query};
    struct path path = path_join(*name == '/' ? "" : reader->source->root, name);
    struct stat info;
    int label;
    if (id == JUNK || sieve_excludes(reader->options.sieve, path.text, false))
        return STATUS_OK;
    if (stat(path.text, &info) != 0)
        return error_system(err, ERR_INPUT, "%s", path.text);
    TRY(find_identity(reader, id, &label, err));
    if (!S_ISDIR(info.st_mode))
        return add_frame(reader, name, (uint64_t)info.st_size, label, sighting, err);
    struct listing listing;
    enum status status = listing_read(path.text, &listing, err);
    if (status == STATUS_OK)
        status = add_frames(reader, name, &listing, label, sighting, err);
    listing_free(&listing);
    return status;
}

static enum status add_entry(struct reader *reader, const char *folder,
                             const struct listing_entry *entry, struct error *err)
{
    if (names_are_litter(entry->name) || !(entry->is_folder || image_is_named(entry->name)) ||
        sieve_excludes(reader->options.sieve, path_join(folder, entry->name).text,
                       entry->is_folder))
        return STATUS_OK;
    char *rest;
    int64_t id = strtoll(entry->name, &rest, 10);
    if (rest == entry->name || strncasecmp(rest, "_c", 2) != 0 || !isdigit((unsigned char)rest[2]))
        return error_set(err, ERR_INPUT, "%s: its name does not begin ID_cCAMERA, as 0002_c1 does",
                         path_join(folder, entry->name).text);
    return add(reader, path_join(path_name(folder), entry->name).text, id,
               strtoll(rest + 2, NULL, 10), err);
}

static enum status read_folder(struct reader *reader, const char *folder, struct error *err)
{
    struct listing listing;
    enum status status = listing_read(folder, &listing, err);
    for (size_t i = 0; status == STATUS_OK && i < listing.count; i++) {
        status = progress_report(reader->options.progress, "finding the images", (int)i,
                                 (int)listing.count, err);
        if (status == STATUS_OK)
            status = add_entry(reader, folder, &listing.entries[i], err);
    }
    listing_free(&listing);
    return status;
}

static bool cut_number(char *line, int64_t *number)
{
    char *last = line + strlen(line);
    while (last > line && !strchr(" \t", last[-1]))
        last--;
    if (last == line || !string_to_integer(last, number))
        return false;
    *last = '\0';
    string_trim(line);
    return true;
}

static enum status read_lines(struct reader *reader, struct text *contents, struct error *err)
{
    reader->source->is_text = true;
    char *rest = contents->data;
    for (size_t number = 1; rest; number++) {
        char *line = string_trim(strsep(&rest, "\n"));
        int64_t id, camera;
        if (!*line || *line == '#')
            continue;
        if (!cut_number(line, &camera) || !cut_number(line, &id))
            return error_set(err, ERR_INPUT, "line %zu is not a path, an id and a camera", number);
        for (char *mark = line; (mark = strchr(mark, '\\'));)
            *mark = '/';
        if (add(reader, line, id, camera, err) != STATUS_OK)
            return error_prefix(err, "line %zu", number);
    }
    return STATUS_OK;
}

static enum status read_part(struct reader *reader, const char *path, struct error *err)
{
    size_t before = reader->source->sample_count;
    struct text contents = {0};
    bool is_folder = path_is_folder(path);
    enum status status = is_folder ? read_folder(reader, path, err)
                                   : source_read_text(reader->options, path, &contents, err);
    if (status == STATUS_OK && !is_folder && read_lines(reader, &contents, err) != STATUS_OK)
        status = error_prefix(err, "%s", path);
    text_free(&contents);
    if (status == STATUS_OK && reader->source->sample_count == before)
        return error_set(err, ERR_INPUT, "%s: it has no images, other than junk", path);
    return status;
}

static enum status read_source(struct source *source, struct source_options options,
                               const char *folder, enum part first, enum part last,
                               struct error *err)
{
    struct reader reader = {source, options};
    source->path = source->root = pool_string(&source->pool, folder);
    source->kind = first == PART_TRAIN ? SPLIT_TRAIN : SPLIT_TEST;
    enum status status = source->path ? STATUS_OK : error_memory(err);
    hash_begin(&reader.hash);
    for (enum part part = first; part <= last && status == STATUS_OK; part++) {
        reader.is_query = part == PART_QUERY;
        status = read_part(&reader, find_part(folder, part).text, err);
    }
    source->contents = hash_end(&reader.hash);
    dictionary_free(&reader.identities);
    return status;
}

enum status sightings_read(const char *folder, struct source_options options,
                           struct source sources[SPLIT_COUNT], struct error *err)
{
    bool has_query = *find_part(folder, PART_QUERY).text,
         has_gallery = *find_part(folder, PART_GALLERY).text;
    bool has_train = *find_part(folder, PART_TRAIN).text;
    if (has_query != has_gallery || (!has_train && !options.is_for_scoring))
        return error_set(err, ERR_INPUT,
                         "%s: re-identification needs bounding_box_train, query and "
                         "bounding_box_test; or train.txt, query.txt and gallery.txt",
                         folder);
    if (has_train)
        TRY(read_source(&sources[SPLIT_TRAIN], options, folder, PART_TRAIN, PART_TRAIN, err));
    return has_query
               ? read_source(&sources[SPLIT_TEST], options, folder, PART_QUERY, PART_GALLERY, err)
               : STATUS_OK;
}
