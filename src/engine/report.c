/* Everything that the engine says goes through here, to the journal and then to those who watch. */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/format.h"
#include "base/strings.h"
#include "base/system.h"
#include "comm/comm.h"
#include "engine/run.h"
#include "state/divergence.h"

static const double seconds_between_progress = 0.1, seconds_between_usage = 1;

static void check_gate(struct gate *gate, const struct event *event)
{
    const struct wait *wait = &gate->wait;
    gate->came_true |=
        (wait->kind == WAIT_EVENT && event->type == wait->target) ||
        (wait->kind == WAIT_STATE && event->type == EVENT_STATE && event->state == wait->target);
}

void run_emit(struct run *run, struct event *event)
{
    /* A search's updates are not the run's. */
    event->step = run->search ? run->search->start.state.step : run_step(run);
    event->epoch = run->trainer ? trainer_epoch(run->trainer, event->step) : 0;
    event->time = clock_unix();
    event->ticket = event->ticket ? event->ticket : run->ticket;
    check_gate(&run->gate, event);

    struct error err;
    bool was_failing = run->journal_failing;
    run->journal_failing = journal_add(&run->journal, event, &err) != STATUS_OK;
    event->records_end = run->journal.metrics.length;
    server_publish(run->server, event);
    if (!event->ticket || (event->type != EVENT_SETTLED && event->type != EVENT_SERVED))
        channel_publish(run->channel, event);
    if (run->journal_failing && !was_failing)
        run_notice(run, NOTICE_WARNING, "%s; records are kept in memory until there is room",
                   err.message);
}

void run_notice(struct run *run, enum notice_level level, const char *format, ...)
{
    struct event event = {EVENT_NOTICE, .notice = {level}};
    va_list arguments;
    va_start(arguments, format);
    string_vformat(event.notice.text, sizeof event.notice.text, format, arguments);
    va_end(arguments);
    address_hide_secrets(event.notice.text, sizeof event.notice.text);
    run_emit(run, &event);
}

void run_notice_lines(struct run *run, enum notice_level level, const struct text *lines)
{
    for (const char *line = text_string(lines), *end; (end = strchr(line, '\n')); line = end + 1)
        run_notice(run, level, "%.*s", (int)(end - line), line);
}

/* A command may hold any bytes, and its record must be UTF-8. */
static void copy_printable(char *to, size_t size, const char *from)
{
    struct text printable = {0};
    text_add_printable(&printable, from);
    string_copy(to, size, text_string(&printable));
    address_hide_secrets(to, size);
    text_free(&printable);
}

void run_answer(struct run *run, const struct command *command, bool accepted, const char *format,
                ...)
{
    struct event event = {EVENT_COMMAND, .command = {.accepted = accepted}};
    char answer[sizeof event.command.answer];
    va_list arguments;
    va_start(arguments, format);
    string_vformat(answer, sizeof answer, format, arguments);
    va_end(arguments);
    copy_printable(event.command.answer, sizeof event.command.answer, answer);
    copy_printable(event.command.text, sizeof event.command.text, command->text);
    run_emit(run, &event);
}

void run_report_served(struct run *run, int ticket, const struct error *failure)
{
    struct event event = {EVENT_SERVED, .ticket = ticket, .command = {.accepted = !failure}};
    string_copy(event.command.answer, sizeof event.command.answer, failure ? failure->message : "");
    if (ticket)
        run_emit(run, &event);
}

void run_set_state(struct run *run, enum run_state state)
{
    if (state == run->state)
        return;
    run->state = state;
    run_emit(run, &(struct event){EVENT_STATE, .state = state});
}

void run_settle_state(struct run *run)
{
    run_set_state(run, run->paused && run->steps_owed == 0 ? STATE_PAUSED : STATE_TRAINING);
}

void run_report_started(struct run *run)
{
    const struct workload *workload = &run->workload;
    const struct runtime_spec *runtime = &workload->experiment->runtime;
    struct event event = {EVENT_STARTED,
                          .started = {
                              .ranks = comm_ranks().count,
                              .folder = path_format("%s", run_path(run)),
                              .threads = runtime->threads,
                              .classes = workload->dataset->class_count,
                              .batch_size = run->trainer->batch_size,
                              .row_samples = dataset_row_samples(workload->dataset),
                              .medium = workload->experiment->data.medium,
                              .parameters = (int64_t)workload->models[0]->parameter_count,
                          }};
    struct started_event *started = &event.started;
    started->has_moved = run->outcome.started;
    run->reported.folder = started->folder;
    string_copy(started->name, sizeof started->name, path_name(run_path(run)));
    string_copy(started->model, sizeof started->model, model_name(workload->models[0]));
    string_copy(started->device, sizeof started->device, runtime->device);
    if (workload->backend->is_gpu)
        string_copy(started->gpu, sizeof started->gpu, workload->backend->processor);
    string_copy(started->precision, sizeof started->precision, precision_names[runtime->precision]);
    for (int split = 0; split < SPLIT_COUNT; split++)
        started->samples[split] = workload->dataset->splits[split].count;
    run_emit(run, &event);
    channel_rely_on(run->channel, folder_file(run->folder, FOLDER_METRICS).text);
}

void run_report_corrupt(struct run *run)
{
    struct text lines = {0};
    dataset_tell_corrupt(run->workload.dataset, &lines);
    run_notice_lines(run, NOTICE_WARNING, &lines);
    text_free(&lines);
}

void run_report_plan(struct run *run)
{
    const struct experiment *live = &run->live;
    int64_t per_epoch = run->trainer->steps_per_epoch, total = run_total_steps(run);
    struct event event = {EVENT_PLAN,
                          .plan = {live->train.epochs, per_epoch, total, live->optimizer.lr,
                                   trainer_rates(run->trainer, live, run_step(run) + 1).lr_factor,
                                   live->ema.decay, live->ema.enabled, run->trainer->state.best,
                                   live->eval.metric}};
    struct text methods = {0};
    run_describe_methods(run, &methods);
    string_copy(event.plan.methods, sizeof event.plan.methods, text_string(&methods));
    text_free(&methods);
    for (int i = 0; i < PLAN_POINTS; i++)
        event.plan.lr[i] =
            (float)trainer_rates(run->trainer, live, 1 + (total - 1) * i / (PLAN_POINTS - 1)).lr;
    run_emit(run, &event);
}

void run_report_usage(struct run *run)
{
    double now = clock_seconds(), elapsed = now - run->reported.usage_at;
    if (elapsed < seconds_between_usage)
        return;
    double cpu_seconds = clock_cpu_seconds();
    struct usage_event usage = {(cpu_seconds - run->reported.cpu_seconds) / elapsed,
                                system_resident_bytes()};
    struct backend *backend = run->workload.backend;
    usage.has_gpu = backend->is_gpu && backend->api->read_usage(backend, &usage.gpu);
    if (run->reported.usage_at > 0)
        run_emit(run, &(struct event){EVENT_USAGE, .usage = usage});
    run->reported.usage_at = now;
    run->reported.cpu_seconds = cpu_seconds;
}

void run_report_step(struct run *run, const struct step_result *result)
{
    const struct step_report *report = &result->reports[0];
    struct rates rates = result->rates;
    const struct train_state *state = &run->trainer->state;
    eta_add_step(&run->eta, result->seconds - result->feature_seconds);
    struct update_event update = {
        .loss = report->loss,
        .accuracy = report->correct / (float)run->trainer->step_samples,
        .gradient_norm = report->gradient_norm,
        .ema_distance = report->ema_distance,
        .epoch_loss = (float)(state->epoch_sums.loss / state->epoch_sums.samples),
        .epoch_accuracy = (float)(state->epoch_sums.correct / state->epoch_sums.samples),
        .lr = rates.lr,
        .momentum = rates.momentum,
        .seconds = (float)(result->seconds + run->pass.seconds),
        .data_seconds = (float)result->data_seconds,
        .seconds_left = eta_seconds_left(&run->eta, run->trainer, &run->live),
        .peers = run->live.aux_models.count,
    };
    for (int i = 0; i <= update.peers; i++) {
        bool learns_from_peers =
            phase_learns(i, result->phase) && !(result->phase & PHASE_MUTUAL_OFF);
        update.losses[i] = phase_runs(i, result->phase) ? result->reports[i].loss : NAN;
        update.mutual_losses[i] = learns_from_peers ? result->reports[i].mutual_loss : NAN;
    }
    run_emit(run, &(struct event){EVENT_STEP, .update = update});
    run->pass.seconds = 0;
    run_report_usage(run);
    run_report_corrupt(run);

    if (loss_is_hopeless(&run->live, (double)report->loss) && !run->reported.high_loss) {
        run->reported.high_loss = true;
        run_notice(run, NOTICE_WARNING,
                   "the loss has reached %s; a learning rate of %g is likely too high",
                   format_loss((double)report->loss).text, rates.lr);
    }
}

bool run_report_progress(void *context, const char *activity, int done, int total)
{
    struct run *run = context;
    double now = clock_seconds();
    if (done == 0 || now - run->reported.progress_at >= seconds_between_progress) {
        struct event event = {EVENT_PROGRESS, .progress = {.done = done, .total = total}};
        string_copy(event.progress.activity, sizeof event.progress.activity, activity);
        run_emit(run, &event);
        run->reported.progress_at = now;
    }
    return !channel_holds(run->channel, COMMAND_BIT(COMMAND_STOP));
}

bool run_report_unless_cancelled(void *context, const char *activity, int done, int total)
{
    struct run *run = context;
    return run_report_progress(run, activity, done, total) &&
           !channel_holds(run->channel, COMMAND_BIT(COMMAND_CANCEL));
}
