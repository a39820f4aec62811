#include "workload/provenance.h"

#include "data/dataset.h"
#include "data/named.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"
#include "tasks/tasks.h"

struct reconstruction {
    const struct tensor_file *file;
    struct experiment *experiment;
    struct text rows; /* of the run's split.csv, if the checkpoint lies in its run */
    const struct progress *progress;
    struct exposure *exposure;
    bool is_done;
};

/* split.csv says what was held out. Without it, the hold-out can be drawn again only if the data is
 * as it was. Failing both, data that `is_its_own` may all have been trained on. */
static enum status take_from(struct reconstruction *work, const struct dataset *dataset,
                             bool is_its_own, struct error *err)
{
    struct environment was;
    struct exposure *exposure = work->exposure;
    TRY(checkpoint_peek_environment(work->file, &was, err));
    bool is_known = (work->rows.data && dataset->exposure.held.count > 0) ||
                    fingerprint_matches(was.items[ENVIRONMENT_DATA], dataset->fingerprint.text);
    if (!(work->is_done = is_known || is_its_own))
        return STATUS_OK;
    TRY(pictures_join(&exposure->trained, &dataset->exposure.trained, err));
    return pictures_join(is_known ? &exposure->held : &exposure->trained, &dataset->exposure.held,
                         err);
}

/* Data that is not there, as on a colleague's machine, says nothing, and is not downloaded. */
static enum status try_data(struct reconstruction *work, bool is_its_own, struct error *err)
{
    struct experiment *experiment = work->experiment;
    struct data_spec spec = experiment->data;
    struct dataset *dataset;
    if (spec.dataset != UNSET && !spec.root && !named_is_here((enum named_dataset)spec.dataset))
        return STATUS_OK;
    enum status status = tasks_open_data(
        (struct dataset_options){&spec, experiment->pool, work->progress, work->rows.data,
                                 &experiment->reid, .has_begun = true},
        &dataset, err);
    if (status != STATUS_OK)
        return status == ERR_INPUT || status == ERR_CORRUPT ? STATUS_OK : status;
    status = take_from(work, dataset, is_its_own, err);
    dataset_free(dataset);
    return status;
}

/* A run's own experiment knows if its data has moved since the checkpoint. */
static enum status reconstruct(struct reconstruction *work, struct provenance_hint hint,
                               struct error *err)
{
    struct path run = checkpoint_folder_find_run(work->file->name);
    TRY(*run.text ? folder_read_experiment(run.text, &work->experiment, err)
                  : checkpoint_peek_experiment(work->file, &work->experiment, err));
    if (*run.text)
        TRY(folder_read_split(run.text, &work->rows, err));
    TRY(try_data(work, true, err));
    if (work->is_done || !hint.data)
        return STATUS_OK;
    TRY(experiment_move_data(work->experiment, hint.data, err));
    return try_data(work, hint.is_sure, err);
}

enum status provenance_find(const struct pretrained *weights, struct provenance_hint hint,
                            const struct progress *progress, struct exposure *exposure,
                            struct error *err)
{
    const struct tensor_file *file = &weights->file;
    const char *record = json_string(file->metadata, EXPOSURE_KEY, "");
    if (*record)
        return exposure_read(record, exposure, err) == STATUS_OK
                   ? STATUS_OK
                   : error_prefix(err, "%s", file->name);
    if (!sealed_is_checkpoint(file))
        return STATUS_OK;
    struct reconstruction work = {file, .progress = progress, exposure};
    enum status status = reconstruct(&work, hint, err);
    if (status == STATUS_OK && !work.is_done)
        progress_note(progress,
                      "%s does not record which images it was trained on, and its data is not "
                      "here; any of those will count as unseen",
                      file->name);
    experiment_free(work.experiment);
    text_free(&work.rows);
    return status;
}
