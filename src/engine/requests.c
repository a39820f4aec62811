/* What each command does. Commands apply between steps, after an epoch's closing work, so a
 * checkpoint's weights, optimizer and position in the data always agree. */
#include <inttypes.h>
#include <string.h>

#include "engine/run.h"

/* A handler answers for itself, and returns an error only if the run cannot go on. */
struct request {
    struct run *run;
    const struct command *command;
    bool is_recorded; /* it comes from the steering */
};

static enum status refuse(struct request request, const char *reason)
{
    run_answer(request.run, request.command, false, "%s", reason);
    return STATUS_OK;
}

static enum status accept(struct request request, const char *deed)
{
    run_answer(request.run, request.command, true, "%s at step %" PRId64, deed,
               run_step(request.run));
    return STATUS_OK;
}

static void set_paused(struct run *run, bool paused, int64_t steps_owed)
{
    run->paused = paused;
    run->steps_owed = steps_owed;
    if (run->search)
        return;
    run_settle_state(run);
    run_summarise(run, NULL);
}

static const char nobody_to_resume[] =
    "the run was not paused, since nobody is attached to resume it";

/* A pause that the steering asks for is meant for whoever is watching. */
static bool may_pause(struct request request)
{
    struct run *run = request.run;
    run->pause_lasts = request.command->is_unattended || (run->paused && run->pause_lasts);
    return run_is_attended(run) || run->pause_lasts;
}

static enum status on_pause(struct request request, struct error *err)
{
    (void)err;
    if (!may_pause(request))
        return refuse(request, nobody_to_resume);
    set_paused(request.run, true, 0);
    return accept(request, "paused");
}

static enum status on_step(struct request request, struct error *err)
{
    (void)err;
    struct run *run = request.run;
    if (!may_pause(request))
        return refuse(request, nobody_to_resume);
    int64_t count = CLAMP(request.command->number, 1, run_total_steps(run));
    run_answer(run, request.command, true, "pausing at step %" PRId64,
               run_step(run) + run->steps_owed + count);
    set_paused(run, true, run->steps_owed + count);
    if (request.command->is_unattended) {
        run_report_served(run, run->step_ticket, NULL);
        run->step_ticket = request.command->ticket;
    }
    return STATUS_OK;
}

static enum status apply_deferred(struct run *run, struct error *err)
{
    for (char *rest = run->deferred.data; rest && *rest;) {
        struct command command;
        TRY(command_parse(strsep(&rest, "\n"), &command, err));
        if (run_steer(run, &command, false, err) != STATUS_OK)
            run_answer(run, &command, false, "%s", err->message);
    }
    text_free(&run->deferred);
    return STATUS_OK;
}

/* The weights of this very step are the ones that failed, so their checkpoint is no use. */
static enum status rewind_and_resume(struct request request, struct error *err)
{
    struct run *run = request.run;
    enum status status = run_rewind(run, request.command->number, run_step(run) - 1, err);
    if (status == ERR_INPUT)
        return refuse(request, err->message);
    TRY(status);
    run->reported.high_loss = false;
    run_report_plan(run);
    set_paused(run, false, 0);
    accept(request, "rewound and resumed");
    return apply_deferred(run, err);
}

static enum status on_resume(struct request request, struct error *err)
{
    if (request.run->state == STATE_DIVERGED)
        return rewind_and_resume(request, err);
    if (request.command->number != UNSET)
        return refuse(request, "only a diverged run can be rewound to a step");
    set_paused(request.run, false, 0);
    return accept(request, "resumed");
}

static enum status on_checkpoint(struct request request, struct error *err)
{
    enum status status = run_save(request.run, true, err);
    return status == ERR_IO || status == ERR_MEMORY ? refuse(request, err->message) : status;
}

static enum status on_eval(struct request request, struct error *err)
{
    if (!run_evaluates(request.run))
        return refuse(request, "this run has no validation data");
    enum status status = run_validate(request.run, true, err);
    if (status == ERR_CANCELLED) {
        struct command cancel;
        if (channel_take(request.run->channel, COMMAND_BIT(COMMAND_CANCEL), &cancel))
            run_report_served(request.run, cancel.ticket, NULL);
        return accept(request, "cancelled the evaluation");
    }
    return status == STATUS_OK ? STATUS_OK : refuse(request, err->message);
}

static enum status on_lr_find(struct request request, struct error *err)
{
    if (request.run->search)
        return refuse(request, "a sweep is under way already");
    return run_search_begin(request.run, request.command->mode, err) == STATUS_OK
               ? STATUS_OK
               : refuse(request, err->message);
}

static enum status on_cancel(struct request request, struct error *err)
{
    if (!request.run->search)
        return refuse(request, "there is nothing to cancel");
    return run_search_end(request.run, "it was cancelled", err);
}

/* While diverged, a setting belongs to the step that the run will be rewound to. */
static enum status defer_set(struct request request, struct error *err)
{
    struct run *run = request.run;
    struct setting setting = command_setting(request.command);
    if (run_check_settings(run, &setting, 1, 0, err) != STATUS_OK)
        return refuse(request, err->message);
    text_printf(&run->deferred, "%s\n", request.command->text);
    TRY(text_check(&run->deferred, err));
    run_notice(run, NOTICE_INFO, "`%s` will apply when `resume` rewinds the run",
               request.command->text);
    return STATUS_OK;
}

static enum status on_set(struct request request, struct error *err)
{
    if (request.run->state == STATE_DIVERGED)
        return defer_set(request, err);
    enum status status = run_steer(request.run, request.command, request.is_recorded, err);
    return status == STATUS_OK || request.is_recorded ? status : refuse(request, err->message);
}

static enum status on_stop(struct request request, struct error *err)
{
    request.run->outcome.signal = request.command->signal;
    return run_stop(request.run, err);
}

/* A script reads the summary, and may ask often, so that leaves no record. */
static enum status on_status(struct request request, struct error *err)
{
    (void)err;
    struct run *run = request.run;
    if (request.command->is_unattended) {
        run_summarise(run, NULL);
        return STATUS_OK;
    }
    int64_t step = run_own_state(run)->step;
    run_answer(request.run, request.command, true,
               "%s at step %" PRId64 " of %" PRId64
               ", epoch %d of %d; the learning rate is %.3g, from a base of %.3g",
               state_names[run->state], step, run_total_steps(run),
               trainer_epoch(run->trainer, step), run->live.train.epochs,
               trainer_rates(run->trainer, &run->live, step + 1).lr, run->live.optimizer.lr);
    return STATUS_OK;
}

static enum status on_wait(struct request request, struct error *err)
{
    (void)err;
    struct gate *gate = &request.run->gate;
    bool is_mere_question = request.command->wait.kind == WAIT_NOTHING;
    if (gate->held ? gate->holder != request.command->ticket : is_mere_question) {
        run_emit(request.run, &(struct event){EVENT_SETTLED, .wait_came_true = is_mere_question});
        return STATUS_OK;
    }
    gate->holder = request.command->ticket;
    gate->held = gate->waiting = true;
    gate->wait = request.command->wait;
    gate->came_true = gate->wait.kind == WAIT_NOTHING ||
                      (gate->wait.kind == WAIT_STATE && gate->wait.target == request.run->state);
    return STATUS_OK;
}

static enum status on_model_view(struct request request, struct error *err)
{
    (void)err;
    run_write_model_view(request.run);
    return STATUS_OK;
}

static enum status on_arrive(struct request request, struct error *err)
{
    (void)err;
    request.run->watchers++;
    return STATUS_OK;
}

/* A pause that its maker has walked away from would waste the machine, and a divergence can only be
 * an ending. */
static enum status on_leave(struct request request, struct error *err)
{
    struct run *run = request.run;
    if (request.command->ticket)
        run->watchers--;
    else
        run->options.attended = false;
    if (run->gate.holder == request.command->ticket)
        run->gate = (struct gate){0};
    if (run_is_attended(run))
        return STATUS_OK;
    if (run->state == STATE_DIVERGED)
        return run_stop(run, err);
    if (run->paused && run->pause_lasts)
        return STATUS_OK;
    if (run->paused || !request.command->ticket)
        run_notice(run, NOTICE_INFO, "the terminal has gone, and training continues");
    if (run->paused)
        set_paused(run, false, 0);
    return STATUS_OK;
}

static const struct {
    enum status (*serve)(struct request request, struct error *err);
    bool during_search; /* the others wait for its end */
    bool when_diverged;
} handlers[COMMAND_TYPE_COUNT] = {
    [COMMAND_PAUSE] = {on_pause},
    [COMMAND_RESUME] = {on_resume, .when_diverged = true},
    [COMMAND_STEP] = {on_step},
    [COMMAND_CHECKPOINT] = {on_checkpoint},
    [COMMAND_EVAL] = {on_eval, .when_diverged = true},
    [COMMAND_LR_FIND] = {on_lr_find, .during_search = true},
    [COMMAND_CANCEL] = {on_cancel, .during_search = true, .when_diverged = true},
    [COMMAND_SET] = {on_set, .when_diverged = true},
    [COMMAND_STOP] = {on_stop, .during_search = true, .when_diverged = true},
    [COMMAND_STATUS] = {on_status, .during_search = true, .when_diverged = true},
    [COMMAND_WAIT] = {on_wait, .during_search = true, .when_diverged = true},
    [COMMAND_MODEL_VIEW] = {on_model_view, .during_search = true, .when_diverged = true},
    [COMMAND_ARRIVE] = {on_arrive, .during_search = true, .when_diverged = true},
    [COMMAND_LEAVE] = {on_leave, .during_search = true, .when_diverged = true},
};

/* Carries it out, unless there is a `refusal`. A search is served when it ends, a script's `step`
 * when the steps are made, and `stop` when the run has ended. */
static enum status serve(struct request request, const char *refusal, struct error *err)
{
    struct run *run = request.run;
    bool was_searching = run->search != NULL;
    run->ticket = request.command->ticket;
    enum status status =
        refusal ? refuse(request, refusal) : handlers[request.command->type].serve(request, err);
    run->ticket = 0;
    if (!run->finished && (was_searching || !run->search) &&
        request.command->ticket != run->step_ticket)
        run_report_served(run, request.command->ticket, status == STATUS_OK ? NULL : err);
    return status;
}

unsigned run_servable(const struct run *run)
{
    unsigned types = 0;
    for (unsigned type = 0; type < COMMAND_TYPE_COUNT; type++)
        if (!run->search || handlers[type].during_search)
            types |= COMMAND_BIT(type);
    return types;
}

/* Before a stop: serves the checkpoints and settings that waited for a search to end. */
static enum status serve_waiting(struct run *run, struct error *err)
{
    const unsigned types = COMMAND_BIT(COMMAND_CHECKPOINT) | COMMAND_BIT(COMMAND_SET);
    for (struct command command; channel_take(run->channel, types, &command);) {
        struct request request = {run, &command};
        /* Ahead of this step's own steering, it would replay in another order. */
        bool is_too_late = command.type == COMMAND_SET && run_steering_is_due(run, run_step(run));
        TRY(serve(request, is_too_late ? "the run was stopped first" : NULL, err));
    }
    return STATUS_OK;
}

enum status run_stop(struct run *run, struct error *err)
{
    if (run->state == STATE_DIVERGED) {
        run_finish(run, STATE_DIVERGED);
        return STATUS_OK;
    }
    if (run->search) {
        TRY(run_search_end(run, "the run was stopped", err));
        TRY(serve_waiting(run, err));
    }
    TRY(run_save(run, false, err));
    run_finish(run, STATE_STOPPED);
    return STATUS_OK;
}

enum status run_serve_commands(struct run *run, struct error *err)
{
    while (!run->finished) {
        struct command command;
        bool diverged = run->state == STATE_DIVERGED;
        struct request request = {run, &command,
                                  !diverged && run_steering_is_due(run, run_step(run))};
        if (request.is_recorded)
            TRY(run_take_steering(run, &command, err));
        else if (!channel_take(run->channel, run_servable(run), &command))
            break;

        if (diverged && !handlers[command.type].when_diverged)
            TRY(serve(request,
                      "the run has diverged; `set` a lower learning rate, then `resume` to rewind",
                      err));
        else if (!(request.is_recorded && run->options.replaying) || command.type == COMMAND_SET)
            TRY(serve(request, NULL, err));
    }
    if (run->steps_owed == 0 && !run->finished) {
        run_report_served(run, run->step_ticket,
                          run->state == STATE_DIVERGED ? &run->outcome.error : NULL);
        run->step_ticket = 0;
    }
    return STATUS_OK;
}
