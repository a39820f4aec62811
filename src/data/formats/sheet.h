/* Rows and cells, from text as RFC 4180 has it and as spreadsheets bend it, or from JSON's records.
 * It knows nothing of what they mean. A zeroed sheet is empty. */
#pragma once

#include "base/json.h"
#include "base/memory.h"

enum { SHEET_MOST_COLUMNS = 100000 };

struct sheet {
    const char **cells; /* trimmed, row after row */
    struct sheet_row {
        size_t first, line;
        int count; /* up to its last cell that is not empty; blank rows are left out */
        int width; /* with the empty ones at its end */
    } * rows;
    size_t cell_count, cell_capacity, row_count, row_capacity;
    char delimiter;
    struct pool pool; /* for cells that are not in the text */
};

/* Each cuts `text` in place, and the first finds the delimiter. Call sheet_free() whatever the
 * result. */
enum status sheet_parse(char *text, struct sheet *sheet, struct error *err);
enum status sheet_parse_by(char *text, char delimiter, struct sheet *sheet, struct error *err);
void sheet_free(struct sheet *sheet);

/* records.c: a row for each object, under a header of all their keys. The first takes an object a
 * line, and cuts `text` in place. The second takes a list, whose positions stand for lines. */
enum status sheet_parse_json_lines(char *text, struct sheet *sheet, struct error *err);
enum status sheet_take_records(const struct json *list, struct sheet *sheet, struct error *err);

/* Empty where the row has none, and for a column of -1. */
static inline const char *sheet_cell(const struct sheet *sheet, size_t row, int column)
{
    return column >= 0 && column < sheet->rows[row].count
               ? sheet->cells[sheet->rows[row].first + (size_t)column]
               : "";
}
