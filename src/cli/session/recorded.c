#include "cli/session/recorded.h"

#include "folder/fixes_copy.h"
#include "folder/folder.h"
#include "folder/run_classes.h"
#include "folder/run_engines.h"
#include "protocol/event.h"

enum status recorded_set_runtime(struct recorded *recorded, struct setting setting,
                                 struct error *err)
{
    struct experiment copy = *recorded->experiment;
    copy.runtime = recorded->runtime;
    TRY(experiment_set(&copy, setting, err));
    recorded->runtime = copy.runtime;
    return STATUS_OK;
}

/* experiment.json has the first session's runtime, and the summary the last one's. */
static enum status recall_runtime(struct recorded *recorded, struct error *err)
{
    const struct json *summary = recorded->summary;
    char threads[24];
    string_format(threads, sizeof threads, "%lld", (long long)json_integer(summary, "threads", 0));
    const struct setting settings[] = {
        {"runtime.device", json_string(summary, "device", "auto")},
        {"runtime.precision", json_string(summary, "precision", "auto")},
        {"runtime.threads", threads},
    };
    for (int i = 0; i < COUNT_OF(settings); i++)
        TRY(recorded_set_runtime(recorded, settings[i], err));
    return STATUS_OK;
}

enum status recorded_read(const struct arguments *arguments, const char *folder,
                          struct recorded *recorded, struct error *err)
{
    *recorded = (struct recorded){0};
    TRY(folder_read_experiment(folder, &recorded->experiment, err));
    TRY(fixes_copy_read(folder, recorded->experiment, err));
    TRY(run_classes_recall(folder, recorded->experiment, err));
    TRY(run_engines_read(folder, recorded->experiment, err));
    recorded->runtime = recorded->experiment->runtime;
    const char *data = arguments->given[OPTION_DATA];
    if (data && experiment_move_data(recorded->experiment, data, err) != STATUS_OK)
        return error_prefix(err, "--data");
    if (folder_read_summary(folder, &recorded->summary, &recorded->no_summary) == STATUS_OK &&
        recall_runtime(recorded, err) != STATUS_OK)
        return error_prefix(err, "%s", path_join(folder, FOLDER_SUMMARY).text);
    return STATUS_OK;
}

void recorded_free(struct recorded *recorded)
{
    experiment_free(recorded->experiment);
    json_free(recorded->summary);
    *recorded = (struct recorded){0};
}

bool recorded_is_done(const struct recorded *recorded)
{
    return string_equal(json_string(recorded->summary, "state", ""), state_names[STATE_DONE]);
}
