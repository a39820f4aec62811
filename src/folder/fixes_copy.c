#include "folder/fixes_copy.h"

#include <string.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "data/fixes.h"
#include "folder/folder.h"

enum { MOST_HOPS = 8 };

static bool holds(const char *path, const char *contents)
{
    struct text text = {0};
    struct error err;
    uint64_t size;
    int fd;
    if (file_open(path, &fd, &size, &err) != STATUS_OK)
        return false;
    bool is_same = size == strlen(contents) &&
                   file_read_open(fd, path, size, &text, &err) == STATUS_OK &&
                   string_equal(text_string(&text), contents);
    close(fd);
    text_free(&text);
    return is_same;
}

/* A start that was cut short may have left one. */
enum status fixes_copy_write(const char *folder, const struct data_spec *data, struct error *err)
{
    struct path path = path_join(folder, FOLDER_FIXES);
    if (!data->fixes)
        return STATUS_OK;
    if (path_exists(path.text) &&
        (file_is_same(path.text, data->fixes) || !holds(path.text, data->fixes_text)))
        return error_set(err, ERR_INPUT,
                         "%s: it holds " FOLDER_FIXES " already; choose another --out", folder);
    struct durable_file file;
    TRY(durable_begin(&file, path.text, err));
    durable_write(&file, data->fixes_text, strlen(data->fixes_text));
    return durable_commit(&file, err);
}

enum status fixes_copy_read(const char *folder, struct experiment *experiment, struct error *err)
{
    struct data_spec *data = &experiment->data;
    struct path path = path_join(folder, FOLDER_FIXES);
    if (!data->fixes)
        return STATUS_OK;
    if (!path_exists(path.text))
        return error_set(err, ERR_INPUT, "%s: it is missing; it was a copy of %s", path.text,
                         data->fixes);
    return fixes_load(path.text, experiment->pool, &data->fixes_text, err);
}

/* A user's own file may be named as a run's is. */
bool fixes_copy_is_beside(const char *file)
{
    struct path folder = path_folder(file);
    return string_equal(path_name(file), FOLDER_STUDY)
               ? folder_is_study(folder.text)
               : string_equal(path_name(file), FOLDER_EXPERIMENT) &&
                     path_exists(path_join(folder.text, FOLDER_SEEN).text);
}

void fixes_copy_warn(const struct data_spec *data, const char *owner, struct text *warnings)
{
    if (data->fixes && path_exists(data->fixes) && !holds(data->fixes, data->fixes_text))
        text_add_line(
            warnings,
            "%s has changed, and this %s still uses its own copy; only a new %s uses the changes",
            data->fixes, owner, owner);
}

/* Empty if the folder's experiment names no table, or it is no run or study. */
static struct path named_by(const char *folder)
{
    struct path file =
        path_join(folder, folder_is_study(folder) ? FOLDER_STUDY : FOLDER_EXPERIMENT);
    struct experiment *experiment = NULL;
    bool has_table = fixes_copy_is_beside(file.text) &&
                     experiment_load(file.text, &experiment, &(struct error){0}) == STATUS_OK &&
                     experiment->data.fixes;
    struct path table = path_format("%s", has_table ? experiment->data.fixes : "");
    experiment_free(experiment);
    return table;
}

bool fixes_copy_is_one(const char *table)
{
    return string_equal(path_name(table), FOLDER_FIXES) && *named_by(path_folder(table).text).text;
}

/* One run may have been given another's copy. On another machine, there may be no such folder. */
struct path fixes_copy_find_original(const char *run)
{
    struct path table = named_by(run), usual = path_resolve(NULL, FIXES_USUAL_FILE);
    for (int hops = 0; hops < MOST_HOPS; hops++) {
        if (!*table.text || !path_is_folder(path_folder(table.text).text))
            table = usual;
        if (!fixes_copy_is_one(table.text))
            return table;
        table = named_by(path_folder(table.text).text);
    }
    return path_resolve(NULL, "new-" FIXES_USUAL_FILE);
}
