/* The engine's own state, shared among the files that do its jobs. Only the engine thread sees it.
 *
 * Two experiments are kept. `recorded` is what experiment.json says: every key at its step-0 value,
 * and the steering. `live` is that with the steering so far applied, and is never stored. */
#pragma once

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/eta.h"
#include "engine/journal.h"
#include "folder/checkpoint.h"
#include "remote/server.h"
#include "train/search.h"
#include "workload/workload.h"

/* What lets a script decide when the engine works: a held engine rests unless a wait releases it.
 */
struct gate {
    bool held;
    int holder;   /* its ticket */
    bool waiting; /* a COMMAND_WAIT has not been answered yet */
    struct wait wait;
    bool came_true;
};

/* The evaluations that are kept under views/. One that has bytes has yet to be written. */
struct eval_views {
    struct eval_view {
        struct text bytes;
        int64_t step;
        enum split_kind split;
    } waiting[3];
    struct text images[SPLIT_COUNT]; /* their names, which are worked out once */
};

struct run {
    struct engine_options options;
    struct channel *channel;
    struct server *server; /* or NULL */
    int watchers;          /* in other processes */

    /* A ticket names the socket's client that gave a command, so that it gets the answer. */
    int ticket;        /* of the command that is being served */
    int search_ticket; /* of the one that began the search */
    int step_ticket;   /* of the one to which steps are owed */

    struct folder *folder;
    struct journal journal;
    bool journal_failing;

    struct experiment recorded, live;
    int next_steering;         /* the first entry that has not fired */
    struct pool steering_pool; /* holds the list of entries, once one has been added */
    struct pool live_pool;     /* holds what the steering has changed in `live` */
    struct workload workload;
    struct trainer *trainer;                      /* the workload's */
    struct hash_text samples_hashes[SPLIT_COUNT]; /* of those that are scored */

    enum run_state state;
    bool paused, pause_lasts; /* the second, even when nobody is watching */
    int64_t steps_owed;       /* to `step`, which works even when paused or held */
    struct gate gate;
    struct search *search;
    bool has_gradients;     /* those in the arena are of the run's own latest update */
    struct error explosion; /* that has been seen, while a GPU has one more update under way */
    struct text deferred;   /* the `set` commands given while diverged, a line each */

    int64_t saved_step;    /* of the newest checkpoint, or UNSET */
    int64_t outdated_best; /* the step of one that is still to be set aside, or 0 */
    bool saved_by_hand, saved_before_validation;
    double saved_at, folder_seen_at;
    double frozen_modified; /* of the frozen weights' file, when it was last known to be sound */
    struct snapshot unsaved_best; /* one that the disk refused, or that was put off */
    struct text validation, unsaved_validation, test, peers; /* in full, as JSON */
    struct eval_views eval_views;

    /* By clock_seconds(): when it would have begun, had it worked without a break since. */
    double working_since;
    struct eta eta;
    struct {
        double seconds; /* that it has taken since the last step */
        double reported_at;
        int scored_at; /* how much of it was left then */
        bool told_failure, told_overflow;
    } pass;
    struct {
        double progress_at, usage_at, model_at, cpu_seconds;
        struct path folder;
        bool high_loss;
    } reported;
    bool finished;
    struct outcome outcome;
};

static inline const char *run_path(const struct run *run)
{
    return folder_locate(run->folder);
}

static inline int64_t run_step(const struct run *run)
{
    return run->trainer ? run->trainer->state.step : 0;
}

/* The state as the run has it: a search's updates are not the run's. */
static inline const struct train_state *run_own_state(const struct run *run)
{
    return run->search ? &run->search->start.state : &run->trainer->state;
}

/* Of the best model, or UNSET. */
static inline int64_t run_best_step(const struct run *run)
{
    return run->trainer->state.best.step > 0 ? run->trainer->state.best.step : UNSET;
}

static inline int64_t run_total_steps(const struct run *run)
{
    return run->trainer->steps_per_epoch * run->live.train.epochs;
}

/* UNSET if there is none. */
static inline int64_t run_stop_step(const struct run *run)
{
    int percent = run->options.stop_percent;
    return percent > 0 ? state_step_at_percent(run_total_steps(run), percent)
                       : run->options.stop_at;
}

static inline bool run_has_split(const struct run *run, enum split_kind split)
{
    return run->workload.dataset->splits[split].count > 0;
}

static inline bool run_evaluates(const struct run *run)
{
    return run_has_split(run, SPLIT_VAL) || run->live.eval.show_test;
}

/* On cached features an epoch takes less time than writing its files would. So those are put off
 * until there is this much work to lose. */
static inline bool run_is_hurried(const struct run *run)
{
    return run->trainer->probe && run->live.checkpoint.keep != UNSET &&
           clock_seconds() - run->saved_at < 2;
}

/* Whether someone can answer a pause or a divergence. */
static inline bool run_is_attended(const struct run *run)
{
    return run->options.attended || run->watchers > 0;
}

static inline void run_finish(struct run *run, enum run_state state)
{
    run->finished = true;
    run->outcome.state = state;
}

/* report.c: publishing. run_emit() stamps the event with the step and the time. */
void run_emit(struct run *run, struct event *event);
void run_notice(struct run *run, enum notice_level level, const char *format, ...)
    PRINTF_LIKE(3, 4);
void run_notice_lines(struct run *run, enum notice_level level, const struct text *lines);
void run_answer(struct run *run, const struct command *command, bool accepted, const char *format,
                ...) PRINTF_LIKE(4, 5);
void run_set_state(struct run *run, enum run_state state);
void run_report_started(struct run *run);
void run_report_corrupt(struct run *run); /* the images that have been met since the last time */
void run_report_plan(struct run *run);
void run_report_usage(struct run *run);
void run_report_step(struct run *run, const struct step_result *result);

/* Ends the answer to the client with this ticket, if it is not 0. `failure` may be NULL. */
void run_report_served(struct run *run, int ticket, const struct error *failure);

/* For a `struct progress`. The first gives up on `stop`, and the second on `cancel` too. */
bool run_report_progress(void *run, const char *activity, int done, int total);
bool run_report_unless_cancelled(void *run, const char *activity, int done, int total);

/* Goes back to training or paused, whichever it is when nothing else is going on. */
void run_settle_state(struct run *run);

/* startup.c: opens the workload and the folder, and goes to the step to train from. */
enum status run_start(struct run *run, struct error *err);

/* restore.c: going back to a checkpoint. */

/* Goes to the newest sound checkpoint, or to step 0, and cuts the records back to it. */
enum status run_restore_latest(struct run *run, struct error *err);

/* After a divergence: goes to the checkpoint at `step`, or if that is UNSET to the newest sound one
 * at or before `latest` whose loss is not hopeless, and sets all that came later aside. */
enum status run_rewind(struct run *run, int64_t step, int64_t latest, struct error *err);

/* steering.c: changes to a live run, by the rules of workload/steering.h. */

/* Makes `live` what it is after the entries up to the trainer's step, or before any. */
enum status run_restore_steering(struct run *run, bool including_this_step, struct error *err);
bool run_steering_is_due(const struct run *run, int64_t step);

/* `live`, less this step's own steering. */
enum status run_before_steering(const struct run *run, struct experiment *out, struct error *err);

/* Takes the next entry that is due. */
enum status run_take_steering(struct run *run, struct command *command, struct error *err);

/* Carries out a `set`, and answers it. One that is not in the steering yet is added first. */
enum status run_steer(struct run *run, const struct command *command, bool is_recorded,
                      struct error *err);

/* Whether these would be accepted, one after another, after `step` updates. */
enum status run_check_settings(const struct run *run, const struct setting *settings, int count,
                               int64_t step, struct error *err);

/* Whether those of the options would be accepted now, with or without the steering that is still to
 * come; and carrying them out, which uses them up. */
enum status run_check_given_settings(const struct run *run, bool keeps_later, struct error *err);
enum status run_apply_given_settings(struct run *run, struct error *err);

/* saving.c */

/* Tells those who watch if the folder has moved, and fails if it has been deleted. */
enum status run_follow_folder(struct run *run, struct error *err);

/* Writes the frozen weights, if it has any, unless their file is there and sound. */
enum status run_save_frozen(struct run *run, struct error *err);
enum status run_save_engines(struct run *run, struct error *err);

/* Saves this step unless it is saved already. Weights that are not finite are ERR_DIVERGED. */
enum status run_save(struct run *run, bool by_hand, struct error *err);

/* The same, but a failure to write is only a warning: training goes on. */
enum status run_try_save(struct run *run, struct error *err);
bool run_save_is_due(const struct run *run, int64_t step);

/* run_try_save(), if that is due after this step. */
enum status run_save_as_due(struct run *run, struct error *err);

/* summary.c: writes summary.json, and brings the outcome up to date. `snapshot` is this step's, or
 * NULL to have one taken. A failure is a warning. */
void run_summarise(struct run *run, const struct snapshot *snapshot);

/* scoring.c: a validation that is not `by_hand` may also choose the best model. */
enum status run_validate(struct run *run, bool by_hand, struct error *err);

/* Forgets a best model whose checkpoint has been deleted. */
void run_check_best(struct run *run);
enum status run_test(struct run *run, struct error *err);
enum status run_score_peers(struct run *run, struct error *err);

/* view_files.c: what the workbench's Eval and Model views read. */
void run_write_model_view(struct run *run);

/* A hurried run keeps an evaluation until it is flushed, and any run the best until its checkpoint
 * is saved. */
void run_offer_eval_view(struct run *run, const struct eval_event *eval,
                         const struct accumulator *accumulator, const struct review *review);
void run_flush_eval_views(struct run *run);
void run_free_eval_views(struct run *run);

/* After going back: deletes those of weights that are no longer the run's. */
void run_cut_eval_views(struct run *run);

/* methods.c: for a plan_event. */
void run_describe_methods(const struct run *run, struct text *words);

/* pass.c: a probe's features. */
bool run_pass_is_due(const struct run *run, int64_t step); /* before that update */
enum status run_advance_pass(struct run *run, struct error *err);

/* After a step: tells what has become of the pass, and perhaps scores early. */
enum status run_follow_pass(struct run *run, struct error *err);

/* As a session begins, and as it ends. */
enum status run_begin_pass(struct run *run, struct error *err);
void run_report_computed(struct run *run);

/* search.c: a search for a rate, an update or an evaluation at a time. */
enum status run_search_begin(struct run *run, enum search_mode mode, struct error *err);
enum status run_search_step(struct run *run, struct error *err);

/* Restores the state that the search began from. `why` is NULL if it ran its course. */
enum status run_search_end(struct run *run, const char *why, struct error *err);

/* requests.c: serves the steering that is due, and then the queue. */
enum status run_serve_commands(struct run *run, struct error *err);

/* The command types that can be served now; the others wait. */
unsigned run_servable(const struct run *run);

/* Checkpoints and ends the run, short of its end. */
enum status run_stop(struct run *run, struct error *err);
