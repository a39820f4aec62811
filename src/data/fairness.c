/* What would make a score untrue: images that were trained on, and classes that cannot be read. */
#include <stdlib.h>

#include "base/format.h"
#include "data/opening.h"

static enum status record(struct dataset *dataset, struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct exposure *exposure = &dataset->exposure;
    for (int i = 0; i < train->count; i++)
        TRY(pictures_add(&exposure->trained, dataset_digest(dataset, train, i)->picture, err));
    for (size_t i = 0; dataset->is_held && i < train->source->sample_count; i++)
        if (dataset->is_held[i])
            TRY(pictures_add(&exposure->held, dataset->censuses[SPLIT_TRAIN].digests[i].picture,
                             err));
    pictures_sort(&exposure->trained);
    pictures_sort(&exposure->held);
    return STATUS_OK;
}

/* Moves the samples that were trained on behind the others, which keep their order. */
static int sift(const struct dataset *dataset, struct split *split)
{
    int unseen = 0;
    for (int i = 0; i < split->count; i++) {
        const struct image_digest *digest = dataset_digest(dataset, split, i);
        struct sample sample = split->samples[i];
        if (sample.label != UNSET && digest->status == STATUS_OK &&
            pictures_have(&dataset->exposure.trained, digest->picture))
            continue;
        split->samples[i] = split->samples[unseen];
        split->samples[unseen++] = sample;
    }
    return split->count - unseen;
}

enum status dataset_weigh_losses(struct dataset *dataset, enum split_kind kind, struct split scored,
                                 struct split seen, bool *is_lopsided, struct error *err)
{
    *is_lopsided = false;
    if (dataset->labeling->is_open_set || scored.count == 0 || seen.count == 0)
        return STATUS_OK;
    int *counts = calloc(2 * (size_t)dataset->class_count, sizeof *counts), kept = 0, lost = 0,
        example = 0;
    if (!counts)
        return error_memory(err);
    dataset_count_classes(dataset, &scored, counts);
    dataset_count_classes(dataset, &seen, counts + dataset->class_count);
    for (int c = 0; c < dataset->class_count; c++) {
        kept += counts[c] > 0;
        if (counts[c] == 0 && counts[dataset->class_count + c] > 0 && lost++ == 0)
            example = c;
    }
    free(counts);
    *is_lopsided = lost >= kept;
    if (lost > 0)
        text_add_line(
            &dataset->warnings,
            "there is no unseen %s image of %d of the %d classes, such as \"%s\"; %s",
            split_names[kind], lost, lost + kept, dataset->classes[example],
            *is_lopsided
                ? "a score on only the remaining classes would mislead, so none is computed"
                : "the score covers only the remaining classes");
    return STATUS_OK;
}

static enum status leave_out_seen(struct dataset *dataset, enum split_kind kind, struct error *err)
{
    struct split *split = &dataset->splits[kind];
    int total = split->count, seen = sift(dataset, split);
    struct split unseen = {split->source, split->samples, total - seen};
    bool is_lopsided;
    if (seen > 0)
        text_add_line(
            &dataset->warnings,
            "%s of the %s %s images are also trained on, so they are left out%s; one is %s",
            format_count(seen).text, format_count(total).text, split_names[kind],
            unseen.count ? "" : " and none is left",
            source_locate(split->source, &split->samples[unseen.count]).text);
    TRY(dataset_weigh_losses(dataset, kind, unseen,
                             (struct split){split->source, split->samples + unseen.count, seen},
                             &is_lopsided, err));
    split->count = is_lopsided ? 0 : unseen.count;
    split->seen_count = total - split->count;
    return STATUS_OK;
}

/* Whoever asks for all of some data gets it. */
static void warn_of_seen(struct dataset *dataset)
{
    const struct split *split = &dataset->splits[dataset->scored];
    int seen = 0;
    for (int i = 0; i < split->count; i++)
        seen +=
            pictures_have(&dataset->exposure.trained, dataset_digest(dataset, split, i)->picture);
    if (seen > 0)
        text_add_line(&dataset->warnings,
                      "the model was trained on %s of these %s images, so this score does not "
                      "measure unseen images",
                      format_count(seen).text, format_count(split->count).text);
}

enum status dataset_keep_unseen(struct dataset *dataset, struct dataset_options options,
                                struct error *err)
{
    if (!options.purpose)
        TRY(record(dataset, err));
    if (dataset->exposure.trained.count == 0)
        return STATUS_OK;
    if (dataset->is_whole)
        warn_of_seen(dataset);
    for (enum split_kind kind = SPLIT_VAL; kind < SPLIT_COUNT; kind++) {
        const struct split *split = &dataset->splits[kind];
        /* A public set's test split stays whole, so that its scores compare with published ones. */
        if (split->count > 0 &&
            !(kind == SPLIT_TEST && options.spec->dataset != UNSET && !split->source->root))
            TRY(leave_out_seen(dataset, kind, err));
    }
    return STATUS_OK;
}

struct class_counts {
    int images, unreadable, example;
};

static void count_unreadable(const struct dataset *dataset, const struct split *split,
                             struct class_counts *by_class)
{
    for (int i = 0; i < split->count; i++) {
        for (int n = 0, c; (c = dataset_class_of(dataset, split, i, n)) != UNSET; n++) {
            struct class_counts *counts = &by_class[c];
            counts->images++;
            counts->unreadable += dataset_digest(dataset, split, i)->status != STATUS_OK;
            counts->example = i;
        }
    }
}

/* For the reason why it failed. */
static enum status read_again(const struct split *split, int position, struct error *err)
{
    struct image_tools tools = {0};
    enum status status = census_read(split->source, &split->samples[position], &tools, err);
    image_tools_free(&tools);
    return status;
}

static enum status refuse_class(const struct dataset *dataset, enum split_kind kind, int c,
                                struct class_counts counts, struct error *err)
{
    enum status status = read_again(&dataset->splits[kind], counts.example, err);
    if (status == STATUS_OK)
        return STATUS_OK;
    err->status = status == ERR_CORRUPT ? ERR_INPUT : status;
    return error_prefix(err,
                        "no %s image of the class \"%s\" can be read, so the score would leave it "
                        "out; repair or remove its %s, such as",
                        split_names[kind], dataset->classes[c],
                        format_plural(counts.images, "image").text);
}

/* One bad image is no lost class, unless it was all that a class had to be learned from. What is
 * held out is a matter of chance, so there most of the class must be bad too. */
static bool is_lost(const struct dataset *dataset, enum split_kind kind, struct class_counts counts,
                    struct class_counts trained)
{
    if (counts.images == 0 || counts.unreadable < counts.images)
        return false;
    if (kind == SPLIT_VAL && dataset->is_held)
        return 2 * trained.unreadable > trained.images;
    return counts.images > 1 || (kind == SPLIT_TRAIN && dataset->labeling->is_exclusive);
}

enum status dataset_check_classes(const struct dataset *dataset, struct error *err)
{
    int classes = dataset->class_count;
    struct class_counts *by_class = calloc((size_t)SPLIT_COUNT * (size_t)classes, sizeof *by_class);
    enum status status = by_class ? STATUS_OK : error_memory(err);
    for (enum split_kind kind = 0;
         kind < (dataset->labeling->is_open_set ? SPLIT_VAL : SPLIT_COUNT) && status == STATUS_OK;
         kind++) {
        struct class_counts *own = by_class + (size_t)kind * (size_t)classes;
        count_unreadable(dataset, &dataset->splits[kind], own);
        for (int c = 0; c < classes && status == STATUS_OK; c++)
            if (is_lost(dataset, kind, own[c], by_class[c]))
                status = refuse_class(dataset, kind, c, own[c], err);
    }
    free(by_class);
    return status;
}

enum status dataset_check_census(const struct dataset *dataset, struct error *err)
{
    for (const struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT;
         split++) {
        for (int i = 0; i < split->count; i++) {
            enum status status = dataset_digest(dataset, split, i)->status;
            if (status == STATUS_OK || status == ERR_CORRUPT)
                continue;
            if (read_again(split, i, err) == STATUS_OK)
                error_format(err, ERR_IO, "%s: it could not be read a moment ago; try again",
                             source_locate(split->source, &split->samples[i]).text);
            return err->status = status == ERR_MEMORY ? ERR_MEMORY : ERR_IO;
        }
    }
    return STATUS_OK;
}
