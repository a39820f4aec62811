/* From the structs of spec.h to JSON, with every key that applies. Every file, message and
 * comparison gets an experiment from here, so this is where its addresses lose their secrets. */
#include <math.h>
#include <string.h>

#include "base/address.h"
#include "experiment/schema.h"

struct output {
    struct json_writer *writer;
    const struct medium *medium; /* NULL for the keys of all */
    bool keeps_secrets;
};

static void write_section(struct output output, const char *key, const struct section *section,
                          const char *from, bool flat);

static int64_t load_integer(const struct field *field, const void *from)
{
    if (field->bytes == sizeof(bool))
        return *(const bool *)from;
    return field->bytes == sizeof(int64_t) ? *(const int64_t *)from : *(const int *)from;
}

static struct any_list load_list(const void *from)
{
    struct any_list list;
    memcpy(&list, from, sizeof list);
    return list;
}

bool schema_is_open(const struct field *field, const void *from)
{
    if (field->most_items)
        return load_list(from).items == NULL;
    if (field->type == FIELD_RENAMINGS)
        return ((const struct renamings *)from)->items == NULL;
    if (field_is_integral(field))
        return load_integer(field, from) == UNSET;
    if (field->type == FIELD_STRING || field->type == FIELD_PATH || field->type == FIELD_JSON)
        return *(const char *const *)from == NULL;
    return field->type == FIELD_NUMBER && isnan(*(const double *)from);
}

static void write_path(struct output output, const char *key, const char *path)
{
    json_put_string(output.writer, key, output.keeps_secrets ? path : address_public(path).text);
}

/* A prefix that itself has a secret is left out. It has done its work, and would fit nothing. */
static void write_aliases(struct output output, const char *key, const struct path_aliases *aliases)
{
    json_begin_object(output.writer, key);
    for (int i = 0; i < aliases->count; i++)
        if (output.keeps_secrets || !address_has_secrets(aliases->items[i].prefix))
            write_path(output, aliases->items[i].prefix, aliases->items[i].target);
    json_end_object(output.writer);
}

static void write_renamings(struct json_writer *writer, const char *key,
                            const struct renamings *renamings)
{
    json_begin_object(writer, key);
    for (int i = 0; i < renamings->count; i++)
        json_put_string(writer, renamings->items[i].from, renamings->items[i].to);
    json_end_object(writer);
}

static void write_item(struct output output, const char *key, const struct field *field,
                       const void *from)
{
    struct json_writer *writer = output.writer;
    switch (field->type) {
    case FIELD_FLAG:
        json_put_flag(writer, key, load_integer(field, from) != 0);
        break;
    case FIELD_INTEGER:
        json_put_integer(writer, key, load_integer(field, from));
        break;
    case FIELD_NUMBER:
        json_put_number(writer, key, *(const double *)from);
        break;
    case FIELD_STRING:
        json_put_string(writer, key, *(const char *const *)from);
        break;
    case FIELD_PATH:
        write_path(output, key, *(const char *const *)from);
        break;
    case FIELD_JSON:
        json_put_raw(writer, key, *(const char *const *)from);
        break;
    case FIELD_ALIASES:
        write_aliases(output, key, from);
        break;
    case FIELD_RENAMINGS:
        write_renamings(writer, key, from);
        break;
    case FIELD_CHOICE:
        json_put_string(writer, key, field_choice(field, (int)load_integer(field, from)));
        break;
    case FIELD_SECTION:
        write_section(output, key, field->section, from, field->most_items > 0);
        break;
    }
}

static void write_field(struct output output, const struct field *field, const void *from)
{
    struct json_writer *writer = output.writer;
    if (schema_is_open(field, from)) {
        if (!field->alternative && !field->is_omissible)
            json_put_string(writer, field->key, field->unset_word);
    } else if (field->most_items) {
        struct any_list list = load_list(from);
        json_begin_array(writer, field->key);
        if (field->type != FIELD_SECTION)
            json_flatten(writer);
        for (size_t i = 0; i < (size_t)list.count; i++)
            write_item(output, NULL, field, (const char *)list.items + i * field->bytes);
        json_end_array(writer);
    } else {
        write_item(output, field->key, field, from);
    }
}

static void write_section(struct output output, const char *key, const struct section *section,
                          const char *from, bool flat)
{
    struct json_writer *writer = output.writer;
    if (section->switchable && !*(const bool *)from) {
        json_put_flag(writer, key, false);
        return;
    }
    json_begin_object(writer, key);
    if (flat)
        json_flatten(writer);
    const struct kind *kind = NULL;
    if (section->kinds) {
        int index;
        memcpy(&index, from, sizeof index);
        kind = &section->kinds[index];
        json_put_string(writer, "type", kind->name);
    }
    const struct field *field;
    for (int i = 0; (field = schema_field(section, kind, i)); i++)
        if (schema_applies(field, output.medium))
            write_field(output, field, from + field->offset);
    json_end_object(writer);
}

void schema_write(const struct experiment *experiment, struct json_writer *writer)
{
    write_section((struct output){writer, &media[experiment->data.medium]}, NULL,
                  &experiment_section, (const char *)experiment, false);
}

void schema_write_section(const struct section *section, const void *from,
                          struct json_writer *writer)
{
    write_section((struct output){writer}, NULL, section, from, false);
}

void schema_write_with_secrets(const struct experiment *experiment, struct json_writer *writer)
{
    write_section((struct output){writer, &media[experiment->data.medium], true}, NULL,
                  &experiment_section, (const char *)experiment, false);
}
