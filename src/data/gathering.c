/* The sources as the experiment means them: read, tidied, mended, and without the splits and the
 * classes that are not wanted. */
#include <math.h>

#include "data/formats/formats.h"
#include "data/opening.h"

static enum split_kind usual_split(const struct source *sources, bool takes_all)
{
    if (source_has_labels(&sources[SPLIT_TEST]) ||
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
        source_options.known = dataset_known_classes(options);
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

enum status dataset_gather(struct dataset *dataset, struct dataset_options options,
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
