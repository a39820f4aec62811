/* A table of fixes as it stands in its file: what reading it and changing it share. */
#pragma once

#include "base/text.h"
#include "data/fixes.h"
#include "data/formats/sheet.h"

enum { FIXES_MOST_BYTES = 200000000 };

enum fixes_column { FIXES_FILE, FIXES_ACTION, FIXES_LABEL, FIXES_COLUMN_COUNT };

extern const char *const fixes_headings[];

struct fixes_table {
    struct sheet sheet;
    size_t header;                   /* its row; any above are a title */
    int columns[FIXES_COLUMN_COUNT]; /* -1 for one that is not there */
    const char **files;              /* for each row below the header, as struct fix has it */
};

/* Decodes `text` in place. The table points into the pool of `fixes`, which must be empty. Call
 * sheet_free() and fixes_free() whatever the result. */
enum status fixes_parse(struct text *text, struct fixes_table *table, struct fixes *fixes,
                        struct error *err);

/* Adds a cell that a spreadsheet takes for text, and that is read back as exactly `name`. */
void fixes_add_name(struct text *text, const char *name);

/* Takes out every "./" and doubled slash, in place. */
char *fixes_tidy_file(char *file);
