#include "sorting/adding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/file_hash.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "data/source.h"
#include "sorting/record.h"

struct work {
    const struct sorted *sorted;
    const struct progress *progress;
    struct adding *adding;
    struct source sources[SPLIT_COUNT];
    struct listing beside; /* what lay in the folder of the classes at first */
    uint64_t *sizes;       /* of the originals, in order */
    struct held {
        const char *file, *label; /* the second may be NULL */
    } * held;                     /* the data's files that could be among the originals */
    size_t held_count, held_capacity;
    struct dictionary by_contents;
    struct pool pool;
};

static uint64_t size_of(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
}

static struct formatted key_of(uint64_t contents)
{
    struct formatted key;
    string_format(key.text, sizeof key.text, "%016" PRIx64, contents);
    return key;
}

static const struct held *find_held(const struct work *work, uint64_t contents)
{
    int number = dictionary_find(&work->by_contents, key_of(contents).text);
    return number < 0 ? NULL : &work->held[number];
}

static enum status hold(struct work *work, uint64_t contents, const char *file, const char *label,
                        struct error *err)
{
    if (find_held(work, contents))
        return STATUS_OK;
    struct held held = {pool_string(&work->pool, file), label};
    const char *key = pool_string(&work->pool, key_of(contents).text);
    if (!held.file || !key ||
        !memory_reserve(&work->held, &work->held_capacity, work->held_count + 1, sizeof held))
        return error_memory(err);
    work->held[work->held_count] = held;
    return dictionary_add(&work->by_contents, key, (int)work->held_count++, err);
}

/* Only a file of the same size as some original need be read. */
static enum status survey(struct work *work, const struct source *source, struct error *err)
{
    for (size_t i = 0; source->root && i < source->sample_count; i++) {
        const struct sample *sample = &source->samples[i];
        struct path file = source_locate(source, sample);
        uint64_t size = size_of(file.text), contents;
        TRY(progress_report(work->progress, "looking for copies", (int)i, (int)source->sample_count,
                            err));
        if (bsearch(&size, work->sizes, work->sorted->count, sizeof size, hash_compare) &&
            file_hash(file.text, &contents, &(struct error){0}) == STATUS_OK)
            TRY(hold(work, contents, path_from_here(file.text).text,
                     sample->label == UNSET ? NULL : source->classes[sample->label], err));
    }
    return STATUS_OK;
}

static bool is_empty(const char *folder)
{
    struct listing inside;
    bool is = listing_read(folder, &inside, &(struct error){0}) == STATUS_OK && inside.count == 0;
    listing_free(&inside);
    return is;
}

/* Nothing is asked, since every reading of class folders leaves them where they are. */
static enum status open_data(struct work *work, const struct data_spec *spec, struct error *err)
{
    const struct source *train = &work->sources[SPLIT_TRAIN];
    struct source_options options = {spec, NULL, SPEC_USUAL_FRAMES, .has_begun = true};
    work->adding->folder = path_from_here(spec->path);
    if (sorted_recognise(spec->path))
        return error_set(err, ERR_INPUT, "%s: it has been sorted into; name your training folder",
                         spec->path);
    if (is_empty(spec->path))
        return STATUS_OK;
    TRY(sources_open(options, work->sources, err));
    if (!path_is_folder(train->path) || !train->root || train->sightings)
        return error_set(err, ERR_INPUT,
                         "%s: images can be added only to data that has a folder for each class",
                         spec->path);
    work->adding->folder = path_from_here(train->root);
    TRY(listing_read(train->root, &work->beside, err));
    if (!(work->sizes = pool_alloc(&work->pool, work->sorted->count + 1, sizeof *work->sizes)))
        return error_memory(err);
    for (size_t i = 0; i < work->sorted->count; i++)
        work->sizes[i] = size_of(work->sorted->images[i].original);
    qsort(work->sizes, work->sorted->count, sizeof *work->sizes, hash_compare);
    for (int split = 0; split < SPLIT_COUNT; split++)
        TRY(survey(work, &work->sources[split], err));
    return STATUS_OK;
}

/* The data's folders are read as they are spelled, so a name is escaped only if it must be. */
static struct path class_in_data(const char *label)
{
    return *label == '.' || strchr(label, '/') ? record_folder_of(label) : path_format("%s", label);
}

static enum status copy(struct work *work, const struct sorted_image *image, const char *label,
                        struct error *err)
{
    struct adding *adding = work->adding;
    struct path folder = path_join(adding->folder.text, class_in_data(label).text), to;
    int attempt = 0;
    if (!path_exists(folder.text))
        text_add_item(&adding->new_classes, ", ", label);
    TRY(durable_make_folder(folder.text, err));
    do
        to = path_join(folder.text, record_vary_name(image->name, image->contents, attempt++).text);
    while (lstat(to.text, &(struct stat){0}) == 0);
    TRY(durable_copy(image->original, 0, UINT64_MAX, to.text, err));
    adding->copied++;
    adding->renamed += attempt > 1;
    adding->unchecked += image->action == FIX_NONE;
    return hold(work, image->contents, to.text, label, err);
}

static enum status check_original(const struct sorted_image *image, struct error *err)
{
    uint64_t contents;
    TRY(file_hash(image->original, &contents, err));
    return contents == image->contents
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "%s: it has changed since it was sorted",
                           image->original);
}

static bool is_class(const char *held, const char *label)
{
    return unicode_equal(class_in_data(held).text, class_in_data(label).text);
}

/* The one folder that spells the class in another case, unless that could merge two classes that
 * the model or the user tells apart; or else the class itself. */
static const char *spell_as_data(const struct work *work, const char *label)
{
    if (!label || path_exists(path_join(work->adding->folder.text, class_in_data(label).text).text))
        return label;
    struct path folded = unicode_normalise(label, UNICODE_FOLDED);
    const char *found = NULL;
    for (size_t c = 0; c < work->sorted->class_count; c++)
        if (!string_equal(work->sorted->classes[c], label) &&
            string_equal(unicode_normalise(work->sorted->classes[c], UNICODE_FOLDED).text,
                         folded.text))
            return label;
    for (size_t i = 0; i < work->beside.count; i++) {
        const struct listing_entry *entry = &work->beside.entries[i];
        if (!entry->is_folder ||
            !string_equal(unicode_normalise(entry->name, UNICODE_FOLDED).text, folded.text))
            continue;
        if (found)
            return label;
        found = entry->name;
    }
    return found ? found : label;
}

static enum status add(struct work *work, const struct sorted_image *image, struct error *err)
{
    struct adding *adding = work->adding;
    const char *label = spell_as_data(work, sorted_label(image));
    const struct held *held = find_held(work, image->contents);
    struct error failure;
    if (held && (label ? held->label && !is_class(held->label, label) : image->action == FIX_DROP))
        text_add_line(&adding->warnings, "%s is %s%s here, but stays in the data as %s",
                      image->name, label ? "labelled " : "dropped", label ? label : "", held->file);
    if (!label || held) {
        adding->present += label != NULL;
        return STATUS_OK;
    }
    if (check_original(image, &failure) == STATUS_OK)
        return copy(work, image, label, err);
    text_add_line(&adding->warnings, "left out %s", failure.message);
    adding->failed++;
    return STATUS_OK;
}

/* Of two copies of a picture, the one that the user has labelled must come first. */
static enum status add_all(struct work *work, struct error *err)
{
    const struct sorted *sorted = work->sorted;
    int done = 0;
    for (int takes_decided = 1; takes_decided >= 0; takes_decided--) {
        for (size_t i = 0; i < sorted->count; i++) {
            if ((sorted->images[i].action != FIX_NONE) != takes_decided)
                continue;
            TRY(progress_report(work->progress, "copying", done++, (int)sorted->count, err));
            TRY(add(work, &sorted->images[i], err));
        }
    }
    if (sorted->strangers.count > 0)
        text_add_line(&work->adding->warnings, "%s: left out %s that `predict` did not put there",
                      sorted->path.text,
                      format_plural((int64_t)sorted->strangers.count, "file").text);
    TRY(text_check(&work->adding->new_classes, err));
    return text_check(&work->adding->warnings, err);
}

enum status adding_run(const struct sorted *sorted, const struct data_spec *spec,
                       const struct progress *progress, struct adding *adding, struct error *err)
{
    struct work work = {sorted, progress, adding};
    enum status status = open_data(&work, spec, err);
    if (status == STATUS_OK)
        status = add_all(&work, err);
    for (int split = 0; split < SPLIT_COUNT; split++)
        source_free(&work.sources[split]);
    listing_free(&work.beside);
    free(work.held);
    dictionary_free(&work.by_contents);
    pool_free(&work.pool);
    return status;
}
