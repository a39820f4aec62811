#include "cli/runs/tabular.h"

#include <assert.h>
#include <string.h>

#include "base/path.h"
#include "base/strings.h"
#include "base/unicode.h"

enum { GAP = 2, REMARK_INDENT = 3 };

void tabular_add(struct tabular *table, const char *format, ...)
{
    assert(table->alignments[table->column] && table->column < TABULAR_MOST_COLUMNS);
    struct path cell;
    va_list arguments;
    va_start(arguments, format);
    string_vformat(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    size_t start = table->cells.length;
    text_add_printable(&table->cells, cell.text);
    int width = unicode_width(text_string(&table->cells) + start, table->cells.length - start);
    table->widths[table->column] = MAX(table->widths[table->column], width);
    table->is_used[table->column++] |= table->row > 0 && width > 0;
    text_add(&table->cells, "\t");
}

void tabular_end_row(struct tabular *table, const char *remark)
{
    assert(!table->alignments[table->column]);
    text_add_line(&table->cells, "%s", remark);
    table->column = 0;
    table->row++;
}

void tabular_finish(struct tabular *table, struct text *text)
{
    text->failed |= table->cells.failed;
    for (char *rest = table->cells.data; !text->failed && rest && *rest;) {
        int owed = 0; /* of spaces, which no line ends in */
        for (int column = 0; table->alignments[column]; column++) {
            const char *cell = strsep(&rest, "\t");
            if (!table->is_used[column])
                continue;
            int room = table->widths[column] - unicode_width(cell, strlen(cell)),
                before = table->alignments[column] == '>' ? room : 0;
            owed += before;
            if (*cell)
                text_printf(text, "%*s%s", owed, "", cell);
            owed = (*cell ? 0 : owed) + room - before + GAP;
        }
        text_add(text, "\n");
        tabular_add_prose(text, REMARK_INDENT, strsep(&rest, "\n"));
    }
    text_free(&table->cells);
}

void tabular_add_prose(struct text *text, int indent, const char *words)
{
    struct text printable = {0};
    text_add_printable(&printable, words);
    int column = 0;
    for (const char *word = text_string(&printable); *(word += strspn(word, " "));) {
        size_t length = strcspn(word, " ");
        int width = unicode_width(word, length);
        if (column > 0 && column + 1 + width > TABULAR_WIDTH) {
            text_add(text, "\n");
            column = 0;
        }
        int spaces = column > 0 ? 1 : indent;
        text_printf(text, "%*s%.*s", spaces, "", (int)length, word);
        column += spaces + width;
        word += length;
    }
    text_add(text, column > 0 ? "\n" : "");
    text->failed |= printable.failed;
    text_free(&printable);
}
