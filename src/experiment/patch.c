/* Changing one dotted key in a document, for `--set` and `set`. */
#include <string.h>

#include "base/path.h"
#include "experiment/schema.h"

struct patch {
    char *rest; /* the parts of the key that are still to follow; NULL after the last */
    const char *value;
    const struct field *field; /* these two are where it ends */
    const struct json *stored;
};

static enum status patch_section(struct patch *patch, const struct section *section,
                                 struct json *object, struct error *err);

/* Text needs no quotes where the key wants text. What is not JSON becomes a string, which reading
 * then refuses with the key's own description. */
static enum status parse_value(const struct field *field, const char *text, struct json **out,
                               struct error *err)
{
    bool wants_text = !field || field->type == FIELD_STRING || field->type == FIELD_PATH ||
                      field->type == FIELD_CHOICE;
    double number;
    bool wants_more = !wants_text || (field && field->most_items);
    if (*text == '"' || (wants_more && (*text == '[' || *text == '{')))
        return json_parse(text, strlen(text), JSON_RELAXED, out, err);
    if (string_equal(text, "null"))
        *out = json_new(JSON_NULL);
    else if (wants_text && field && field->type == FIELD_PATH && *text && !path_is_url(text))
        *out = json_new_string(path_resolve(NULL, text).text);
    else if (!wants_text && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
        *out = json_new_flag(strcasecmp(text, "true") == 0);
    else if (!wants_text && string_to_number(text, &number))
        *out = json_new_number(number);
    else
        *out = json_new_string(text);
    return *out ? STATUS_OK : error_memory(err);
}

/* Takes `value`, which may be NULL from a failed allocation. */
static enum status replace_member(struct json *object, const char *key, struct json *value,
                                  struct error *err)
{
    json_remove(object, key);
    if (json_attach(object, key, value))
        return STATUS_OK;
    json_free(value);
    return error_memory(err);
}

/* Keys that only the old kind had go with it. */
static enum status patch_kind(struct patch *patch, const struct section *section,
                              const struct kind *old, struct json *object, struct error *err)
{
    struct json *name;
    const struct kind *kind;
    TRY(parse_value(NULL, patch->value, &name, err));
    TRY(replace_member(object, "type", name, err));
    patch->stored = name;
    TRY(schema_find_kind(section, object, &kind, err));
    for (const struct field *field = old->fields, *same; field && field->key; field++)
        if (schema_find_field(section, kind, field->key, &same, &(struct error){0}) != STATUS_OK)
            json_remove(object, field->key);
    return STATUS_OK;
}

/* Choosing one alternative gives up the others. */
static enum status patch_member(struct patch *patch, const struct section *section,
                                const struct field *field, struct json *object, struct error *err)
{
    struct json *value;
    TRY(parse_value(field, patch->value, &value, err));
    *patch = (struct patch){.field = field, value};
    bool chooses = field->alternative && !json_is(value, JSON_NULL);
    for (const struct field *other = section->fields; chooses && other->key; other++)
        if (other->alternative && other->alternative != field->alternative)
            json_remove(object, other->key);
    return replace_member(object, field->key, value, err);
}

static enum status patch_list(struct patch *patch, const struct field *field, struct json *list,
                              struct error *err)
{
    int count = json_is(list, JSON_ARRAY) ? json_size(list) : 0;
    int64_t index;
    if (!string_to_integer(strsep(&patch->rest, "."), &index) || index < 0 || index >= count)
        return error_set(err, ERR_INPUT, "no such item: \"%s\" has %d, numbered from 0", field->key,
                         count);
    struct json *item = json_item(list, (int)index), *value;
    if (patch->rest && field->section && json_is(item, JSON_OBJECT))
        return patch_section(patch, field->section, item, err);
    if (patch->rest)
        return error_set(err, ERR_INPUT, "that item has no keys inside it");
    TRY(parse_value(field, patch->value, &value, err));
    json_replace(item, value);
    *patch = (struct patch){.field = field, value};
    return STATUS_OK;
}

/* A member that the document leaves out starts from its default, unless its kind is being chosen:
 * the default's other values were meant for the default kind. */
static enum status open_member(const struct patch *patch, const struct field *field,
                               struct json *object, struct json **member, struct error *err)
{
    *member = json_member(object, field->key);
    if (*member && (field->most_items || json_is(*member, JSON_OBJECT)))
        return STATUS_OK;
    const char *start = field->fallback ? field->fallback : "{}";
    if (!field->most_items && (*start != '{' || string_equal(patch->rest, "type")))
        start = "{}";
    TRY(json_parse(start, strlen(start), JSON_STRICT, member, err));
    return replace_member(object, field->key, *member, err);
}

static enum status patch_section(struct patch *patch, const struct section *section,
                                 struct json *object, struct error *err)
{
    const struct kind *kind;
    const struct field *field;
    const char *key = strsep(&patch->rest, ".");
    TRY(schema_find_kind(section, object, &kind, err));
    if (kind && !patch->rest && string_equal(key, "type"))
        return patch_kind(patch, section, kind, object, err);

    TRY(schema_find_field(section, kind, key, &field, err));

    if (!patch->rest)
        return patch_member(patch, section, field, object, err);
    bool takes_any_key = field->type == FIELD_ALIASES || field->type == FIELD_RENAMINGS;
    if (!field->section && !field->most_items && !takes_any_key)
        return error_set(err, ERR_INPUT, "\"%s\" has no keys inside it", key);

    struct json *member;
    TRY(open_member(patch, field, object, &member, err));
    if (takes_any_key) {
        struct field inner = {.type = field->type == FIELD_ALIASES ? FIELD_PATH : FIELD_STRING};
        struct json *target;
        TRY(parse_value(&inner, patch->value, &target, err));
        patch->stored = target;
        return replace_member(member, patch->rest, target, err);
    }
    return field->most_items ? patch_list(patch, field, member, err)
                             : patch_section(patch, field->section, member, err);
}

enum status schema_patch_typed(struct json *document, const char *key, const char *value,
                               const struct field **field, const struct json **stored,
                               struct error *err)
{
    char parts[256];
    string_copy(parts, sizeof parts, key);
    struct patch patch = {parts, value};
    if (patch_section(&patch, &experiment_section, document, err) != STATUS_OK)
        return error_prefix(err, "%s", key);
    *field = patch.field;
    *stored = patch.stored;
    return STATUS_OK;
}

enum status schema_patch(struct json *document, const char *key, const char *value,
                         struct error *err)
{
    return schema_patch_typed(document, key, value, &(const struct field *){0},
                              &(const struct json *){0}, err);
}

static enum status resolve_section(const struct section *section, struct json *object,
                                   const char *folder, struct error *err);

static enum status resolve_value(const struct field *field, struct json *value, const char *folder,
                                 struct error *err)
{
    if (field->section && json_is(value, JSON_OBJECT))
        return resolve_section(field->section, value, folder, err);
    for (struct json *item = value->child; item; item = item->next)
        TRY(resolve_value(field, item, folder, err));
    bool is_path = (field->type == FIELD_PATH || field->type == FIELD_ALIASES) &&
                   json_is(value, JSON_STRING) && !path_is_url(value->text);
    if (is_path && !json_set_string(value, path_resolve(folder, value->text).text))
        return error_memory(err);
    return STATUS_OK;
}

static enum status resolve_section(const struct section *section, struct json *object,
                                   const char *folder, struct error *err)
{
    const struct kind *kind;
    const struct field *field;
    TRY(schema_find_kind(section, object, &kind, err));
    for (int i = 0; (field = schema_field(section, kind, i)); i++)
        if (json_member(object, field->key))
            TRY(resolve_value(field, json_member(object, field->key), folder, err));
    return STATUS_OK;
}

enum status schema_resolve_paths(struct json *document, const char *folder, struct error *err)
{
    return resolve_section(&experiment_section, document, folder, err);
}
