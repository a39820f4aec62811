/* Changing a table of fixes. The lines that no decision concerns are copied as they are. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "data/fixes_table.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct change {
    struct text before, after;
    struct fixes known;
    struct fixes_table table;
    const struct fix *fixes;
    int count;
    const char **files;       /* of those, made tidy */
    struct dictionary latest; /* for each file, the last of them */
    bool *is_written;
    const char *rest; /* of `before`, which is yet to be copied */
    size_t line;      /* at which that begins */
};

static enum status index_fixes(struct change *change, struct error *err)
{
    struct pool *pool = &change->known.pool;
    change->files = pool_alloc(pool, (size_t)change->count, sizeof *change->files);
    change->is_written = pool_alloc(pool, (size_t)change->count, sizeof *change->is_written);
    for (int i = change->count - 1; i >= 0; i--) {
        const struct fix *fix = &change->fixes[i];
        char *file = pool_string(pool, fix->file);
        if (!file || !change->files || !change->is_written)
            return error_memory(err);
        if (!*fixes_tidy_file(file) || (fix->action == FIX_RELABEL && !*fix->label))
            return error_set(err, ERR_INPUT, "a file or a class with no name cannot be recorded");
        change->files[i] = file;
        change->is_written[i] = dictionary_find(&change->latest, file) >= 0;
        if (!change->is_written[i])
            TRY(dictionary_add(&change->latest, file, i, err));
    }
    return STATUS_OK;
}

static void add_quoted(struct text *text, const char *cell)
{
    text_add(text, "\"");
    for (const char *at = cell; *at; at++)
        text_append(text, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    text_add(text, "\"");
}

static void add_name(struct change *change, const char *name)
{
    struct text cell = {0};
    fixes_add_name(&cell, name);
    const char *spelled = text_string(&cell);
    bool needs_quotes = *spelled != '"' && strchr(spelled, change->table.sheet.delimiter);
    (needs_quotes ? add_quoted : text_add)(&change->after, spelled);
    change->after.failed |= cell.failed;
    text_free(&cell);
}

/* What the user has written. Of the header, which stands for a new row, there is nothing. */
static const char *own_cell(const struct fixes_table *table, size_t row, int column)
{
    for (int heading = 0; heading < FIXES_COLUMN_COUNT; heading++)
        if (column == table->columns[heading])
            return "";
    return row == table->header ? "" : sheet_cell(&table->sheet, row, column);
}

/* A decision that is taken back leaves its row only if the user has written in that. */
static void write_row(struct change *change, int place, size_t row)
{
    const struct fix *fix = &change->fixes[place];
    const struct sheet *sheet = &change->table.sheet;
    const int *columns = change->table.columns;
    int width = MAX(MAX(sheet->rows[change->table.header].count, sheet->rows[row].count),
                    columns[FIXES_LABEL] + 1);
    bool is_needed = fix->action != FIX_NONE;
    for (int column = 0; column < width; column++)
        is_needed |= *own_cell(&change->table, row, column) != '\0';
    change->is_written[place] = true;
    for (int column = 0; is_needed && column < width; column++) {
        const char *cell = own_cell(&change->table, row, column);
        if (column == columns[FIXES_FILE])
            add_name(change, change->files[place]);
        else if (column == columns[FIXES_ACTION] && fix->action != FIX_NONE)
            text_add(&change->after, fix_action_names[fix->action]);
        else if (column == columns[FIXES_LABEL] && fix->action == FIX_RELABEL)
            add_name(change, fix->label);
        else if (strpbrk(cell, (char[]){'"', '\n', sheet->delimiter, '\0'}))
            add_quoted(&change->after, cell);
        else
            text_add(&change->after, cell);
        text_append(&change->after, column + 1 < width ? &sheet->delimiter : "\n", 1);
    }
}

/* Moves on to where a row begins, or past the last to the end. */
static void pass_to(struct change *change, size_t row, bool copies)
{
    const struct sheet *sheet = &change->table.sheet;
    const char *start = change->rest;
    for (; *change->rest && (row == sheet->row_count || change->line < sheet->rows[row].line);
         change->line++) {
        change->rest = strchrnul(change->rest, '\n');
        change->rest += *change->rest == '\n';
    }
    if (copies && change->rest > start) {
        text_append(&change->after, start, (size_t)(change->rest - start));
        text_add(&change->after, change->rest[-1] == '\n' ? "" : "\n");
    }
}

/* It goes beyond every cell that there is. */
static void add_label_column(struct change *change)
{
    const struct sheet *sheet = &change->table.sheet;
    int *label = &change->table.columns[FIXES_LABEL];
    size_t header = change->table.header;
    for (size_t row = header; row < sheet->row_count; row++)
        *label = MAX(*label, sheet->rows[row].count);
    pass_to(change, header, true);
    pass_to(change, header + 1, false);
    for (int column = 0; column < *label; column++) {
        add_quoted(&change->after, sheet_cell(sheet, header, column));
        text_append(&change->after, &sheet->delimiter, 1);
    }
    text_printf(&change->after, "%s\n", fixes_headings[FIXES_LABEL]);
}

static enum status parse(struct change *change, struct error *err)
{
    TRY(fixes_parse(&change->before, &change->table, &change->known, err));
    if (change->table.sheet.row_count > 0)
        return STATUS_OK;
    sheet_free(&change->table.sheet);
    text_clear(&change->before);
    text_add(&change->before, "file,action,label\n");
    TRY(text_check(&change->before, err));
    return fixes_parse(&change->before, &change->table, &change->known, err);
}

static enum status compose(struct change *change, struct error *err)
{
    const struct fixes_table *table = &change->table;
    TRY(parse(change, err));
    TRY(index_fixes(change, err));
    change->rest = change->before.data;
    change->line = 1;
    for (int i = 0; i < change->count && table->columns[FIXES_LABEL] < 0; i++)
        if (change->fixes[i].action == FIX_RELABEL)
            add_label_column(change);
    for (size_t row = table->header + 1; row < table->sheet.row_count; row++) {
        int place = dictionary_find(&change->latest, table->files[row]);
        if (place >= 0) {
            pass_to(change, row, true);
            pass_to(change, row + 1, false);
            write_row(change, place, row);
        }
    }
    pass_to(change, table->sheet.row_count, true);
    for (int i = 0; i < change->count; i++)
        if (!change->is_written[i])
            write_row(change, i, table->header);
    return text_check(&change->after, err);
}

/* A spreadsheet's mark and ends of lines stay, and so do the file's permissions. */
static enum status rewrite(struct change *change, const char *path, const struct stat *old,
                           struct error *err)
{
    const char *before = text_string(&change->before);
    const char *mark = string_after(before, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    const char *ending = strstr(before, "\r\n") ? "\r\n" : "\n";
    if (compose(change, err) != STATUS_OK)
        return error_prefix(err, "%s", path);
    struct text *bytes = &change->before;
    text_clear(bytes);
    text_add(bytes, mark);
    for (const char *line = change->after.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        text_append(bytes, line, (size_t)(end - line));
        text_add(bytes, ending);
    }
    TRY(text_check(bytes, err));
    if (bytes->length > FIXES_MOST_BYTES)
        return error_set(err, ERR_INPUT, "%s: it would pass the limit of %d MB", path,
                         FIXES_MOST_BYTES / 1000000);
    struct path target;
    struct durable_file file;
    if (!realpath(path, target.text))
        return error_system(err, ERR_IO, "%s: cannot write", path);
    TRY(durable_begin_shared(&file, target.text, err));
    bool has_group = fchown(file.fd, (uid_t)-1, old->st_gid) == 0;
    fchmod(file.fd, old->st_mode & (has_group ? 0777 : 0747));
    durable_write(&file, bytes->data, bytes->length);
    return durable_commit(&file, err);
}

/* The holder of the lock replaces the file, and so those who have waited must lock the new one. A
 * file system that has no locks goes without. */
static enum status open_locked(const char *path, int *fd, struct stat *locked, struct error *err)
{
    for (struct stat named;; close(*fd)) {
        *fd = open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
        if (*fd < 0 || fstat(*fd, locked) != 0)
            return error_system(err, ERR_IO, "%s: cannot write", path);
        if (!S_ISREG(locked->st_mode))
            return error_set(err, ERR_INPUT, "%s: not a regular file", path);
        if ((flock(*fd, LOCK_EX) == 0 || errno != EINTR) && stat(path, &named) == 0 &&
            named.st_dev == locked->st_dev && named.st_ino == locked->st_ino)
            return STATUS_OK;
    }
}

enum status fixes_record(const char *path, const struct fix *fixes, int count, struct error *err)
{
    struct change change = {.fixes = fixes, .count = count};
    struct stat old;
    int fd;
    enum status status = open_locked(path, &fd, &old, err);
    if (status == STATUS_OK)
        status = file_read_open(fd, path, FIXES_MOST_BYTES, &change.before, err);
    if (status == STATUS_OK)
        status = rewrite(&change, path, &old, err);
    if (fd >= 0)
        close(fd);
    text_free(&change.before);
    text_free(&change.after);
    sheet_free(&change.table.sheet);
    fixes_free(&change.known);
    dictionary_free(&change.latest);
    return status;
}
