/* Applies data.fixes to the sources as they were read, so that all later stages see the data as it
 * would be if it had been mended by hand. */
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "data/formats/formats.h"
#include "data/opening.h"

struct mender {
    struct dataset *dataset;
    struct dataset_options options;
    const struct merges *merges;
    const struct fix **rows[SPLIT_COUNT]; /* for each sample */
    struct known_classes known;
    struct dictionary spellings; /* to the known classes */
    int *places;                 /* of those in the source that is being mended, or UNSET */
    struct pool pool;
};

/* The name is copied, since its source may go before the others are mended. */
static enum status know_class(struct mender *mender, const char **names, const char *name,
                              struct error *err)
{
    if (dictionary_find(&mender->spellings, name) >= 0)
        return STATUS_OK;
    int place = mender->known.count++;
    names[place] = pool_string(&mender->pool, name);
    return names[place] ? dictionary_add(&mender->spellings, names[place], place, err)
                        : error_memory(err);
}

/* A model's data may have classes that it lacks. An image that is given one of those is later left
 * out with the rest of that class. */
static enum status know_classes(struct mender *mender, struct error *err)
{
    const struct dataset_purpose *purpose = mender->options.purpose;
    const struct source *first = mender->dataset->sources,
                        *end = first + (purpose ? SPLIT_COUNT : SPLIT_TRAIN + 1);
    size_t most = purpose ? (size_t)purpose->class_count : 0;
    for (const struct source *source = first; source < end; source++)
        most += source->class_count;
    const char **names = pool_alloc(&mender->pool, most, sizeof *names);
    mender->places = pool_alloc(&mender->pool, most, sizeof *mender->places);
    if (!(mender->known.names = names) || !mender->places)
        return error_memory(err);
    for (int i = 0; purpose && i < purpose->class_count; i++)
        TRY(know_class(mender, names, purpose->classes[i], err));
    for (const struct source *source = first; source < end; source++)
        for (size_t c = 0; c < source->class_count; c++)
            TRY(know_class(mender, names, source->classes[c], err));
    return STATUS_OK;
}

static enum status refuse_label(const struct mender *mender, const char *label, struct error *err)
{
    struct nearest nearest = {label};
    for (int i = 0; i < mender->known.count; i++)
        nearest_offer(&nearest, mender->known.names[i]);
    return error_set(err, ERR_INPUT, "there is no class \"%s\"; the nearest is \"%s\"", label,
                     nearest.best ? nearest.best : "");
}

/* Gives the source's number for the known class that a label spells, and adds it there if need be.
 */
static enum status find_class(struct mender *mender, struct source *source, const char *label,
                              int *class, struct error *err)
{
    int known = dictionary_find(&mender->spellings, label);
    if (known < 0) {
        struct text printable = {0}; /* as a class's name is kept */
        text_add_printable(&printable, label);
        known = classes_find_alike(mender->known,
                                   merges_apply(mender->merges, text_string(&printable)));
        const char *key = printable.failed ? NULL : pool_string(&mender->pool, label);
        text_free(&printable);
        TRY(!key             ? error_memory(err)
            : known == UNSET ? refuse_label(mender, label, err)
                             : dictionary_add(&mender->spellings, key, known, err));
    }
    if (mender->places[known] == UNSET) {
        mender->places[known] = (int)source->class_count;
        TRY(source_add_class(source, mender->known.names[known], err));
    }
    *class = mender->places[known];
    return STATUS_OK;
}

static bool has_label(const struct sample *sample, int class)
{
    for (int n = 0, label; (label = sample_label(sample, n)) != UNSET; n++)
        if (label == class)
            return true;
    return false;
}

static bool has_all_labels(const struct sample *sample, const struct sample *other)
{
    for (int n = 0, label; (label = sample_label(other, n)) != UNSET; n++)
        if (!has_label(sample, label))
            return false;
    return true;
}

/* In multi-label data the cell gives all of the image's labels, with semicolons between. */
static enum status relabel(struct mender *mender, struct source *source, const char *cell,
                           struct sample *sample, struct error *err)
{
    const struct labeling *labeling = mender->dataset->labeling;
    if (labeling->is_open_set)
        return error_set(err, ERR_INPUT, "%s cannot be relabelled; drop the image, or rename it",
                         labeling->noun);
    if (labeling->is_exclusive && !sample->labels)
        return find_class(mender, source, cell, &sample->label, err);
    bool is_one = labeling->is_exclusive || dictionary_find(&mender->spellings, cell) >= 0;
    char *rest = pool_string(&mender->pool, cell);
    size_t most = 1;
    for (const char *at = cell; *at; at++)
        most += *at == ';';
    int *end = sample->labels = pool_alloc(&source->pool, most + 1, sizeof *end);
    if (!rest || !end)
        return error_memory(err);
    for (*end = UNSET; rest;) {
        char *label = strsep(&rest, is_one ? "" : ";");
        int class;
        TRY(find_class(mender, source, is_one ? label : string_trim(label), &class, err));
        if (!has_label(sample, class)) {
            *end++ = class;
            *end = UNSET;
        }
    }
    if (!has_label(sample, sample->label))
        sample->label = sample->labels[0];
    return STATUS_OK;
}

/* A fingerprint does not otherwise show which numbered image is gone, nor an image's other labels.
 */
static void note_change(struct source *source, const struct sample *was, const struct sample *is)
{
    struct hash hash;
    hash_begin(&hash);
    hash_add_string(&hash, source->contents.text);
    hash_add_integer(&hash, was->index);
    for (int n = 0, label; is && (label = sample_label(is, n)) != UNSET; n++)
        hash_add_string(&hash, source->classes[label]);
    source->contents = hash_end(&hash);
}

static enum status mend_source(struct mender *mender, struct source *source, struct error *err)
{
    struct mending *mending = &mender->dataset->mending;
    const struct fix **rows = mender->rows[source - mender->dataset->sources];
    for (int i = 0; i < mender->known.count; i++)
        mender->places[i] = UNSET;
    for (int c = 0, known; c < (int)source->class_count; c++)
        if ((known = dictionary_find(&mender->spellings, source->classes[c])) >= 0 &&
            string_equal(mender->known.names[known], source->classes[c]))
            mender->places[known] = c;
    size_t kept = 0;
    for (size_t i = 0; i < source->sample_count; i++) {
        struct sample was = source->samples[i], sample = was;
        enum fix_action action = rows[i] ? rows[i]->action : FIX_NONE;
        if (action == FIX_DROP) {
            note_change(source, &was, NULL);
            mending->dropped++;
            continue;
        }
        if (action == FIX_RELABEL &&
            relabel(mender, source, rows[i]->label, &sample, err) != STATUS_OK)
            return error_prefix(err, "line %zu", rows[i]->line);
        if (!has_all_labels(&was, &sample) || !has_all_labels(&sample, &was)) {
            note_change(source, &was, &sample);
            mending->relabelled++;
        }
        source->samples[i] = sample;
        source_keep(source, i, &kept);
    }
    source->sample_count = kept;
    return STATUS_OK;
}

/* For each of its classes, whether it has an image; or NULL. */
static bool *mark_classes(const struct source *source, struct pool *pool)
{
    bool *has = pool_alloc(pool, source->class_count, sizeof *has);
    for (size_t i = 0; has && i < source->sample_count; i++)
        if (source->samples[i].label != UNSET)
            has[source->samples[i].label] = true;
    return has;
}

/* The first other split that has an image of a training class, or SPLIT_COUNT. */
static enum split_kind find_remnant(const struct dataset *dataset, const char *class)
{
    for (enum split_kind kind = SPLIT_VAL; kind < SPLIT_COUNT; kind++) {
        const struct source *source = &dataset->sources[kind];
        for (size_t i = 0; i < source->sample_count; i++)
            if (source->samples[i].label != UNSET &&
                string_equal(source->classes[source->samples[i].label], class))
                return kind;
    }
    return SPLIT_COUNT;
}

/* An audit must still open, since that is where the rest of the class is decided on. */
static enum status lose_class(struct mender *mender, const char *class, bool *is_lost,
                              struct error *err)
{
    struct dataset *dataset = mender->dataset;
    enum split_kind remnant = find_remnant(dataset, class);
    if ((*is_lost = remnant == SPLIT_COUNT))
        text_add_line(&dataset->warnings,
                      "%s: it leaves \"%s\" no images, so that class is removed",
                      dataset->mending.table, class);
    if (*is_lost || mender->options.is_audited)
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "it leaves the class \"%s\" no training images, though the %s split has "
                     "some; drop or relabel those too",
                     class, split_names[remnant]);
}

/* Takes out the training classes that `had` images and have none. */
static enum status forget_emptied(struct mender *mender, const bool *had, struct error *err)
{
    struct source *train = &mender->dataset->sources[SPLIT_TRAIN];
    const bool *has = mark_classes(train, &mender->pool);
    int *places = pool_alloc(&mender->pool, train->class_count, sizeof *places), kept = 0;
    if (!has || !places)
        return error_memory(err);
    for (size_t c = 0; c < train->class_count; c++) {
        bool is_lost = had[c] && !has[c];
        if (is_lost && !train->sightings)
            TRY(lose_class(mender, train->classes[c], &is_lost, err));
        places[c] = kept;
        train->classes[kept] = train->classes[c];
        kept += !is_lost;
    }
    train->class_count = (size_t)kept;
    for (size_t i = 0; i < train->sample_count; i++) {
        struct sample *sample = &train->samples[i];
        sample->label = sample->label == UNSET ? UNSET : places[sample->label];
        if (sample->labels)
            sample->labels[0] = sample->label;
    }
    return STATUS_OK;
}

static enum status check_left(struct mender *mender, struct source *source, struct error *err)
{
    struct dataset *dataset = mender->dataset;
    const char *split = split_names[source - dataset->sources];
    if (source->sample_count > 0)
        return STATUS_OK;
    if (source == &dataset->sources[SPLIT_TRAIN] || !dataset->sources[SPLIT_TRAIN].path)
        return error_set(err, ERR_INPUT, "it drops every image of the %s split", split);
    text_add_line(&dataset->warnings, "%s: it drops every image of the %s split",
                  dataset->mending.table, split);
    source_free(source);
    return STATUS_OK;
}

/* A model's classes stand, and so do those of multi-label data, where some are always rare. */
static enum status mend(struct mender *mender, struct error *err)
{
    struct dataset *dataset = mender->dataset;
    const struct labeling *labeling = dataset->labeling;
    if (dataset->mending.table)
        TRY(fixes_from_text(mender->options.spec->fixes_text, &dataset->fixes, err));
    TRY(dataset_match_fixes(dataset, mender->options, &mender->pool, mender->rows, err));
    if (dataset->fixes.count == 0)
        return STATUS_OK;
    const bool *had = mark_classes(&dataset->sources[SPLIT_TRAIN], &mender->pool);
    TRY(had ? know_classes(mender, err) : error_memory(err));
    for (struct source *source = dataset->sources; source < dataset->sources + SPLIT_COUNT;
         source++) {
        if (!source->path)
            continue;
        TRY(mend_source(mender, source, err));
        TRY(check_left(mender, source, err));
    }
    return labeling->is_open_set || (labeling->is_exclusive && !mender->options.purpose)
               ? forget_emptied(mender, had, err)
               : STATUS_OK;
}

enum status dataset_load_fixes(struct data_spec *spec, struct pool *pool, struct error *err)
{
    return !spec->fixes || spec->fixes_text ||
                   fixes_load(spec->fixes, pool, &spec->fixes_text, err) == STATUS_OK
               ? STATUS_OK
               : error_prefix(err, "data.fixes");
}

enum status dataset_mend(struct dataset *dataset, struct dataset_options options,
                         const struct merges *merges, struct error *err)
{
    struct data_spec *spec = options.spec;
    if (spec->fixes && (spec->fixes_text || !options.is_audited || path_exists(spec->fixes))) {
        TRY(dataset_load_fixes(spec, options.pool, err));
        if (!(dataset->mending.table = pool_string(&dataset->pool, spec->fixes)))
            return error_memory(err);
    }
    struct mender mender = {dataset, options, merges};
    enum status status = mend(&mender, err);
    dictionary_free(&mender.spellings);
    pool_free(&mender.pool);
    return status == ERR_INPUT ? error_prefix(err, "data.fixes: %s", spec->fixes) : status;
}

struct path dataset_describe_mending(const struct dataset *dataset)
{
    const struct mending *mending = &dataset->mending;
    struct path unused =
        path_format("; %s that this data does not use",
                    format_phrase(mending->unused, "row is of a file", "rows are of files").text);
    return path_format("%s relabelled and %s dropped, by %s%s",
                       format_count(mending->relabelled).text, format_count(mending->dropped).text,
                       path_name(mending->table), mending->unused ? unused.text : "");
}
