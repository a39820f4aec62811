#include "cli/predict/table.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/file_hash.h"
#include "base/strings.h"

#define HEADINGS "file,label,probability"

/* Once the user has corrected a label in it, the table is theirs, and it still looks like ours. CSV
 * has no room for a checksum, so that is kept as the nanoseconds of its time of change, which any
 * edit replaces. Where a file system drops those, the table is merely never written over. */
static long seal_of(const char *path)
{
    uint64_t contents;
    return file_hash(path, &contents, &(struct error){0}) == STATUS_OK
               ? (long)(1 + contents % 999999999)
               : -1;
}

static void seal(const char *path)
{
    struct timespec now, times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = seal_of(path)}};
    clock_gettime(CLOCK_REALTIME, &now);
    times[1].tv_sec = now.tv_sec - (times[1].tv_nsec > now.tv_nsec);
    utimensat(AT_FDCWD, path, times, 0);
}

static enum status check_replaceable(const char *path, struct error *err)
{
    struct stat info;
    if (lstat(path, &info) != 0 || !file_has_at(path, 0, HEADINGS, strlen(HEADINGS)))
        return file_check_replaceable(path, false, err);
    if (info.st_mtim.tv_nsec == seal_of(path))
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "%s: it exists, and may hold labels that you have corrected; choose another "
                     "name, or delete it",
                     path);
}

enum status table_check_output(const char *path, struct error *err)
{
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".csv") != 0)
        return error_set(err, ERR_INPUT,
                         "-o %s: a table's name must end in .csv; --features LAYER and -o "
                         "FILE.npy go together",
                         path);
    if (!path_is_folder(path_folder(path).text))
        return error_set(err, ERR_INPUT, "-o %s: there is no folder %s", path,
                         path_folder(path).text);
    return check_replaceable(path, err);
}

static enum status end_row(struct table *table, struct error *err)
{
    text_add(&table->row, "\n");
    TRY(text_check(&table->row, err));
    durable_write(&table->file, table->row.data, table->row.length);
    text_clear(&table->row);
    if (table->file.failure.status != STATUS_OK)
        *err = table->file.failure;
    return table->file.failure.status;
}

enum status table_begin(struct table *table, const char *path, const struct saved_model *saved,
                        int shown, struct error *err)
{
    *table = (struct table){.is_here = file_is_same(path_folder(path).text, ".")};
    TRY(durable_begin_shared(&table->file, path, err));
    table->is_open = true;
    text_add(&table->row, HEADINGS);
    for (int rank = 2; rank <= shown; rank++)
        text_printf(&table->row, ",label_%d,probability_%d", rank, rank);
    text_add(&table->row, verdict_is_multiple(saved) ? ",labels" : "");
    return end_row(table, err);
}

/* "./" keeps a name from being trimmed, or taken for a formula, and it is still the same path. */
static struct path name_in(const struct table *table, const char *file)
{
    if (*file == '/' || (table->is_here && !strchr("=+-@ ", *file)))
        return path_format("%s", file);
    struct path from_here = path_format("./%s", file);
    return table->is_here ? from_here : path_resolve(NULL, from_here.text);
}

static void add_affirmed(struct text *row, const struct verdict *verdict)
{
    struct text labels = {0};
    for (int c = 0; c < verdict->saved->model->classes; c++)
        if (verdict_affirms(verdict, c))
            text_add_item(&labels, ";", verdict->saved->classes[c]);
    text_add(row, ",");
    text_add_cell(row, text_string(&labels));
    row->failed |= labels.failed;
    text_free(&labels);
}

enum status table_add(struct table *table, const struct verdict *verdict, struct error *err)
{
    text_add_cell(&table->row, name_in(table, verdict->file).text);
    for (int i = 0; i < verdict->shown; i++) {
        text_add(&table->row, ",");
        text_add_cell(&table->row, verdict->guesses[i].label);
        text_printf(&table->row, ",%.6g", verdict->guesses[i].probability);
    }
    if (verdict_is_multiple(verdict->saved))
        add_affirmed(&table->row, verdict);
    table->rows++;
    return end_row(table, err);
}

/* The user may have been at work on the earlier table meanwhile. */
enum status table_commit(struct table *table, struct error *err)
{
    TRY(check_replaceable(table->file.path.text, err));
    table->is_open = false;
    TRY(durable_commit(&table->file, err));
    seal(table->file.path.text);
    return STATUS_OK;
}

void table_close(struct table *table)
{
    if (table->is_open)
        durable_abandon(&table->file);
    text_free(&table->row);
    *table = (struct table){0};
}
