/* One class under several spellings. Those that Unicode holds equal are always one class, and those
 * that are only alike are one if data.spellings says so. A name keeps its bytes and its place
 * unless another takes it in, since checkpoints hold the classes' names in their order. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "data/formats/cells.h"

enum { MOST_COMPARED = 1000, FEWEST_USUAL = 10 };

static bool is_digit(char byte)
{
    return isdigit((unsigned char)byte);
}

/* 007, 7.0 and 7E+00 are like 7, and 2,000 is like 2000. Empty if it is no number. */
static struct path fold_number(const char *name)
{
    struct path plain = path_format("%s", name);
    char *to = plain.text;
    double number;
    for (const char *from = name; cells_has_thousands(name) && *from; from++)
        if (*from != ',' && *from != ' ')
            *to++ = *from;
    if (to > plain.text)
        *to = '\0';
    bool is_number = strlen(plain.text) <= DBL_DIG &&
                     !plain.text[strspn(plain.text, "0123456789.e+-")] &&
                     string_to_number(plain.text, &number) && number == floor(number);
    return is_number ? path_format("%.17g", number) : (struct path){""};
}

/* What is the same in names that are alike. A mark counts where it may mean something, as in 1.5,
 * -1, 1_1 and A-. */
static struct path fold(const char *name)
{
    struct path small = unicode_normalise(name, UNICODE_FOLDED), folded = fold_number(small.text);
    const char *first = small.text;
    if (*folded.text)
        return folded;
    char *to = folded.text;
    for (const char *at = first; *at; at++) {
        bool follows_digit = at > first && is_digit(at[-1]);
        bool is_idle = strchr(" _", *at)       ? !(follows_digit && is_digit(at[1]))
                       : strchr(".,'\"*", *at) ? !is_digit(at[1])
                                               : *at == '-' && at > first && at[1] &&
                                                     !is_digit(at[1]) && !follows_digit;
        if (!is_idle)
            *to++ = *at;
    }
    *to = '\0';
    return *folded.text ? folded : small;
}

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

static void relabel(struct sample *sample, const int *places)
{
    int *labels = sample->labels;
    if (sample->label != UNSET)
        sample->label = places[sample->label];
    if (!labels)
        return;
    int *end = labels;
    for (const int *label = labels; *label != UNSET; label++) {
        const int *same = labels;
        *end = places[*label];
        while (*same != *end)
            same++;
        end += same == end;
    }
    *end = UNSET;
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
        relabel(&source->samples[i], work->heirs);
    source->class_count = kept;
    return STATUS_OK;
}

static enum status ask_of_alike(struct unification *work, struct error *err)
{
    const struct source *source = work->source;
    dictionary_free(&work->keys);
    TRY(count_sizes(work, err));
    for (int i = 0, first; i < (int)source->class_count; i++) {
        TRY(offer(work, fold(source->classes[i]).text, i, &first, err));
        if (first == i)
            continue;
        struct path doubt = path_format(
            "the classes \"%.80s\", of %zu image(s), and \"%.80s\", of %zu, are spelt nearly alike",
            source->classes[first], work->sizes[first], source->classes[i], work->sizes[i]);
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
        if (!meant)
            continue;
        struct path doubt =
            path_format("the class \"%.80s\" has one image, and may be a slip for %.80s",
                        source->classes[i], meant);
        return question_ask(work->options,
                            (struct question){source->path,
                                              doubt.text,
                                              {"it is a class", "spellings", "keep"},
                                              {"it is a slip", NULL, "correct it"}},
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
        TRY(merge(work, spellings == MERGE_ALWAYS ? fold : compose, err));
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
        TRY(respell(work, fold, is_matched, err));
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

int classes_find_alike(struct known_classes known, const char *name)
{
    struct path folded = fold(name);
    int found = UNSET, count = 0;
    for (int i = 0; i < known.count; i++) {
        if (unicode_equal(known.names[i], name))
            return i;
        if (string_equal(fold(known.names[i]).text, folded.text) && count++ == 0)
            found = i;
    }
    return count == 1 ? found : UNSET;
}
