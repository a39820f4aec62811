#include "weights/libraries/naming.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

/* What follows the parts of `name` that the pattern fits, or NULL. */
static const char *fit(const char *pattern, const char *name, int *number)
{
    for (; *pattern; pattern++) {
        char *end;
        if (*pattern == '#' && isdigit((unsigned char)*name)) {
            *number = (int)strtol(name, &end, 10);
            name = end;
        } else if (*name++ != *pattern) {
            return NULL;
        }
    }
    return *name == '.' || *name == '\0' ? name : NULL;
}

static const struct naming_rule *find_rule(const struct naming *naming, const char **name,
                                           int *number)
{
    for (int i = 0; naming && i < NAMING_MOST_TABLES; i++) {
        for (const struct naming_rule *rule = naming->tables[i]; rule && rule->ours; rule++) {
            const char *rest = fit(rule->ours, *name, number);
            if (rest) {
                *name = rest;
                return rule;
            }
        }
    }
    return NULL;
}

static void append(struct spelt *spelt, int piece, const char *text, size_t length)
{
    char *name = spelt->pieces[piece];
    size_t used = strlen(name);
    string_format(name + used, sizeof spelt->pieces[piece] - used, "%.*s", (int)length, text);
}

static void append_to_all(struct spelt *spelt, const char *text, size_t length)
{
    for (int piece = 0; piece < NAMING_MOST_PIECES; piece++)
        append(spelt, piece, text, length);
}

static void follow(struct spelling spelling, const struct naming_rule *rule, int number,
                   struct spelt *spelt)
{
    for (const char *at = rule->theirs; *at; at++) {
        char word[64] = "";
        if (*at == '#')
            string_format(word, sizeof word, "%d", MAX(rule->times, 1) * number + rule->plus);
        else if (*at == '@' && spelling.has_root)
            string_format(word, sizeof word, "%s.", spelling.naming->type);
        else if (*at != '@' && *at != '{')
            *word = *at;
        append_to_all(spelt, word, strlen(word));
        for (int piece = 0; *at == '{' || *at == ','; spelt->count = ++piece) {
            size_t length = strcspn(++at, ",}");
            append(spelt, piece, at, length);
            at += length;
        }
    }
    spelt->padding = MAX(spelt->padding, rule->padding);
}

struct spelt spelling_apply(struct spelling spelling, const char *name)
{
    struct spelt spelt = {.count = 1};
    while (*name) {
        int number = 0;
        const struct naming_rule *rule = find_rule(spelling.naming, &name, &number);
        if (rule)
            follow(spelling, rule, number, &spelt);
        size_t length = strcspn(name, ".");
        length += name[length] == '.';
        append_to_all(&spelt, name, length);
        name += length;
    }
    return spelt;
}

struct shape spelt_shape(const struct spelt *spelt, struct shape ours)
{
    ours.dims[0] /= spelt->count;
    if (spelt->padding == PADDING_AS_FILTER && ours.rank == 2)
        return SHAPE(ours.dims[0], ours.dims[1], 1, 1);
    return spelt->padding == PADDING_AS_PIXEL ? SHAPE(1, 1, 1, ours.dims[0]) : ours;
}

const struct stored_tensor *spelling_find(struct spelling spelling, const struct tensor_file *file,
                                          const char *prefix, const char *name)
{
    struct spelt spelt = spelling_apply(spelling, name);
    for (size_t i = 0; i < file->count; i++) {
        const char *theirs = string_after(file->tensors[i].name, prefix);
        if (theirs && string_equal(theirs, spelt.pieces[0]))
            return &file->tensors[i];
    }
    return NULL;
}

struct spelling spelling_detect(const struct tensor_file *file, const char *prefix,
                                enum family family)
{
    struct spelling best = {0};
    int most = 0;
    for (const struct naming *naming = namings; naming->conventions; naming++) {
        for (int rooted = 0; naming->family == family && rooted <= !!naming->type; rooted++) {
            struct spelling spelling = {naming, rooted};
            int found = 0;
            for (const char *const *name = naming_landmarks(family); *name; name++)
                found += spelling_find(spelling, file, prefix, *name) != NULL;
            best = found > most ? spelling : best;
            most = MAX(most, found);
        }
    }
    return best;
}

/* The token that stood for masked patches in pretraining, and the layer that transformers puts
 * after a bare ViT's class token but leaves out of its classifiers. */
bool spelling_is_spare(struct spelling spelling, const char *theirs)
{
    if (!spelling.naming || spelling.naming->family != FAMILY_VIT)
        return false;
    const char *inner = spelling.has_root ? string_after(theirs, spelling.naming->type) : NULL;
    return string_ends_with(theirs, "mask_token") || string_after(theirs, "pooler.") ||
           (inner && string_after(inner, ".pooler."));
}

const struct naming *naming_find(enum family family, enum library library, const char *type)
{
    for (const struct naming *naming = namings; naming->conventions; naming++)
        if (naming->family == family && naming->library == library &&
            (!type || (naming->type && string_equal(naming->type, type))))
            return naming;
    return NULL;
}

const struct naming *naming_of_architecture(const struct architecture *architecture,
                                            enum library library)
{
    return architecture->has_conv_mlp && library == LIBRARY_TIMM
               ? &naming_of_conv_mlp
               : naming_find(architecture->family, library, NULL);
}
