#include "data/formats/tables.h"

#include <ctype.h>
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "data/formats/cells.h"

static bool claims(const char *path)
{
    return names_are_workbook(path) ||
           names_have_extension((const char *const[]){".csv", ".tsv", ".tab", ".jsonl", NULL},
                                path);
}

static int resembles(const char *folder, const struct listing_entry *entry, enum split_kind split)
{
    (void)folder;
    return entry->is_file && claims(entry->name) ? names_resemble_split(entry->name, split) : 0;
}

static bool has_inner_tab(const char *line, size_t length)
{
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    return memchr(line, '\t', length);
}

bool tables_recognise(const char *text)
{
    size_t length = strcspn(text, "\n");
    const char *end = text + length;
    for (int lines = 0; *end && lines < COLUMNS_ROWS_SEARCHED && !has_inner_tab(text, length);
         lines++) {
        text = end + 1;
        end = text + (length = strcspn(text, "\n"));
    }
    return has_inner_tab(text, length) && (memchr(text, '.', length) || *end);
}

struct table {
    struct manifest *manifest;
    struct columns columns;
    struct cells cells;
    int unlabelled; /* the column of flags that marks images which have no label yet, or UNSET */
    int presence;   /* the column of flags in which 0 says that the image lacks the row's label, or
                       UNSET */
};

/* A delimiter that was not quoted may have cut a label short, or moved it to another column. */
static enum status check_widths(const struct table *table, struct error *err)
{
    static const char doubt[] = "it has more cells than the header";
    const struct columns *columns = &table->columns;
    const struct sheet_row *header = &columns->sheet->rows[columns->first_row - 1];
    bool is_last = columns->labels[columns->label_count - 1] == header->count - 1;
    for (size_t row = columns->first_row; row < columns->sheet->row_count; row++) {
        const struct sheet_row *cells = &columns->sheet->rows[row];
        if (cells->count <= (is_last ? header->count : header->width) ||
            columns_is_aside(columns, row))
            continue;
        if (is_last)
            return error_set(err, ERR_INPUT, "line %zu: %s; quote a cell that holds the delimiter",
                             cells->line, doubt);
        return question_ask(table->manifest->options,
                            (struct question){table->manifest->source->path,
                                              path_format("line %zu: %s", cells->line, doubt).text,
                                              {"the last are remarks", NULL, "give them a heading"},
                                              {"a cell holds the delimiter", NULL, "quote it"}},
                            err);
    }
    return STATUS_OK;
}

static bool has_flag(const struct columns *columns, int column)
{
    for (size_t row = columns->first_row; row < columns->sheet->row_count; row++)
        if (columns_read_flag(sheet_cell(columns->sheet, row, column)) == 1)
            return true;
    return false;
}

/* Open Images calls it a confidence. Elsewhere that word may be over anything. */
static int find_presence(const struct columns *columns)
{
    static const char *const words[] = {"confidence", "present",  "presence",
                                        "ispresent",  "haslabel", NULL};
    bool is_open_images = heading_is(columns_heading(columns, columns->labels[0]), "labelname");
    int column = columns_find_heading(columns, is_open_images ? words : words + 1);
    return columns->are_flags || columns->label_count > 1 || column == columns->labels[0] ? UNSET
                                                                                          : column;
}

static enum status declare_flags(struct table *table, struct error *err)
{
    struct manifest *manifest = table->manifest;
    const struct columns *columns = &table->columns;
    manifest->has_fixed_classes = true;
    for (int i = 0; i < columns->label_count; i++) {
        const char *heading = columns_heading(columns, columns->labels[i]);
        bool is_missing = false;
        if (names_say_unlabelled(heading) && has_flag(columns, columns->labels[i]))
            TRY(question_is_missing(manifest->options, manifest->source->path, "the column",
                                    heading, manifest->options.known.names != NULL, &is_missing,
                                    err));
        if (is_missing)
            table->unlabelled = columns->labels[i];
        else
            TRY(manifest_declare(manifest, heading, err));
    }
    return STATUS_OK;
}

/* `predict` puts a quote before a class that a spreadsheet would take for a formula. */
static const char *label_at(const struct columns *columns, size_t row, int column)
{
    const char *cell = sheet_cell(columns->sheet, row, column);
    return cell + (cell[0] == '\'' && cell[1] && strchr("=+-@", cell[1]) &&
                   heading_is(columns_heading(columns, column + 1), "probability"));
}

static enum status take_row(const struct table *table, size_t row, struct error *err)
{
    struct manifest *manifest = table->manifest;
    const struct columns *columns = &table->columns;
    const struct sheet *sheet = columns->sheet;
    size_t line = sheet->rows[row].line;
    bool is_denied =
        table->presence != UNSET && !columns_read_flag(sheet_cell(sheet, row, table->presence));
    if (columns_read_flag(sheet_cell(sheet, row, table->unlabelled)) && !manifest->keeps_unlabelled)
        return STATUS_OK;
    for (int i = 0; i < columns_count_labels(columns, row) && !is_denied; i++) {
        const char *cell = label_at(columns, row, columns->labels[i]),
                   *heading = columns_heading(columns, columns->labels[i]);
        if (!columns->are_flags && cells_take(&table->cells, cell, heading, err) != STATUS_OK)
            return error_prefix(err, "line %zu", line);
        if (columns->are_flags && columns->labels[i] != table->unlabelled &&
            columns_read_flag(cell))
            TRY(manifest_label(manifest, heading, err));
    }
    manifest->source->is_multi_label |=
        columns->are_flags && manifest->pending_count == 0 &&
        !columns_read_flag(sheet_cell(sheet, row, table->unlabelled));
    return manifest_add(manifest, sheet_cell(sheet, row, columns->file),
                        sheet_cell(sheet, row, columns->group), line,
                        (double)row / (double)sheet->row_count, err);
}

/* What was guessed is said, since a wrong guess would train on the wrong thing. */
static void tell_reading(const struct manifest *manifest, const struct columns *columns)
{
    struct source *source = manifest->source;
    struct text used = {0};
    size_t nameless = 0, line = 0;
    for (size_t row = columns->sheet->row_count; row-- > columns->first_row;) {
        if (!*sheet_cell(columns->sheet, row, columns->file) && columns->label_count > 0 &&
            *sheet_cell(columns->sheet, row, columns->labels[0]) &&
            row + 1 < columns->sheet->row_count) {
            nameless++;
            line = columns->sheet->rows[row].line;
        }
    }
    if (nameless > 0)
        text_add_line(&source->warnings, "%s: left out %s no file, such as line %zu", source->path,
                      format_phrase((int64_t)nameless, "row that names", "rows that name").text,
                      line);
    columns_describe(columns, &used);
    progress_note(manifest->options.progress, "%s: %s%s, under %s", source->path,
                  text_string(&used), source->is_multi_label ? ", several an image" : "",
                  source->root);
    text_free(&used);
}

static enum status take_rows(struct table *table, struct error *err)
{
    struct manifest *manifest = table->manifest;
    struct source *source = manifest->source;
    const struct columns *columns = &table->columns;
    source->is_table = true;
    source->has_groups = columns->group != UNSET;
    source->shares_file = columns->has_splits;
    manifest->has_annotators =
        columns_find_heading(columns, (const char *const[]){"annotator", "rater", NULL}) != UNSET;
    if (columns->label_count == 0 && !manifest->keeps_unlabelled)
        return STATUS_OK;
    if (columns->label_count > 0) {
        table->presence = find_presence(columns);
        if (columns->has_header)
            TRY(check_widths(table, err));
        TRY(columns->are_flags ? declare_flags(table, err)
                               : cells_survey(&table->cells, columns, err));
    }
    for (size_t row = columns->first_row; row < columns->sheet->row_count; row++)
        if (!columns_is_aside(columns, row) &&
            (!columns->has_splits || columns_read_split(columns, row) == (int)source->kind))
            TRY(take_row(table, row, err));
    if (source->sample_count > 0 && (!columns->has_splits || source->kind == SPLIT_TRAIN))
        tell_reading(manifest, columns);
    return STATUS_OK;
}

static enum status find_columns(struct manifest *manifest, struct columns *columns,
                                struct error *err)
{
    const struct sheet *sheet = columns->sheet;
    const char *group = manifest->options.spec->group;
    columns->file = UNSET;
    TRY(columns_find_rows(manifest, columns, err));
    for (size_t row = columns->first_row - columns->has_header; row < sheet->row_count; row++)
        columns->count = MAX(columns->count, sheet->rows[row].count);
    if (!(columns->labels =
              pool_alloc(&manifest->pool, (size_t)columns->count, sizeof *columns->labels)))
        return error_memory(err);
    columns->group = group ? columns_find_named(columns, group) : UNSET;
    if (columns->first_row < sheet->row_count)
        TRY(columns_find_file(manifest, columns, err));
    TRY(columns_find_split(manifest, columns, err));
    return columns_find_labels(manifest, columns, err);
}

/* `status` is that of making the sheet, which this frees. */
static enum status take_sheet(struct manifest *manifest, struct sheet *sheet, enum status status,
                              struct error *err)
{
    struct table table = {manifest, {sheet}, {manifest}, UNSET, UNSET};
    if (status == STATUS_OK)
        status = find_columns(manifest, &table.columns, err);
    if (status == STATUS_OK)
        status = take_rows(&table, err);
    cells_free(&table.cells);
    sheet_free(sheet);
    return status;
}

enum status tables_parse(struct manifest *manifest, struct error *err)
{
    struct sheet sheet;
    bool is_json =
        names_have_extension((const char *const[]){".jsonl", NULL}, manifest->source->path);
    enum status status =
        (is_json ? sheet_parse_json_lines : sheet_parse)(manifest->contents.data, &sheet, err);
    return take_sheet(manifest, &sheet, status, err);
}

enum status tables_take_records(struct manifest *manifest, const struct json *list,
                                struct error *err)
{
    struct sheet sheet;
    enum status status = sheet_take_records(list, &sheet, err);
    return take_sheet(manifest, &sheet, status, err);
}

static enum status read_table(struct source *source, struct source_options options,
                              struct error *err)
{
    return manifest_read(source, options, tables_parse, err);
}

const struct format format_table = {claims, resembles, read_table};
