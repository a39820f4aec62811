/* A data set of images, and the order of the stages of opening.h by which it is opened. */

#include <math.h>
#include <stdlib.h>

#include "base/format.h"
#include "base/strings.h"
#include "data/batch_source.h"
#include "data/doctor.h"
#include "data/formats/formats.h"
#include "data/opening.h"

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
    TRY(dataset_gather(dataset, options, choose, err));
    TRY(dataset_match_classes(dataset, options, err));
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
