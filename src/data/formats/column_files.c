/* Where a sheet's images begin, and which column names their files. */
#include "base/strings.h"
#include "data/formats/columns.h"

/* Best first. The last two may well be over something else. */
static const char *const file_headings[] = {
    "path",      "filepath", "imagepath", "imgpath", "file", "filename",
    "imagefile", "image",    "imagename", "imageid", "img",  "imgname",
    "imgid",     "fname",    "id",        "name",    NULL};

static const char *const hints[] = {"image", "img", "photo", "picture", "file", "frame", NULL};

/* If this row is the header. */
static int find_in_row(const struct sheet *sheet, size_t row, const char *const *words)
{
    return columns_find_heading(&(struct columns){sheet, row + 1, true}, words);
}

/* The cell that is named as an image is; or if `asks_disk`, that leads to a file. */
static int find_image(struct manifest *manifest, const struct sheet *sheet, size_t row,
                      bool asks_disk)
{
    int named = UNSET;
    for (int column = 0; column < sheet->rows[row].count; column++) {
        const char *cell = sheet_cell(sheet, row, column);
        if ((asks_disk ? column < COLUMNS_SEARCHED : image_is_named(cell)) &&
            *manifest_locate(manifest, cell).text)
            return column;
        if (named == UNSET && image_is_named(cell))
            named = column;
    }
    return named;
}

static int filled_cells(const struct sheet *sheet, size_t row)
{
    int filled = 0;
    for (int column = 0; column < sheet->rows[row].count; column++)
        filled += *sheet_cell(sheet, row, column) != '\0';
    return filled;
}

/* Whatever stands above the header is a title. Names that lack an extension go by their heading. */
enum status columns_find_rows(struct manifest *manifest, struct columns *columns, struct error *err)
{
    const struct sheet *sheet = columns->sheet;
    size_t rows = MIN(sheet->row_count, COLUMNS_ROWS_SEARCHED), row = 0;
    while (row < rows && (columns->file = find_image(manifest, sheet, row, false)) == UNSET)
        row++;
    for (size_t header = 0; columns->file == UNSET && header < rows; row = ++header)
        if (filled_cells(sheet, header) > 1)
            columns->file = find_in_row(sheet, header, file_headings);
    for (size_t first = 0; columns->file == UNSET && first < rows; first++)
        columns->file = find_image(manifest, sheet, row = first, true);
    if (columns->file == UNSET)
        return error_set(
            err, ERR_INPUT,
            "no column names image files; head one \"file\", with paths relative to this table");

    columns->first_row = row;
    for (int least = 2; least > 0 && !columns->has_header; least--) {
        for (size_t above = row; above > 0 && !columns->has_header; above--) {
            columns->has_header = least == 2 ? find_in_row(sheet, above - 1, file_headings) != UNSET
                                             : filled_cells(sheet, above - 1) > 1;
            columns->first_row = columns->has_header ? above : row;
        }
    }
    return STATUS_OK;
}

/* Another column than the first found may lead to files too: masks, or an index beside images that
 * are named by number. */
static void prefer_headed(struct manifest *manifest, struct columns *columns)
{
    const struct sheet *sheet = columns->sheet;
    const char *first = sheet_cell(sheet, columns->first_row, columns->file);
    bool has_extension = image_is_named(first);
    for (const char *const *word = file_headings; *word; word++) {
        int column = columns_find_heading(columns, (const char *const[]){*word, NULL});
        const char *cell = sheet_cell(sheet, columns->first_row, column);
        if (image_is_named(cell) == has_extension && *manifest_locate(manifest, cell).text) {
            columns->file = column;
            return;
        }
    }
    int labels = columns_find_heading(columns, columns_label_headings);
    for (int column = columns->file + 1;
         columns->has_header && !*columns_heading(columns, columns->file) &&
         column < MIN(columns->count, COLUMNS_SEARCHED);
         column++)
        if (column != labels &&
            *manifest_locate(manifest, sheet_cell(sheet, columns->first_row, column)).text)
            columns->file = column;
}

static bool is_headed_for_files(const struct columns *columns, int column)
{
    const char *heading = columns_heading(columns, column);
    return heading_is_among(heading, file_headings) && !heading_is(heading, "id") &&
           !heading_is(heading, "name");
}

/* Whether its heading, or the chosen column's, leaves it any chance. */
static bool may_name_files(const struct manifest *manifest, const struct columns *columns,
                           int column)
{
    const char *heading = columns_heading(columns, column), *label = manifest->options.spec->label;
    if (column == columns->file || column == columns->group || columns_is_index(columns, column) ||
        heading_is_among(heading, columns_label_headings) ||
        (label && columns_find_named(columns, label) == column))
        return false;
    if (names_are_auxiliary(heading) ||
        (is_headed_for_files(columns, columns->file) && !is_headed_for_files(columns, column) &&
         !names_mention(hints, heading)))
        return false;
    return image_is_named(sheet_cell(columns->sheet, columns->first_row, column)) ||
           !image_is_named(sheet_cell(columns->sheet, columns->first_row, columns->file));
}

/* Goes by the first rows in which the two differ. Gives one that shows it, or SIZE_MAX. */
static size_t find_other_file(struct manifest *manifest, const struct columns *columns, int column)
{
    const struct sheet *sheet = columns->sheet;
    size_t example = SIZE_MAX;
    int tried = 0;
    for (size_t row = columns->first_row; row < sheet->row_count && tried < COLUMNS_ROWS_SEARCHED;
         row++) {
        const char *cell = sheet_cell(sheet, row, column),
                   *chosen = sheet_cell(sheet, row, columns->file);
        if (string_equal(cell, chosen) || columns_is_aside(columns, row))
            continue;
        tried++;
        struct path file = manifest_locate(manifest, cell);
        if (!*file.text)
            return SIZE_MAX;
        if (example == SIZE_MAX && !file_is_same(file.text, manifest_locate(manifest, chosen).text))
            example = row;
    }
    return example;
}

/* Small numbers lead to files too where images are named by number, but they repeat more. */
static enum status check_rival(struct manifest *manifest, const struct columns *columns, int column,
                               struct error *err)
{
    const struct sheet *sheet = columns->sheet;
    size_t row = find_other_file(manifest, columns, column), values, chosen_values;
    if (row == SIZE_MAX)
        return STATUS_OK;
    TRY(columns_count_values(columns, column, &values, err));
    TRY(columns_count_values(columns, columns->file, &chosen_values, err));
    if (values < chosen_values && !names_mention(hints, columns_heading(columns, column)) &&
        !image_is_named(sheet_cell(sheet, row, column)))
        return STATUS_OK;
    struct path doubt =
        path_format("line %zu: both %s, with %.80s, and %s, with %.80s, lead to an image",
                    sheet->rows[row].line, columns_title(columns, columns->file).text,
                    sheet_cell(sheet, row, columns->file), columns_title(columns, column).text,
                    sheet_cell(sheet, row, column));
    return question_ask(
        manifest->options,
        (struct question){
            manifest->source->path,
            doubt.text,
            {"the first column names the files", "file", columns_name(columns, columns->file).text},
            {"the second does", "file", columns_name(columns, column).text}},
        err);
}

enum status columns_find_file(struct manifest *manifest, struct columns *columns, struct error *err)
{
    const char *named = manifest->options.spec->file;
    if ((manifest->source->uses_file = named != NULL)) {
        if ((columns->file = columns_find_named(columns, named)) == UNSET)
            return columns_refuse(
                columns, path_format("data.file: there is no column \"%s\"", named).text, err);
    } else {
        prefer_headed(manifest, columns);
        for (int column = 0; column < MIN(columns->count, COLUMNS_SEARCHED); column++)
            if (may_name_files(manifest, columns, column))
                TRY(check_rival(manifest, columns, column, err));
    }
    const char *first = sheet_cell(columns->sheet, columns->first_row, columns->file);
    manifest->source->may_name_images =
        image_is_named(first) || *manifest_locate(manifest, first).text;
    return STATUS_OK;
}
