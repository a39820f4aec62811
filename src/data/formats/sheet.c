#include "data/formats/sheet.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { LINES_WEIGHED = 100 };

/* By how many of the first lines have this mark, and then by how many agree on its number. */
static int weigh_delimiter(const char *text, char mark)
{
    int counts[LINES_WEIGHED] = {0}, lines = 0, best = 0;
    for (bool is_quoted = false; *text && lines < LINES_WEIGHED; text++) {
        is_quoted ^= *text == '"';
        counts[lines] += !is_quoted && *text == mark;
        lines += !is_quoted && *text == '\n' && text[1] != '\n';
    }
    for (int i = 0; i < LINES_WEIGHED; i++) {
        int agreeing = 0;
        for (int j = 0; counts[i] > 0 && j < LINES_WEIGHED; j++)
            agreeing += (counts[j] > 0) * LINES_WEIGHED + (counts[j] == counts[i]);
        best = MAX(best, agreeing);
    }
    return best;
}

/* Excel may state it on a first line, which is then blanked. */
static char find_delimiter(char *text)
{
    char best = ',', *stated = text + (*text == '"');
    if (strncasecmp(stated, "sep=", 4) == 0 && stated[4] && stated[4] != '\n') {
        best = stated[4];
        memset(text, ' ', strcspn(text, "\n"));
        return best;
    }
    int most = 0;
    for (const char *mark = "\t;,|"; *mark; mark++) {
        int weight = weigh_delimiter(text, *mark);
        if (weight > most)
            best = *mark;
        most = MAX(most, weight);
    }
    return best;
}

struct cursor {
    char *at;
    char delimiter;
    size_t line;
};

/* Spreadsheets' no-break spaces go too. */
static char *trim(char *cell)
{
    while (isspace((unsigned char)*cell) || string_after(cell, "\xc2\xa0"))
        cell += *cell == '\xc2' ? 2 : 1;
    for (char *end = cell + strlen(cell); end > cell; *end = '\0') {
        if (end - cell >= 2 && string_equal(end - 2, "\xc2\xa0"))
            end -= 2;
        else if (isspace((unsigned char)end[-1]))
            end--;
        else
            break;
    }
    return cell;
}

/* Leaves the cursor after what ended the cell, and gives that. */
static enum status cut_cell(struct cursor *cursor, const char **cell, char *ending,
                            struct error *err)
{
    char *start = cursor->at + strspn(cursor->at, " "), *from = start, *to = start;
    size_t first_line = cursor->line;
    if (*from == '"') {
        for (from++; *from != '"' || *++from == '"'; *to++ = *from++) {
            if (!*from)
                return error_set(err, ERR_INPUT, "line %zu: a quote is never closed", first_line);
            cursor->line += *from == '\n';
        }
        char next = from[strspn(from, " ")];
        if (cursor->line > first_line && next && next != '\n' && next != cursor->delimiter)
            return error_set(
                err, ERR_INPUT,
                "line %zu: a quote is not closed until the middle of a cell on line %zu",
                first_line, cursor->line);
    }
    while (*from && *from != '\n' && *from != cursor->delimiter)
        *to++ = *from++;
    *ending = *from;
    *to = '\0';
    *cell = trim(start);
    cursor->at = from + (*ending != '\0');
    return STATUS_OK;
}

static enum status cut_row(struct cursor *cursor, struct sheet *sheet, struct error *err)
{
    struct sheet_row row = {sheet->cell_count, cursor->line};
    char ending = cursor->delimiter;
    for (int column = 0; ending == cursor->delimiter; column++) {
        if (column == SHEET_MOST_COLUMNS)
            return error_set(err, ERR_INPUT, "line %zu: more than the limit of %d columns",
                             row.line, SHEET_MOST_COLUMNS);
        if (!memory_reserve(&sheet->cells, &sheet->cell_capacity, sheet->cell_count + 1,
                            sizeof *sheet->cells))
            return error_memory(err);
        TRY(cut_cell(cursor, &sheet->cells[sheet->cell_count], &ending, err));
        if (*sheet->cells[sheet->cell_count++])
            row.count = column + 1;
        row.width++;
    }
    sheet->cell_count = row.first + (size_t)row.count;
    if (row.count == 0)
        return STATUS_OK;
    if (!memory_reserve(&sheet->rows, &sheet->row_capacity, sheet->row_count + 1, sizeof row))
        return error_memory(err);
    sheet->rows[sheet->row_count++] = row;
    return STATUS_OK;
}

enum status sheet_parse_by(char *text, char delimiter, struct sheet *sheet, struct error *err)
{
    *sheet = (struct sheet){.delimiter = delimiter};
    for (struct cursor cursor = {text, delimiter, 1}; text && *cursor.at; cursor.line++)
        TRY(cut_row(&cursor, sheet, err));
    return STATUS_OK;
}

enum status sheet_parse(char *text, struct sheet *sheet, struct error *err)
{
    return sheet_parse_by(text, (char)(text ? find_delimiter(text) : ','), sheet, err);
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->cells);
    free(sheet->rows);
    pool_free(&sheet->pool);
    *sheet = (struct sheet){0};
}
