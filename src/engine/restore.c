/* Going back to a checkpoint: on resuming, and after a divergence.
 *
 * Whatever can be refused is refused first. The folder is then changed in an order that a crash
 * cannot spoil: later checkpoints are moved aside first, so none can ever be resumed under records
 * or steering that no longer lead to it. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/durable.h"
#include "base/strings.h"
#include "engine/run.h"
#include "folder/checkpoint_folder.h"
#include "state/divergence.h"

/* Which checkpoints will do. With `earliest` 0, so will the start. */
struct wanted {
    int64_t earliest, latest;
    bool hopeful; /* only those from before the loss took off */
};

/* Reads the newest sound checkpoint that is wanted; *step is UNSET if there is none. Only damage
 * is a reason to pass one over: a failing disk, a newer format or the want of frozen weights is an
 * error. */
static enum status find_sound(struct run *run, struct wanted wanted, struct checkpoint *checkpoint,
                              int64_t *step, bool *leaves_later, struct error *err)
{
    struct saved_steps list;
    enum status status = checkpoint_folder_list(run_path(run), &list, err);
    *step = UNSET;
    for (size_t i = 0; status == STATUS_OK && *step == UNSET && i < list.count; i++) {
        if (list.steps[i] > wanted.latest || list.steps[i] < wanted.earliest)
            continue;
        checkpoint_free(checkpoint);
        status = checkpoint_folder_read(run_path(run), list.steps[i], checkpoint, err);
        if (status == STATUS_OK && wanted.hopeful &&
            train_state_is_hopeless(&checkpoint->snapshot.state, &run->recorded))
            status = error_set(err, ERR_INPUT, "%s: its loss had already diverged",
                               checkpoint_folder_path(run_path(run), list.steps[i]).text);
        if (status == STATUS_OK) {
            *step = list.steps[i];
        } else if (status == ERR_INPUT) {
            run_notice(run, NOTICE_WARNING, "passed over %s", err->message);
            status = STATUS_OK;
        }
    }
    *leaves_later = list.count > 0 && list.steps[0] != *step;
    free(list.steps);
    return status;
}

/* The run goes on in this environment, but remembers that it has known another. */
static void compare_environments(struct run *run, const struct environment *was)
{
    struct environment *is = &run->workload.environment;
    struct text differences = {0};
    environment_set(is, ENVIRONMENT_STARTING_WEIGHTS, "%s",
                    was->items[ENVIRONMENT_STARTING_WEIGHTS]);
    string_copy(is->changes, sizeof is->changes, was->changes);
    environment_compare(was, is, &differences);
    if (differences.length > 0) {
        run_notice(run, NOTICE_WARNING,
                   "from here the run may not match an uninterrupted one bit for bit: %s",
                   differences.data);
        string_format(is->changes, sizeof is->changes, "%s%safter step %" PRId64 ", %s",
                      was->changes, *was->changes ? "; " : "", run_step(run), differences.data);
    }
    text_free(&differences);
}

/* Images were added or deleted. The run goes on, since mending the data may be why it stopped. */
static void compare_epochs(struct run *run, int64_t was)
{
    struct trainer *trainer = run->trainer;
    if (was != trainer->steps_per_epoch)
        run_notice(run, NOTICE_WARNING,
                   "the data has changed: an epoch was %" PRId64 " steps and is %" PRId64
                   ", so the schedule and the run's end move",
                   was, trainer->steps_per_epoch);
}

/* If the data has changed, the best model has not seen the new images, and its score may be of
 * others. So may be one from before copies were left out of validation. */
static void compare_data(struct run *run, const struct checkpoint *checkpoint)
{
    const struct dataset *dataset = run->workload.dataset;
    struct train_state *state = &run->trainer->state;
    bool was_leaking = dataset->splits[SPLIT_VAL].seen_count > 0 &&
                       !json_member(checkpoint->file.metadata, EXPOSURE_KEY);
    if (!was_leaking && fingerprint_matches(checkpoint->environment.items[ENVIRONMENT_DATA],
                                            dataset->fingerprint.text))
        return;
    run->outdated_best = state->best.step;
    train_state_forget_scores(state);
}

/* Or it would be pruned. */
static enum status set_best_aside(struct run *run, struct error *err)
{
    int64_t step = run->outdated_best;
    struct path aside;
    run->outdated_best = 0;
    if (step == 0)
        return STATUS_OK;
    TRY(folder_make_aside(run->folder, &aside, err));
    TRY(checkpoint_folder_share_frozen(run_path(run), aside.text, err));
    TRY(durable_copy(checkpoint_folder_path(run_path(run), step).text, 0, UINT64_MAX,
                     path_join(aside.text, checkpoint_folder_file_name(step).text).text, err));
    run_notice(run, NOTICE_WARNING,
               "the data has changed, so the best model is chosen afresh; the one of step %" PRId64
               " is kept in %s",
               step, aside.text);
    return STATUS_OK;
}

static enum status enter_checkpoint(struct run *run, const struct checkpoint *checkpoint,
                                    struct error *err)
{
    int64_t step = checkpoint->snapshot.state.step;
    if (checkpoint_check_classes(checkpoint, run->workload.dataset, err) != STATUS_OK ||
        checkpoint_check_experiment(checkpoint, &run->recorded, err) != STATUS_OK ||
        trainer_restore(run->trainer, &checkpoint->snapshot, err) != STATUS_OK)
        return error_prefix(err, "%s", checkpoint_folder_path(run_path(run), step).text);
    compare_environments(run, &checkpoint->environment);
    compare_epochs(run, checkpoint->snapshot.state.steps_per_epoch);
    text_add(&run->validation, checkpoint->validation);
    run->saved_by_hand = checkpoint->by_hand;
    run->saved_before_validation = checkpoint->snapshot.state.validation_due;
    run_check_best(run);
    compare_data(run, checkpoint);
    return text_check(&run->validation, err);
}

static void compare_starting_weights(struct run *run)
{
    struct environment was;
    struct json *summary;
    if (folder_read_summary(run_path(run), &summary, &(struct error){0}) != STATUS_OK)
        return;
    environment_read(summary, &was);
    json_free(summary);
    const char *is = run->workload.environment.items[ENVIRONMENT_STARTING_WEIGHTS];
    if (!string_equal(was.items[ENVIRONMENT_STARTING_WEIGHTS], is))
        run_notice(run, NOTICE_WARNING,
                   "model.weights has changed since the run first began: its hash was %s and is %s",
                   was.items[ENVIRONMENT_STARTING_WEIGHTS], is);
}

static enum status enter_start(struct run *run, struct error *err)
{
    struct text report = {0};
    enum status status = workload_initialise(&run->workload, &report, err);
    text_free(&report);
    if (status == STATUS_OK)
        compare_starting_weights(run);
    run->workload.environment.changes[0] = '\0';
    return status;
}

/* Puts the trainer there, and changes nothing in the folder. */
static enum status enter(struct run *run, struct wanted wanted, bool *leaves_later,
                         struct error *err)
{
    struct checkpoint checkpoint = {0};
    int64_t step;
    enum status status = find_sound(run, wanted, &checkpoint, &step, leaves_later, err);
    if (status == STATUS_OK && step == UNSET && wanted.earliest > 0)
        status = error_set(err, ERR_INPUT, "there is no intact checkpoint of step %" PRId64,
                           wanted.earliest);
    if (status == STATUS_OK) {
        text_clear(&run->validation);
        snapshot_free(&run->unsaved_best);
        status = step == UNSET ? enter_start(run, err) : enter_checkpoint(run, &checkpoint, err);
    }
    checkpoint_free(&checkpoint);
    TRY(status);
    run->saved_step = step;
    return STATUS_OK;
}

static void publish_past(void *channel, const struct event *event)
{
    channel_publish(channel, event);
}

/* A watcher that was not there for the records that stay is told them. */
static enum status cut_back(struct run *run, const char *aside, struct error *err)
{
    bool tells = run->options.attended && !run->outcome.started;
    struct journal_cut cut = {run->saved_step, aside, tells ? publish_past : NULL, run->channel};
    TRY(journal_cut(&run->journal, &cut, err));
    TRY(set_best_aside(run, err));
    run_cut_eval_views(run);
    if (checkpoint_folder_link(run_path(run), run->saved_step, run_best_step(run), err) !=
        STATUS_OK)
        run_notice(run, NOTICE_WARNING, "%s", err->message);
    return STATUS_OK;
}

enum status run_restore_latest(struct run *run, struct error *err)
{
    bool leaves_later;
    TRY(enter(run, (struct wanted){0, INT64_MAX}, &leaves_later, err));
    TRY(run_restore_steering(run, run->saved_step != UNSET || run->options.setting_count > 0, err));
    TRY(run_check_given_settings(run, true, err));
    if (leaves_later) {
        struct path aside;
        TRY(folder_make_aside(run->folder, &aside, err));
        TRY(checkpoint_folder_set_aside(run_path(run), run->saved_step, aside.text, err));
        run_notice(run, NOTICE_WARNING,
                   "going on from step %" PRId64 "; what was passed over is in %s", run_step(run),
                   aside.text);
    }
    return cut_back(run, NULL, err);
}

enum status run_rewind(struct run *run, int64_t step, int64_t latest, struct error *err)
{
    bool leaves_later;
    struct path aside;
    struct wanted wanted = {step, step};
    TRY(enter(run, step == UNSET ? (struct wanted){0, latest, true} : wanted, &leaves_later, err));
    TRY(run_restore_steering(run, true, err));
    TRY(run_check_given_settings(run, false, err));
    TRY(folder_make_aside(run->folder, &aside, err));
    TRY(folder_write_experiment(aside.text, &run->recorded, err));
    TRY(checkpoint_folder_set_aside(run_path(run), run->saved_step, aside.text, err));
    TRY(cut_back(run, aside.text, err));

    run->recorded.steering.count = run->next_steering;
    TRY(folder_write_experiment(run_path(run), &run->recorded, err));
    run_emit(run, &(struct event){EVENT_REWOUND});
    run_notice(run, NOTICE_INFO, "rewound to step %" PRId64 "; what came later is in %s",
               run_step(run), aside.text);
    return STATUS_OK;
}
