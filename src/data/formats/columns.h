/* What a sheet's rows and columns mean. tables.c fills this in, by the last three files
 * below. Each file calls only those that come before it here. */
#pragma once

#include "data/formats/manifest.h"
#include "data/formats/sheet.h"

enum { COLUMNS_ROWS_SEARCHED = 30, COLUMNS_SEARCHED = 16 };

struct columns {
    const struct sheet *sheet;
    size_t first_row; /* of the images */
    bool has_header;  /* in the row before that */
    bool has_splits;  /* more than one */
    int count;
    int file, split,
        group;   /* the last two may be UNSET; with splits, the second may be the first */
    int *labels; /* the columns that hold them, in the manifest's pool */
    int label_count;
    bool are_named; /* by data.label */
    bool are_flags; /* each is headed by a class, and says whether an image has it */
};

/* columns.c */

/* Empty if there is none. */
const char *columns_heading(const struct columns *columns, int column);

/* The column of the first of these headings that there is, or UNSET. Letter case, spaces and
 * punctuation do not count. */
int columns_find_heading(const struct columns *columns, const char *const *words);

/* Whether a row names no image, as a remark, a total and the header again do not. */
bool columns_is_aside(const struct columns *columns, size_t row);

/* 1 or 0; or UNSET if the cell is no flag. */
int columns_read_flag(const char *cell);

/* For the log: which columns are used. */
void columns_describe(const struct columns *columns, struct text *text);

/* What is left of a heading that begins with the word, or NULL. */
const char *heading_after(const char *heading, const char *word);
bool heading_is(const char *heading, const char *word);
bool heading_is_among(const char *heading, const char *const *words);

/* Whether it is pandas' index, or a margin. */
bool columns_is_index(const struct columns *columns, int column);

/* By its heading or its number from 1; and what would name it so. */
int columns_find_named(const struct columns *columns, const char *name);
struct path columns_name(const struct columns *columns, int column);

/* For messages: its heading in quotes, or "column 2". */
struct path columns_title(const struct columns *columns, int column);

/* How many different values the images have in it. */
enum status columns_count_values(const struct columns *columns, int column, size_t *count,
                                 struct error *err);

/* An error that goes on to list the columns. */
enum status columns_refuse(const struct columns *columns, const char *problem, struct error *err);

/* column_labels.c */

extern const char *const columns_label_headings[];

enum status columns_find_labels(struct manifest *manifest, struct columns *columns,
                                struct error *err);

/* How many of the first `labels` a row may have a cell for. */
int columns_count_labels(const struct columns *columns, size_t row);

/* column_splits.c */

enum status columns_find_split(struct manifest *manifest, struct columns *columns,
                               struct error *err);

/* An enum split_kind, or UNSET. */
int columns_read_split(const struct columns *columns, size_t row);

/* column_files.c */

enum status columns_find_rows(struct manifest *manifest, struct columns *columns,
                              struct error *err);
enum status columns_find_file(struct manifest *manifest, struct columns *columns,
                              struct error *err);
