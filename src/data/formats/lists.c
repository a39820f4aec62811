/* Lines of `path label`, where several labels are joined by commas; or
 * {"classes": [...], "images": [["path", [labels]], ...]}. Either may turn out to be a table. */
#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "data/formats/cells.h"
#include "data/formats/tables.h"

static bool claims(const char *path)
{
    return names_have_extension((const char *const[]){".txt", ".lst", ".list", ".json", NULL},
                                path);
}

static int resembles(const char *folder, const struct listing_entry *entry, enum split_kind split)
{
    (void)folder;
    return entry->is_file && claims(entry->name) ? names_resemble_split(entry->name, split) : 0;
}

static char *unquote(char *word)
{
    size_t length = strlen(word);
    if (length < 2 || word[0] != '"' || word[length - 1] != '"')
        return word;
    word[length - 1] = '\0';
    return word + 1;
}

/* The labels are the last word, so a path may have spaces; so may the commas between them. */
static char *find_labels(char *line)
{
    char *labels = line + strlen(line);
    while (labels > line &&
           (!strchr(" \t", labels[-1]) || (labels - 1 > line && labels[-2] == ',')))
        labels--;
    return labels;
}

static enum status parse_line(struct manifest *manifest, char *line, size_t number,
                              struct error *err)
{
    double share = (double)(line - manifest->contents.data) / (double)manifest->contents.length;
    char *labels = find_labels(line);
    if (manifest->keeps_unlabelled && (labels == line || image_is_named(labels)))
        return manifest_add(manifest, unquote(line), NULL, number, share, err);
    if (labels == line || image_is_named(labels))
        return error_set(err, ERR_INPUT, "line %zu: \"%.80s\" is not a path and then a label",
                         number, line);
    labels[-1] = '\0';
    bool is_amount = spelling_has_thousands(labels) && string_ends_with(labels, ",000");
    while (labels) {
        const char *label = unquote(string_trim(strsep(&labels, is_amount ? "" : ",")));
        if (*label)
            TRY(manifest_label(manifest, label, err));
    }
    manifest->source->is_multi_label |= manifest->pending_count == 0;
    return manifest_add(manifest, unquote(string_trim(line)), NULL, number, share, err);
}

static enum status parse_lines(struct manifest *manifest, struct error *err)
{
    if (tables_recognise(text_string(&manifest->contents)))
        return tables_parse(manifest, err);
    char *rest = manifest->contents.data;
    for (size_t number = 1; rest; number++) {
        char *line = string_trim(strsep(&rest, "\n"));
        if (*line && *line != '#')
            TRY(parse_line(manifest, line, number, err));
    }
    return STATUS_OK;
}

/* A label may also be a class's position. */
static enum status parse_image(struct manifest *manifest, const struct json *image, size_t number,
                               double share, struct error *err)
{
    const struct source *source = manifest->source;
    const struct json *name = json_is(image, JSON_ARRAY) ? image->child : NULL,
                      *labels = name ? name->next : NULL;
    if (!labels || !json_is(name, JSON_STRING) || !json_is(labels, JSON_ARRAY) || labels->next)
        return error_set(err, ERR_INPUT, "image %zu is not [\"path\", [\"label\", ...]]", number);
    for (const struct json *label = labels->child; label; label = label->next) {
        bool is_position = json_is_integer(label) && label->number >= 0 &&
                           label->number < (double)source->class_count;
        if (!is_position && !json_is(label, JSON_STRING))
            return error_set(err, ERR_INPUT,
                             "image %zu has a label that is not a class's name or position",
                             number);
        if (manifest_label(manifest,
                           is_position ? source->classes[json_as_int(label)] : label->text,
                           err) != STATUS_OK)
            return error_prefix(err, "image %zu", number);
    }
    return manifest_add(manifest, name->text, NULL, number, share, err);
}

static enum status parse_document(struct manifest *manifest, const struct json *document,
                                  struct error *err)
{
    const struct json *classes = json_member(document, "classes"),
                      *images = json_member(document, "images");
    if (!classes || !images || !json_is(classes, JSON_ARRAY) || !json_is(images, JSON_ARRAY))
        return error_set(err, ERR_INPUT,
                         "multi-label data needs the lists \"classes\" and \"images\"");
    for (const struct json *class = classes->child; class; class = class->next) {
        if (!json_is(class, JSON_STRING))
            return error_set(err, ERR_INPUT, "each of \"classes\" must be a string");
        TRY(manifest_declare(manifest, class->text, err));
    }
    manifest->unit = "image";
    manifest->has_fixed_classes = manifest->source->is_multi_label = true;
    size_t number = 1;
    double count = json_size(images);
    for (const struct json *image = images->child; image; image = image->next, number++)
        TRY(parse_image(manifest, image, number, (double)number / count, err));
    return STATUS_OK;
}

static enum status parse_json(struct manifest *manifest, struct error *err)
{
    struct json *document;
    TRY(json_parse(text_string(&manifest->contents), manifest->contents.length, JSON_RELAXED,
                   &document, err));
    enum status status = (json_is(document, JSON_ARRAY) ? tables_take_records
                                                        : parse_document)(manifest, document, err);
    json_free(document);
    return status;
}

static enum status read_list(struct source *source, struct source_options options,
                             struct error *err)
{
    bool is_json = names_have_extension((const char *const[]){".json", NULL}, source->path);
    return manifest_read(source, options, is_json ? parse_json : parse_lines, err);
}

const struct format format_list = {claims, resembles, read_list};
