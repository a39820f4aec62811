/* The file has a line for each fact, with tabs between its fields:
 *
 *     run PATH
 *     data PATH
 *     class NAME
 *     image NAME ORIGINAL HASH sure|unsure placed|pending CLASS PROBABILITY...
 *
 * It is no CSV file, so that it is never taken for a table of labels. */
#include "sorting/record.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"

#define HEADING "stoker's guesses, version 1"

static bool is_escape(const char *at)
{
    return at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
}

static struct path unescape(const char *name)
{
    struct path plain = {""};
    for (char *to = plain.text; *name && to < plain.text + PATH_MAX; to++) {
        *to = is_escape(name) ? (char)strtol((char[]){name[1], name[2], '\0'}, NULL, 16) : *name;
        name += is_escape(name) ? 3 : 1;
    }
    return plain;
}

struct path record_folder_of(const char *class)
{
    bool escapes_first = *class == '.' || strcasecmp(class, SORTED_UNSURE) == 0;
    struct path escaped = {""};
    char *to = escaped.text;
    for (const char *at = class; *at && to + sizeof "%NN" <= escaped.text + PATH_MAX; at++) {
        if (is_escape(at) || *at == '/' || (escapes_first && at == class))
            to += sprintf(to, "%%%02X", (unsigned char)*at);
        else
            *to++ = *at;
    }
    return escaped;
}

struct path record_class_of(const char *folder)
{
    return unescape(folder);
}

/* A name that begins with a dot would be hidden, and so no data. */
struct path record_vary_name(const char *name, uint64_t seed, int attempt)
{
    enum { LONGEST_STEM = 200, LONGEST_EXTENSION = 16 };
    char stem[LONGEST_STEM], extension[LONGEST_EXTENSION];
    if (attempt == 0 && *name != '.')
        return path_format("%s", name);
    string_copy(stem, sizeof stem, path_stem(name).text + strspn(path_stem(name).text, "."));
    string_copy(extension, sizeof extension, name + strlen(path_stem(name).text));
    return path_format("%s-%06x%s", stem, (unsigned)((seed + (uint64_t)attempt) & 0xffffff),
                       extension);
}

enum status record_class(struct sorted *sorted, const char *name, const char **out,
                         struct error *err)
{
    int known = dictionary_find(&sorted->by_class, name);
    if (known >= 0) {
        *out = sorted->classes[known];
        return STATUS_OK;
    }
    if (!*name || strlen(record_folder_of(name).text) > NAME_MAX)
        return error_set(err, ERR_INPUT, "no folder can be named after the class \"%.300s\"", name);
    if (!(*out = pool_string(&sorted->pool, name)) ||
        !memory_reserve(&sorted->classes, &sorted->class_capacity, sorted->class_count + 1,
                        sizeof *sorted->classes))
        return error_memory(err);
    TRY(dictionary_add(&sorted->by_class, *out, (int)sorted->class_count, err));
    sorted->classes[sorted->class_count++] = *out;
    return STATUS_OK;
}

enum status record_image(struct sorted *sorted, const char *name, const char *original,
                         struct sorted_image **out, struct error *err)
{
    struct sorted_image image = {pool_string(&sorted->pool, name),
                                 pool_string(&sorted->pool, original), .action = FIX_NONE};
    if (!image.name || !image.original ||
        !memory_reserve(&sorted->images, &sorted->capacity, sorted->count + 1, sizeof image))
        return error_memory(err);
    TRY(dictionary_add(&sorted->by_name, image.name, (int)sorted->count, err));
    TRY(dictionary_add(&sorted->by_original, image.original, (int)sorted->count, err));
    *out = &sorted->images[sorted->count++];
    **out = image;
    return STATUS_OK;
}

struct path record_file(const struct sorted *sorted)
{
    return path_join(sorted->path.text, SORTED_OWN "/guesses");
}

/* Empty once there are no more. */
static struct path take_field(char **rest)
{
    return unescape(*rest ? strsep(rest, "\t") : "");
}

static enum status damaged(struct error *err)
{
    return error_set(err, ERR_INPUT, "it is damaged");
}

static enum status read_image(struct sorted *sorted, char *rest, struct error *err)
{
    struct path name = take_field(&rest), original = take_field(&rest);
    struct sorted_image *image;
    if (!*name.text || *name.text == '.' || strchr(name.text, '/') || *original.text != '/' ||
        dictionary_find(&sorted->by_name, name.text) >= 0 ||
        dictionary_find(&sorted->by_original, original.text) >= 0)
        return damaged(err);
    TRY(record_image(sorted, name.text, original.text, &image, err));
    image->contents = strtoull(take_field(&rest).text, NULL, 16);
    image->is_unsure = string_equal(take_field(&rest).text, "unsure");
    image->is_pending = string_equal(take_field(&rest).text, "pending");
    while (rest && image->guess_count < SORTED_MOST_GUESSES) {
        struct guess *guess = &image->guesses[image->guess_count++];
        TRY(record_class(sorted, take_field(&rest).text, &guess->label, err));
        if (!string_to_number(take_field(&rest).text, &guess->probability))
            return damaged(err);
    }
    return image->guess_count > 0 ? STATUS_OK : damaged(err);
}

static enum status read_path(struct sorted *sorted, char *rest, const char **out, struct error *err)
{
    *out = pool_string(&sorted->pool, take_field(&rest).text);
    return *out ? STATUS_OK : error_memory(err);
}

static enum status read_line(struct sorted *sorted, char *rest, struct error *err)
{
    const char *kind = strsep(&rest, "\t"), *class;
    if (string_equal(kind, "run"))
        return read_path(sorted, rest, &sorted->run, err);
    if (string_equal(kind, "data"))
        return read_path(sorted, rest, &sorted->data, err);
    if (string_equal(kind, "class"))
        return record_class(sorted, take_field(&rest).text, &class, err);
    return string_equal(kind, "image") ? read_image(sorted, rest, err) : damaged(err);
}

static enum status read_lines(struct sorted *sorted, char *rest, struct error *err)
{
    if (!rest || !string_equal(strsep(&rest, "\n"), HEADING))
        return error_set(err, ERR_INPUT, "it is damaged, or is from a newer Stoker");
    for (int line = 2; rest && *rest; line++)
        if (read_line(sorted, strsep(&rest, "\n"), err) != STATUS_OK)
            return error_prefix(err, "line %d", line);
    return STATUS_OK;
}

enum status record_read(struct sorted *sorted, struct error *err)
{
    struct path path = record_file(sorted);
    struct text contents = {0};
    if (!path_exists(path.text))
        return STATUS_OK;
    enum status status = file_read(path.text, INT_MAX, &contents, err);
    if (status == STATUS_OK && read_lines(sorted, contents.data, err) != STATUS_OK)
        status = error_prefix(err, "%s", path.text);
    text_free(&contents);
    return status;
}

/* Escaped, a path may be longer than any path. */
static void add_field(struct text *text, const char *value)
{
    text_add(text, "\t");
    for (const char *at = value; *at; at++) {
        if (is_escape(at) || *at == '\t' || *at == '\n')
            text_printf(text, "%%%02X", (unsigned char)*at);
        else
            text_append(text, at, 1);
    }
}

static void add_fact(struct text *text, const char *kind, const char *value)
{
    if (!value)
        return;
    text_add(text, kind);
    add_field(text, value);
    text_add(text, "\n");
}

static void add_image(struct text *text, const struct sorted_image *image)
{
    text_add(text, "image");
    add_field(text, image->name);
    add_field(text, image->original);
    text_printf(text, "\t%016" PRIx64 "\t%s\t%s", image->contents,
                image->is_unsure ? "unsure" : "sure", image->is_pending ? "pending" : "placed");
    for (int i = 0; i < image->guess_count; i++) {
        add_field(text, image->guesses[i].label);
        text_printf(text, "\t%.6g", image->guesses[i].probability);
    }
    text_add(text, "\n");
}

enum status record_write(const struct sorted *sorted, struct error *err)
{
    struct text text = {0};
    text_add(&text, HEADING "\n");
    add_fact(&text, "run", sorted->run);
    add_fact(&text, "data", sorted->data);
    for (size_t i = 0; i < sorted->class_count; i++)
        add_fact(&text, "class", sorted->classes[i]);
    for (size_t i = 0; i < sorted->count; i++)
        add_image(&text, &sorted->images[i]);
    enum status status = durable_save(record_file(sorted).text, &text, err);
    text_free(&text);
    return status;
}
