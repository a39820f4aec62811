#include "folder/run_classes.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"

static enum status take_names(const struct json *array, const char *run,
                              struct experiment *experiment, struct error *err)
{
    struct begun_run begun = {run ? pool_string(experiment->pool, run) : NULL};
    const char **names = pool_alloc(experiment->pool, (size_t)json_size(array), sizeof *names);
    if (!(begun.classes.items = names) || (run && !begun.run))
        return error_memory(err);
    for (const struct json *name = array->child; name; name = name->next) {
        if (!json_is(name, JSON_STRING))
            return error_set(err, ERR_INPUT, "a class has no name");
        if (!(names[begun.classes.count++] = pool_string(experiment->pool, name->text)))
            return error_memory(err);
    }
    experiment->data.begun = begun;
    return STATUS_OK;
}

enum status run_classes_read(const char *json, const char *run, struct experiment *experiment,
                             struct error *err)
{
    struct json *array;
    TRY(json_parse(json, strlen(json), JSON_STRICT, &array, err));
    enum status status = take_names(array, run, experiment, err);
    json_free(array);
    return status;
}

void run_classes_write(const struct experiment *experiment, struct text *json)
{
    const struct begun_run *begun = &experiment->data.begun;
    json_put_strings(&(struct json_writer){json}, NULL, begun->classes.items, begun->classes.count);
}

/* Damage to a header must not be taken for a change in the data, so the whole file is checked. */
static enum status recall_from(const char *run, int64_t step, struct experiment *experiment,
                               struct error *err)
{
    struct path path = checkpoint_folder_path(run, step);
    struct tensor_file file;
    enum status status = tensor_file_open(&file, path.text, path.text, err);
    if (status == STATUS_OK)
        status = sealed_verify(&file, err);
    if (status == STATUS_OK)
        status = run_classes_read(json_string(file.metadata, "classes", ""), run, experiment, err);
    tensor_file_close(&file);
    return status;
}

/* Whatever is wrong with a checkpoint is for whoever needs its weights to report. */
enum status run_classes_recall(const char *run, struct experiment *experiment, struct error *err)
{
    struct saved_steps list;
    if (!media[experiment->data.medium].has_pixels)
        return STATUS_OK;
    enum status status = checkpoint_folder_list(run, &list, err);
    for (size_t i = 0; i < list.count; i++)
        if ((status = recall_from(run, list.steps[i], experiment, err)) == STATUS_OK)
            break;
    free(list.steps);
    return status == ERR_MEMORY ? status : STATUS_OK;
}
