/* Entries that name one image. With other labels they are a row for each label, and become one
 * sample. With the same they weight the image, and stay apart. */
#include "base/format.h"
#include "data/formats/manifest.h"

enum { RARE = 20 }; /* fewer conflicts than one in so many images may be slips */

static bool is_within(const int *labels, const int *others)
{
    for (; *labels != UNSET; labels++) {
        const int *other = others;
        while (*other != UNSET && *other != *labels)
            other++;
        if (*other == UNSET)
            return false;
    }
    return true;
}

/* An entry that has no label contradicts nothing, so the first that has one stands for the image.
 */
enum status manifest_note_repeat(struct manifest *manifest, size_t number, struct error *err)
{
    const struct source *source = manifest->source;
    const struct sample *sample = &source->samples[source->sample_count - 1];
    if (dictionary_find(&manifest->files, sample->name) < 0)
        TRY(dictionary_add(&manifest->files, sample->name, sample->index, err));
    int first = dictionary_find(&manifest->files, sample->name);
    if (sample->labels[0] == UNSET || first == sample->index)
        return STATUS_OK;
    if (source->samples[first].labels[0] == UNSET) {
        int later = dictionary_find(&manifest->labelled_later, sample->name);
        if (later < 0)
            return dictionary_add(&manifest->labelled_later, sample->name, sample->index, err);
        first = later;
    }
    const int *others = source->samples[first].labels;
    if ((!is_within(sample->labels, others) || !is_within(others, sample->labels)) &&
        manifest->conflicts.count++ == 0) {
        manifest->conflicts.number = number;
        manifest->conflicts.name = sample->name;
    }
    return STATUS_OK;
}

/* Gives the sample the labels of all in its chain, each once. */
static enum status gather(struct manifest *manifest, struct sample *sample, const int *next,
                          struct error *err)
{
    struct source *source = manifest->source;
    size_t most = 0, count = 0;
    for (int i = sample->index; i != UNSET; i = next[i])
        for (const int *label = source->samples[i].labels; *label != UNSET; label++)
            most++;
    int *labels = pool_alloc(&source->pool, most + 1, sizeof *labels);
    if (!labels)
        return error_memory(err);
    for (int i = sample->index; i != UNSET; i = next[i]) {
        for (const int *label = source->samples[i].labels; *label != UNSET; label++) {
            labels[count] = *label;
            count += !manifest->is_pending[*label];
            manifest->is_pending[*label] = true;
        }
    }
    labels[count] = UNSET;
    sample->labels = labels;
    source->is_multi_label |= count > 1;
    while (count > 0)
        manifest->is_pending[labels[--count]] = false;
    return STATUS_OK;
}

static enum status merge(struct manifest *manifest, struct error *err)
{
    struct source *source = manifest->source;
    int count = (int)source->sample_count, kept = 0;
    int *next = pool_alloc(&manifest->pool, source->sample_count, sizeof *next);
    if (!next)
        return error_memory(err);
    for (int i = 0; i < count; i++) {
        int first = dictionary_find(&manifest->files, source->samples[i].name);
        next[i] = first == i ? UNSET : next[first];
        next[first] = first == i ? UNSET : i;
    }
    for (int i = 0; i < count; i++) {
        struct sample sample = source->samples[i];
        if (dictionary_find(&manifest->files, sample.name) != i)
            continue;
        if (next[i] != UNSET)
            TRY(gather(manifest, &sample, next, err));
        sample.index = kept;
        source->samples[kept++] = sample;
    }
    progress_note(manifest->options.progress, "%s: its %s %ss label %s images", source->path,
                  format_count(count).text, manifest->unit, format_count(kept).text);
    source->sample_count = (size_t)kept;
    return STATUS_OK;
}

static bool are_labels_of_one_image(const struct manifest *manifest)
{
    const struct source *train = manifest->options.train;
    if (manifest->conflicts.count == 0 || manifest->has_annotators || manifest->files.count == 1)
        return false;
    return train ? train->is_multi_label
                 : manifest->conflicts.count * RARE >= manifest->files.count;
}

static enum status ask(const struct manifest *manifest, struct error *err)
{
    struct path doubt =
        path_format("%s %zu: %.200s has other labels here than before, as in %s", manifest->unit,
                    manifest->conflicts.number, manifest->conflicts.name,
                    format_plural((int64_t)manifest->conflicts.count, "such case").text);
    return question_ask(manifest->options,
                        (struct question){manifest->source->path,
                                          doubt.text,
                                          {"each row is a separate sample", "repeats", "keep"},
                                          {"an image has all its labels", "repeats", "merge"}},
                        err);
}

enum status manifest_settle_repeats(struct manifest *manifest, struct error *err)
{
    struct source *source = manifest->source;
    enum merge_choice choice = manifest->options.spec->repeats;
    if (manifest->files.count == source->sample_count)
        return STATUS_OK;
    if (choice == MERGE_ALWAYS || (choice == MERGE_AUTO && are_labels_of_one_image(manifest)))
        return merge(manifest, err);
    if (choice == MERGE_AUTO && manifest->conflicts.count > 0)
        TRY(ask(manifest, err));
    source->has_repeats = true;
    text_add_line(
        &source->warnings,
        "%s: an image is named again in %s, and counts as another sample each time", source->path,
        format_plural((int64_t)(source->sample_count - manifest->files.count), manifest->unit)
            .text);
    return STATUS_OK;
}
