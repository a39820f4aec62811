/* From the engine's options to a run that is ready for its next step. */
#include "base/clock.h"
#include "base/durable.h"
#include "base/strings.h"
#include "data/sample_key.h"
#include "engine/run.h"
#include "folder/fixes_copy.h"
#include "folder/note.h"
#include "folder/overview.h"
#include "proof/referee.h"
#include "workload/lint.h"
#include "workload/steering.h"

static enum status open_records(struct run *run, struct error *err)
{
    TRY(durable_make_folder(folder_file(run->folder, FOLDER_CHECKPOINTS).text, err));
    return journal_open(&run->journal, run->folder, err);
}

/* Training has no use for the inventory, which is large. */
static enum status save_images(const struct run *run, struct error *err)
{
    struct dataset *dataset = run->workload.dataset;
    TRY(folder_write_exposure(run_path(run), &dataset->exposure, err));
    enum status status = folder_write_inventory(run_path(run), &dataset->inventory, err);
    inventory_free(&dataset->inventory);
    return status;
}

/* The folder comes last, so that a mistake in the experiment leaves nothing behind. */
static enum status start_new(struct run *run, struct error *err)
{
    struct text report = {0};
    enum status status = workload_initialise(&run->workload, &report, err);
    workload_explain(&run->workload, &report);
    if (status == STATUS_OK)
        run_notice_lines(run, NOTICE_INFO, &report);
    text_free(&report);
    TRY(status);

    run->recorded = *run->workload.experiment;
    TRY(folder_create(run->folder, run->options.out, run->recorded.name, err));
    TRY(fixes_copy_write(run_path(run), &run->recorded.data, err));
    TRY(save_images(run, err));
    TRY(folder_write_split(run_path(run), run->workload.dataset, err));
    TRY(run_save_engines(run, err));
    /* This makes the folder a run, which can be resumed. */
    TRY(folder_write_experiment(run_path(run), &run->recorded, err));
    TRY(open_records(run, err));
    TRY(journal_open_scalars(&run->journal, err));
    return run_restore_steering(run, false, err);
}

/* The step of a run that ended by diverging, or UNSET. */
static int64_t diverged_step(const char *folder)
{
    struct json *summary;
    if (folder_read_summary(folder, &summary, &(struct error){0}) != STATUS_OK)
        return UNSET;
    bool diverged = string_equal(json_string(summary, "state", ""), state_names[STATE_DIVERGED]);
    int64_t step = diverged ? json_integer(summary, "step", UNSET) : UNSET;
    json_free(summary);
    return step;
}

/* A diverged run that is given new settings is being corrected, as by `resume` in the UI. */
static enum status start_again(struct run *run, struct error *err)
{
    TRY(workload_check_memory(&run->workload, err));
    TRY(open_records(run, err));
    int64_t diverged = run->options.setting_count > 0 ? diverged_step(run_path(run)) : UNSET;
    if (diverged != UNSET)
        TRY(run_rewind(run, UNSET, diverged - 1, err));
    else
        TRY(run_restore_latest(run, err));
    TRY(save_images(run, err));
    struct text replaced = {0};
    referee_explain(run->workload.backend, &replaced);
    run_notice_lines(run, NOTICE_INFO, &replaced);
    text_free(&replaced);
    TRY(run_save_engines(run, err));
    /* The data may have moved. */
    return folder_write_experiment(run_path(run), &run->recorded, err);
}

static void report_warnings(struct run *run)
{
    struct text warnings = {0};
    if (run->recorded.data.fixes)
        run_notice(run, NOTICE_INFO, "fixes: %s",
                   dataset_describe_mending(run->workload.dataset).text);
    fixes_copy_warn(&run->recorded.data, "run", &warnings);
    text_add(&warnings, text_string(&run->workload.dataset->warnings));
    lint_experiment(&run->workload, &run->recorded, &warnings);
    if (run->options.remark)
        text_printf(&warnings, "%s\n", run->options.remark);
    dataset_tell_corrupt(run->workload.dataset, &warnings);
    run_notice_lines(run, NOTICE_WARNING, &warnings);
    text_free(&warnings);
}

static void note(void *run, const char *line)
{
    run_notice(run, NOTICE_INFO, "%s", line);
}

static enum status start(struct run *run, struct error *err)
{
    struct experiment *experiment = run->options.experiment;
    bool resuming = run->folder->is_open;
    run->working_since = clock_seconds() - (resuming ? overview_find_seconds(run_path(run)) : 0);
    run->recorded = *experiment;
    experiment->runtime = run->options.runtime;

    struct progress progress = {run_report_progress, run, note};
    TRY(resuming || run->options.replaying
            ? workload_reopen(&run->workload, experiment, resuming ? run_path(run) : NULL,
                              &progress, err)
            : workload_open(&run->workload, experiment, &progress, err));
    run->trainer = run->workload.trainer;
    const char *wanted = run->options.fingerprint, *found = run->workload.dataset->fingerprint.text;
    if (wanted && !fingerprint_matches(wanted, found))
        return error_set(err, ERR_INPUT,
                         "the data has changed: its fingerprint is %s, and should be %s", found,
                         wanted);
    if (run->workload.dataset->type->check)
        TRY(run->workload.dataset->type->check(run->workload.dataset, err));
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        run->samples_hashes[split] =
            sample_keys_hash(run->workload.dataset, &run->workload.dataset->splits[split]);
    TRY(steering_check(experiment, run->trainer, err));
    TRY(resuming ? start_again(run, err) : start_new(run, err));

    struct error unreachable;
    bool is_served =
        server_start(run_path(run), run->channel, &run->server, &unreachable) == STATUS_OK;
    run_report_started(run);
    if (!is_served)
        run_notice(run, NOTICE_WARNING, "%s; `attach` will be read-only", unreachable.message);
    run_report_plan(run);
    TRY(run_apply_given_settings(run, err));
    TRY(run_begin_pass(run, err));
    struct error unwritten;
    if (run->options.note && note_write(run_path(run), run->options.note, &unwritten) != STATUS_OK)
        run_notice(run, NOTICE_WARNING, "%s", unwritten.message);
    report_warnings(run);

    run->outcome.started = true;
    run->saved_at = clock_seconds();
    run_settle_state(run);
    run_summarise(run, NULL);
    return STATUS_OK;
}

/* Whether a run that 1.0.0 stored, and so has no seen.txt, recorded other data than it is now
 * given. */
static bool may_have_misread(struct run *run)
{
    struct json *summary;
    if (!run->folder->is_open || !run->workload.dataset ||
        path_exists(folder_file(run->folder, FOLDER_SEEN).text) ||
        folder_read_summary(run_path(run), &summary, &(struct error){0}) != STATUS_OK)
        return false;
    struct environment was;
    environment_read(summary, &was);
    json_free(summary);
    return !fingerprint_matches(was.items[ENVIRONMENT_DATA],
                                run->workload.dataset->fingerprint.text);
}

enum status run_start(struct run *run, struct error *err)
{
    enum status status = start(run, err);
    if (status != ERR_INPUT || !may_have_misread(run))
        return status;
    struct error cause = *err;
    return error_set(err, ERR_INPUT,
                     "%.700s. If no file has changed, 1.0.0 misread these labels; train a new run, "
                     "which can start from this one with --set model.weights=RUN",
                     cause.message);
}
