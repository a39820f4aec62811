/* Which training images are held out for validation. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/strings.h"
#include "data/opening.h"

/* Adds `way` to the count of each class of each member of a family that could be trained on.
 * Returns whether that leaves one with none. */
static bool count_family(const struct hold_out *hold_out, int position, int way, int *counts)
{
    const struct dataset *dataset = hold_out->dataset;
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    bool empties = false;
    int member = position;
    do {
        if (dataset_digest(dataset, train, member)->status != STATUS_OK ||
            (!hold_out_is_open(hold_out, member) && dataset->is_held[member]))
            continue;
        for (int n = 0, c; (c = dataset_class_of(dataset, train, member, n)) != UNSET; n++)
            empties |= (counts[c] += way) == 0;
    } while ((member = hold_out->families.next[member]) != position);
    return empties;
}

static int family_size(const struct families *families, int position)
{
    int size = 1;
    for (int member = families->next[position]; member != position; member = families->next[member])
        size++;
    return size;
}

struct share {
    int wanted, held;
};

/* In a random order, marks the families that fit in their class's share. With `stretches`, a class
 * that has less than half of its share also takes one that goes a little past it. */
static void choose_families(const struct hold_out *hold_out, const int *order, struct share *shares,
                            bool stretches, bool *is_met)
{
    const struct dataset *dataset = hold_out->dataset;
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    memcpy(is_met, dataset->is_held, (size_t)train->count);
    for (int i = 0; i < train->count; i++) {
        struct share share = shares[train->samples[order[i]].label];
        int first = families_first(&hold_out->families, order[i]), member = first;
        int most = !stretches                      ? share.wanted - share.held
                   : 2 * share.held < share.wanted ? 2 * share.wanted + 4
                                                   : 0;
        if (is_met[first] || most <= 0 || !hold_out_is_open(hold_out, first))
            continue;
        is_met[first] = true;
        if (family_size(&hold_out->families, first) > most ||
            families_include(&hold_out->families, dataset, first, hold_out->seen))
            continue;
        do {
            dataset->is_held[member] = true;
            shares[train->samples[member].label].held++;
        } while ((member = hold_out->families.next[member]) != first);
    }
}

static void keep_last_images(const struct hold_out *hold_out, int *left)
{
    const struct families *families = &hold_out->families;
    bool *is_held = hold_out->dataset->is_held;
    int count = hold_out->dataset->splits[SPLIT_TRAIN].count;
    for (int i = 0; i < count; i++)
        if (families_first(families, i) == i)
            count_family(hold_out, i, 1, left);
    for (int i = 0; i < count; i++) {
        if (!hold_out_is_open(hold_out, i))
            continue;
        if (families_first(families, i) != i) {
            is_held[i] = is_held[families_first(families, i)];
        } else if (is_held[i] && count_family(hold_out, i, -1, left)) {
            count_family(hold_out, i, 1, left);
            is_held[i] = false;
        }
    }
}

/* For each class, the share of its open images, which is rounded up where the class as a whole is
 * short of its own. So a few new images a week still add to the hold-out, and a new class has one.
 */
static enum status want_share_of_open(struct hold_out *hold_out, struct share *shares,
                                      struct error *err)
{
    const struct dataset *dataset = hold_out->dataset;
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    double fraction = hold_out->spec->val_fraction;
    struct tally {
        int all, open, held;
    } *tallies = pool_alloc(&hold_out->pool, (size_t)dataset->class_count, sizeof *tallies);
    if (!tallies)
        return error_memory(err);
    for (int i = 0; i < train->count; i++) {
        struct tally *tally = &tallies[train->samples[i].label];
        tally->all++;
        tally->open += hold_out_is_open(hold_out, i);
        tally->held += dataset->is_held[i];
    }
    for (int c = 0; c < dataset->class_count; c++) {
        struct tally tally = tallies[c];
        long lacking = MAX(lround(fraction * tally.all), 1) - tally.held;
        long wanted =
            CLAMP(lacking, lround(fraction * tally.open), lrint(ceil(fraction * tally.open)));
        shares[c].wanted = (int)MIN(wanted, tally.all - tally.held - 1);
    }
    return STATUS_OK;
}

/* Marks `val_fraction` of each class, but never its last image. */
static enum status hold_out_shares(struct hold_out *hold_out, struct error *err)
{
    const struct split *train = &hold_out->dataset->splits[SPLIT_TRAIN];
    size_t classes = (size_t)hold_out->dataset->class_count;
    const int *order =
        split_shuffle(train, random_key((uint64_t)hold_out->spec->split_seed, RANDOM_HOLD_OUT, 0),
                      &hold_out->pool);
    struct share *shares = pool_alloc(&hold_out->pool, classes, sizeof *shares);
    int *left = pool_alloc(&hold_out->pool, classes, sizeof *left);
    bool *is_met = pool_alloc(&hold_out->pool, (size_t)train->count, sizeof *is_met);
    if (!order || !shares || !left || !is_met)
        return error_memory(err);
    for (int i = 0; i < train->count; i++)
        shares[train->samples[i].label].wanted++;
    for (struct share *share = shares; share < shares + classes; share++)
        share->wanted =
            (int)MIN(lround(hold_out->spec->val_fraction * share->wanted), share->wanted - 1);
    families_settle(&hold_out->families, train->count, hold_out->sides, hold_out->dataset->is_held);
    if (hold_out->sides)
        TRY(want_share_of_open(hold_out, shares, err));
    choose_families(hold_out, order, shares, false, is_met);
    choose_families(hold_out, order, shares, true, is_met);
    keep_last_images(hold_out, left);
    return STATUS_OK;
}

static void write_row(const struct sample *sample, enum split_kind split, struct text *text)
{
    if (sample->name)
        text_add_cell(text, sample->name);
    else
        text_printf(text, "%d", sample_number(sample));
    text_printf(text, ",%s", split_names[split]);
}

void dataset_write_split(const struct dataset *dataset, struct text *text)
{
    text_add(text, "file,split\n");
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
        const struct source *source = &dataset->sources[kind];
        for (size_t i = 0; i < source->sample_count; i++) {
            bool is_held = kind == SPLIT_TRAIN && dataset->is_held && dataset->is_held[i];
            write_row(&source->samples[i], is_held ? SPLIT_VAL : kind, text);
            text_add(text, "\n");
        }
    }
}

static bool has_row(const struct dictionary *rows, const struct sample *sample,
                    enum split_kind split, struct text *row)
{
    text_clear(row);
    write_row(sample, split, row);
    return dictionary_find(rows, text_string(row)) >= 0;
}

/* A new image is trained on, unless it is a copy of one that is held out. */
static enum status hold_new_copies(struct hold_out *hold_out, const bool *is_new, struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    int count = dataset->splits[SPLIT_TRAIN].count;
    bool *has_held = pool_alloc(&hold_out->pool, (size_t)count, sizeof *has_held);
    if (!has_held)
        return error_memory(err);
    TRY(families_of_copies(dataset, &hold_out->pool, &hold_out->families, err));
    for (int i = 0; i < count; i++)
        has_held[families_first(&hold_out->families, i)] |= dataset->is_held[i];
    for (int i = 0; i < count; i++)
        dataset->is_held[i] |= is_new[i] && has_held[families_first(&hold_out->families, i)];
    return STATUS_OK;
}

/* Rows are compared as they are written, so no name is changed by being read back. */
static enum status hold_out_as_saved(struct hold_out *hold_out, const char *saved,
                                     struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct text row = {0};
    struct dictionary rows = {0};
    char *rest = pool_string(&hold_out->pool, saved);
    bool has_new = false,
         *is_new = pool_alloc(&hold_out->pool, (size_t)train->count, sizeof *is_new);
    enum status status = rest && is_new ? STATUS_OK : error_memory(err);
    while (rest && status == STATUS_OK) {
        const char *line = strsep(&rest, "\r\n");
        if (dictionary_find(&rows, line) < 0)
            status = dictionary_add(&rows, line, 0, err);
    }
    for (int i = 0; status == STATUS_OK && i < train->count; i++) {
        dataset->is_held[i] = has_row(&rows, &train->samples[i], SPLIT_VAL, &row);
        has_new |= is_new[i] =
            !dataset->is_held[i] && !has_row(&rows, &train->samples[i], SPLIT_TRAIN, &row);
        if (is_new[i]) /* or renamed */
            dataset->is_held[i] =
                pictures_have(&dataset->exposure.held, dataset_digest(dataset, train, i)->picture);
        dataset->is_held[i] |= hold_out->sides && hold_out->sides[i] == SIDE_HELD;
        status = text_check(&row, err);
    }
    dictionary_free(&rows);
    text_free(&row);
    return status == STATUS_OK && has_new && !dataset->labeling->is_open_set
               ? hold_new_copies(hold_out, is_new, err)
               : status;
}

/* False if none of them is there. */
static bool hold_out_as_recorded(struct dataset *dataset, const struct pictures *held)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    bool has_any = false;
    for (int i = 0; i < train->count; i++)
        has_any |= dataset->is_held[i] =
            pictures_have(held, dataset_digest(dataset, train, i)->picture);
    return has_any;
}

/* Weights that have seen all of the old classes would leave a hold-out of the new ones alone. */
static enum status give_up_if_lopsided(struct hold_out *hold_out, struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct split held = {train->source,
                         pool_alloc(&hold_out->pool, (size_t)train->count, sizeof *held.samples)};
    struct split seen = {train->source,
                         pool_alloc(&hold_out->pool, (size_t)train->count, sizeof *seen.samples)};
    bool is_lopsided;
    if (!held.samples || !seen.samples)
        return error_memory(err);
    for (int i = 0; i < train->count; i++) {
        if (dataset->is_held[i])
            held.samples[held.count++] = train->samples[i];
        else if (pictures_have(hold_out->seen, dataset_digest(dataset, train, i)->picture))
            seen.samples[seen.count++] = train->samples[i];
    }
    TRY(dataset_weigh_losses(dataset, SPLIT_VAL, held, seen, &is_lopsided, err));
    if (is_lopsided)
        memset(dataset->is_held, 0, (size_t)train->count);
    return STATUS_OK;
}

enum status hold_out_by_class(struct hold_out *hold_out, struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    TRY(families_of_copies(dataset, &hold_out->pool, &hold_out->families, err));
    bool is_grouped = hold_out->spec->group || dataset->sources[SPLIT_TRAIN].has_repeats;
    TRY((is_grouped ? dataset_hold_out_groups : hold_out_shares)(hold_out, err));
    return hold_out->seen->count > 0 && !hold_out->sides ? give_up_if_lopsided(hold_out, err)
                                                         : STATUS_OK;
}

static enum status mark_held(struct hold_out *hold_out, struct dataset_options options,
                             struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    if (options.saved_split)
        return hold_out_as_saved(hold_out, options.saved_split, err);
    /* A model's own data is never drawn from again, since what seems unseen may only have been
     * saved anew. */
    if (options.purpose && options.exposure &&
        (hold_out_as_recorded(dataset, &options.exposure->held) ||
         (options.has_begun && hold_out->seen->count > 0)))
        return STATUS_OK;
    return dataset->labeling->hold_out(hold_out, err);
}

static enum status move_held(struct dataset *dataset, struct error *err)
{
    struct split *train = &dataset->splits[SPLIT_TRAIN], *val = &dataset->splits[SPLIT_VAL];
    int total = train->count;
    *val = (struct split){train->source, calloc((size_t)total + 1, sizeof *val->samples)};
    if (!val->samples)
        return error_memory(err);
    train->count = 0;
    for (int i = 0; i < total; i++) {
        struct split *to = dataset->is_held[i] ? val : train;
        to->samples[to->count++] = train->samples[i];
    }
    return STATUS_OK;
}

static void warn_of_none(struct dataset *dataset, struct dataset_options options)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    int seen = 0;
    for (int i = 0; i < train->count; i++)
        seen +=
            pictures_have(&dataset->exposure.trained, dataset_digest(dataset, train, i)->picture);
    if (options.saved_split)
        text_add(&dataset->warnings,
                 "none of the run's validation images is in the data, so there is no validation\n");
    else if (seen > 0)
        text_add_line(&dataset->warnings,
                      "the weights were trained on %d of these %d images, which leaves too few "
                      "unseen ones, so there is no validation",
                      seen, train->count);
    else
        text_add_line(
            &dataset->warnings,
            "the classes have too few %s to hold out %g of them, so there is no validation",
            options.spec->group ? "groups" : "different images", options.spec->val_fraction);
}

enum status dataset_hold_out(struct dataset *dataset, struct dataset_options options,
                             struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    if (!(dataset->is_held = calloc((size_t)train->count + 1, sizeof(bool))))
        return error_memory(err);
    struct hold_out hold_out = {dataset, options.spec, &dataset->exposure.trained, dataset->sides};
    enum status status = mark_held(&hold_out, options, err);
    pool_free(&hold_out.pool);
    TRY(status);
    TRY(move_held(dataset, err));
    if (train->count == 0 && !options.purpose)
        return error_set(err, ERR_INPUT,
                         "%s: only validation images are left in it, and none to train on",
                         train->source->path);
    if (dataset->labeling->after_hold_out)
        TRY(dataset->labeling->after_hold_out(dataset, err));
    if (dataset->splits[SPLIT_VAL].count == 0)
        warn_of_none(dataset, options);
    return STATUS_OK;
}
