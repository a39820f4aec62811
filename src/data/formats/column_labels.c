/* Which of a sheet's columns hold the labels. */
#include <ctype.h>
#include <string.h>

#include "base/strings.h"
#include "data/formats/columns.h"

enum { FEWEST_JUDGED = 10 }; /* images, for their labels' being all different to tell */

/* Best first. */
const char *const columns_label_headings[] = {
    "label", "labels", "class",   "classes", "classname",  "labelname", "category",
    "tags",  "target", "classid", "labelid", "categoryid", NULL};

static const char *const label_studio_headings[] = {
    "annotationid", "annotator", "agreement", "createdat", "updatedat", "leadtime", NULL};

static const char *const describing_headings[] = {
    "text",   "caption", "prompt", "description", "width",   "height",    "size", "bytes",
    "url",    "source",  "date",   "time",        "license", "hash",      "md5",  "fold",
    "weight", "score",   "mask",   "notes",       "patient", "patientid", NULL};

static enum status take_named(struct columns *columns, const char *names, struct error *err)
{
    struct path words = path_format("%s", names);
    bool is_one = columns_find_named(columns, names) != UNSET;
    for (char *rest = words.text; rest && columns->label_count < columns->count;) {
        const char *name = string_trim(strsep(&rest, is_one ? "" : ","));
        if ((columns->labels[columns->label_count++] = columns_find_named(columns, name)) == UNSET)
            return columns_refuse(
                columns, path_format("data.label: there is no column \"%s\"", name).text, err);
    }
    return STATUS_OK;
}

/* label_1, label_2 and so on. */
static bool is_numbered(const struct columns *columns, int column)
{
    const char *rest = heading_after(columns_heading(columns, column), "label");
    return rest && *rest && !rest[strspn(rest, "0123456789")];
}

static bool take_numbered(struct columns *columns)
{
    for (int column = 0; column < columns->count; column++)
        if (is_numbered(columns, column))
            columns->labels[columns->label_count++] = column;
    return columns->label_count > 0;
}

/* What is no label in the training split's table is none here. */
static bool is_margin(const struct manifest *manifest, const struct columns *columns, int column)
{
    const struct source *train = manifest->options.train;
    const char *heading = columns_heading(columns, column);
    if (!columns->has_header)
        return !*sheet_cell(columns->sheet, columns->first_row, column) && column < columns->file;
    return columns_is_index(columns, column) || heading_is(heading, "id") ||
           heading_is_among(heading, label_studio_headings) ||
           (train && train->other_headings && heading_is_among(heading, train->other_headings));
}

static void take_the_rest(struct manifest *manifest, struct columns *columns)
{
    bool only_describes = true;
    for (int column = 0; column < columns->count; column++) {
        if (is_margin(manifest, columns, column) || column == columns->file ||
            column == columns->split || column == columns->group)
            continue;
        columns->labels[columns->label_count++] = column;
        only_describes &= heading_is_among(columns_heading(columns, column), describing_headings);
    }
    manifest->source->only_describes = only_describes;
}

/* Those that were found are in order, so none past the row's own number of cells is in it. */
int columns_count_labels(const struct columns *columns, size_t row)
{
    return columns->are_named ? columns->label_count
                              : MIN(columns->label_count, columns->sheet->rows[row].count);
}

/* The first cell of labels that is no flag, or NULL. */
static const char *find_stray(const struct columns *columns, size_t *line)
{
    for (size_t row = columns->first_row; row < columns->sheet->row_count; row++) {
        for (int i = 0; i < columns_count_labels(columns, row); i++) {
            const char *cell = sheet_cell(columns->sheet, row, columns->labels[i]);
            *line = columns->sheet->rows[row].line;
            if (columns_read_flag(cell) == UNSET && !columns_is_aside(columns, row))
                return cell;
        }
    }
    return NULL;
}

static bool are_flags(const struct columns *columns)
{
    return columns->has_header && columns->label_count > 1 && !find_stray(columns, &(size_t){0});
}

/* Roboflow's has a column for each class, and a class may have any name. */
static bool take_roboflows(const struct manifest *manifest, struct columns *columns)
{
    if (!string_equal(path_name(manifest->source->path), "_classes.csv"))
        return false;
    for (int column = 0; column < columns->count; column++)
        if (column != columns->file)
            columns->labels[columns->label_count++] = column;
    if (!are_flags(columns))
        columns->label_count = 0;
    return columns->label_count > 0;
}

static bool is_ragged(const struct columns *columns)
{
    for (size_t row = columns->first_row; !columns->has_header && row < columns->sheet->row_count;
         row++)
        if (columns->sheet->rows[row].count == 2)
            return true;
    return false;
}

/* Whether each value in the one column always goes with the same in the other. */
static enum status determines(const struct columns *columns, int one, int other, bool *does,
                              struct error *err)
{
    const struct sheet *sheet = columns->sheet;
    struct dictionary rows = {0};
    enum status status = STATUS_OK;
    for (size_t row = columns->first_row; row < sheet->row_count && *does && status == STATUS_OK;
         row++) {
        if (columns_is_aside(columns, row))
            continue;
        int first = dictionary_find(&rows, sheet_cell(sheet, row, one));
        if (first < 0)
            status = dictionary_add(&rows, sheet_cell(sheet, row, one), (int)row, err);
        else
            *does = string_equal(sheet_cell(sheet, row, other),
                                 sheet_cell(sheet, (size_t)first, other));
    }
    dictionary_free(&rows);
    return status;
}

/* Names beside their numbers are the same labels twice, and one value throughout is no label. */
static enum status check_rival(const struct manifest *manifest, const struct columns *columns,
                               int rival, struct error *err)
{
    int chosen = columns->labels[0];
    bool are_same = true;
    size_t values;
    TRY(columns_count_values(columns, rival, &values, err));
    TRY(determines(columns, chosen, rival, &are_same, err));
    TRY(determines(columns, rival, chosen, &are_same, err));
    if (are_same || values < 2)
        return STATUS_OK;
    struct path doubt =
        path_format("%s and %s both look like labels, and they differ",
                    columns_title(columns, chosen).text, columns_title(columns, rival).text);
    return question_ask(
        manifest->options,
        (struct question){manifest->source->path,
                          doubt.text,
                          {"the first holds them", "label", columns_name(columns, chosen).text},
                          {"the second does", "label", columns_name(columns, rival).text}},
        err);
}

/* label_2 before probability_2 is a model's second guess, as `predict` writes it. */
static bool is_runner_up(const struct columns *columns, int column)
{
    const char *number = heading_after(columns_heading(columns, column + 1), "probability");
    return is_numbered(columns, column) && number &&
           string_equal(number, heading_after(columns_heading(columns, column), "label"));
}

static enum status take_headed(const struct manifest *manifest, struct columns *columns, int headed,
                               struct error *err)
{
    columns->labels[columns->label_count++] = headed;
    for (int column = 0, rivals = 0; column < columns->count && rivals < COLUMNS_SEARCHED;
         column++) {
        if (column == headed || column == columns->group || is_runner_up(columns, column) ||
            !(heading_is_among(columns_heading(columns, column), columns_label_headings) ||
              is_numbered(columns, column)))
            continue;
        rivals++;
        TRY(check_rival(manifest, columns, column, err));
    }
    return STATUS_OK;
}

/* Being the only column left does not make labels of captions or measurements. */
static enum status check_only_one(const struct manifest *manifest, const struct columns *columns,
                                  struct error *err)
{
    size_t values, images;
    TRY(columns_count_values(columns, columns->labels[0], &values, err));
    TRY(columns_count_values(columns, columns->file, &images, err));
    if (!manifest->source->only_describes && (images < FEWEST_JUDGED || 4 * values <= 3 * images))
        return STATUS_OK;
    struct path doubt = path_format(
        "its only other column, %s, has %zu values for %zu images, and may be no labels",
        columns_title(columns, columns->labels[0]).text, values, images);
    return question_ask(manifest->options,
                        (struct question){manifest->source->path,
                                          doubt.text,
                                          {"those are the classes", "label",
                                           columns_name(columns, columns->labels[0]).text},
                                          {"they are not", NULL, "give it a column \"label\""}},
                        err);
}

static bool have_numbered_headings(const struct columns *columns)
{
    for (int i = 0; i < columns->label_count; i++) {
        const char *heading = columns_heading(columns, columns->labels[i]);
        if (*heading && !isdigit((unsigned char)heading[strlen(heading) - 1]))
            return false;
    }
    return true;
}

/* Of the columns of labels, how many have a flag somewhere. */
static int count_flagged(const struct columns *columns)
{
    int flagged = 0;
    for (int i = 0; i < MIN(columns->label_count, COLUMNS_SEARCHED); i++) {
        bool has_flag = false;
        for (size_t row = columns->first_row; row < columns->sheet->row_count && !has_flag; row++) {
            const char *cell = sheet_cell(columns->sheet, row, columns->labels[i]);
            has_flag = *cell && columns_read_flag(cell) != UNSET;
        }
        flagged += has_flag;
    }
    return flagged;
}

/* Columns of flags, but for a stray cell, would give the classes 0 and 1. */
static enum status check_several(const struct manifest *manifest, const struct columns *columns,
                                 struct error *err)
{
    size_t line = 0;
    const char *stray = find_stray(columns, &line);
    if (!stray || have_numbered_headings(columns) || count_flagged(columns) < 2)
        return STATUS_OK;
    struct path doubt = path_format("line %zu: \"%.80s\" is neither 0 nor 1", line, stray);
    return question_ask(
        manifest->options,
        (struct question){
            manifest->source->path,
            doubt.text,
            {"the cells name the classes", NULL, "head the columns label_1, label_2 and so on"},
            {"each column is a class", NULL, "make that cell 0 or 1"}},
        err);
}

static enum status guess(struct manifest *manifest, struct columns *columns, struct error *err)
{
    struct source *source = manifest->source;
    bool must_have_labels = source->kind == SPLIT_TRAIN && !manifest->keeps_unlabelled;
    take_the_rest(manifest, columns);
    if (columns->label_count == 1)
        return manifest->options.known.names ? STATUS_OK : check_only_one(manifest, columns, err);
    if (columns->label_count == 0 ? !must_have_labels || columns->count < 2
                                  : are_flags(columns) || is_ragged(columns))
        return STATUS_OK;
    size_t line = 0;
    const char *stray = columns->has_header ? find_stray(columns, &line) : NULL;
    struct path hint =
        stray && count_flagged(columns) == MIN(columns->label_count, COLUMNS_SEARCHED)
            ? path_format(" (if each is a class, make \"%.40s\" on line %zu 0 or 1)", stray, line)
            : (struct path){""};
    columns->label_count = 0;
    if (source->kind == SPLIT_TEST)
        return STATUS_OK;
    return columns_refuse(
        columns,
        path_format("it is not clear which column holds the labels%s; name it as data.label",
                    hint.text)
            .text,
        err);
}

static enum status choose(struct manifest *manifest, struct columns *columns, struct error *err)
{
    const char *named = manifest->options.spec->label;
    int headed = columns_find_heading(columns, columns_label_headings);
    if ((columns->are_named = manifest->source->uses_label = named != NULL)) {
        if (take_named(columns, named, err) != STATUS_OK && manifest->source->kind != SPLIT_TEST &&
            !manifest->keeps_unlabelled)
            return err->status;
        if (columns->labels[columns->label_count - 1] == UNSET)
            columns->label_count = 0; /* a test set whose labels are withheld */
        return check_several(manifest, columns, err);
    }
    if (take_roboflows(manifest, columns))
        return STATUS_OK;
    if (headed != UNSET)
        return take_headed(manifest, columns, headed, err);
    return take_numbered(columns) ? STATUS_OK : guess(manifest, columns, err);
}

static enum status keep_other_headings(struct source *source, const struct columns *columns,
                                       struct error *err)
{
    const char **headings = source->other_headings =
        pool_alloc(&source->pool, (size_t)columns->count + 1, sizeof *headings);
    if (!headings)
        return error_memory(err);
    for (int column = 0; column < columns->count; column++)
        if (column != columns->labels[0] &&
            !(*headings++ = pool_string(&source->pool, columns_heading(columns, column))))
            return error_memory(err);
    return STATUS_OK;
}

enum status columns_find_labels(struct manifest *manifest, struct columns *columns,
                                struct error *err)
{
    TRY(choose(manifest, columns, err));
    columns->are_flags = are_flags(columns);
    for (int i = 0; i < columns->label_count; i++)
        if (columns->labels[i] == columns->file)
            return columns_refuse(columns,
                                  path_format("%s cannot hold both the files and the labels; name "
                                              "them as data.file and data.label",
                                              columns_title(columns, columns->file).text)
                                      .text,
                                  err);
    return columns->label_count == 1 ? keep_other_headings(manifest->source, columns, err)
                                     : STATUS_OK;
}
