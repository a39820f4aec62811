#include "data/formats/manifest.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/format.h"
#include "base/strings.h"
#include "base/unicode.h"

enum { MOST_SEARCHES = 20, MOST_MISSING = 1000 };

static const char one_hot_advice[] =
    ", as a one-hot vector would; give its classes, or a table with a column for each class";

enum status manifest_declare(struct manifest *manifest, const char *class, struct error *err)
{
    struct source *source = manifest->source;
    if (dictionary_find(&manifest->classes, class) >= 0)
        return error_set(err, ERR_INPUT, "the class \"%s\" is listed twice", class);
    const char *key = pool_string(&manifest->pool, class);
    TRY(key ? source_add_class(source, class, err) : error_memory(err));
    if (!memory_reserve(&manifest->is_pending, &manifest->is_pending_capacity, source->class_count,
                        sizeof(bool)))
        return error_memory(err);
    manifest->is_pending[source->class_count - 1] = false;
    return dictionary_add(&manifest->classes, key, (int)source->class_count - 1, err);
}

enum status manifest_label(struct manifest *manifest, const char *class, struct error *err)
{
    int label = dictionary_find(&manifest->classes, class);
    for (size_t i = 0;
         label < 0 && manifest->has_fixed_classes && i < manifest->source->class_count; i++)
        label = unicode_equal(class, manifest->source->classes[i]) ? (int)i : label;
    if (label < 0 && manifest->has_fixed_classes)
        return error_set(err, ERR_INPUT, "\"%s\" is not one of the classes", class);
    if (label < 0) {
        label = (int)manifest->source->class_count;
        TRY(manifest_declare(manifest, class, err));
    }
    /* A mere pair, such as 0,0, may be two things of one class, unless there are no other classes.
     */
    if (manifest->is_pending[label] && manifest->pending_count > 1 &&
        (string_equal(class, "0") || string_equal(class, "1")))
        return error_set(err, ERR_INPUT, "an image has the label %s twice%s", class,
                         one_hot_advice);
    manifest->has_label_twice |= manifest->is_pending[label];
    if (manifest->is_pending[label])
        return STATUS_OK;
    if (!memory_reserve(&manifest->pending, &manifest->pending_capacity,
                        manifest->pending_count + 1, sizeof label))
        return error_memory(err);
    manifest->pending[manifest->pending_count++] = label;
    manifest->is_pending[label] = true;
    return STATUS_OK;
}

static enum status refuse_missing(const struct manifest *manifest, struct error *err)
{
    *err = manifest->first_missing;
    if (manifest->missing_count > 1)
        error_format(err, err->status, "%s; %s%s more cannot be found either",
                     manifest->first_missing.message,
                     manifest->missing_count == MOST_MISSING ? "at least " : "",
                     format_count((int64_t)manifest->missing_count - 1).text);
    return err->status;
}

static struct path path_of(const struct source *source, const char *name)
{
    struct path root = source->root ? path_format("%s", source->root) : path_folder(source->path);
    return path_join(*name == '/' ? "" : root.text, name);
}

/* Whether the entry is left out. One that stays may have lost some of its `count` labels. */
static bool sift(struct manifest *manifest, const char *name, size_t *count)
{
    struct source *source = manifest->source;
    struct sieve *sieve = manifest->options.sieve;
    struct path path = path_of(source, name);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!sieve_passes_over(sieve, path.text, source->classes[manifest->pending[i]]))
            manifest->pending[kept++] = manifest->pending[i];
    bool is_left_out = sieve_excludes(sieve, path.text, false) || (kept == 0 && *count > 0);
    source->is_sifted |= is_left_out || kept < *count;
    *count = kept;
    return is_left_out;
}

static enum status note_missing(struct manifest *manifest, const char *name, size_t number,
                                struct error *err)
{
    struct path path = path_of(manifest->source, name);
    if (manifest->missing_count++ > 0)
        return manifest->missing_count < MOST_MISSING ? STATUS_OK : refuse_missing(manifest, err);
    if (stat(path.text, &(struct stat){0}) == 0)
        errno = EISDIR;
    if (isalpha((unsigned char)name[0]) && name[1] == ':')
        error_format(&manifest->first_missing, ERR_INPUT,
                     "%s %zu: %s is on a Windows drive; make the paths relative to this file",
                     manifest->unit, number, name);
    else
        error_format_system(&manifest->first_missing,
                            errno == EIO || errno == ESTALE ? ERR_IO : ERR_INPUT, "%s %zu: %s",
                            manifest->unit, number, path.text);
    return STATUS_OK;
}

static enum status keep_labels(struct manifest *manifest, struct sample *sample, size_t count,
                               struct error *err)
{
    struct source *source = manifest->source;
    int *labels = pool_alloc(&source->pool, count + 1, sizeof *labels);
    if (!labels)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        labels[i] = manifest->pending[i];
        hash_add_string(&manifest->hash, source->classes[labels[i]]);
    }
    labels[count] = UNSET;
    sample->labels = labels;
    source->is_multi_label |= count > 1;
    return STATUS_OK;
}

enum status manifest_add(struct manifest *manifest, const char *name, const char *group,
                         size_t number, double share, struct error *err)
{
    struct source *source = manifest->source;
    size_t count = manifest->pending_count;
    struct found found;
    while (manifest->pending_count > 0)
        manifest->is_pending[manifest->pending[--manifest->pending_count]] = false;
    source->names_images |= source->root || image_is_named(name);
    if (number % 256 == 0)
        TRY(progress_report(manifest->options.progress, "finding the images", (int)(1000 * share),
                            1000, err));
    if (names_are_litter(name))
        return STATUS_OK;
    if (!source->root && manifest->missing_count < MOST_SEARCHES)
        TRY(manifest_settle_root(manifest, name, err));
    bool is_found = source->root && manifest_find_file(manifest, name, &found);
    if (sift(manifest, is_found ? found.name.text : name, &count))
        return STATUS_OK;
    if (!is_found)
        return note_missing(manifest, name, number, err);

    TRY(source_add_sample(source, found.name.text, 0, err));
    struct sample *sample = &source->samples[source->sample_count - 1];
    sample->group = group && *group ? hash_of_string(group) : 0;
    hash_add_integer(&manifest->hash, found.bytes);
    TRY(keep_labels(manifest, sample, count, err));
    return manifest_note_repeat(manifest, number, err);
}

/* Numbers go by their values, so that 10 comes after 9. A class that only the entries that were
 * left out have named is none. */
static enum status sort_classes(struct manifest *manifest, struct error *err)
{
    struct source *source = manifest->source;
    bool *is_used = pool_alloc(&manifest->pool, source->class_count, sizeof *is_used);
    if (!is_used)
        return error_memory(err);
    for (size_t i = 0; i < source->sample_count; i++)
        for (const int *label = source->samples[i].labels; *label != UNSET; label++)
            is_used[*label] = true;
    return source_sort_classes(source, strverscmp, source->is_sifted ? is_used : NULL, err);
}

/* Among images of several labels, one may well have none. Among others it is still to be labelled.
 */
static void drop_unlabelled(struct source *source)
{
    size_t kept = 0;
    const char *example = NULL;
    for (size_t i = 0; i < source->sample_count; i++) {
        struct sample sample = source->samples[i];
        sample.index = (int)kept;
        if (sample.labels[0] != UNSET)
            source->samples[kept++] = sample;
        else if (!example)
            example = sample.name;
    }
    if (example && kept > 0)
        text_add_line(&source->warnings, "%s: left out %s with no label, such as %s", source->path,
                      format_plural((int64_t)(source->sample_count - kept),
                                    source->has_repeats ? "row" : "image")
                          .text,
                      example);
    source->sample_count = kept;
}

/* Two classes as [1, 0] and [0, 1] would give every image both. */
static bool are_all_both_flags(const struct manifest *manifest)
{
    const struct source *source = manifest->source;
    if (source->class_count != 2 || manifest->has_fixed_classes ||
        dictionary_find(&manifest->classes, "0") < 0 ||
        dictionary_find(&manifest->classes, "1") < 0)
        return false;
    for (size_t i = 0; i < source->sample_count; i++)
        if (source->samples[i].labels[0] == UNSET || source->samples[i].labels[1] == UNSET)
            return false;
    return source->sample_count > 1;
}

static bool are_classes_flags(const struct source *source)
{
    for (size_t i = 0; i < source->class_count; i++)
        if (string_index((const char *const[]){"0", "1", "-1", NULL}, source->classes[i]) < 0)
            return false;
    return true;
}

static enum status finish(struct manifest *manifest, struct error *err)
{
    struct source *source = manifest->source;
    if (manifest->missing_count > 0)
        return refuse_missing(manifest, err);
    if (manifest->has_label_twice && are_classes_flags(source))
        return error_set(err, ERR_INPUT, "an image has the label 0 or 1 twice%s", one_hot_advice);
    if (are_all_both_flags(manifest))
        return error_set(err, ERR_INPUT, "every image has the labels 0 and 1%s", one_hot_advice);
    TRY(manifest_settle_repeats(manifest, err));
    source->contents = hash_end(&manifest->hash);
    source->is_multi_label &= source->class_count > 0;
    if (!source->is_multi_label && !manifest->keeps_unlabelled)
        drop_unlabelled(source);
    if (source->sample_count == 0)
        return STATUS_OK;
    if (!manifest->has_fixed_classes)
        TRY(sort_classes(manifest, err));
    return source_choose_labels(source, err);
}

enum status manifest_read(struct source *source, struct source_options options,
                          enum status (*parse)(struct manifest *manifest, struct error *err),
                          struct error *err)
{
    struct manifest manifest = {source, options, "line",
                                .keeps_unlabelled = source_keeps_unlabelled(options, source)};
    hash_begin(&manifest.hash);
    enum status status = source_read_text(options, source->path, &manifest.contents, err);
    source->is_text = true;
    source->may_name_images = names_are_workbook(source->path);
    source->names_images = status != STATUS_OK && !source->may_name_images;
    if (status == STATUS_OK &&
        (parse(&manifest, err) != STATUS_OK || finish(&manifest, err) != STATUS_OK))
        status = string_after(err->message, path_format("%.400s: ", source->path).text)
                     ? err->status
                     : error_prefix(err, "%s", source->path);
    listing_free(&manifest.beside);
    text_free(&manifest.contents);
    dictionary_free(&manifest.classes);
    dictionary_free(&manifest.files);
    dictionary_free(&manifest.labelled_later);
    pool_free(&manifest.pool);
    free(manifest.pending);
    free(manifest.is_pending);
    return status;
}
