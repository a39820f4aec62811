/* Reading a table of fixes, and how names are spelled in one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/path.h"
#include "base/strings.h"
#include "data/fixes_table.h"

const char *const fix_action_names[] = {"relabel", "drop", "keep", NULL};
const char *const fixes_headings[] = {"file", "action", "label", NULL};

/* Whether the byte at `at` would be lost or misread. text_add_cell() spells the rest that would. */
static bool is_fragile(const char *name, const char *at)
{
    bool is_first = at == name;
    if (*at == ' ')
        return is_first || !at[1];
    if (string_after(at, "\xc2\xa0"))
        return is_first || !at[2];
    return *at == '\\' || (*at == '\'' && is_first) || string_after(at, "\xef\xbb\xbf");
}

void fixes_add_name(struct text *text, const char *name)
{
    struct text spelled = {0};
    for (const char *at = name; *at; at++) {
        if (is_fragile(name, at))
            text_printf(&spelled, "\\x%02x", (unsigned char)*at);
        else
            text_append(&spelled, at, 1);
    }
    text_add_cell(text, text_string(&spelled));
    text->failed |= spelled.failed;
    text_free(&spelled);
}

/* The byte that \xNN stands for, if it is one that is ever spelled so, and otherwise 0. */
static char spelled_byte(const char *at)
{
    if (!string_after(at, "\\x") || strspn(at + 2, "0123456789abcdef") < 2)
        return 0;
    int byte = (int)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
    return (char)(byte <= ' ' || byte >= 0x7f || byte == '\\' || byte == '\'' ? byte : 0);
}

/* In place. Where some backslash spells no byte, none does, and each is read as `backslash`. */
static char *read_name(char *name, char backslash)
{
    name += name[0] == '\'' && name[1] && strchr("=+-@", name[1]);
    char *first = strchr(name, '\\'), *to = first;
    if (!first)
        return name;
    bool is_spelled = true;
    for (const char *at = first; at; at = strchr(at + 1, '\\'))
        is_spelled &= spelled_byte(at) != 0;
    for (const char *from = first; *from; to++) {
        char byte = *from != '\\' ? *from : is_spelled ? spelled_byte(from) : backslash;
        from += *from == '\\' && is_spelled ? 4 : 1;
        *to = byte;
    }
    *to = '\0';
    return name;
}

char *fixes_tidy_file(char *file)
{
    char *to = file;
    for (const char *from = file; *from;) {
        bool begins_part = to == file || to[-1] == '/';
        if (begins_part && from[0] == '.' && from[1] == '/')
            from += 1 + strspn(from + 1, "/");
        else if (to > file && to[-1] == '/' && *from == '/')
            from++;
        else
            *to++ = *from++;
    }
    *to = '\0';
    return file;
}

static int find_word(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

/* The first row that has the two headings that are needed; or the count of rows. */
static size_t find_header(const struct sheet *sheet)
{
    for (size_t row = 0; row < sheet->row_count; row++) {
        bool has[FIXES_COLUMN_COUNT + 1] = {0};
        for (int column = 0; column < sheet->rows[row].count; column++)
            has[1 + find_word(fixes_headings, sheet_cell(sheet, row, column))] = true;
        if (has[1 + FIXES_FILE] && has[1 + FIXES_ACTION])
            return row;
    }
    return sheet->row_count;
}

/* The delimiter is the one that gives the earliest header, so that no new row can change it. */
static enum status cut(const char *text, struct fixes_table *table, struct pool *pool,
                       struct error *err)
{
    size_t earliest = SIZE_MAX; /* line */
    enum status status = STATUS_OK;
    for (const char *mark = ",;\t|"; *mark && earliest > 1 && status != ERR_MEMORY; mark++) {
        struct sheet sheet = {0};
        struct error failure;
        char *cells = pool_string(pool, text);
        enum status own =
            cells ? sheet_parse_by(cells, *mark, &sheet, &failure) : error_memory(&failure);
        size_t header = find_header(&sheet);
        size_t line = header < sheet.row_count ? sheet.rows[header].line : SIZE_MAX;
        bool is_taken = line < earliest || own == ERR_MEMORY || *mark == ',';
        sheet_free(is_taken ? &table->sheet : &sheet);
        if (!is_taken)
            continue;
        table->sheet = sheet;
        table->header = line == SIZE_MAX ? 0 : header;
        earliest = line;
        if ((status = own) != STATUS_OK)
            *err = failure;
    }
    return status;
}

static enum status find_columns(struct fixes_table *table, struct error *err)
{
    const struct sheet_row *header = &table->sheet.rows[table->header];
    for (int column = 0; column < header->count; column++) {
        int heading = find_word(fixes_headings, sheet_cell(&table->sheet, table->header, column));
        if (heading >= 0 && table->columns[heading] >= 0)
            return error_set(err, ERR_INPUT, "two columns are named %s", fixes_headings[heading]);
        if (heading >= 0)
            table->columns[heading] = column;
    }
    for (int heading = FIXES_FILE; heading <= FIXES_ACTION; heading++)
        if (table->columns[heading] < 0)
            return error_set(err, ERR_INPUT,
                             "it has no column named %s, and so is not a table of fixes, which "
                             "begins with the line file,action,label",
                             fixes_headings[heading]);
    return STATUS_OK;
}

bool fixes_agree(const struct fix *a, const struct fix *b)
{
    return a->action == b->action && (a->action != FIX_RELABEL || string_equal(a->label, b->label));
}

static enum status add(struct fixes *fixes, struct fix fix, struct error *err)
{
    const struct fix *first = fixes_find(fixes, fix.file);
    if (first && !fixes_agree(first, &fix))
        return error_set(err, ERR_INPUT, "it disagrees with line %zu about %s; delete one of them",
                         first->line, fix.file);
    if (first)
        return STATUS_OK;
    if (!memory_reserve(&fixes->items, &fixes->capacity, fixes->count + 1, sizeof fix))
        return error_memory(err);
    fixes->items[fixes->count] = fix;
    return dictionary_add(&fixes->places, fix.file, (int)fixes->count++, err);
}

/* A row with neither an action nor a label is yet to be decided. */
static enum status take_row(struct fixes_table *table, size_t row, struct fixes *fixes,
                            struct error *err)
{
    const struct sheet *sheet = &table->sheet;
    char *file = pool_string(&fixes->pool, sheet_cell(sheet, row, table->columns[FIXES_FILE]));
    const char *word = sheet_cell(sheet, row, table->columns[FIXES_ACTION]);
    const char *label = sheet_cell(sheet, row, table->columns[FIXES_LABEL]);
    if (!file)
        return error_memory(err);
    file = fixes_tidy_file(read_name(file, '/'));
    table->files[row] = file;
    if (!*word && !*label)
        return STATUS_OK;
    int action = find_word(fix_action_names, word);
    if (action < 0)
        return error_set(err, ERR_INPUT, "the action is \"%s\", and must be relabel, drop or keep",
                         word);
    if (!*file)
        return error_set(err, ERR_INPUT, "it names no file to %s", fix_action_names[action]);
    struct fix fix = {file, (enum fix_action)action, NULL, sheet->rows[row].line};
    if (action != FIX_RELABEL)
        return add(fixes, fix, err);
    if (!*label)
        return error_set(err, ERR_INPUT, "it has no label to relabel %s with", file);
    if (sheet->rows[row].count > sheet->rows[table->header].count &&
        table->columns[FIXES_LABEL] == sheet->rows[table->header].count - 1)
        return error_set(err, ERR_INPUT,
                         "it has more cells than the header; put quotes around a label that "
                         "holds \"%c\"",
                         sheet->delimiter);
    char *copy = pool_string(&fixes->pool, label);
    if (!copy)
        return error_memory(err);
    fix.label = read_name(copy, '\\');
    return add(fixes, fix, err);
}

enum status fixes_parse(struct text *text, struct fixes_table *table, struct fixes *fixes,
                        struct error *err)
{
    *table = (struct fixes_table){.columns = {-1, -1, -1}};
    TRY(encoding_decode(text, NULL, "", err));
    TRY(cut(text_string(text), table, &fixes->pool, err));
    if (table->sheet.row_count == 0)
        return STATUS_OK;
    if (!(table->files = pool_alloc(&fixes->pool, table->sheet.row_count, sizeof *table->files)))
        return error_memory(err);
    for (size_t row = table->header; row < table->sheet.row_count; row++)
        if ((row == table->header ? find_columns(table, err) : take_row(table, row, fixes, err)) !=
            STATUS_OK)
            return error_prefix(err, "line %zu", table->sheet.rows[row].line);
    return STATUS_OK;
}

static enum status decode(struct text *text, struct fixes *fixes, struct error *err)
{
    struct fixes_table table;
    enum status status = fixes_parse(text, &table, fixes, err);
    sheet_free(&table.sheet);
    return status;
}

/* `bytes` may be NULL, and then so may `pool`. */
static enum status read_file(const char *path, struct fixes *fixes, struct pool *pool,
                             const char **bytes, struct error *err)
{
    struct text text = {0};
    enum status status = file_read(path, FIXES_MOST_BYTES, &text, err);
    if (status == STATUS_OK && bytes && !(*bytes = pool_string(pool, text_string(&text))))
        status = error_memory(err);
    if (status == STATUS_OK && decode(&text, fixes, err) != STATUS_OK)
        status = error_prefix(err, "%s", path);
    text_free(&text);
    return status;
}

enum status fixes_read(const char *path, struct fixes *fixes, struct error *err)
{
    *fixes = (struct fixes){0};
    return path_exists(path) ? read_file(path, fixes, NULL, NULL, err) : STATUS_OK;
}

enum status fixes_load(const char *path, struct pool *pool, const char **text, struct error *err)
{
    struct fixes fixes = {0};
    enum status status = read_file(path, &fixes, pool, text, err);
    fixes_free(&fixes);
    if (status != STATUS_OK)
        *text = NULL;
    return status;
}

enum status fixes_from_text(const char *text, struct fixes *fixes, struct error *err)
{
    struct text copy = {0};
    *fixes = (struct fixes){0};
    text_add(&copy, text);
    enum status status = copy.failed ? error_memory(err) : decode(&copy, fixes, err);
    text_free(&copy);
    return status;
}

/* Its whole lines, among the first few thousand bytes. */
static void read_head(const char *path, struct text *head)
{
    char bytes[4096];
    struct error err;
    uint64_t size;
    int fd;
    if (file_open(path, &fd, &size, &err) != STATUS_OK)
        return;
    size_t count = MIN(size, sizeof bytes);
    if (file_read_at(fd, path, 0, bytes, count, &err) == STATUS_OK) {
        while (count > 0 && count < size && bytes[count - 1] != '\n')
            count--;
        text_append(head, bytes, count);
    }
    close(fd);
}

/* Labels may be actions too, and even be drop and keep; but they then need no column of labels. */
bool fixes_recognise(const char *path)
{
    struct text head = {0};
    struct fixes fixes = {0};
    struct fixes_table table;
    read_head(path, &head);
    bool is_sound = fixes_parse(&head, &table, &fixes, &(struct error){0}) == STATUS_OK;
    bool is = table.sheet.row_count == 0
                  ? string_equal(path_name(path), FIXES_USUAL_FILE)
                  : table.columns[FIXES_FILE] >= 0 && table.columns[FIXES_ACTION] >= 0 &&
                        (string_equal(path_name(path), FIXES_USUAL_FILE) ||
                         (fixes.count > 0 && strcasestr(path_name(path), "fix")) ||
                         (is_sound && table.columns[FIXES_LABEL] >= 0 &&
                          (fixes.count > 0 || table.sheet.row_count == table.header + 1)));
    sheet_free(&table.sheet);
    fixes_free(&fixes);
    text_free(&head);
    return is;
}

void fixes_free(struct fixes *fixes)
{
    free(fixes->items);
    dictionary_free(&fixes->places);
    pool_free(&fixes->pool);
    *fixes = (struct fixes){0};
}

const struct fix *fixes_find(const struct fixes *fixes, const char *file)
{
    int place = dictionary_find(&fixes->places, file);
    return place < 0 ? NULL : &fixes->items[place];
}
