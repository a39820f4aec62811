#include "data/formats/cells.h"

#include <string.h>

#include "base/json.h"
#include "base/strings.h"

static const char digits[] = "0123456789";

const char *cells_find_zeros(const char *cell)
{
    const char *first = cell + (*cell == '-'), *end = first + strspn(first, digits);
    return end > first && (*end == '.' || *end == ',') && end[1] && !end[1 + strspn(end + 1, "0")]
               ? end
               : NULL;
}

/* A column of whole numbers with a gap comes out of pandas as 3.0. */
static struct path tidy_number(const struct cells *cells, const char *cell)
{
    const char *zeros = cells_find_zeros(cell);
    bool is_whole =
        zeros && (*zeros == ',' ? cells->has_decimal_commas
                                : !(cells->has_whole_numbers && spelling_has_thousands(cell)));
    return path_format("%.*s", (int)(is_whole ? (size_t)(zeros - cell) : strlen(cell)), cell);
}

/* Cuts the next item off a list as Python prints it. Quotes keep its commas and brackets. */
static char *take_item(char **rest, const char *marks)
{
    char *item = *rest + strspn(*rest, " "), *end = NULL;
    if (*item == '\'' || *item == '"')
        for (end = strchr(item + 1, *item); end && !strchr(",]", end[1 + strspn(end + 1, " ")]);)
            end = strchr(end + 1, *item);
    if (!end)
        return string_trim(strsep(rest, marks));
    *end = '\0';
    *rest = end + 1;
    return item + 1;
}

static bool are_strings(const struct json *list)
{
    for (const struct json *item = json_is(list, JSON_ARRAY) ? list->child : NULL; item;
         item = item->next)
        if (!json_is(item, JSON_STRING))
            return false;
    return json_is(list, JSON_ARRAY);
}

/* A list of strings, or Label Studio's {"choices": [...]}. What is not JSON is not taken. */
static enum status take_json(struct manifest *manifest, const char *cell, bool *is_taken,
                             struct error *err)
{
    struct json *value;
    enum status status = json_parse(cell, strlen(cell), JSON_STRICT, &value, err);
    if (!(*is_taken = status == STATUS_OK))
        return status == ERR_INPUT ? STATUS_OK : status;
    const struct json *list = json_is(value, JSON_OBJECT) ? json_member(value, "choices") : value;
    if (!are_strings(list))
        status = error_set(err, ERR_INPUT, "%.80s is not a label, nor a list of their names", cell);
    for (const struct json *item = list ? list->child : NULL; item && status == STATUS_OK;
         item = item->next)
        status = *item->text ? manifest_label(manifest, item->text, err) : STATUS_OK;
    json_free(value);
    return status;
}

/* Spaces part only numbers, and tags. */
static const char *choose_marks(const struct cells *cells, const char *cell, const char *heading)
{
    if (cells->marks)
        return cells->marks;
    if (cells->has_amounts && spelling_has_thousands(cell))
        return "";
    if (!cell[strspn(cell, "0123456789 ")] ||
        (strcasecmp(heading, "tags") == 0 && !strpbrk(cell, ",;|")))
        return " ";
    return cells->commas_separate ? ",;|" : ";|";
}

enum status cells_take(const struct cells *cells, const char *cell, const char *heading,
                       struct error *err)
{
    struct manifest *manifest = cells->manifest;
    if (dictionary_find(&cells->gaps, cell) >= 0)
        return STATUS_OK;
    if (dictionary_find(&cells->known, cell) >= 0)
        return manifest_label(manifest, cell, err);
    bool is_list = *cell == '[' && string_ends_with(cell, "]"), is_taken = false;
    if ((is_list || *cell == '{') && strchr(cell, '"'))
        TRY(take_json(manifest, cell, &is_taken, err));
    if (is_taken)
        return STATUS_OK;
    struct path parts = tidy_number(cells, cell);
    const char *marks = !is_list                              ? choose_marks(cells, cell, heading)
                        : cell[strspn(cell, "[]0123456789 ")] ? "[],"
                                                              : "[] ";
    manifest->source->is_multi_label |= string_equal(cell, "[]");
    for (char *rest = parts.text; rest;) {
        const char *label = is_list ? take_item(&rest, marks) : string_trim(strsep(&rest, marks));
        if (*label)
            TRY(manifest_label(manifest, label, err));
    }
    return STATUS_OK;
}

void cells_free(struct cells *cells)
{
    dictionary_free(&cells->known);
    dictionary_free(&cells->gaps);
}
