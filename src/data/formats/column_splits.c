/* Which split each of a sheet's rows is in. */
#include <string.h>

#include "data/formats/columns.h"

static const char *const split_headings[] = {"split",     "set",     "subset", "dataset",
                                             "partition", "usage",   "phase",  "isvalid",
                                             "istest",    "istrain", NULL};

/* By the last of its folders that is named as a split is. */
static int split_of_path(const char *path)
{
    struct path folders = path_format("%s", path);
    int split = UNSET;
    for (char *rest = folders.text; rest;) {
        int named = names_split(strsep(&rest, "/\\"));
        split = rest && named != UNSET ? named : split;
    }
    return split;
}

int columns_read_split(const struct columns *columns, size_t row)
{
    static const struct {
        const char *heading;
        enum split_kind by_flag[2];
    } questions[] = {{"isvalid", {SPLIT_TRAIN, SPLIT_VAL}},
                     {"istest", {SPLIT_TRAIN, SPLIT_TEST}},
                     {"istrain", {SPLIT_TEST, SPLIT_TRAIN}}};
    const char *cell = sheet_cell(columns->sheet, row, columns->split);
    if (columns->split == columns->file)
        return split_of_path(cell);
    int split = names_split(cell), flag = split == UNSET ? columns_read_flag(cell) : UNSET;
    for (int i = 0; flag != UNSET && i < COUNT_OF(questions); i++)
        if (heading_is(columns_heading(columns, columns->split), questions[i].heading))
            return (int)questions[i].by_flag[flag];
    return split;
}

/* Gives a bit for each split that the column names, and the first row where it names none. */
static unsigned survey_splits(const struct columns *columns, size_t *odd)
{
    unsigned seen = 0;
    *odd = 0;
    for (size_t row = columns->first_row; row < columns->sheet->row_count && !(seen && *odd);
         row++) {
        int split = columns_read_split(columns, row);
        if (columns_is_aside(columns, row))
            continue;
        if (split != UNSET)
            seen |= 1U << split;
        else if (!*odd)
            *odd = row;
    }
    return seen;
}

/* Failing a usual heading, it is a column that names several splits and nothing else. One that says
 * the same of every row divides nothing. */
static enum status find_column(struct source *source, struct columns *columns, struct error *err)
{
    const struct sheet *sheet = columns->sheet;
    int headed = columns->split = columns_find_heading(columns, split_headings);
    int labels = columns_find_heading(columns, columns_label_headings);
    size_t odd = 0;
    unsigned seen = headed == UNSET ? 0 : survey_splits(columns, &odd);
    if (seen && odd)
        return error_set(err, ERR_INPUT, "line %zu: its %s, \"%.80s\", is not train, val or test",
                         sheet->rows[odd].line, columns_heading(columns, headed),
                         sheet_cell(sheet, odd, headed));
    columns->has_splits = (seen & (seen - 1)) != 0;
    for (int column = 0; !seen && columns->has_header && columns->first_row < sheet->row_count &&
                         column < columns->count;
         column++) {
        columns->split = column;
        if (column == labels || column == columns->file ||
            columns_read_split(columns, columns->first_row) == UNSET)
            continue;
        unsigned named = survey_splits(columns, &odd);
        if ((columns->has_splits = !odd && (named & (named - 1)) != 0))
            return STATUS_OK;
    }
    columns->split = headed;
    if (!seen && heading_is(columns_heading(columns, headed), "split"))
        text_add_line(&source->warnings,
                      "%s: its column \"%s\" does not say train, val or test, and is not used",
                      source->path, columns_heading(columns, headed));
    return STATUS_OK;
}

/* One table for all the data may leave the splits to its paths, as in train/a.jpg and test/b.jpg.
 */
static enum status find_in_paths(struct manifest *manifest, struct columns *columns,
                                 struct error *err)
{
    const struct data_spec *spec = manifest->options.spec;
    const char *path = manifest->source->path;
    struct columns by_paths = *columns;
    size_t odd;
    for (enum split_kind split = 0; split < SPLIT_COUNT; split++)
        if (names_resemble_split(path, split) || (split != SPLIT_TRAIN && spec->splits[split]))
            return STATUS_OK;
    by_paths.split = columns->file;
    by_paths.has_splits = true;
    if (spec->split_by == SPLIT_BY_NONE || columns->first_row == columns->sheet->row_count ||
        columns_read_split(&by_paths, columns->first_row) == UNSET)
        return STATUS_OK;
    unsigned seen = survey_splits(&by_paths, &odd);
    if (odd || !(seen & 1U << SPLIT_TRAIN) || seen == 1U << SPLIT_TRAIN)
        return STATUS_OK;
    if (spec->split_by == SPLIT_BY_FOLDER)
        *columns = by_paths;
    if (spec->split_by == SPLIT_BY_FOLDER || manifest->options.is_for_scoring)
        return STATUS_OK;
    return question_ask(manifest->options,
                        (struct question){path,
                                          "its images are in folders that are named as splits are",
                                          {"they are all for training", "split_by", "none"},
                                          {"those are their splits", "split_by", "folder"}},
                        err);
}

enum status columns_find_split(struct manifest *manifest, struct columns *columns,
                               struct error *err)
{
    TRY(find_column(manifest->source, columns, err));
    return columns->has_splits ? STATUS_OK : find_in_paths(manifest, columns, err);
}
