/* The engine thread's loop, and the ways in which a run ends. run.h lists the other files' jobs. */
#include "engine/engine.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/format.h"
#include "engine/run.h"
#include "state/divergence.h"
#include "train/workers.h"

struct engine {
    pthread_t thread;
    struct run run;
};

static enum status complete(struct run *run, struct error *err)
{
    /* If the data has shrunk, the end may have come before this step. */
    if (run_has_split(run, SPLIT_VAL) && run->trainer->state.latest.step != run_step(run)) {
        run->trainer->state.validation_due = true;
        return STATUS_OK;
    }
    const struct train_state *state = &run->trainer->state;
    double loss = state->epoch_sums.loss / state->epoch_sums.samples;
    if (state->step > 0 && loss_is_hopeless(&run->live, loss))
        return error_set(err, ERR_DIVERGED,
                         "diverged by step %" PRId64
                         ": the last epoch's loss is %s, far above that of "
                         "guessing (base learning rate %g)",
                         state->step, format_loss(loss).text, run->live.optimizer.lr);
    TRY(run_score_peers(run, err));
    if (run_has_split(run, SPLIT_TEST))
        TRY(run_test(run, err));
    TRY(run_save(run, false, err));
    run_finish(run, STATE_DONE);
    return STATUS_OK;
}

/* A plateau on the training loss keeps this cadence even with no validation data. */
static bool validation_follows(const struct run *run)
{
    int64_t step = run_step(run), per_epoch = run->trainer->steps_per_epoch;
    int64_t every = run->live.eval.every_epochs * per_epoch;
    return step == run_total_steps(run) ||
           (every > 0 && step % every == 0 && step >= run->live.eval.start_epoch * per_epoch);
}

/* A step's steering comes after this, though a stop may have let it be applied first. */
static enum status close_epoch(struct run *run, bool was_evaluated, struct error *err)
{
    struct train_state *state = &run->trainer->state;
    struct experiment then;
    TRY(run_before_steering(run, &then, err));
    int cuts = scheduler_of(state, &then, 0).cuts;
    state->validation_due = false;
    stopping_close_epoch(state, &then, was_evaluated);
    if (scheduler_of(state, &then, 0).cuts > cuts)
        run_notice(run, NOTICE_INFO, "a plateau after epoch %d: the learning rate is now %.3g",
                   trainer_epoch(run->trainer, state->step),
                   trainer_rates(run->trainer, &run->live, state->step + 1).lr);
    if (stopping_is_due(state, &run->live))
        run_notice(run, NOTICE_INFO, "stopping early: %s brought no clear improvement",
                   format_plural(state->stale, "validation").text);
    run_report_plan(run);
    return STATUS_OK;
}

static bool tells_compression(const struct run *run, int64_t step)
{
    const struct compression_state *compressed = &run->trainer->state.compressed;
    return compressed->is_used &&
           (step == 1 || step == compressed->changed_at || run->trainer->state.validation_due);
}

/* A validation that a stop cuts short stays due in the checkpoint, and is done on resuming. */
static enum status close_step(struct run *run, struct error *err)
{
    bool is_due = run->trainer->state.validation_due;
    if (is_due && run_evaluates(run))
        TRY(run_validate(run, false, err));
    if (tells_compression(run, run_step(run)))
        run_emit(run,
                 &(struct event){EVENT_COMPRESSION, .compressed = run->trainer->state.compressed});
    if (is_due || run_step(run) % run->trainer->steps_per_epoch == 0)
        TRY(close_epoch(run, is_due, err));
    return run_save_as_due(run, err);
}

/* Whether a script, or a `step` command, wants the engine to rest after update `step`. */
static bool is_held_after(const struct run *run, int64_t step)
{
    const struct wait *wait = &run->gate.wait;
    if (run->steps_owed > 0)
        return run->steps_owed == 1;
    return run->gate.held && ((wait->kind == WAIT_STEP && wait->target <= step) ||
                              (wait->kind == WAIT_EVENT && wait->target == EVENT_STEP));
}

/* Whether nothing but the next update is to follow update `step`, so that a GPU may have both. An
 * epoch's end is a save. */
static bool runs_through(const struct run *run, int64_t step)
{
    return run->explosion.status == STATUS_OK && !run_save_is_due(run, step) &&
           !run_steering_is_due(run, step) && !tells_compression(run, step) &&
           !run_pass_is_due(run, step + 1) && !is_held_after(run, step) &&
           step != run_stop_step(run) && clock_seconds() < run->options.deadline &&
           !channel_holds(run->channel, run_servable(run));
}

static void notice_explosion(struct run *run, const struct step_result *result)
{
    for (int i = 0; i <= run->live.aux_models.count && run->explosion.status == STATUS_OK; i++) {
        struct loss_spec spec = experiment_learner(&run->live, i).loss;
        double loss = (double)result->reports[i].loss;
        if (phase_learns(i, result->phase) &&
            loss_has_exploded(&spec, run->live.model.classes, loss))
            error_format(&run->explosion, ERR_DIVERGED,
                         "diverged at step %" PRId64
                         ": the %sloss has reached %s (learning rate %g)",
                         run_step(run), experiment_learner_key(i).text, format_loss(loss).text,
                         result->rates.lr);
    }
}

static enum status train_step(struct run *run, struct error *err)
{
    struct step_options options = {&run->live, .runs_on = runs_through(run, run_step(run) + 1)};
    struct step_result result;
    run->has_gradients = false;
    TRY(trainer_step(run->trainer, options, &result, err));
    run->has_gradients = true;
    run->trainer->state.validation_due = validation_follows(run);
    run_report_step(run, &result);
    notice_explosion(run, &result);
    if (!run->trainer->is_ahead && run->explosion.status != STATUS_OK) {
        *err = run->explosion;
        return ERR_DIVERGED;
    }
    if (!run->trainer->is_ahead) {
        TRY(close_step(run, err));
        TRY(run_follow_pass(run, err));
    }
    if (run->steps_owed > 0 && --run->steps_owed == 0) {
        run_settle_state(run);
        run_summarise(run, NULL);
    }
    return STATUS_OK;
}

static bool wait_is_over(const struct run *run)
{
    const struct gate *gate = &run->gate;
    return gate->came_true ||
           (gate->wait.kind == WAIT_STEP && !run->search && run_step(run) >= gate->wait.target);
}

static bool may_work(const struct run *run)
{
    bool released = !run->gate.held || (run->gate.waiting && !wait_is_over(run));
    if (run->state == STATE_DIVERGED)
        return false;
    return run->search ? released : run->steps_owed > 0 || (released && !run->paused);
}

static void idle(struct run *run)
{
    enum { LONGEST_SLEEP = 3600 };
    run_flush_eval_views(run);
    if (run->gate.waiting) {
        run->gate.waiting = false;
        run_emit(run, &(struct event){EVENT_SETTLED, .ticket = run->gate.holder,
                                      .wait_came_true = wait_is_over(run)});
    }
    double start = clock_seconds();
    channel_await(run->channel, run_servable(run),
                  CLAMP(run->options.deadline - start, 0, LONGEST_SLEEP));
    run->working_since += clock_seconds() - start;
}

/* However short the time limit, a session makes one step, so that a requeued job gets somewhere. */
static bool is_out_of_time(const struct run *run)
{
    return clock_seconds() >= run->options.deadline && (run->eta.steps_timed > 0 || !may_work(run));
}

static enum status stop_as_asked(struct run *run, struct error *err)
{
    if (run->options.stop_percent > 0 && run_evaluates(run) &&
        run->trainer->state.latest.step != run_step(run))
        TRY(run_validate(run, true, err));
    return run_stop(run, err);
}

static enum status turn(struct run *run, struct error *err)
{
    if (run->trainer->is_ahead)
        return train_step(run, err);
    if (clock_seconds() - run->folder_seen_at >= 1)
        TRY(run_follow_folder(run, err));
    TRY(run_serve_commands(run, err));
    if (run->finished)
        return STATUS_OK;
    bool at_rest = !run->search && run->state != STATE_DIVERGED;
    if (at_rest && run->trainer->state.validation_due)
        return close_step(run, err);
    bool at_end = at_rest && (run_step(run) >= run_total_steps(run) ||
                              stopping_is_due(&run->trainer->state, &run->live));
    if (at_end && may_work(run))
        return complete(run, err);
    if (at_rest && !at_end && run_stop_step(run) != UNSET && run_step(run) >= run_stop_step(run))
        return stop_as_asked(run, err);
    if (is_out_of_time(run)) {
        run->outcome.out_of_time = true;
        return run_stop(run, err);
    }
    if (may_work(run) && run_pass_is_due(run, run_step(run) + 1))
        return run_advance_pass(run, err);
    if (may_work(run))
        return run->search ? run_search_step(run, err) : train_step(run, err);
    idle(run);
    return STATUS_OK;
}

static void diverge(struct run *run, const struct error *cause)
{
    run->outcome.error = *cause;
    run->explosion.status = STATUS_OK;
    run->steps_owed = 0;
    run_notice(run, NOTICE_ERROR, "%s", cause->message);
    run_set_state(run, STATE_DIVERGED);
    if (run_is_attended(run) && !run->outcome.signal)
        run_summarise(run, NULL);
    else
        run_finish(run, STATE_DIVERGED);
}

/* Bad input or a failing disk leaves the state whole, and so worth saving. */
static void fail(struct run *run, const struct error *cause)
{
    run->outcome.error = *cause;
    run_notice(run, NOTICE_ERROR, "%s", cause->message);
    if (run->outcome.started && !run->search && run->state != STATE_DIVERGED &&
        cause->status != ERR_BACKEND && workers_are_in_step())
        run_try_save(run, &(struct error){0});
    run_finish(run, STATE_FAILED);
}

static void work(struct run *run)
{
    struct error err;
    struct command stop;
    enum status status = run_start(run, &err);
    if (status == ERR_CANCELLED && channel_take(run->channel, COMMAND_BIT(COMMAND_STOP), &stop)) {
        run->outcome.signal = stop.signal;
        run_finish(run, STATE_STOPPED);
    } else if (status != STATUS_OK) {
        fail(run, &err);
    }
    while (!run->finished) {
        /* Work is cancelled only by a `stop` in the queue, which the next turn serves. */
        status = turn(run, &err);
        if (status == ERR_DIVERGED)
            diverge(run, &err);
        else if (status != STATUS_OK && status != ERR_CANCELLED)
            fail(run, &err);
    }
    /* One that diverged has saved nothing, and its checkpoints may need these. */
    if (run->outcome.started && run->outcome.state == STATE_DIVERGED)
        run_save_frozen(run, &err);
}

static void *engine_thread(void *context)
{
    struct run *run = context;
    work(run);

    /* The folder is complete before anyone hears that the run is over. */
    run->state = run->outcome.state;
    if (run->outcome.started && !run->folder->is_gone && run->eta.steps_timed > 0 &&
        run->outcome.error.status != ERR_BACKEND)
        run_write_model_view(run);
    if (run->outcome.started && !run->folder->is_gone) {
        run_flush_eval_views(run);
        run_summarise(run, NULL);
        run_report_computed(run);
        run_notice(run, NOTICE_INFO, "%s %s step %" PRId64 " of %" PRId64, state_names[run->state],
                   run->state == STATE_DIVERGED ? "after" : "at", run->outcome.step,
                   run->outcome.total_steps);
    }
    run_emit(run, &(struct event){EVENT_STATE, .state = run->state});

    search_free(run->search);
    snapshot_free(&run->unsaved_best);
    pool_free(&run->steering_pool);
    pool_free(&run->live_pool);
    text_free(&run->deferred);
    text_free(&run->validation);
    text_free(&run->unsaved_validation);
    run_free_eval_views(run);
    text_free(&run->test);
    text_free(&run->peers);
    journal_close(&run->journal);
    workload_close(&run->workload);
    folder_close(run->folder);
    server_stop(run->server);
    channel_publish(run->channel, &(struct event){EVENT_FINISHED});
    return NULL;
}

enum status engine_start(const struct engine_options *options, struct channel *channel,
                         struct engine **out, struct error *err)
{
    struct engine *engine = malloc(sizeof *engine);
    *out = NULL;
    if (!engine)
        return error_memory(err);
    engine->run = (struct run){*options, channel, .folder = options->folder,
                               .gate = {options->held}, .saved_step = UNSET};
    if (pthread_create(&engine->thread, NULL, engine_thread, &engine->run) != 0) {
        free(engine);
        return error_set(err, ERR_MEMORY, "cannot start the engine's thread");
    }
    *out = engine;
    return STATUS_OK;
}

void engine_join(struct engine *engine, struct outcome *outcome)
{
    pthread_join(engine->thread, NULL);
    *outcome = engine->run.outcome;
    free(engine);
}
