/* One class under several spellings. Those that Unicode holds equal are always one class, and those
 * that are only alike are one if data.spellings says so. A name keeps its bytes and its place
 * unless another takes it in, since checkpoints hold the classes' names in their order. */
#include <string.h>

#include "base/dictionary.h"
#include "base/format.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "data/formats/formats.h"

enum { MOST_COMPARED = 1000, FEWEST_USUAL = 10 };

static struct path compose(const char *name)
{
    return unicode_normalise(name, UNICODE_COMPOSED);
}

static struct path copy(const char *name)
{
    return path_format("%s", name);
}

struct unification {
    struct source *source;
    struct source_options options;
    struct pool pool;
    struct dictionary keys; /* to the first name that has each */
    size_t *sizes;          /* of the classes */
    int *heirs;             /* the class that each becomes part of, which may be itself */
};

/* Gives the first index that was offered with this key. */
static enum status offer(struct unification *work, const char *key, int index, int *first,
                         struct error *err)
{
    if ((*first = dictionary_find(&work->keys, key)) >= 0)
        return STATUS_OK;
    *first = index;
    key = pool_string(&work->pool, key);
    return key ? dictionary_add(&work->keys, key, index, err) : error_memory(err);
}

static enum status count_sizes(struct unification *work, struct error *err)
{
    const struct source *source = work->source;
    work->sizes = pool_alloc(&work->pool, source->class_count, sizeof *work->sizes);
    work->heirs = pool_alloc(&work->pool, source->class_count, sizeof *work->heirs);
    if (!work->sizes || !work->heirs)
        return error_memory(err);
    for (size_t i = 0; i < source->sample_count; i++) {
        const struct sample *sample = &source->samples[i];
        for (int n = 0, label; (label = sample_label(sample, n)) != UNSET; n++)
            work->sizes[label]++;
    }
    return STATUS_OK;
}

/* The first of each set of names takes the others in, and the commonest spelling names it. */
static enum status merge(struct unification *work, struct path (*key_of)(const char *name),
                         struct error *err)
{
    struct source *source = work->source;
    size_t kept = 0;
    dictionary_free(&work->keys);
    TRY(count_sizes(work, err));
    for (size_t i = 0; i < source->class_count; i++) {
        int *heir = &work->heirs[i];
        TRY(offer(work, key_of(source->classes[i]).text, (int)kept, heir, err));
        if (*heir == (int)kept || work->sizes[i] > work->sizes[*heir]) {
            source->classes[*heir] = source->classes[i];
            work->sizes[*heir] = work->sizes[i];
        }
        kept += *heir == (int)kept;
    }
    for (size_t i = 0; kept < source->class_count && i < source->sample_count; i++)
        sample_relabel(&source->samples[i], work->heirs);
    source->class_count = kept;
    return STATUS_OK;
}

static const struct merges *merges_of(const struct unification *work)
{
    return work->options.sieve ? &work->options.sieve->merges : NULL;
}

/* The name that it will have after data.merge, which may thus answer a question. */
static const char *final_name(const struct unification *work, int class)
{
    return merges_apply(merges_of(work), work->source->classes[class]);
}

static enum status ask_of_alike(struct unification *work, struct error *err)
{
    const struct source *source = work->source;
    dictionary_free(&work->keys);
    TRY(count_sizes(work, err));
    for (int i = 0, first; i < (int)source->class_count; i++) {
        TRY(offer(work, spelling_fold(final_name(work, i)).text, i, &first, err));
        if (string_equal(final_name(work, first), final_name(work, i)))
            continue;
        struct path doubt = path_format(
            "the classes \"%.80s\", of %s, and \"%.80s\", of %zu, are spelt nearly alike",
            final_name(work, first), format_plural((int64_t)work->sizes[first], "image").text,
            final_name(work, i), work->sizes[i]);
        return question_ask(work->options,
                            (struct question){source->path,
                                              doubt.text,
                                              {"they are two classes", "spellings", "keep"},
                                              {"they are one", "spellings", "merge"}},
                            err);
    }
    return STATUS_OK;
}

/* What a class of one image may be a slip for: a number, if all the others are numbers, or a common
 * class that is a letter away. Or NULL. */
static const char *find_meant(const struct unification *work, size_t stray)
{
    const struct source *source = work->source;
    struct nearest nearest = {source->classes[stray]};
    size_t numbers = 0;
    for (size_t i = 0; i < source->class_count; i++) {
        numbers += i != stray && string_to_integer(source->classes[i], &(int64_t){0});
        if (work->sizes[i] >= FEWEST_USUAL && !strpbrk(source->classes[i], "0123456789"))
            nearest_offer(&nearest, source->classes[i]);
    }
    if (numbers + 1 == source->class_count && source->sample_count >= FEWEST_USUAL &&
        !string_to_integer(nearest.word, &(int64_t){0}))
        return "a number";
    return nearest.best && nearest.distance == 1 && strlen(nearest.best) > 2 ? nearest.best : NULL;
}

static enum status ask_of_strays(const struct unification *work, struct error *err)
{
    const struct source *source = work->source;
    for (size_t i = 0; source->class_count <= MOST_COMPARED && i < source->class_count; i++) {
        const char *meant =
            work->sizes[i] == 1 && source->class_count > 2 ? find_meant(work, i) : NULL;
        if (!meant || merges_find(merges_of(work), source->classes[i]))
            continue;
        struct path doubt =
            path_format("the class \"%.80s\" has one image, and may be a typo for %.80s",
                        source->classes[i], meant);
        return question_ask(work->options,
                            (struct question){source->path,
                                              doubt.text,
                                              {"it is a class", "spellings", "keep"},
                                              {"it is a typo", NULL, "correct it"}},
                            err);
    }
    return STATUS_OK;
}

/* Renames each class that is not yet matched, and has the key of a known one. */
static enum status respell(struct unification *work, struct path (*key_of)(const char *name),
                           bool *is_matched, struct error *err)
{
    struct source *source = work->source;
    struct known_classes known = work->options.known;
    dictionary_free(&work->keys);
    for (int i = 0, first; i < known.count; i++)
        TRY(offer(work, key_of(known.names[i]).text, i, &first, err));
    for (size_t i = 0; i < source->class_count; i++) {
        int match = dictionary_find(&work->keys, key_of(source->classes[i]).text);
        if (is_matched[i] || match < 0)
            continue;
        is_matched[i] = true;
        if (!(source->classes[i] = pool_string(&source->pool, known.names[match])))
            return error_memory(err);
    }
    return STATUS_OK;
}

static enum status unify(struct unification *work, struct error *err)
{
    enum merge_choice spellings = work->options.spec->spellings;
    if (!work->options.known.names) {
        TRY(merge(work, spellings == MERGE_ALWAYS ? spelling_fold : compose, err));
        if (spellings != MERGE_AUTO)
            return STATUS_OK;
        TRY(ask_of_alike(work, err));
        return ask_of_strays(work, err);
    }
    bool *is_matched = pool_alloc(&work->pool, work->source->class_count, sizeof *is_matched);
    if (!is_matched)
        return error_memory(err);
    TRY(respell(work, copy, is_matched, err));
    TRY(respell(work, compose, is_matched, err));
    if (spellings == MERGE_ALWAYS)
        TRY(respell(work, spelling_fold, is_matched, err));
    return merge(work, copy, err);
}

enum status classes_unify(struct source *source, struct source_options options, struct error *err)
{
    struct unification work = {source, options};
    enum status status = source->class_count > 0 ? unify(&work, err) : STATUS_OK;
    dictionary_free(&work.keys);
    pool_free(&work.pool);
    return status;
}

/* Classes that were in order stay so, as they would be if their folders or cells were renamed. */
static enum status apply_merges(struct unification *work, const struct merges *merges,
                                struct error *err)
{
    struct source *source = work->source;
    int (*compare)(const char *, const char *) = source->is_text ? strverscmp : strcmp;
    bool is_sorted = true;
    for (size_t i = 1; i < source->class_count; i++)
        is_sorted &= compare(source->classes[i - 1], source->classes[i]) < 0;
    for (size_t i = 0; i < source->class_count; i++)
        if (!(source->classes[i] =
                  pool_string(&source->pool, merges_apply(merges, source->classes[i]))))
            return error_memory(err);
    TRY(merge(work, copy, err));
    if (is_sorted)
        TRY(source_sort_classes(source, compare, NULL, err));
    return source->is_multi_label ? source_choose_labels(source, err) : STATUS_OK;
}

enum status classes_merge(struct source *source, const struct merges *merges, struct error *err)
{
    struct unification work = {source};
    enum status status = source->class_count > 0 ? apply_merges(&work, merges, err) : STATUS_OK;
    dictionary_free(&work.keys);
    pool_free(&work.pool);
    return status;
}

int classes_find_alike(struct known_classes known, const char *name)
{
    struct path folded = spelling_fold(name);
    int found = UNSET, count = 0;
    for (int i = 0; i < known.count; i++) {
        if (unicode_equal(known.names[i], name))
            return i;
        if (string_equal(spelling_fold(known.names[i]).text, folded.text) && count++ == 0)
            found = i;
    }
    return count == 1 ? found : UNSET;
}
