/* Related images, such as one patient's, which must not be on both sides of a split. */
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "data/opening.h"

/* POSIX's expressions lack the \d that people know. */
static enum status compile(const char *pattern, regex_t *regex, struct error *err)
{
    struct text posix = {0};
    for (bool in_brackets = false; *pattern; pattern++) {
        size_t length = *pattern == '\\' && pattern[1] ? 2 : 1;
        if (length == 2 && pattern[1] == 'd')
            text_add(&posix, in_brackets ? "0-9" : "[0-9]");
        else
            text_append(&posix, pattern, length);
        in_brackets = *pattern == '[' || (in_brackets && *pattern != ']');
        pattern += length - 1;
    }
    enum status status = text_check(&posix, err);
    int code = status == STATUS_OK ? regcomp(regex, text_string(&posix), REG_EXTENDED) : 0;
    text_free(&posix);
    if (code == 0)
        return status;
    char reason[128];
    regerror(code, regex, reason, sizeof reason);
    return error_set(err, ERR_INPUT, "data.group: not a column, nor a regular expression: %s",
                     reason);
}

/* The first part in parentheses, or else all that matches. */
static uint64_t group_of(const regex_t *regex, const char *name)
{
    regmatch_t parts[2];
    if (regexec(regex, name, COUNT_OF(parts), parts, 0) != 0)
        return 0;
    regmatch_t part = parts[parts[1].rm_so >= 0];
    return hash_of_string(
        path_format("%.*s", (int)(part.rm_eo - part.rm_so), name + part.rm_so).text);
}

/* A pattern with a slash is matched with the folders too. */
static enum status match_names(struct split *split, const char *pattern, struct error *err)
{
    regex_t regex;
    TRY(compile(pattern, &regex, err));
    bool has_folders = strchr(pattern, '/') != NULL;
    for (struct sample *sample = split->samples; sample < split->samples + split->count; sample++)
        if (sample->name)
            sample->group = group_of(&regex, has_folders ? sample->name : path_name(sample->name));
    regfree(&regex);
    return STATUS_OK;
}

/* An image that is in no group is one of its own. Gives how many were. */
static int fill_groups(struct split *split, const struct sample **example)
{
    int count = 0;
    for (struct sample *sample = split->samples; sample < split->samples + split->count; sample++) {
        if (sample->group)
            continue;
        *example = count++ ? *example : sample;
        sample->group = hash_of_string(sample->name ? sample->name : "") + split->source->kind;
    }
    return count;
}

enum status dataset_group(struct dataset *dataset, const char *pattern, struct error *err)
{
    for (struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT; split++) {
        const struct sample *example = NULL;
        if (split->count == 0 || !(pattern || split->source->has_repeats))
            continue;
        if (pattern && !dataset->sources[SPLIT_TRAIN].has_groups)
            TRY(match_names(split, pattern, err));
        int ungrouped = fill_groups(split, &example);
        if (!pattern || !example || split->source->kind != SPLIT_TRAIN)
            continue;
        if (ungrouped == split->count)
            return error_set(
                err, ERR_INPUT,
                "data.group: \"%s\" is not a table's column, and matches no name, such as %s",
                pattern, source_locate(split->source, example).text);
        text_add_line(&dataset->warnings, "data.group: %s in no group, such as %s",
                      format_phrase(ungrouped, "image is", "images are").text, example->name);
    }
    return STATUS_OK;
}

struct member {
    uint64_t sort_key; /* its group's; first, for hash_compare() */
    int position;
};

/* Given families, each is one group. */
static struct member *sort_members(const struct split *split, const struct families *families,
                                   uint64_t key, struct pool *pool)
{
    struct member *members = pool_alloc(pool, (size_t)split->count, sizeof *members);
    for (int i = 0; members && i < split->count; i++) {
        struct philox_block block =
            philox(key, split->samples[families ? families_first(families, i) : i].group, 0);
        members[i] = (struct member){(uint64_t)block.word[0] << 32 | block.word[1], i};
    }
    if (members)
        qsort(members, (size_t)split->count, sizeof *members, hash_compare);
    return members;
}

struct allocation {
    const struct hold_out *hold_out;
    const struct split *train;
    double fraction;
    int *sizes, *held; /* of each class, among the open samples */
    bool *is_held;
};

/* Moves a group into the hold-out, or with -1 back. Gives how much further that takes its classes
 * from their shares, which is infinite if one is left with nothing to train on. */
static double move(const struct allocation *allocation, const struct member *first,
                   const struct member *end, int way)
{
    double change = 0;
    for (const struct member *member = first; member < end; member++) {
        allocation->is_held[member->position] = way > 0;
        for (int n = 0, c; (c = dataset_class_of(allocation->hold_out->dataset, allocation->train,
                                                 member->position, n)) != UNSET;
             n++) {
            double share = allocation->fraction * allocation->sizes[c];
            change -= fabs(allocation->held[c] - share);
            allocation->held[c] += way;
            change += allocation->held[c] == allocation->sizes[c]
                          ? (double)INFINITY
                          : fabs(allocation->held[c] - share);
        }
    }
    return change;
}

/* In a random order, takes each group that brings the classes nearer to their shares. If all are
 * too large for that, takes the one that is least so, unless an earlier run has left a hold-out. */
static void allocate_groups(const struct allocation *allocation, const struct member *members)
{
    const struct member *last = members + allocation->train->count, *best = NULL, *best_end = NULL;
    double least = (double)INFINITY;
    for (const struct member *first = members, *end = first; first < last; first = end) {
        while (end < last && end->sort_key == first->sort_key)
            end++;
        if (!hold_out_is_open(allocation->hold_out, first->position) ||
            families_include(&allocation->hold_out->families, allocation->hold_out->dataset,
                             first->position, allocation->hold_out->seen))
            continue;
        double change = move(allocation, first, end, 1);
        if (change >= 0)
            move(allocation, first, end, -1);
        if (change < least) {
            least = change;
            best = first;
            best_end = end;
        }
    }
    if (best && least >= 0 && !allocation->hold_out->sides)
        move(allocation, best, best_end, 1);
}

enum status dataset_hold_out_groups(struct hold_out *hold_out, struct error *err)
{
    struct dataset *dataset = hold_out->dataset;
    struct pool *pool = &hold_out->pool;
    size_t classes = (size_t)dataset->class_count;
    struct allocation allocation = {hold_out,
                                    &dataset->splits[SPLIT_TRAIN],
                                    hold_out->spec->val_fraction,
                                    pool_alloc(pool, classes, sizeof(int)),
                                    pool_alloc(pool, classes, sizeof(int)),
                                    dataset->is_held};
    uint64_t key = random_key((uint64_t)hold_out->spec->split_seed, RANDOM_HOLD_OUT, 1);
    const struct member *members = sort_members(allocation.train, NULL, key, pool);
    for (int i = 1; members && i < allocation.train->count; i++)
        if (members[i].sort_key == members[i - 1].sort_key)
            families_join(&hold_out->families, members[i].position, members[i - 1].position);
    if (!members || !allocation.sizes || !allocation.held ||
        !(members = sort_members(allocation.train, &hold_out->families, key, pool)))
        return error_memory(err);
    families_settle(&hold_out->families, allocation.train->count, hold_out->sides,
                    dataset->is_held);
    for (int i = 0; i < allocation.train->count; i++)
        for (int n = 0, c; (c = dataset_class_of(dataset, allocation.train, i, n)) != UNSET; n++)
            allocation.sizes[c] += hold_out_is_open(hold_out, i);
    allocate_groups(&allocation, members);
    return STATUS_OK;
}

/* They count as trained on, and so are not scored, now or by a checkpoint later. */
static enum status mark_related(struct dataset *dataset, const struct split *split,
                                const struct member *trained, struct pool *pool, struct error *err)
{
    const struct member *members = sort_members(split, NULL, 0, pool);
    size_t count = (size_t)dataset->splits[SPLIT_TRAIN].count;
    int leaks = 0;
    if (!members)
        return error_memory(err);
    for (int i = 0; i < split->count; i++) {
        if (!bsearch(&members[i], trained, count, sizeof *trained, hash_compare))
            continue;
        TRY(pictures_add(&dataset->exposure.trained,
                         dataset_digest(dataset, split, members[i].position)->picture, err));
        leaks++;
    }
    if (leaks > 0)
        text_add_line(&dataset->warnings,
                      "data.group: in the %s split, %s as trained on, for sharing a group with "
                      "training images",
                      split_names[split - dataset->splits],
                      format_phrase(leaks, "image counts", "images count").text);
    return STATUS_OK;
}

enum status dataset_mark_groups(struct dataset *dataset, struct error *err)
{
    struct pool pool = {0};
    const struct member *trained = sort_members(&dataset->splits[SPLIT_TRAIN], NULL, 0, &pool);
    enum status status = trained ? STATUS_OK : error_memory(err);
    for (enum split_kind kind = SPLIT_VAL; status == STATUS_OK && kind < SPLIT_COUNT; kind++)
        status = mark_related(dataset, &dataset->splits[kind], trained, &pool, err);
    pictures_sort(&dataset->exposure.trained);
    pool_free(&pool);
    return status;
}
