/* Finding things in the schema, and saying what they are. */
#include <limits.h>
#include <string.h>

#include "experiment/schema.h"

const struct field *schema_field(const struct section *section, const struct kind *kind, int index)
{
    const struct field *tables[] = {kind ? kind->fields : NULL, section->fields};
    for (int table = 0; table < COUNT_OF(tables); table++)
        for (const struct field *field = tables[table]; field && field->key; field++)
            if (index-- == 0)
                return field;
    return NULL;
}

/* Frees `known`. */
static enum status refuse_spelling(const char *problem, const struct nearest *nearest,
                                   struct text *known, struct error *err)
{
    if (nearest_is_close(nearest))
        error_format(err, ERR_INPUT, "%s; did you mean \"%s\"?", problem, nearest->best);
    else
        error_format(err, ERR_INPUT, "%s; expected one of: %s", problem, text_string(known));
    text_free(known);
    return ERR_INPUT;
}

enum status schema_find_kind(const struct section *section, const struct json *object,
                             const struct kind **kind, struct error *err)
{
    *kind = section->kinds;
    if (!section->kinds || (!json_member(object, "type") && !section->kind_is_required))
        return STATUS_OK;
    struct nearest nearest = {json_string(object, "type", "")};
    for (; (*kind)->name; ++*kind)
        if (string_equal((*kind)->name, nearest.word))
            return STATUS_OK;

    struct text known = {0};
    for (const struct kind *other = section->kinds; other->name; other++) {
        nearest_offer(&nearest, other->name);
        text_add_item(&known, ", ", other->name);
    }
    char problem[128] = "it needs a \"type\"";
    if (*nearest.word)
        string_format(problem, sizeof problem, "unknown type \"%s\"", nearest.word);
    return refuse_spelling(problem, &nearest, &known, err);
}

static enum status refuse_for_bare_kind(const struct section *section, const struct kind *kind,
                                        struct error *err)
{
    struct text others = {0};
    for (const struct kind *other = section->kinds; other->name; other++)
        if (schema_field(section, other, 0))
            text_add_item(&others, ", ", other->name);
    error_format(err, ERR_INPUT,
                 "unknown key for %s, which has none; first set the type beside it to one of: %s",
                 kind->name, text_string(&others));
    text_free(&others);
    return ERR_INPUT;
}

enum status schema_find_field(const struct section *section, const struct kind *kind,
                              const char *key, const struct field **field, struct error *err)
{
    for (int i = 0; (*field = schema_field(section, kind, i)); i++)
        if (string_equal((*field)->key, key))
            return STATUS_OK;

    if (section == &experiment_section && strchr(schema_complete_key(key).text, '.'))
        return error_set(err, ERR_INPUT, "unknown key; did you mean \"%s\"?",
                         schema_complete_key(key).text);

    struct nearest nearest = {key};
    struct text known = {0};
    if (kind && !schema_field(section, kind, 0))
        return refuse_for_bare_kind(section, kind, err);
    if (kind) {
        nearest_offer(&nearest, "type");
        text_add(&known, "type");
    }
    const struct field *other;
    for (int i = 0; (other = schema_field(section, kind, i)); i++) {
        nearest_offer(&nearest, other->key);
        text_add_item(&known, ", ", other->key);
    }
    char problem[128] = "unknown key";
    if (kind)
        string_format(problem, sizeof problem, "unknown key for %s", kind->name);
    return refuse_spelling(problem, &nearest, &known, err);
}

static void describe_range(const struct field *field, struct text *text)
{
    text_printf(text, " %s %.10g", field->above_min ? "above" : "from", field->min);
    if (field->type == FIELD_INTEGER && field->max > INT_MAX)
        text_add(text, " to 2^53 - 1");
    else
        text_printf(text, " %s %.10g",
                    field->below_max   ? "to below"
                    : field->above_min ? "up to"
                                       : "to",
                    field->max);
}

void schema_describe(const struct field *field, struct text *text)
{
    static const char *const nouns[] = {
        [FIELD_FLAG] = "true or false",
        [FIELD_INTEGER] = "a whole number",
        [FIELD_NUMBER] = "a number",
        [FIELD_STRING] = "a string",
        [FIELD_PATH] = "a path",
        [FIELD_CHOICE] = "one of",
        [FIELD_SECTION] = "an object",
        [FIELD_ALIASES] = "an object of paths",
        [FIELD_RENAMINGS] = "an object of names",
        [FIELD_JSON] = "an object or a list",
    };
    if (field->most_items)
        text_printf(text, "a list of at most %d, each ", field->most_items);
    text_add(text, nouns[field->type]);
    if (field->type == FIELD_INTEGER || field->type == FIELD_NUMBER)
        describe_range(field, text);
    for (int i = 0; field_choice(field, i); i++)
        text_printf(text, "%s \"%s\"", i ? "," : "", field_choice(field, i));
    if (field->section && field->section->switchable)
        text_add(text, ", true or false");
    if (field->unset_word)
        text_printf(text, ", or \"%s\"", field->unset_word);
}

static void visit_steerable(const struct section *section, const char *prefix,
                            void (*visit)(void *context, const char *key), void *context)
{
    const struct field *field;
    const struct kind *kind = section->kinds; /* the first that has keys speaks for them all */
    while (kind && !kind->fields)
        kind++;
    for (int i = 0; (field = schema_field(section, kind, i)); i++) {
        char key[64];
        string_format(key, sizeof key, "%s%s%s", prefix, *prefix ? "." : "", field->key);
        if (field->steerable)
            visit(context, key);
        else if (field->section && !field->most_items)
            visit_steerable(field->section, key, visit, context);
    }
}

void schema_each_steerable(void (*visit)(void *context, const char *key), void *context)
{
    visit_steerable(&experiment_section, "", visit, context);
}

struct visitor {
    void (*visit)(void *context, const char *key, const char *value);
    void *context;
};

static void visit_fields(const struct field *fields, const char *prefix, struct visitor visitor)
{
    for (const struct field *field = fields; field && field->key; field++) {
        char key[64], inner[sizeof key + 8];
        string_format(key, sizeof key, "%s%s", prefix, field->key);
        for (int i = 0; field_choice(field, i); i++)
            visitor.visit(visitor.context, key, field_choice(field, i));
        const struct section *section = field->most_items ? NULL : field->section;
        if (!field_choice(field, 0) && (!section || section->switchable))
            visitor.visit(visitor.context, key, "");
        if (!section)
            continue;
        string_format(inner, sizeof inner, "%s.type", key);
        for (const struct kind *kind = section->kinds; kind && kind->name; kind++)
            visitor.visit(visitor.context, inner, kind->name);
        string_format(inner, sizeof inner, "%s.", key);
        visit_fields(section->fields, inner, visitor);
        for (const struct kind *kind = section->kinds; kind && kind->name; kind++)
            visit_fields(kind->fields, inner, visitor);
    }
}

void schema_each_setting(void (*visit)(void *context, const char *key, const char *value),
                         void *context)
{
    visit_fields(experiment_section.fields, "", (struct visitor){visit, context});
}

struct key_search {
    const char *word;
    struct dotted_key found;
};

static void match_ending(void *context, const char *key, const char *value)
{
    (void)value;
    struct key_search *search = context;
    const char *dot = strrchr(key, '.');
    if (!*search->found.text && !string_equal(search->word, "type") &&
        string_equal(dot ? dot + 1 : key, search->word))
        string_copy(search->found.text, sizeof search->found.text, key);
}

struct dotted_key schema_complete_key(const char *word)
{
    struct key_search search = {word};
    schema_each_setting(match_ending, &search);
    return search.found;
}
