#include "data/formats/columns.h"

#include <ctype.h>
#include <string.h>

#include "base/strings.h"

const char *columns_heading(const struct columns *columns, int column)
{
    return columns->has_header ? sheet_cell(columns->sheet, columns->first_row - 1, column) : "";
}

const char *heading_after(const char *heading, const char *word)
{
    static const char ignored[] = " _-.#:*\n";
    for (;; heading++, word++) {
        heading += strspn(heading, ignored);
        word += strspn(word, ignored);
        if (!*word || tolower((unsigned char)*heading) != tolower((unsigned char)*word))
            return *word ? NULL : heading;
    }
}

bool heading_is(const char *heading, const char *word)
{
    const char *rest = heading_after(heading, word);
    return rest && *heading && !*rest;
}

bool heading_is_among(const char *heading, const char *const *words)
{
    while (*words && !heading_is(heading, *words))
        words++;
    return *words != NULL;
}

int columns_find_heading(const struct columns *columns, const char *const *words)
{
    for (; columns->has_header && *words; words++)
        for (int column = 0; column < columns->sheet->rows[columns->first_row - 1].count; column++)
            if (heading_is(columns_heading(columns, column), *words))
                return column;
    return UNSET;
}

bool columns_is_index(const struct columns *columns, int column)
{
    const char *heading = columns_heading(columns, column);
    return columns->has_header &&
           (!*heading || heading_after(heading, "unnamed") || heading_is(heading, "index"));
}

/* A program may print 1 as 1.0 or 1.000000e+00, and a gap as NaN. -1 is "no" or "uncertain". */
int columns_read_flag(const char *cell)
{
    static const char *const yeses[] = {"1", "true", "yes", "x", NULL};
    static const char *const noes[] = {"", "0", "false", "no", "nan", "na", "n/a", "null", NULL};
    if (names_include(yeses, cell))
        return 1;
    if (names_include(noes, cell))
        return 0;
    bool is_negative = *cell == '-';
    const char *digit = cell + (is_negative || *cell == '+'), *rest = digit + 1;
    if (*digit != '0' && *digit != '1')
        return UNSET;
    if (*rest == '.' || *rest == ',')
        rest += 1 + strspn(rest + 1, "0");
    return !*rest || strcasecmp(rest, "e+00") == 0 ? *digit == '1' && !is_negative : UNSET;
}

bool columns_is_aside(const struct columns *columns, size_t row)
{
    const char *file = sheet_cell(columns->sheet, row, columns->file),
               *first = sheet_cell(columns->sheet, row, 0);
    if (*first == '#' && first[1] == ' ')
        return true;
    if (image_is_named(file))
        return false;
    return !*file || *file == '#' ||
           (heading_is(first, "total") &&
            (columns->file == 0 || row + 1 == columns->sheet->row_count)) ||
           string_equal(file, columns_heading(columns, columns->file));
}

enum status columns_refuse(const struct columns *columns, const char *problem, struct error *err)
{
    struct text headings = {0};
    for (int column = 0; column < columns->count && headings.length < 300; column++)
        if (*columns_heading(columns, column))
            text_add_item(&headings, ", ", columns_heading(columns, column));
    if (columns->has_header)
        error_format(err, ERR_INPUT, "%s; its columns are %s", problem, text_string(&headings));
    else
        error_format(err, ERR_INPUT,
                     "%s; it has no header, so its columns go by number, from 1 to %d", problem,
                     columns->count);
    text_free(&headings);
    return ERR_INPUT;
}

int columns_find_named(const struct columns *columns, const char *name)
{
    int column = columns_find_heading(columns, (const char *const[]){name, NULL});
    int64_t number;
    if (column == UNSET && string_to_integer(name, &number) && number >= 1 &&
        number <= columns->count)
        return (int)number - 1;
    return column;
}

struct path columns_name(const struct columns *columns, int column)
{
    const char *heading = columns_heading(columns, column);
    return columns_find_named(columns, heading) == column ? path_format("%s", heading)
                                                          : path_format("%d", column + 1);
}

struct path columns_title(const struct columns *columns, int column)
{
    const char *heading = columns_heading(columns, column);
    return columns_find_named(columns, heading) == column ? path_format("\"%.100s\"", heading)
                                                          : path_format("column %d", column + 1);
}

enum status columns_count_values(const struct columns *columns, int column, size_t *count,
                                 struct error *err)
{
    struct dictionary values = {0};
    enum status status = STATUS_OK;
    for (size_t row = columns->first_row; row < columns->sheet->row_count && status == STATUS_OK;
         row++) {
        const char *cell = sheet_cell(columns->sheet, row, column);
        if (dictionary_find(&values, cell) < 0 && !columns_is_aside(columns, row))
            status = dictionary_add(&values, cell, 0, err);
    }
    *count = values.count;
    dictionary_free(&values);
    return status;
}

static void describe_column(const struct columns *columns, const char *before, int column,
                            struct text *text)
{
    text_printf(text, "%s%s", before, columns_title(columns, column).text);
}

void columns_describe(const struct columns *columns, struct text *text)
{
    describe_column(columns, "files from ", columns->file, text);
    if (columns->has_splits)
        describe_column(columns, ", splits from ", columns->split, text);
    for (int i = 0; i < MIN(columns->label_count, COLUMNS_SEARCHED); i++)
        describe_column(columns, i == 0 ? ", labels from " : " and ", columns->labels[i], text);
    if (columns->label_count > COLUMNS_SEARCHED)
        text_printf(text, " and %d more", columns->label_count - COLUMNS_SEARCHED);
}
