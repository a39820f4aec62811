#include "folder/run_engines.h"

#include "base/durable.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "folder/folder.h"

enum { MOST_BYTES = 10000000 };

enum status run_engines_read(const char *folder, struct experiment *experiment, struct error *err)
{
    struct path path = path_join(folder, FOLDER_ENGINES);
    struct json *record;
    if (!path_exists(path.text))
        return STATUS_OK;
    if (json_read_file(path.text, MOST_BYTES, JSON_RELAXED, &record, err) != STATUS_OK) {
        struct error cause = *err;
        return error_set(
            err, cause.status,
            "%.800s; if it is deleted, the GPU's algorithms (engines) are chosen again",
            cause.message);
    }
    experiment->runtime.engines = json_to_pool(record, experiment->pool);
    json_free(record);
    return experiment->runtime.engines ? STATUS_OK : error_memory(err);
}

enum status run_engines_write(const char *folder, const struct text *record, struct error *err)
{
    struct path path = path_join(folder, FOLDER_ENGINES);
    TRY(text_check(record, err));
    if (record->length == 0 || file_has_at(path.text, 0, record->data, record->length))
        return STATUS_OK;
    return durable_save(path.text, record, err);
}
