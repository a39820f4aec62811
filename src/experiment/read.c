/* From a JSON document to the structs of spec.h. */
#include <math.h>
#include <string.h>

#include "base/address.h"
#include "experiment/schema.h"

enum { DEEPEST = 16, LONGEST_STRING = 4000, MOST_ALIASES = 100 };

struct reader {
    struct pool *pool;
    const char *folder;
    const struct medium *medium; /* NULL takes the keys of all */
    char path[256]; /* of the key being read; on failure it stays at the one that failed */
    int depth;
};

static enum status read_section(struct reader *reader, const struct section *section,
                                const struct json *object, char *to, struct error *err);

static size_t enter(struct reader *reader, const char *key)
{
    size_t length = strlen(reader->path);
    string_format(reader->path + length, sizeof reader->path - length, "%s%s", length ? "." : "",
                  key);
    return length;
}

static enum status refuse(const struct field *field, const struct json *value, struct error *err)
{
    if (field->choice == architecture_choice && json_is(value, JSON_STRING))
        return architecture_refuse(value->text, err);
    struct text wanted = {0}, given = {0};
    schema_describe(field, &wanted);
    json_put_tree(&(struct json_writer){&given}, NULL, value);

    struct nearest nearest = {json_is(value, JSON_STRING) ? value->text : ""};
    for (int i = 0; field_choice(field, i); i++)
        nearest_offer(&nearest, field_choice(field, i));
    if (nearest_is_close(&nearest))
        text_printf(&wanted, "; did you mean \"%s\"?", nearest.best);

    struct path shown = path_format("%s", text_string(&given));
    address_hide_secrets(shown.text, sizeof shown.text); /* while they can still be told apart */
    error_format(err, ERR_INPUT, "%.40s%s is not %s", shown.text,
                 strlen(shown.text) > 40 ? "..." : "", text_string(&wanted));
    text_free(&wanted);
    text_free(&given);
    return ERR_INPUT;
}

static bool in_range(const struct field *field, const struct json *value)
{
    double number = value->number;
    return json_is(value, JSON_NUMBER) &&
           (field->above_min ? number > field->min : number >= field->min) &&
           (field->below_max ? number < field->max : number <= field->max);
}

static void store_integer(const struct field *field, void *to, int64_t value)
{
    if (field->bytes == sizeof(int64_t))
        *(int64_t *)to = value;
    else if (field->bytes == sizeof(bool))
        *(bool *)to = value != 0;
    else
        *(int *)to = (int)value;
}

static enum status read_string(const struct reader *reader, const struct field *field,
                               const char *string, const char **to, struct error *err)
{
    if (*string == '\0' || strlen(string) > LONGEST_STRING)
        return error_set(err, ERR_INPUT, "it must have from 1 to %d characters", LONGEST_STRING);
    *to = field->type != FIELD_STRING && !path_is_url(string)
              ? pool_string(reader->pool, path_resolve(reader->folder, string).text)
              : pool_string(reader->pool, string);
    return *to ? STATUS_OK : error_memory(err);
}

static enum status read_aliases(const struct reader *reader, const struct field *field,
                                const struct json *object, struct path_aliases *to,
                                struct error *err)
{
    struct path_alias *alias = pool_alloc(reader->pool, (size_t)json_size(object), sizeof *alias);
    if (!(to->items = alias))
        return error_memory(err);
    for (const struct json *member = object->child; member; member = member->next, alias++) {
        if (!path_is_url(member->key) || !json_is(member, JSON_STRING) ||
            ++to->count > MOST_ALIASES)
            return error_set(
                err, ERR_INPUT,
                "\"%s\": it takes at most %d prefixes such as \"zoo://\", each with a path or URL",
                member->key, MOST_ALIASES);
        if (!(alias->prefix = pool_string(reader->pool, member->key)))
            return error_memory(err);
        TRY(read_string(reader, field, member->text, &alias->target, err));
    }
    return STATUS_OK;
}

static enum status read_renamings(const struct reader *reader, const struct json *object,
                                  struct renamings *to, struct error *err)
{
    const struct field name = {.type = FIELD_STRING};
    struct renaming *item = pool_alloc(reader->pool, (size_t)json_size(object), sizeof *item);
    if (!(to->items = item))
        return error_memory(err);
    for (const struct json *member = object->child; member;
         member = member->next, item++, to->count++) {
        if (!*member->key || !json_is(member, JSON_STRING) || !*member->text)
            return error_set(err, ERR_INPUT,
                             "\"%s\": each class takes the name that it is to have, in quotes, as "
                             "in {\"Dog\": \"dog\"}",
                             member->key);
        TRY(read_string(reader, &name, member->key, &item->from, err));
        TRY(read_string(reader, &name, member->text, &item->to, err));
    }
    return STATUS_OK;
}

static enum status read_json(const struct reader *reader, const struct json *value, const char **to,
                             struct error *err)
{
    return (*to = json_to_pool(value, reader->pool)) ? STATUS_OK : error_memory(err);
}

static int find_choice(const struct field *field, const char *word)
{
    for (int i = 0; field_choice(field, i); i++)
        if (string_equal(field_choice(field, i), word))
            return i;
    return UNSET;
}

static enum status read_item(struct reader *reader, const struct field *field,
                             const struct json *value, void *to, struct error *err)
{
    const char *string = json_as_string(value);
    enum field_type type = field->type;
    if (type == FIELD_FLAG && json_is_flag(value))
        store_integer(field, to, json_is(value, JSON_TRUE));
    else if (type == FIELD_INTEGER && json_is_integer(value) && in_range(field, value))
        store_integer(field, to, (int64_t)value->number);
    else if (type == FIELD_NUMBER && in_range(field, value))
        *(double *)to = value->number;
    else if (type == FIELD_CHOICE && string && find_choice(field, string) >= 0)
        store_integer(field, to, find_choice(field, string));
    else if ((type == FIELD_STRING || type == FIELD_PATH) && string)
        return read_string(reader, field, string, to, err);
    else if (type == FIELD_JSON && (json_is(value, JSON_OBJECT) || json_is(value, JSON_ARRAY)))
        return read_json(reader, value, to, err);
    else if (type == FIELD_ALIASES && json_is(value, JSON_OBJECT))
        return read_aliases(reader, field, value, to, err);
    else if (type == FIELD_RENAMINGS && json_is(value, JSON_OBJECT))
        return read_renamings(reader, value, to, err);
    else if (type == FIELD_SECTION &&
             (json_is(value, JSON_OBJECT) || (field->section->switchable && json_is_flag(value))))
        return read_section(reader, field->section, value, to, err);
    else
        return refuse(field, value, err);
    return STATUS_OK;
}

/* A bare number or string is taken as a list of one. */
static enum status read_list(struct reader *reader, const struct field *field,
                             const struct json *value, void *to, struct error *err)
{
    bool bare = field->type == FIELD_STRING || field->type == FIELD_CHOICE
                    ? json_is(value, JSON_STRING)
                    : json_is(value, JSON_NUMBER) && field->type != FIELD_SECTION;
    int count = bare ? 1 : json_size(value);
    if (!(bare || json_is(value, JSON_ARRAY)) || count > field->most_items)
        return refuse(field, value, err);
    char *items = pool_alloc(reader->pool, (size_t)count, field->bytes);
    if (!items)
        return error_memory(err);
    memcpy(to, &(struct any_list){items, count}, sizeof(struct any_list));
    if (bare)
        return read_item(reader, field, value, items, err);

    const struct json *item = value->child;
    for (int i = 0; i < count; i++, item = item->next) {
        char index[16];
        string_format(index, sizeof index, "%d", i);
        size_t length = enter(reader, index);
        TRY(read_item(reader, field, item, items + (size_t)i * field->bytes, err));
        reader->path[length] = '\0';
    }
    return STATUS_OK;
}

static bool leaves_open(const struct field *field, const struct json *value)
{
    if (field->unset_word)
        return json_is(value, JSON_STRING) && string_equal(value->text, field->unset_word);
    return json_is(value, JSON_NULL) && field->fallback && string_equal(field->fallback, "null");
}

static enum status read_value(struct reader *reader, const struct field *field,
                              const struct json *value, void *to, struct error *err)
{
    if (!leaves_open(field, value))
        return (field->most_items ? read_list : read_item)(reader, field, value, to, err);
    if (!field->most_items && field->type == FIELD_NUMBER)
        *(double *)to = (double)NAN;
    if (!field->most_items && field_is_integral(field))
        store_integer(field, to, UNSET);
    return STATUS_OK;
}

/* Whether it says no more than leaving the key out would. */
static bool is_idle(const struct field *field, const struct json *value,
                    const struct json *fallback)
{
    const struct kind *kinds = field->section ? field->section->kinds : NULL;
    return json_equal(value, fallback) ||
           (kinds && json_size(value) == 1 &&
            string_equal(json_string(value, "type", ""), kinds->name));
}

static enum status read_field(struct reader *reader, const struct field *field,
                              const struct json *value, void *to, struct error *err)
{
    if (value && schema_applies(field, reader->medium))
        return read_value(reader, field, value, to, err);
    if (!field->fallback)
        return error_set(err, ERR_INPUT, "this key is required. %s", field->help);
    struct json *fallback;
    TRY(json_parse(field->fallback, strlen(field->fallback), JSON_STRICT, &fallback, err));
    enum status status = !value || is_idle(field, value, fallback)
                             ? read_value(reader, field, fallback, to, err)
                             : error_set(err, ERR_INPUT, "it is only for %s, and the data is %s",
                                         field->only_for->name, reader->medium->name);
    json_free(fallback);
    return status;
}

/* Every key is known, and of the section's alternatives exactly one is taken. */
static enum status check_keys(struct reader *reader, const struct section *section,
                              const struct kind *kind, const struct json *object, struct error *err)
{
    const struct field *field, *taken = NULL;
    for (const struct json *member = object->child; member; member = member->next) {
        if ((kind && string_equal(member->key, "type")) ||
            (section == &experiment_section && string_equal(member->key, "$schema")))
            continue;
        size_t length = enter(reader, member->key);
        TRY(schema_find_field(section, kind, member->key, &field, err));
        reader->path[length] = '\0';
        if (!field->alternative || json_is(member, JSON_NULL))
            continue;
        if (taken && taken->alternative != field->alternative)
            return error_set(err, ERR_INPUT, "\"%s\" and \"%s\" cannot both be given", taken->key,
                             field->key);
        taken = field;
    }
    return STATUS_OK;
}

static enum status read_section(struct reader *reader, const struct section *section,
                                const struct json *object, char *to, struct error *err)
{
    if (++reader->depth > DEEPEST)
        return error_set(err, ERR_INPUT, "nested more than %d deep", DEEPEST);
    const struct kind *kind;
    TRY(schema_find_kind(section, object, &kind, err));
    TRY(check_keys(reader, section, kind, object, err));
    if (kind)
        memcpy(to, &(int){(int)(kind - section->kinds)}, sizeof(int));
    if (section->switchable)
        *(bool *)to = !json_is(object, JSON_FALSE);

    const struct field *field;
    for (int i = 0; (field = schema_field(section, kind, i)); i++) {
        size_t length = enter(reader, field->key);
        TRY(read_field(reader, field, json_member(object, field->key), to + field->offset, err));
        reader->path[length] = '\0';
    }
    reader->depth--;
    return STATUS_OK;
}

enum status schema_read_defaults(const struct section *section, struct pool *pool, void *to,
                                 struct error *err)
{
    return read_section(&(struct reader){pool}, section, &(struct json){JSON_OBJECT}, to, err);
}

enum status schema_read_section(const struct section *section, const struct json *object,
                                struct pool *pool, void *to, struct error *err)
{
    struct reader reader = {pool};
    enter(&reader, section->name);
    if (!json_is(object, JSON_OBJECT))
        return error_set(err, ERR_INPUT, "%s: it is not an object", reader.path);
    if (read_section(&reader, section, object, to, err) != STATUS_OK)
        return error_prefix(err, "%s", reader.path);
    return STATUS_OK;
}

enum status schema_read(const struct json *document, const char *folder,
                        struct experiment *experiment, struct error *err)
{
    experiment->data.medium = medium_of_experiment(json_member(document, "data"));
    struct reader reader = {experiment->pool, folder, &media[experiment->data.medium]};
    if (read_section(&reader, &experiment_section, document, (char *)experiment, err) != STATUS_OK)
        return error_prefix(err, "%s", reader.path);
    return STATUS_OK;
}
