/* The host's side of one update: what it tells the backend, and what it makes of the answer. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "train/compression.h"
#include "train/loss_scale.h"
#include "train/optimizer.h"
#include "train/workers.h"

static unsigned phase_at(const struct trainer *trainer, struct step_options options, int64_t step)
{
    return phase_of(options.live,
                    options.fixed_epoch ? options.fixed_epoch : trainer_epoch(trainer, step));
}

/* A backend may warm a plan up by running it, which does no harm while the guard's halt is set. */
enum status trainer_enter_phase(struct trainer *trainer, unsigned phase, struct error *err)
{
    const struct buffer *buffers = trainer->store.buffers;
    TRY(trainer_allocate(trainer, 1U << phase, err));
    if (trainer->step)
        program_stop(trainer->step);
    trainer->step = NULL;
    struct routine_ports ports = {{&buffers[STORE_INPUTS], &buffers[STORE_TARGETS],
                                   &buffers[STORE_SCALARS], &buffers[STORE_MIX]},
                                  buffers[STORE_MIX].bytes ? STORE_MIX + 1 : STORE_MIX,
                                  &buffers[STORE_REPORTS],
                                  trainer->probe && probe_head_is_brief(trainer->plans[phase])};
    TRY(trainer_set_halt(trainer, true, err));
    TRY(program_start(trainer->plans[phase], &buffers[STORE_SCRATCH], ports, err));
    trainer->step = trainer->plans[phase];
    return trainer_set_halt(trainer, false, err);
}

/* For the leader's backend, in work that the other ranks are in the middle of. */
static enum status or_abandon(enum status status)
{
    if (status != STATUS_OK)
        workers_abandon();
    return status;
}

static enum status enter_phase(struct trainer *trainer, unsigned phase, struct error *err)
{
    if (trainer->step == trainer->plans[phase])
        return STATUS_OK;
    workers_broadcast(&(struct work){WORK_PHASE, phase});
    return or_abandon(trainer_enter_phase(trainer, phase, err));
}

static enum status collect(struct trainer *trainer, struct step_report *reports, struct error *err)
{
    workers_broadcast(&(struct work){WORK_COLLECT});
    return or_abandon(program_collect(trainer->step, reports, err));
}

/* At a fixed rate, the peers' rates keep their proportion to the main model's. */
static struct rates rates_for(const struct trainer *trainer, struct step_options options,
                              int learner, int64_t step)
{
    struct scheduler scheduler = scheduler_of(&trainer->state, options.live, learner);
    if (options.fixed_lr == 0)
        return schedule_rates(scheduler, step);
    struct rates rates = schedule_bases(scheduler);
    double main_lr = options.live->optimizer.lr;
    rates.lr = options.fixed_lr * (learner > 0 && main_lr > 0 ? rates.lr / main_lr : 1);
    return rates;
}

/* What a step is made of, on one rank. */
struct step_inputs {
    const struct batch *batch;
    const struct mix_plan *mix;
    float weights[SPEC_MOST_MODELS]; /* of the whole batch's labels, which mixing only permutes */
};

/* A probe's batch is of views, whose vectors are each model's inputs. */
static enum status read_batch(struct trainer *trainer, const struct work *work,
                              const struct batch *batch, struct error *err)
{
    if (!work->is_batch_given)
        TRY(loader_get(trainer->loader, work->step - 1, &trainer->batch, err));
    for (int i = 0; trainer->probe && i < trainer->store.learner_count; i++)
        TRY(probe_fetch(trainer->probe, i, batch->inputs, batch->count,
                        (void *)(trainer->vectors + trainer->store.learners[i].vectors_at), err));
    return STATUS_OK;
}

/* Every rank fails if one cannot read its share. */
static enum status gather_inputs(struct trainer *trainer, const struct work *work,
                                 struct step_inputs *inputs, struct error *err)
{
    const struct batch *batch = trainer->given_batch ? trainer->given_batch : &trainer->batch;
    TRY(comm_agree(read_batch(trainer, work, batch, err), err));
    *inputs = (struct step_inputs){batch, batch->mix.draw < work->mix_prob ? &batch->mix
                                                                           : &trainer->unmixed};
    for (int index = 0; index < trainer->store.learner_count; index++) {
        const float *class_weights = trainer->class_weights[index];
        const int32_t *labels = batch->targets; /* as they are for any loss that has those */
        double total = class_weights ? 0 : trainer->step_samples;
        for (int i = 0; class_weights && i < batch->count * trainer->store.row_samples; i++)
            total += (double)class_weights[labels[i]];
        inputs->weights[index] = (float)total;
        if (class_weights)
            comm_sum(&inputs->weights[index], 1);
    }
    return STATUS_OK;
}

/* The scalars are the leader's. */
static enum status submit_inputs(struct trainer *trainer, const struct step_inputs *inputs,
                                 struct error *err)
{
    const struct batch *batch = inputs->batch;
    comm_broadcast(trainer->scalars, trainer->store.buffers[STORE_SCALARS].bytes);
    return program_submit(trainer->step,
                          (const void *[]){trainer->probe ? trainer->vectors : batch->inputs,
                                           batch->targets, trainer->scalars, inputs->mix->mask},
                          err);
}

enum status trainer_follow_submit(struct trainer *trainer, const struct work *work,
                                  struct error *err)
{
    struct step_inputs inputs;
    return gather_inputs(trainer, work, &inputs, err) == STATUS_OK
               ? submit_inputs(trainer, &inputs, err)
               : STATUS_OK;
}

static void write_scalars(const struct trainer *trainer, struct step_options options, int index,
                          int64_t step, const struct step_inputs *inputs)
{
    const struct experiment *live = options.live;
    const struct learner *learner = &trainer->store.learners[index];
    double decay = live->ema.decay;
    if (live->ema.warmup)
        decay = fmin(decay, (1 + (double)step) / (10 + (double)step));
    struct step_scalars scalars = {.step = (uint64_t)step,
                                   .lambda = inputs->mix->lambda,
                                   .label_smoothing =
                                       (float)experiment_learner(live, index).loss.label_smoothing,
                                   .target_share = (float)(1 / (double)inputs->weights[index]),
                                   .ema_rate = (float)(1 - decay),
                                   .ends_streams = step % trainer->steps_per_epoch == 0};
    memcpy(trainer->scalars + learner->scalars_at, &scalars, sizeof scalars);

    /* What was frozen has had fewer updates, which Adam must know. */
    struct rates rates = rates_for(trainer, options, index, step);
    for (int span = 0; span < learner->model->span_count; span++) {
        unsigned frozen_in =
            (index > 0 ? PHASE_PEERS_FROZEN : 0U) |
            (learner->model->spans[span].tier == TIER_BASE ? PHASE_BASE_FROZEN : 0U);
        struct update_scalars update =
            optimizer_scalars(learner, span, rates,
                              phase_count_steps(live, trainer->steps_per_epoch, step, frozen_in));
        memcpy(trainer->scalars + learner_update_scalars_at(learner, span), &update, sizeof update);
    }
}

static enum status submit(struct trainer *trainer, struct step_options options, int64_t step,
                          struct step_result *result, struct error *err)
{
    struct work told = {WORK_SUBMIT, .step = step, options.live->mix.prob,
                        trainer->given_batch != NULL};
    struct step_inputs inputs;
    double start = clock_seconds();
    const struct probe *probe = trainer->probe;
    int64_t computed = probe ? probe->computed : 0;
    workers_broadcast(&told);
    TRY(gather_inputs(trainer, &told, &inputs, err));
    bool has_cached = probe && probe->computed > computed && !probe->overflows;
    *(has_cached ? &result->feature_seconds : &result->data_seconds) += clock_seconds() - start;
    for (int i = 0; i < trainer->store.learner_count; i++)
        write_scalars(trainer, options, i, step, &inputs);
    struct loss_divisors divisors = loss_scale_at(trainer->state.loss_scale, step);
    memcpy(trainer->scalars + trainer->store.divisors_at, &divisors, sizeof divisors);
    return or_abandon(submit_inputs(trainer, &inputs, err));
}

static void count_step(struct trainer *trainer, const struct step_result *result)
{
    const struct step_report *report = &result->reports[0];
    struct train_state *state = &trainer->state;
    state->phases |= 1U << result->phase;
    if (state->step++ % trainer->steps_per_epoch == 0)
        state->epoch_sums.loss = state->epoch_sums.correct = state->epoch_sums.samples = 0;
    state->epoch_sums.loss += (double)report->loss * trainer->step_samples;
    state->epoch_sums.correct += (double)report->correct;
    state->epoch_sums.samples += trainer->step_samples;
}

static bool is_sound(const struct step_report *report)
{
    return isfinite(report->loss) && isfinite(report->gradient_norm);
}

/* A peer's loss spoils the others' gradients, so a loss is blamed first. */
static enum status diverge(struct trainer *trainer, struct step_options options,
                           const struct step_report *reports, struct error *err)
{
    int culprit = 0;
    for (int i = 1; i < trainer->store.learner_count && isfinite(reports[culprit].loss); i++)
        if (!isfinite(reports[i].loss) || (is_sound(&reports[culprit]) && !is_sound(&reports[i])))
            culprit = i;
    int64_t step = trainer->state.step + 1;
    return error_set(
        err, ERR_DIVERGED,
        "diverged at step %" PRId64 ": the %s%s is not finite (learning rate %g)%s", step,
        experiment_learner_key(culprit).text, isfinite(reports[culprit].loss) ? "gradient" : "loss",
        rates_for(trainer, options, culprit, step).lr,
        trainer->parts.dtype == DTYPE_F16 ? "; f16 overflows sooner than runtime.precision f32"
                                          : "");
}

/* The guard's halt lasts, so an update that was begun behind a failed one changes nothing. */
static enum status attempt(struct trainer *trainer, struct step_options options, int64_t step,
                           struct step_result *result, struct error *err)
{
    if (!trainer->is_ahead)
        TRY(submit(trainer, options, step, result, err));
    trainer->is_ahead = false;

    /* A batch that cannot be read is tried again, and fails, when its own turn comes. */
    bool is_ahead = false;
    if (options.runs_on && backend_depth(trainer->parts.backend) > 1 &&
        !compression_is_due(trainer, step) &&
        phase_at(trainer, options, step + 1) == result->phase) {
        enum status status = submit(trainer, options, step + 1, result, err);
        if (status == ERR_BACKEND)
            return status;
        is_ahead = status == STATUS_OK;
    }
    TRY(collect(trainer, result->reports, err));
    trainer->is_ahead = is_ahead && !result->reports[0].halted;
    return is_ahead && !trainer->is_ahead
               ? collect(trainer, (struct step_report[SPEC_MOST_MODELS]){{0}}, err)
               : STATUS_OK;
}

/* The scale changes no loss, so where one of those is not finite it is not to blame. */
static bool may_have_overflowed(const struct trainer *trainer, const struct step_report *reports)
{
    bool may = trainer->parts.dtype == DTYPE_F16 && reports[0].halted;
    for (int i = 0; i < trainer->store.learner_count; i++)
        may &= isfinite(reports[i].loss + reports[i].mutual_loss) != 0;
    return may;
}

static enum status attempt_until_in_range(struct trainer *trainer, struct step_options options,
                                          int64_t step, struct step_result *result,
                                          struct error *err)
{
    TRY(attempt(trainer, options, step, result, err));
    while (may_have_overflowed(trainer, result->reports) &&
           loss_scale_halve(&trainer->state.loss_scale, step)) {
        workers_broadcast(&(struct work){WORK_LIFT_HALT});
        TRY(or_abandon(trainer_set_halt(trainer, false, err)));
        TRY(attempt(trainer, options, step, result, err));
    }
    return result->reports[0].halted ? diverge(trainer, options, result->reports, err) : STATUS_OK;
}

enum status trainer_step(struct trainer *trainer, struct step_options options,
                         struct step_result *result, struct error *err)
{
    const struct loss_scale scale = trainer->state.loss_scale;
    int64_t step = trainer->state.step + 1;
    *result = (struct step_result){.rates = rates_for(trainer, options, 0, step),
                                   phase_at(trainer, options, step)};
    TRY(enter_phase(trainer, result->phase, err));
    double start = trainer->is_ahead ? trainer->collected_at : clock_seconds();
    enum status status = attempt_until_in_range(trainer, options, step, result, err);
    trainer->collected_at = clock_seconds();
    result->seconds = trainer->collected_at - start;
    if (status != STATUS_OK) {
        trainer->state.loss_scale = scale;
        return status;
    }
    count_step(trainer, result);
    return options.fixed_epoch ? STATUS_OK : compression_follow(trainer, err);
}
