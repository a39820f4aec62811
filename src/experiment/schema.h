/* The one table that says what an experiment file may hold. Reading, writing, `--set`, `set`, the
 * reference page and the JSON Schema all walk it, and know no key by name.
 *
 * The table is schema.c, with schema_data.c, schema_model.c and schema_recipe.c. lookup.c searches
 * it, and read.c, write.c, patch.c and publish.c stand on those. */
#pragma once

#include "base/json_writer.h"
#include "base/strings.h"
#include "experiment/spec.h"

enum field_type {
    FIELD_FLAG,    /* bool, or an int if it may be left open */
    FIELD_INTEGER, /* int or int64_t */
    FIELD_NUMBER,
    FIELD_STRING,
    FIELD_PATH,
    FIELD_ALIASES,   /* a struct path_aliases */
    FIELD_RENAMINGS, /* a struct renamings */
    FIELD_JSON,      /* any object or list, kept as its text */
    FIELD_CHOICE,    /* stored as the position in `choices` */
    FIELD_SECTION,
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset, bytes; /* within the section's struct; for a list, the bytes of one item */
    const char *fallback; /* the default, as JSON; "null" leaves it open; NULL if required */
    const char *help;
    double min, max;
    bool above_min, below_max; /* the bound itself is out */
    const char *const *choices;
    const char *(*choice)(int place); /* in place of those, where they are another table's rows */
    const struct section *section;
    int most_items;         /* makes it a LIST_OF the type */
    const char *unset_word; /* how an open value is spelled, if not null */
    int alternative;        /* of the keys that have one, only those of one number may be given */
    bool is_omissible;      /* it is not written while it is open, as is so of an alternative */
    const struct medium *only_for; /* or NULL */
    bool steerable;                /* may change during a run, with all that is inside it */
};

/* One value of a section's "type", and the keys that come with it. */
struct kind {
    const char *name, *help;
    const struct field *fields;
};

/* Tables of fields and kinds end in a zeroed row. A struct whose section has kinds begins with the
 * enum that holds the kind; one that is switchable begins with the bool. */
struct section {
    const char *name;
    const struct field *fields;
    const struct kind *kinds;
    bool kind_is_required; /* otherwise the first is the default */
    bool switchable;       /* may be given as true or false */
};

/* Any LIST_OF. */
struct any_list {
    const void *items;
    int count;
};

extern const struct section experiment_section;

/* The kind's fields, then those that all kinds share; NULL after the last. `kind` may be NULL. */
const struct field *schema_field(const struct section *section, const struct kind *kind, int index);

/* `from` is the field's own member. */
bool schema_is_open(const struct field *field, const void *from);

/* Both fail with the nearest spelling. `*kind` is NULL for a section that has none. */
enum status schema_find_kind(const struct section *section, const struct json *object,
                             const struct kind **kind, struct error *err);
enum status schema_find_field(const struct section *section, const struct kind *kind,
                              const char *key, const struct field **field, struct error *err);

/* What a value must be, in words: "a whole number from 1 to 1024". */
void schema_describe(const struct field *field, struct text *text);

/* Reads the document into a zeroed experiment whose pool is set. Relative paths start at `folder`.
 * Errors begin with the key's path. */
enum status schema_read(const struct json *document, const char *folder,
                        struct experiment *experiment, struct error *err);

/* Fills a section's struct as `{}` would. */
enum status schema_read_defaults(const struct section *section, struct pool *pool, void *to,
                                 struct error *err);

/* One section, apart from any experiment. */
enum status schema_read_section(const struct section *section, const struct json *object,
                                struct pool *pool, void *to, struct error *err);
void schema_write_section(const struct section *section, const void *from,
                          struct json_writer *writer);

/* The second is only for a document that is read straight back. */
void schema_write(const struct experiment *experiment, struct json_writer *writer);
void schema_write_with_secrets(const struct experiment *experiment, struct json_writer *writer);

/* Sets a dotted key in a document, reading `value` by the key's type. The value is checked by
 * schema_read(). */
enum status schema_patch(struct json *document, const char *key, const char *value,
                         struct error *err);

/* The same. *field is the key's, or NULL for a `type` or an alias, and *stored is in the document.
 */
enum status schema_patch_typed(struct json *document, const char *key, const char *value,
                               const struct field **field, const struct json **stored,
                               struct error *err);

/* Makes each path of a sound document absolute, so that the document can lie anywhere. */
enum status schema_resolve_paths(struct json *document, const char *folder, struct error *err);

/* The dotted keys that a live run may change; `visit` gets each once. */
void schema_each_steerable(void (*visit)(void *context, const char *key), void *context);

/* `medium` may be NULL, for any. */
static inline bool schema_applies(const struct field *field, const struct medium *medium)
{
    return !field->only_for || !medium || field->only_for == medium;
}

static inline bool field_is_integral(const struct field *field)
{
    return field->type == FIELD_FLAG || field->type == FIELD_INTEGER || field->type == FIELD_CHOICE;
}

/* A field's choices in turn, from 0 and until NULL. */
static inline const char *field_choice(const struct field *field, int place)
{
    return field->choices ? field->choices[place] : field->choice ? field->choice(place) : NULL;
}

/* Every dotted key outside a list: once with each of its choices, or else with "". A key that
 * several kinds have comes again for each. */
void schema_each_setting(void (*visit)(void *context, const char *key, const char *value),
                         void *context);

/* The first of those whose last part is `word`, as "train.epochs" for "epochs"; or "". */
struct dotted_key {
    char text[64];
};
struct dotted_key schema_complete_key(const char *word);

void schema_write_json_schema(struct text *text);
void schema_write_reference(struct text *text);

/* As an experiment file spells these. */
const char *schema_optimizer_name(enum optimizer_type type);
const char *schema_layer_name(enum layer_type type);
const char *schema_loss_name(enum loss_type type);
const char *schema_augment_name(enum augment_type type);
const char *schema_mix_name(enum mix_type type);
const char *schema_compression_name(enum compression_type type);
