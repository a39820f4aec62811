/* When and how the engine saves. Older checkpoints go only once the new one is safe. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/durable.h"
#include "base/file.h"
#include "base/strings.h"
#include "engine/run.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"
#include "folder/fixes_copy.h"
#include "folder/run_engines.h"
#include "proof/referee.h"

static const double seconds_between_model_views = 30;

enum status run_follow_folder(struct run *run, struct error *err)
{
    const char *path = run_path(run);
    run->folder_seen_at = clock_seconds();
    if (run->folder->is_gone)
        return error_set(err, ERR_IO,
                         "%s: the run's folder has been deleted, or moved to another file system, "
                         "so nothing more can be saved",
                         run->folder->path.text);
    if (run->outcome.started && !string_equal(path, run->reported.folder.text))
        run_report_started(run);
    return STATUS_OK;
}

enum status run_save_engines(struct run *run, struct error *err)
{
    struct text record = {0};
    referee_write_record(run->workload.backend, &record);
    enum status status = run_engines_write(run_path(run), &record, err);
    text_free(&record);
    return status;
}

/* Someone who is short of room may delete what a live run has saved. */
static enum status mend_folder(struct run *run, struct error *err)
{
    TRY(durable_make_folder(folder_file(run->folder, FOLDER_CHECKPOINTS).text, err));
    TRY(journal_restore(&run->journal, err));
    TRY(run_save_engines(run, err)); /* an evaluation may have added to them */
    if (!path_exists(folder_file(run->folder, FOLDER_FIXES).text))
        TRY(fixes_copy_write(run_path(run), &run->recorded.data, err));
    return folder_is_run(run_path(run))
               ? STATUS_OK
               : folder_write_experiment(run_path(run), &run->recorded, err);
}

/* They are read through only when the file has changed, or is new to this session. */
enum status run_save_frozen(struct run *run, struct error *err)
{
    const char *hash = run->trainer->frozen_hash.text;
    struct path path = checkpoint_folder_frozen_path(run_path(run), hash);
    if (!*hash || (run->frozen_modified > 0 && file_modified(path.text) == run->frozen_modified))
        return STATUS_OK;
    struct tensor_set weights = {0};
    enum status status = STATUS_OK;
    if (!frozen_is_sound(path.text, hash) &&
        (status = trainer_capture_frozen(run->trainer, &weights, err)) == STATUS_OK)
        status = frozen_write(path.text, &weights, err);
    tensor_set_free(&weights);
    run->frozen_modified = status == STATUS_OK ? file_modified(path.text) : 0;
    return status;
}

static enum status write_snapshot(struct run *run, const struct snapshot *snapshot,
                                  const char *validation, bool by_hand, struct error *err)
{
    struct checkpoint_contents contents = {
        snapshot,   &run->recorded, run->workload.dataset, &run->workload.environment,
        validation, by_hand};
    return checkpoint_write(checkpoint_folder_path(run_path(run), snapshot->state.step).text,
                            &contents, err);
}

/* A best model that could not be written waits in memory for the next chance. */
static enum status write_unsaved_best(struct run *run, struct error *err)
{
    const struct snapshot *waiting = &run->unsaved_best;
    int64_t best = run->trainer->state.best.step;
    if (waiting->tensors.count > 0 && waiting->state.step == best && best != run_step(run))
        TRY(write_snapshot(run, waiting, text_string(&run->unsaved_validation), false, err));
    snapshot_free(&run->unsaved_best);
    return STATUS_OK;
}

/* Takes the snapshot, which is of this step. */
static void keep_best(struct run *run, struct snapshot snapshot)
{
    snapshot_free(&run->unsaved_best);
    run->unsaved_best = snapshot;
    text_clear(&run->unsaved_validation);
    text_add(&run->unsaved_validation, text_string(&run->validation));
}

static void tidy_checkpoints(struct run *run)
{
    int keep = run->live.checkpoint.keep;
    struct error err;
    if (checkpoint_folder_link(run_path(run), run->saved_step, run_best_step(run), &err) !=
        STATUS_OK)
        run_notice(run, NOTICE_WARNING, "%s", err.message);
    if (keep != UNSET &&
        checkpoint_folder_prune(run_path(run), keep, run_best_step(run), &err) != STATUS_OK)
        run_notice(run, NOTICE_WARNING, "%s", err.message);
}

static void announce(struct run *run, bool by_hand)
{
    const struct eval_result *best = &run->trainer->state.best;
    struct event event = {EVENT_CHECKPOINT,
                          .checkpoint = {.is_best = best->step > 0 && best->step == run_step(run),
                                         .by_hand = by_hand,
                                         .best = *best,
                                         .metric = run->live.eval.metric}};
    string_format(event.checkpoint.file, sizeof event.checkpoint.file, FOLDER_CHECKPOINTS "/%s",
                  checkpoint_folder_file_name(run_step(run)).text);
    run_emit(run, &event);
}

static enum status save(struct run *run, struct snapshot *snapshot, bool by_hand, struct error *err)
{
    TRY(trainer_capture(run->trainer, snapshot, err));
    const char *unsound = snapshot_find_unsound(snapshot);
    if (unsound)
        return error_set(err, ERR_DIVERGED, "diverged at step %" PRId64 ": %s is not finite",
                         run_step(run), unsound);

    bool keeps = by_hand || (run->saved_step == run_step(run) && run->saved_by_hand);
    TRY(journal_sync(&run->journal, err));
    TRY(mend_folder(run, err));
    TRY(run_save_frozen(run, err));
    TRY(write_unsaved_best(run, err));
    TRY(write_snapshot(run, snapshot, text_string(&run->validation), keeps, err));
    run->saved_step = run_step(run);
    run->saved_by_hand = keeps;
    run->saved_before_validation = snapshot->state.validation_due;

    tidy_checkpoints(run);
    run_summarise(run, snapshot);
    run_flush_eval_views(run);
    if (clock_seconds() - run->reported.model_at >= seconds_between_model_views)
        run_write_model_view(run);
    announce(run, by_hand);
    return STATUS_OK;
}

enum status run_save(struct run *run, bool by_hand, struct error *err)
{
    const struct train_state *state = &run->trainer->state;
    TRY(run_follow_folder(run, err));
    if (!by_hand && run->saved_step == state->step &&
        run->saved_before_validation == state->validation_due &&
        path_exists(checkpoint_folder_path(run_path(run), state->step).text))
        return run_save_frozen(run, err);

    struct snapshot snapshot = {0};
    double start = clock_seconds();
    enum status status = save(run, &snapshot, by_hand, err);
    run->saved_at = clock_seconds();
    run->eta.saving_seconds = run->saved_at - start;
    if (status == ERR_IO && state->best.step == state->step && run->saved_step != state->step)
        keep_best(run, snapshot);
    else
        snapshot_free(&snapshot);
    return status;
}

enum status run_try_save(struct run *run, struct error *err)
{
    enum status status = run_save(run, false, err);
    if ((status != ERR_IO && status != ERR_MEMORY) || run->folder->is_gone)
        return status;
    run_notice(run, NOTICE_WARNING, "step %" PRId64 " was not saved, and training continues: %s",
               run_step(run), err->message);
    return STATUS_OK;
}

static bool is_asked_for(const struct run *run, int64_t step)
{
    const struct checkpoint_spec *spec = &run->live.checkpoint;
    return (spec->every_steps > 0 && step % spec->every_steps == 0) ||
           (spec->every_minutes > 0 && clock_seconds() - run->saved_at >= 60 * spec->every_minutes);
}

bool run_save_is_due(const struct run *run, int64_t step)
{
    return step % run->trainer->steps_per_epoch == 0 || is_asked_for(run, step);
}

enum status run_save_as_due(struct run *run, struct error *err)
{
    int64_t step = run_step(run);
    if (!run_save_is_due(run, step))
        return STATUS_OK;
    if (!run_is_hurried(run) || is_asked_for(run, step))
        return run_try_save(run, err);
    if (run_best_step(run) != step)
        return STATUS_OK;
    struct snapshot snapshot = {0};
    enum status status = trainer_capture(run->trainer, &snapshot, err);
    keep_best(run, snapshot);
    if (status != STATUS_OK)
        snapshot_free(&run->unsaved_best);
    return status;
}
