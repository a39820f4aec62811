#include "cli/predict/table.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/file_hash.h"
#include "base/strings.h"

#define HEADINGS "file,label,probability"

/* A table in which the user has corrected a label is theirs, and still looks like ours. CSV has no
 * room for a checksum, so that lies in a hidden file beside it. */
static struct path checksum_file(const char *path)
{
    return path_join(path_folder(path).text, path_format(".%s.stoker", path_name(path)).text);
}

static bool find_checksum(const char *path, struct text *checksum)
{
    uint64_t contents;
    if (file_hash(path, &contents, &(struct error){0}) != STATUS_OK)
        return false;
    text_printf(checksum, "%016" PRIx64 "\n", contents);
    return !checksum->failed;
}

/* If this fails, the table is merely never written over. */
static void save_checksum(const char *path)
{
    struct text checksum = {0};
    if (find_checksum(path, &checksum))
        durable_save_shared(checksum_file(path).text, &checksum, &(struct error){0});
    text_free(&checksum);
}

static bool is_as_written(const char *path)
{
    struct text checksum = {0};
    bool is = find_checksum(path, &checksum) &&
              file_has_at(checksum_file(path).text, 0, checksum.data, checksum.length);
    text_free(&checksum);
    return is;
}

static enum status check_replaceable(const char *path, struct error *err)
{
    if (!file_has_at(path, 0, HEADINGS, strlen(HEADINGS)))
        return file_check_replaceable(path, false, err);
    if (is_as_written(path))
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
    save_checksum(table->file.path.text);
    return STATUS_OK;
}

void table_close(struct table *table)
{
    if (table->is_open)
        durable_abandon(&table->file);
    text_free(&table->row);
    *table = (struct table){0};
}
