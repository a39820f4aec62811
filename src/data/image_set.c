/* A data set of images: classes matched by name across its splits, the hold-out and the limit
 * applied, and one shape for all. It is opened by the stages of opening.h. */

#include <math.h>
#include <stdlib.h>

#include "base/dictionary.h"
#include "base/format.h"
#include "base/strings.h"
#include "data/batch_source.h"
#include "data/doctor.h"
#include "data/formats/formats.h"
#include "data/opening.h"

static enum status refuse_class(const struct dataset *dataset, const struct source *source,
                                const char *name, struct error *err)
{
    struct nearest nearest = {name};
    for (int i = 0; i < dataset->class_count; i++)
        nearest_offer(&nearest, dataset->classes[i]);
    return error_set(err, ERR_INPUT,
                     "%s: its class \"%s\" is not in the training split, whose nearest is \"%s\"; "
                     "see data.merge and data.exclude",
                     source->path, name, nearest.best);
}

/* Makes a split of a source's samples, labelled by the data set's classes. */
static enum status adopt(struct dataset *dataset, enum split_kind kind,
                         const struct dictionary *classes, struct error *err)
{
    const struct source *source = &dataset->sources[kind];
    struct split *split = &dataset->splits[kind];
    *split = (struct split){source, calloc(source->sample_count + 1, sizeof *split->samples)};
    int *map = dataset->class_maps[kind] = calloc(source->class_count + 1, sizeof *map);
    if (!split->samples || !map)
        return error_memory(err);
    for (size_t i = 0; i < source->class_count; i++)
        map[i] =
            dataset->labeling->is_open_set ? (int)i : dictionary_find(classes, source->classes[i]);
    for (size_t i = 0; i < source->sample_count; i++) {
        struct sample sample = source->samples[i];
        for (int n = 0, label; (label = sample_label(&sample, n)) != UNSET; n++)
            if (map[label] < 0)
                return refuse_class(dataset, source, source->classes[label], err);
        sample.label = sample.label == UNSET ? UNSET : MAX(map[sample.label], 0);
        split->samples[split->count++] = sample;
    }
    return STATUS_OK;
}

/* The training split's first. */
static enum status take_all_classes(struct dataset *dataset, struct error *err)
{
    struct source *sources = dataset->sources;
    struct dictionary seen = {0};
    size_t most = 0;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        most += sources[kind].class_count;
    const char **names = pool_alloc(&dataset->pool, most, sizeof *names);
    enum status status = (dataset->classes = names) ? STATUS_OK : error_memory(err);
    for (int kind = 0; kind < SPLIT_COUNT; kind++) {
        for (size_t c = 0; c < sources[kind].class_count && status == STATUS_OK; c++) {
            if (dictionary_find(&seen, sources[kind].classes[c]) >= 0)
                continue;
            names[dataset->class_count++] = sources[kind].classes[c];
            status = dictionary_add(&seen, sources[kind].classes[c], 0, err);
        }
    }
    dictionary_free(&seen);
    return status;
}

static enum status take_classes(struct dataset *dataset, struct dataset_options options,
                                struct error *err)
{
    const struct dataset_purpose *purpose = options.purpose;
    const struct source *train = &dataset->sources[SPLIT_TRAIN];
    struct known_classes known = dataset_known_classes(options);
    if (known.count > 0 && !dataset->labeling->is_open_set) {
        const char **names = pool_alloc(&dataset->pool, (size_t)known.count, sizeof *names);
        for (int i = 0; i < known.count; i++)
            if (!names || !(names[i] = pool_string(&dataset->pool, known.names[i])))
                return error_memory(err);
        dataset->classes = names;
        dataset->class_count = known.count;
        return STATUS_OK;
    }
    if (options.takes_any_class && !dataset->labeling->is_open_set)
        return take_all_classes(dataset, err);
    dataset->classes = train->classes;
    dataset->class_count = (int)train->class_count;
    if (dataset->class_count < 2 && !purpose && !options.is_audited)
        return error_set(err, ERR_INPUT,
                         "%s: it has only one class, \"%s\"; training needs two or more",
                         train->path, train->classes[0]);
    return STATUS_OK;
}

static enum status match_classes(struct dataset *dataset, struct error *err)
{
    struct dictionary classes = {0};
    enum status status = STATUS_OK;
    for (int i = 0; i < dataset->class_count && status == STATUS_OK; i++)
        if (dictionary_find(&classes, dataset->classes[i]) < 0)
            status = dictionary_add(&classes, dataset->classes[i], i, err);
    for (enum split_kind split = 0; split < SPLIT_COUNT && status == STATUS_OK; split++)
        if (dataset->sources[split].path)
            status = adopt(dataset, split, &classes, err);
    dictionary_free(&classes);
    return status;
}

static struct fingerprint fingerprint(const struct dataset *dataset)
{
    struct hash hash, contents;
    bool has_contents = false;
    hash_begin(&hash);
    hash_begin(&contents);
    for (int i = 0; i < dataset->class_count; i++)
        hash_add_string(&hash, dataset->classes[i]);
    for (const struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT;
         split++) {
        hash_add_string(&hash, split->count ? split->source->contents.text : "");
        for (int i = 0; i < split->count; i++) {
            hash_add_string(&hash, split->samples[i].name ? split->samples[i].name : "");
            hash_add_integer(&hash, split->samples[i].index);
            hash_add_integer(&hash, split->samples[i].label);
            if (dataset->censuses[split->source - dataset->sources].thumbnails) {
                hash_add_integer(&contents, (int64_t)dataset_digest(dataset, split, i)->contents);
                has_contents = true;
            }
        }
    }
    struct fingerprint result;
    string_format(result.text, sizeof result.text, "%s%s%s", hash_end(&hash).text,
                  has_contents ? "-" : "", has_contents ? hash_end(&contents).text : "");
    return result;
}

static bool has_labels(const struct source *source)
{
    for (size_t i = 0; i < source->sample_count; i++)
        if (source->samples[i].label != UNSET)
            return true;
    return false;
}

static enum split_kind usual_split(const struct source *sources, bool takes_all)
{
    if (has_labels(&sources[SPLIT_TEST]) ||
        (!sources[SPLIT_TRAIN].path && !sources[SPLIT_VAL].path))
        return SPLIT_TEST;
    return sources[SPLIT_VAL].path || !takes_all ? SPLIT_VAL : SPLIT_TRAIN;
}

/* Drops the sources that are not needed, whose classes the model then need not know. */
static enum status choose_scored(struct dataset *dataset, struct dataset_options options,
                                 struct error *err)
{
    const struct dataset_purpose *purpose = options.purpose;
    struct source *sources = dataset->sources;
    const char *path = NULL; /* of the first split that there is */
    for (enum split_kind split = 0; split < SPLIT_COUNT && !path; split++)
        path = sources[split].path;
    enum split_kind kind = purpose->split == UNSET ? usual_split(sources, purpose->takes_all)
                                                   : (enum split_kind)purpose->split;
    bool holds_out = kind != SPLIT_TEST && !sources[SPLIT_VAL].path && !purpose->takes_all &&
                     options.spec->val_fraction > 0;
    enum split_kind needed = holds_out ? SPLIT_TRAIN : kind;
    if (!sources[needed].path)
        return error_set(
            err, ERR_INPUT, "%s: this data has no %s split%s", path, split_names[kind],
            purpose->split == UNSET ? ", nor a test one; give --data PATH, or --split train" : "");
    if (dataset->labeling->is_open_set && kind == SPLIT_TRAIN)
        return error_set(
            err, ERR_INPUT,
            "%s: only %s that are not trained on can be scored, and the training split has none",
            path, dataset->labeling->noun);
    dataset->scored = kind;
    dataset->is_whole = purpose->takes_all && kind == SPLIT_TRAIN;
    if (!holds_out) {
        options.spec->val_fraction = 0;
        options.spec->group = NULL;
    }
    for (enum split_kind split = 0; split < SPLIT_COUNT; split++)
        if (split != needed)
            source_free(&sources[split]);
    return STATUS_OK;
}

static enum status read_sources(struct dataset *dataset, struct dataset_options options,
                                labeling_chooser *choose, struct sieve *sieve, struct error *err)
{
    struct data_spec *spec = options.spec;
    struct source_options source_options = {
        spec, options.progress,
        options.reid && options.reid->enabled ? options.reid->frames : SPEC_USUAL_FRAMES,
        options.purpose != NULL, options.purpose && options.purpose->takes_all};
    source_options.keeps_unlabelled |= options.is_audited && spec->path &&
                                       path_is_folder(spec->path) && folders_count(spec->path) == 0;
    source_options.sieve = sieve;
    source_options.has_begun = options.has_begun || options.saved_split;
    if (options.purpose)
        source_options.known =
            (struct known_classes){options.purpose->classes, options.purpose->class_count};
    TRY(sources_open(source_options, dataset->sources, err));
    const struct source *train = &dataset->sources[SPLIT_TRAIN];
    const char *unused = spec->label && !train->uses_label ? "label"
                         : spec->file && !train->uses_file ? "file"
                                                           : NULL;
    if (unused && !options.purpose)
        return error_set(err, ERR_INPUT, "data.%s: %s is not a table, and has no columns", unused,
                         train->path);
    for (const struct source *source = dataset->sources; source < dataset->sources + SPLIT_COUNT;
         source++)
        text_add(&dataset->warnings, text_string(&source->warnings));
    dataset->labeling = choose(dataset->sources);
    TRY(dataset_tidy(dataset, options, sieve, err));
    TRY(dataset_mend(dataset, options, &sieve->merges, err));
    sieve_warn(sieve, dataset_name_any(dataset).text, &dataset->warnings);
    if (dataset->labeling->settle)
        TRY(dataset->labeling->settle(spec, err));
    if (isnan(spec->val_fraction))
        spec->val_fraction = dataset->labeling->val_fraction;
    if (options.purpose)
        TRY(choose_scored(dataset, options, err));
    return dataset_pass_over_unknown(dataset, options, sieve, err);
}

/* Which images are of a new class is known only after merges and fixes. A run that has some reads
 * its data again without them, which alone gives the fingerprint that it had. */
static enum status read_until_known(struct dataset *dataset, struct dataset_options options,
                                    labeling_chooser *choose, struct sieve *sieve,
                                    struct error *err)
{
    struct data_spec given = *options.spec;
    TRY(read_sources(dataset, options, choose, sieve, err));
    if (sieve->strangers.count == 0)
        return STATUS_OK;
    struct progress quiet = options.progress ? *options.progress : (struct progress){0};
    quiet.note = NULL;
    options.progress = &quiet;
    given.fixes_text = options.spec->fixes_text;
    *options.spec = given;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        source_free(&dataset->sources[kind]);
    fixes_free(&dataset->fixes);
    text_clear(&dataset->warnings);
    dataset->mending = (struct mending){0};
    sieve->files = sieve->folders = 0;
    return read_sources(dataset, options, choose, sieve, err);
}

static enum status open_sources(struct dataset *dataset, struct dataset_options options,
                                labeling_chooser *choose, struct error *err)
{
    struct sieve sieve;
    enum status status = sieve_open(&sieve, options.spec, err);
    if (status == STATUS_OK)
        status = read_until_known(dataset, options, choose, &sieve, err);
    sieve_close(&sieve);
    TRY(status);
    dataset_warn_of_unknown(dataset, options);
    return STATUS_OK;
}

/* Each source gets its share of the time. To score a model of which nothing is known on a split
 * that is given, no image need be read twice. */
static enum status take_censuses(struct dataset *dataset, struct dataset_options options,
                                 struct error *err)
{
    if (options.exposure)
        TRY(pictures_join(&dataset->exposure.trained, &options.exposure->trained, err));
    if (options.exposure && options.saved_split)
        TRY(pictures_join(&dataset->exposure.held, &options.exposure->held, err));
    if (options.purpose && dataset->exposure.trained.count == 0 && options.spec->val_fraction == 0)
        return STATUS_OK;
    double total = 0,
           seconds = options.census_seconds > 0 ? options.census_seconds : (double)INFINITY;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        total += dataset->splits[kind].count;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        if (dataset->splits[kind].count > 0)
            TRY(census_take(&dataset->sources[kind], seconds * dataset->splits[kind].count / total,
                            options.progress, &dataset->censuses[kind], err));
    return STATUS_OK;
}

static enum status check_splits(const struct dataset *dataset, struct dataset_options options,
                                struct error *err)
{
    const struct split *scored = &dataset->splits[dataset->scored];
    if (scored->count == 0 && scored->seen_count > 0)
        return error_set(
            err, ERR_INPUT,
            "%s: the model was trained on too much of the %s split for a true score; give others, "
            "with --data PATH",
            scored->source->path, split_names[dataset->scored]);
    if (scored->count == 0)
        return error_set(err, ERR_INPUT,
                         "%s: nothing in it is known to have been held out from this model, so its "
                         "val split is empty; give other images, with --data PATH",
                         dataset->sources[SPLIT_TRAIN].path);
    for (enum split_kind split = SPLIT_VAL; dataset->labeling->check_scored && split < SPLIT_COUNT;
         split++)
        if (dataset->splits[split].count > 0 &&
            dataset->labeling->check_scored(dataset, split, err) != STATUS_OK)
            return dataset->splits[split].count == options.spec->limit
                       ? error_prefix(err, "with a limit of %d images", options.spec->limit)
                       : err->status;
    return options.purpose ? STATUS_OK : dataset_check_classes(dataset, err);
}

static enum status make_splits(struct dataset *dataset, struct dataset_options options,
                               struct error *err)
{
    const struct data_spec *spec = options.spec;
    TRY(dataset_group(dataset, spec->group, err));
    TRY(take_censuses(dataset, options, err));
    if (options.earlier)
        TRY(dataset_recognise(dataset, options, err));
    if (!dataset->sources[SPLIT_VAL].path && spec->val_fraction > 0)
        TRY(dataset_hold_out(dataset, options, err));
    if (options.earlier)
        TRY(dataset_complete_inventory(dataset, options.earlier, err));
    if (spec->group && !options.purpose)
        TRY(dataset_mark_groups(dataset, err));
    for (int split = 0; split < SPLIT_COUNT; split++)
        TRY(dataset_limit(dataset, spec, &dataset->splits[split], err));
    if (!options.purpose)
        TRY(dataset_mark_copies(dataset, err));
    dataset->fingerprint = fingerprint(dataset);
    for (struct census *census = dataset->censuses; census < dataset->censuses + SPLIT_COUNT;
         census++) {
        free(census->thumbnails);
        census->thumbnails = NULL;
    }
    TRY(dataset_keep_unseen(dataset, options, err));
    return check_splits(dataset, options, err);
}

static enum status keep_splits_whole(struct dataset *dataset, struct dataset_options options,
                                     struct error *err)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        TRY(dataset_limit(dataset, options.spec, &dataset->splits[split], err));
    if (dataset_image_count(dataset) > DATASET_MOST_AUDITED)
        return error_set(err, ERR_INPUT,
                         "%s: it has %s images, and the limit for an audit is %s; --set "
                         "data.limit=N takes a sample",
                         dataset->sources[SPLIT_TRAIN].path,
                         format_count(dataset_image_count(dataset)).text,
                         format_count(DATASET_MOST_AUDITED).text);
    return take_censuses(dataset, options, err);
}

static enum status assemble(struct dataset *dataset, struct dataset_options options,
                            labeling_chooser *choose, struct error *err)
{
    const struct data_spec *spec = options.spec;
    dataset->batch_source = &batch_source_images;
    dataset->skips_corrupt = spec->on_corrupt == CORRUPT_SKIP;
    TRY(open_sources(dataset, options, choose, err));
    TRY(take_classes(dataset, options, err));
    TRY(match_classes(dataset, err));
    TRY((options.is_audited ? keep_splits_whole : make_splits)(dataset, options, err));
    TRY(dataset_begin_reading(dataset, err));
    return dataset_survey(dataset, options, err);
}

enum status image_set_list(struct dataset *dataset, const struct data_spec *spec,
                           char *const *paths, int count, const struct progress *progress,
                           struct error *err)
{
    struct source *source = &dataset->sources[SPLIT_TEST];
    dataset->batch_source = &batch_source_images;
    dataset->scored = SPLIT_TEST;
    dataset->framing = framing_of(spec);
    dataset->skips_corrupt = dataset->skips_unreadable = true;
    TRY(folders_read_unlabelled(source, paths, count, progress, err));
    dataset->splits[SPLIT_TEST] =
        (struct split){source, source->samples, (int)source->sample_count};
    source->samples = NULL;
    text_add(&dataset->warnings, text_string(&source->warnings));
    return dataset_begin_reading(dataset, err);
}

/* A multi-label sample's `labels` are by its source's own classes, and so go through its map. */
static int class_of(const struct dataset *dataset, const struct split *split, int position, int n)
{
    const struct sample *sample = &split->samples[position];
    int label = sample_label(sample, n);
    return sample->labels && label != UNSET
               ? dataset->class_maps[split->source - dataset->sources][label]
               : label;
}

static struct path describe_row(const struct dataset *dataset, int position, struct text *labels)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    for (int c = 0; c < dataset->class_count; c++)
        if (dataset_has_class(dataset, train, position, c))
            text_add_item(labels, ";", dataset->classes[c]);
    return dataset_sample_name(train, position);
}

static void describe_input(const struct dataset *dataset, struct text *text)
{
    struct image_shape shape = dataset->framing.shape;
    text_printf(text, "%dx%d %s", shape.width, shape.height,
                shape.channels == 1 ? "grey" : "colour");
}

const struct dataset_type image_set = {
    .open = assemble,
    .class_of = class_of,
    .check = dataset_check_census,
    .write_split = dataset_write_split,
    .describe_row = describe_row,
    .describe_input = describe_input,
    .examine = doctor_examine,
    .warn = diagnosis_warn,
    .describe = diagnosis_describe,
};
