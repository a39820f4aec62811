/* The schema for others to read: a JSON Schema for editors, and the manual's reference page. */
#include <string.h>

#include "experiment/schema.h"

enum { MOST_SECTIONS = 64 };

struct sections {
    const struct section *items[MOST_SECTIONS];
    int count;
};

/* Every section once, each before those inside it. */
static void collect(const struct section *section, struct sections *all)
{
    for (int i = 0; i < all->count; i++)
        if (all->items[i] == section)
            return;
    all->items[all->count++] = section;
    for (const struct field *field = section->fields; field && field->key; field++)
        if (field->section)
            collect(field->section, all);
}

static bool may_be_null(const struct field *field)
{
    return field->fallback && string_equal(field->fallback, "null");
}

static void put_keyword(struct json_writer *writer, const char *keyword, const char *value)
{
    json_begin_object(writer, NULL);
    json_flatten(writer);
    json_put_string(writer, keyword, value);
    json_end_object(writer);
}

static void put_item_schema(struct json_writer *writer, const char *key, const struct field *field)
{
    static const char *const types[] = {
        [FIELD_FLAG] = "boolean",   [FIELD_INTEGER] = "integer",  [FIELD_NUMBER] = "number",
        [FIELD_STRING] = "string",  [FIELD_PATH] = "string",      [FIELD_CHOICE] = "string",
        [FIELD_ALIASES] = "object", [FIELD_RENAMINGS] = "object",
    };
    json_begin_object(writer, key);
    json_flatten(writer);
    if (field->section) {
        char reference[64];
        string_format(reference, sizeof reference, "#/$defs/%s", field->section->name);
        json_put_string(writer, "$ref", reference);
    } else if (field->type == FIELD_JSON) {
        json_put_raw(writer, "type", "[\"object\", \"array\"]");
    } else {
        json_put_string(writer, "type", types[field->type]);
    }
    if (field->type == FIELD_INTEGER || field->type == FIELD_NUMBER) {
        json_put_number(writer, field->above_min ? "exclusiveMinimum" : "minimum", field->min);
        json_put_number(writer, field->below_max ? "exclusiveMaximum" : "maximum", field->max);
    }
    if (field->type == FIELD_ALIASES || field->type == FIELD_RENAMINGS)
        json_put_raw(writer, "additionalProperties", "{\"type\": \"string\"}");
    if (field_choice(field, 0)) {
        json_begin_array(writer, "enum");
        for (int i = 0; field_choice(field, i); i++)
            json_put_string(writer, NULL, field_choice(field, i));
        json_end_array(writer);
    }
    json_end_object(writer);
}

static void put_field_schema(struct json_writer *writer, const struct field *field)
{
    json_begin_object(writer, field->key);
    json_put_string(writer, "description", field->help);
    if (field->fallback)
        json_put_raw(writer, "default", field->fallback);
    json_begin_array(writer, "anyOf");
    json_flatten(writer);
    if (field->most_items) {
        json_begin_object(writer, NULL);
        json_put_string(writer, "type", "array");
        json_put_integer(writer, "maxItems", field->most_items);
        put_item_schema(writer, "items", field);
        json_end_object(writer);
    }
    if (!field->most_items || !field->section)
        put_item_schema(writer, NULL, field);
    if (field->section && field->section->switchable)
        put_keyword(writer, "type", "boolean");
    if (field->unset_word)
        put_keyword(writer, "const", field->unset_word);
    if (may_be_null(field))
        put_keyword(writer, "type", "null");
    json_end_array(writer);
    json_end_object(writer);
}

static void put_object_schema(struct json_writer *writer, const struct section *section,
                              const struct kind *kind)
{
    const struct field *field;
    json_begin_object(writer, NULL);
    json_put_string(writer, "type", "object");
    json_put_flag(writer, "additionalProperties", false);
    json_begin_object(writer, "properties");
    if (section == &experiment_section)
        json_put_raw(writer, "$schema", "{\"type\": \"string\"}");
    if (kind) {
        json_begin_object(writer, "type");
        json_put_string(writer, "description", kind->help);
        json_put_string(writer, "const", kind->name);
        json_end_object(writer);
    }
    for (int i = 0; (field = schema_field(section, kind, i)); i++)
        put_field_schema(writer, field);
    json_end_object(writer);

    json_begin_array(writer, "required");
    json_flatten(writer);
    if (kind && (section->kind_is_required || kind != section->kinds))
        json_put_string(writer, NULL, "type");
    for (int i = 0; (field = schema_field(section, kind, i)); i++)
        if (!field->fallback)
            json_put_string(writer, NULL, field->key);
    json_end_array(writer);
    json_end_object(writer);
}

void schema_write_json_schema(struct text *text)
{
    struct sections all = {0};
    collect(&experiment_section, &all);

    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "$schema", "https://json-schema.org/draft/2020-12/schema");
    json_put_string(&writer, "title", "Stoker experiment");
    json_put_string(&writer, "$ref", "#/$defs/experiment");
    json_begin_object(&writer, "$defs");
    for (int i = 0; i < all.count; i++) {
        const struct section *section = all.items[i];
        json_begin_object(&writer, section->name);
        json_begin_array(&writer, "anyOf");
        if (!section->kinds)
            put_object_schema(&writer, section, NULL);
        for (const struct kind *kind = section->kinds; kind && kind->name; kind++)
            put_object_schema(&writer, section, kind);
        json_end_array(&writer);
        json_end_object(&writer);
    }
    json_end_object(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void add_table(struct text *text, const struct field *fields)
{
    if (!fields)
        return;
    text_add(text, "\n| key | value | default | meaning |\n| --- | --- | --- | --- |\n");
    for (const struct field *field = fields; field->key; field++) {
        text_printf(text, "| `%s` | ", field->key);
        schema_describe(field, text);
        if (field->section)
            text_printf(text, ": [%s](#%s)", field->section->name, field->section->name);
        if (field->fallback)
            text_printf(text, " | `%s`", field->fallback);
        else
            text_add(text, " | required");
        text_printf(text, " | %s%s", field->help,
                    field->steerable ? " It can be changed during training." : "");
        if (field->only_for)
            text_printf(text, " Only for %s.", field->only_for->name);
        text_add(text, " |\n");
    }
}

void schema_write_reference(struct text *text)
{
    struct sections all = {0};
    collect(&experiment_section, &all);

    text_add(
        text,
        "# Experiment keys\n\nThis page, which `stoker schema --markdown` writes, lists every key "
        "of an "
        "[experiment file](experiments.md). You can also give any of them with `--set`. Stoker "
        "checks each value:\n\n"
        "```text\n$ stoker check shapes --set optimizer.lr=-1\n"
        "stoker: shapes (with --set): optimizer.lr: -1 is not a number from 0 to 1e+38\n```\n\n"
        "A default of `null` means that the key is not set; its description says what happens "
        "then. "
        "Some keys can be changed during training, with the command `set`.\n");
    for (int i = 0; i < all.count; i++) {
        const struct section *section = all.items[i];
        text_printf(text, "\n## %s\n", section->name);
        if (section->kinds && section->kind_is_required)
            text_add(text, "\n`type` is required, and picks one of the kinds below.\n");
        else if (section->kinds)
            text_printf(text, "\n`type` picks one of the kinds below, by default `%s`.\n",
                        section->kinds->name);
        add_table(text, section->fields);
        for (const struct kind *kind = section->kinds; kind && kind->name; kind++) {
            text_printf(text, "\n**`%s`**: %s\n", kind->name, kind->help);
            add_table(text, kind->fields);
        }
    }
}
